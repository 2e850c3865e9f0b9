"""Lists a package's releases, and installs one into a folder of its own, by pip or uv with the user's settings."""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal, get_args

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from isaaclab_bench._installed import installed_version, is_installed
from isaaclab_bench.errors import UsageError
from isaaclab_bench.machine.distributions import normalized
from isaaclab_bench.processes.commands import CommandFailed, run_command

InstallerName = Literal["pip", "uv"]
INSTALLERS = get_args(InstallerName)

_RANGE = re.compile(r"\s*([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)\s*==\s*(\S+?)\s*\.\.\s*(\S+)\s*", re.ASCII)
_PIP = (sys.executable, "-m", "pip", "--no-input", "--disable-pip-version-check", "--no-color")


@dataclass(frozen=True)
class PackageRange:
    name: str
    good: Version
    bad: Version

    @classmethod
    def parse(cls, text: str) -> PackageRange:
        if not (isinstance(text, str) and (match := _RANGE.fullmatch(text))):
            raise UsageError(f"{text!r} is not NAME==GOOD..BAD, such as warp-lang==1.9.0..1.11.0.", field="packages")
        try:
            found = cls(match[1], Version(match[2]), Version(match[3]))
        except InvalidVersion as error:
            raise UsageError(f"In {text!r}: {error}.", field="packages") from None
        if found.good == found.bad:
            raise UsageError(f"{text!r} has the same version at both ends.", field="packages")
        if normalized(found.name) == "isaaclab-bench":
            raise UsageError("Both sides are measured by this version of isaaclab-bench.", field="packages")
        return found


def _uv() -> str | None:
    return shutil.which("uv") or shutil.which("uv", path=Path(sys.executable).parent)


def choose_installer(name: str | None) -> InstallerName:
    """The one that made the environment is the one whose index settings the user keeps."""
    available: dict[str, InstallerName] = {"pip": "pip"} if is_installed("pip") else {}
    available |= {"uv": "uv"} if _uv() else {}
    if name is not None and name not in available:
        why = "is not installed" if name in INSTALLERS else f"is none of {', '.join(INSTALLERS)}"
        raise UsageError(f"The installer {name!r} {why}.", field="installer")
    if not available:
        raise UsageError("A search of packages needs pip in this environment, or uv.", field="packages")
    settings = Path(sys.prefix, "pyvenv.cfg")
    is_uvs = settings.is_file() and re.search(rb"^uv\s*=", settings.read_bytes(), re.MULTILINE)
    return available.get(name or ("uv" if is_uvs else "pip")) or next(iter(available.values()))


class Installer:
    def __init__(self, name: InstallerName, scratch: Path, signals: Sequence[str]) -> None:
        self._name, self._scratch, self._signals = name, scratch, signals

    def _run(self, verb: Sequence[str], *arguments: str) -> str:
        uv = (_uv() or "uv", "--color", "never", "pip", *verb, "--python", sys.executable)
        return run_command([*(uv if self._name == "uv" else (*_PIP, *verb)), *arguments], self._signals)

    def _listed_by_pip(self, name: str, *, with_pre: bool) -> Iterator[Version]:
        printed = self._run(["index", "versions"], name, *["--pre"] * with_pre)
        if not (line := re.search("^Available versions: (.*)", printed, re.MULTILINE)):
            raise CommandFailed("printed no list of versions")
        return map(Version, line[1].split(","))

    def _listed_by_uv(self, name: str, low: Version, high: Version, *, with_pre: bool) -> Iterator[Version]:
        """uv has no command for this, but says which version it would choose among those that are left."""
        wish = self._scratch / "wanted.in"
        while high.public != low.public:
            wish.write_text(f"{name}>={low.public},<={high.public},!={high.public}")
            printed = self._run(
                ["compile"],
                str(wish),
                "--no-deps",
                "--no-header",
                f"--prerelease={'allow' if with_pre else 'if-necessary'}",
            )
            if not (pin := re.search(r"^[\w.-]+==(\S+)", printed, re.MULTILINE)):
                raise CommandFailed("printed no version")
            yield (high := Version(pin[1]))

    def releases(self, package: PackageRange) -> list[Version]:
        """Return them from the good one to the bad one. Pre-releases count only if an end is one."""
        low, high = sorted((package.good, package.bad))
        with_pre = low.is_prerelease or high.is_prerelease
        try:
            if self._name == "uv":
                listed = set(self._listed_by_uv(package.name, low, high, with_pre=with_pre))
            else:
                listed = set(self._listed_by_pip(package.name, with_pre=with_pre))
        except CommandFailed as error:
            raise UsageError(f"The releases of {package.name} cannot be listed: {self._name} {error}") from None
        between = {each.public: each for each in sorted(listed) if low < each < high}
        inner = [each for public, each in between.items() if public not in (low.public, high.public)]
        return sorted([low, *inner, high], reverse=package.good > package.bad)

    def install(self, name: str, version: Version, layer: Path, searched: Collection[str]) -> None:
        """Fill a layer with this release, and with what it needs that the environment lacks.

        The installers' own resolution into a folder ignores the environment, and would bring a second torch.
        """
        wanted = [Requirement(f"{name}=={version}")]
        own = ["--no-user"] * (self._name == "pip")
        for requirement in wanted:
            try:
                self._run(["install"], "--no-deps", "--target", str(layer), *own, str(requirement))
            except CommandFailed as error:
                raise CommandFailed(f"{requirement} cannot be installed: {self._name} {error}") from None
            for added in metadata.distributions(name=requirement.name, path=[str(layer)]):
                asked = {*searched, *(normalized(each.name) for each in wanted)}
                wanted += [each for each in _unmet(added) if normalized(each.name) not in asked]


def held_in(layer: str) -> dict[str, str]:
    return {normalized(each.name): each.version for each in metadata.distributions(path=[layer])}


def _unmet(distribution: metadata.Distribution) -> Iterator[Requirement]:
    for requirement in map(Requirement, distribution.requires or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            version = installed_version(requirement.name)
            if version is None or not requirement.specifier.contains(version, prereleases=True):
                requirement.marker = None
                yield requirement

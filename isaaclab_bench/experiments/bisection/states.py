"""What is searched: a state is a commit with a version of each package. Makes each state ready to run."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from packaging.version import Version

from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.checkouts import checkout
from isaaclab_bench.experiments.ab.variants import Place, in_checkout
from isaaclab_bench.experiments.bisection.commits import CommitRange
from isaaclab_bench.experiments.bisection.packages import (
    Installer,
    InstallerName,
    PackageRange,
    choose_installer,
    held_in,
)
from isaaclab_bench.experiments.bisection.search import Blame, DoesNotRun
from isaaclab_bench.machine.distributions import normalized
from isaaclab_bench.machine.repository import SHORT_HASH
from isaaclab_bench.processes.commands import CommandFailed, run_command
from isaaclab_bench.workflows.listener import Listeners

_CHECKOUTS_KEPT = 4


@dataclass(frozen=True)
class State:
    commit: str
    """It is empty if only packages are searched."""
    versions: tuple[tuple[str, Version], ...]

    def name(self, beside: State | None = None, hash_length: int | None = None) -> str:
        """Say only what differs from the other state."""
        commit = [self.commit[:hash_length]] * bool(self.commit and not (beside and beside.commit == self.commit))
        pins = (
            f"{name}=={version}"
            for name, version in self.versions
            if not (beside and (name, version) in beside.versions)
        )
        return " ".join((*commit, *pins))

    def short(self, beside: State) -> str:
        return self.name(beside, SHORT_HASH)

    def with_version(self, name: str, version: Version) -> State:
        return replace(self, versions=tuple((dict(self.versions) | {name: version}).items()))


@dataclass(frozen=True)
class Scope:
    commits: CommitRange | None
    packages: tuple[PackageRange, ...]
    setup: str | None
    installer: InstallerName | None

    @classmethod
    def of(
        cls, good: str | None, bad: str | None, packages: Sequence[str], setup: str | None, installer: str | None
    ) -> Scope:
        ranges = tuple(map(PackageRange.parse, [packages] if isinstance(packages, str) else packages))
        for name, text in (("good", good), ("bad", bad), ("setup", setup)):
            if text is not None and not (isinstance(text, str) and text.strip()):
                raise UsageError(f"{name} must be a text that is not empty, not {text!r}.", field=name)
        for is_wrong, why in (
            (good is None and (bad or not ranges), "Name the last good commit with --good, or a range with --package."),
            (good is None and setup, "--setup prepares a checkout, so it needs --good."),
            (installer and not ranges, "--installer has no effect without --package."),
            (len({normalized(each.name) for each in ranges}) < len(ranges), "A package is given twice."),
        ):
            if is_wrong:
                raise UsageError(why)
        commits = None if good is None else CommitRange(good, bad or "HEAD")
        return cls(commits, ranges, setup, choose_installer(installer) if ranges else None)

    def path(self) -> list[State]:
        """The packages go from good to bad one after the other, and then the commits do."""
        commits = self.commits.path() if self.commits else [""]
        path = [State(commits[0], tuple((each.name, each.good) for each in self.packages))]
        for package in self.packages:
            path.append(path[-1].with_version(package.name, package.bad))
        return [*path, *(replace(path[-1], commit=commit) for commit in commits[1:])]


class States(ExitStack):
    """Leaving the context removes the checkouts. The layers lie in the scratch folder, and go with it."""

    def __init__(self, scope: Scope, scratch: Path, signals: Sequence[str], listeners: Listeners) -> None:
        super().__init__()
        self._scope, self._scratch, self._signals, self._listeners = scope, scratch, signals, listeners
        self._installer = Installer(scope.installer or "pip", scratch, signals)
        self._releases = cache(self._installer.releases)
        self._checkouts: dict[str, tuple[Place, ExitStack]] = {}
        self._layers: dict[tuple[str, Version], Path] = {}
        self._numbers = itertools.count()

    def inside(self, old: State, new: State) -> Iterator[list[State]]:
        for package, before, after in zip(self._scope.packages, old.versions, new.versions, strict=True):
            if (before[1], after[1]) == (package.good, package.bad) and len(releases := self._releases(package)) > 2:
                yield [old.with_version(package.name, version) for version in releases]
        if self._scope.commits and old.commit != new.commit:
            for branch in self._scope.commits.branches(old.commit, new.commit):
                yield [replace(old, commit=commit) for commit in branch]

    def blame(self, old: State, new: State) -> Blame:
        commits = self._scope.commits
        return commits.blame(old.commit, new.commit) if commits and old.commit != new.commit else "culprit"

    def undoing(self, old: State, later: Sequence[State]) -> list[State]:
        if self._scope.commits is None or old.commit == later[0].commit:
            return []
        commits = self._scope.commits.undoing(old.commit, later[0].commit, later[-1].commit)
        return [state for state in later if state.commit in commits]

    def _new_folder(self, name: str) -> Path:
        return self._scratch / f"{next(self._numbers):04}" / name

    def _layer(self, name: str, version: Version) -> str:
        if (name, version) not in self._layers:
            folder, searched = (
                self._new_folder("site-packages"),
                [normalized(each.name) for each in self._scope.packages],
            )
            self._installer.install(name, version, folder, searched)
            self._layers[name, version] = folder
        return str(self._layers[name, version])

    def brought(self, state: State) -> dict[str, str]:
        """Return the versions of the packages that its layers hold only because a searched one needs them."""
        searched = {normalized(name) for name, _ in state.versions}
        layers = [self._layer(*each) for each in reversed(state.versions)]
        return {name: version for layer in layers for name, version in held_in(layer).items() if name not in searched}

    def _checked_out(self, root: Path, commit: str, layers: tuple[str, ...]) -> tuple[Place, ExitStack]:
        folder = self._new_folder(root.name)
        with ExitStack() as stack:
            stack.enter_context(checkout(root, commit, folder))
            place = in_checkout(Place("", ref=commit[:SHORT_HASH], layers=layers), root, folder, commit)
            if setup := self._scope.setup:
                where = place.interpreter()
                try:
                    with self._listeners(f"{place.ref}, setup") as listener:
                        run_command(setup, self._signals, where.directory, where.environment, listener.output)
                except CommandFailed as error:
                    raise CommandFailed(f"the setup command {error}") from None
            return place, self.enter_context(stack.pop_all())

    def place(self, side: str, state: State) -> Place:
        try:
            layers = tuple(itertools.starmap(self._layer, state.versions))
            if self._scope.commits is None:
                return Place(side, layers=layers)
            root, kept = self._scope.commits.repository.root, self._checkouts
            is_kept = state.commit in kept  # If so, it moves to the end, as the one that was used last.
            kept[state.commit] = kept.pop(state.commit) if is_kept else self._checked_out(root, state.commit, layers)
        except CommandFailed as error:
            raise DoesNotRun(state, str(error)) from None
        if len(kept) > _CHECKOUTS_KEPT:
            kept.pop(next(iter(kept)))[1].close()
        return replace(kept[state.commit][0], side=side, layers=layers)

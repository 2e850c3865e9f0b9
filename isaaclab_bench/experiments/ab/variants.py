"""The sides of an A/B test: what each runs, where it runs, and whether it really runs that code."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

from isaaclab_bench._installed import is_installed_file
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.checkouts import checkout
from isaaclab_bench.machine.repository import Repository
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.processes.parent import Interpreter

_OUR_PACKAGE = __name__.partition(".")[0]


@dataclass(frozen=True)
class Variant:
    """One side of an A/B test."""

    request: BenchmarkRequest
    python: str | os.PathLike[str] | None = None
    """This is another interpreter, which has this version of isaaclab_bench."""
    directory: str | os.PathLike[str] | None = None
    """The run works in this checkout, and imports from it first."""
    _: KW_ONLY
    ref: str | None = None
    """It runs this commit of the working directory's repository. A side with no ref then runs the working tree."""


def _inside(file: str | Path, folder: str) -> bool:
    path = Path(file).resolve()
    return path.is_relative_to(folder) and not is_installed_file(path)


def _importing_from(folders: Sequence[str | Path]) -> dict[str, str]:
    path = os.pathsep.join(filter(None, [*map(str, folders), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": path}


def _from_its_package(file: Path) -> Path:
    """Return a module's path from its top-level package down."""
    return file.relative_to(next(folder for folder in file.parents if not (folder / "__init__.py").exists()))


@dataclass(frozen=True)
class Place:
    """Where a side runs. It holds only strings, which any version of Python can read."""

    side: str
    python: str | None = None
    checkout: str | None = None
    ref: str | None = None
    repository: str | None = None
    """If the checkout is a temporary one, it was made from this tree of the user's."""
    working_folder: str = ""
    import_folders: tuple[str, ...] = ()
    """Like `working_folder`, these are relative to the checkout."""
    commit: str | None = None
    """A temporary checkout holds exactly this commit, with no edits."""
    layers: tuple[str, ...] = ()
    """These folders hold packages that take the place of the installed ones."""

    @classmethod
    def of(
        cls, side: str, python: str | os.PathLike[str] | None, directory: str | os.PathLike[str] | None, ref: str | None
    ) -> Place:
        if ref is not None and directory is not None:
            raise UsageError(f"The {side} takes a ref or a folder, not both.")
        if ref is not None and not (isinstance(ref, str) and ref.strip()):
            raise UsageError(f"The {side}'s ref must name a commit, such as origin/main, not {ref!r}.")
        return cls(
            side,
            None if python is None else os.fspath(python),
            None if directory is None else os.fspath(directory),
            ref,
        )

    @property
    def is_here(self) -> bool:
        return self.python is None and self.checkout is None and not self.layers

    @property
    def title(self) -> str:
        code = self.ref or ("the working tree" if self.repository else self.checkout)
        return f"{self.side} ({code})" if code else self.side

    def has_the_code_of(self, other: Place) -> bool:
        return (self.python, self.commit or self.checkout) == (other.python, other.commit or other.checkout)

    def resolved(self) -> Place:
        """Return it with absolute paths, on the machine that will run it."""
        if self.python is not None and not shutil.which(self.python):
            raise UsageError(f"There is no interpreter {self.python}.")
        if self.checkout is not None and not Path(self.checkout).is_dir():
            raise UsageError(f"There is no folder {self.checkout}.")
        python = self.python and str(Path(shutil.which(self.python) or self.python).absolute())
        return replace(self, python=python, checkout=self.checkout and str(Path(self.checkout).resolve()))

    def interpreter(self) -> Interpreter:
        """Packages lie at a checkout's top, in `src`, or as in Isaac Lab's in each folder of `source`."""
        python = Path(self.python or sys.executable)
        if self.checkout is None:
            return Interpreter(python, None, _importing_from(self.layers) if self.layers else None)
        root = Path(self.checkout)
        folders = [*(root / each for each in self.import_folders), root, *root.glob("src")]
        folders += sorted(root.glob("source/*/"))
        working = root / self.working_folder
        return Interpreter(python, working if working.is_dir() else root, _importing_from([*self.layers, *folders]))

    def check_task(self, task: str, source_file: str | None) -> str | None:
        """Refuse a task that is not the checkout's, since the code would be compared with itself.

        A folder of the user's may hold only what the task depends on, so there a note is returned instead.
        """
        if self.checkout is None or (source_file and _inside(source_file, self.checkout)):
            return None
        if source_file is None:
            return f"The engine does not say where {task} came from, so it may not be the {self.side}'s own."
        copies = Path(self.checkout).rglob(_from_its_package(Path(source_file)).as_posix())
        if self.repository or any(_inside(copy, self.checkout) for copy in copies):
            is_installed = is_installed_file(Path(source_file))
            raise UsageError(
                f"{task} was loaded from {source_file}, and not from the checkout of the {self.title}, so the code "
                "would be compared with itself. "
                + ("Choose a task that this repository defines." if is_installed else _how_to_import())
            )
        return f"The {self.side}'s task came from {source_file}, which is not in {self.checkout}."

    def check_imports(self, package_files: Sequence[str]) -> None:
        """Refuse a package that came from the user's own tree, beside a task that came from the checkout.

        Refuse one, too, that came from elsewhere though a layer holds it.
        """
        for file in map(Path, package_files) if self.layers else ():
            name = Path(file.parent.name, file.name) if file.stem == "__init__" else Path(file.name)
            copies = [Path(layer, name).resolve() for layer in self.layers if Path(layer, name).exists()]
            if copies and file.resolve() not in copies:
                raise UsageError(f"{file} was imported, which hides the version to be tested. Move it off the path.")
        for file in map(Path, package_files) if self.repository and self.checkout else ():
            is_stray = _inside(file, str(self.repository)) and not _inside(file, str(self.checkout))
            if is_stray and file.parent.name != _OUR_PACKAGE and _has_copy(self, file):
                raise UsageError(
                    f"The {self.title} imported {file}, and not its own copy, so that code would be compared with "
                    f"itself. {_how_to_import()}"
                )


def _has_copy(place: Place, file: Path) -> bool:
    return Path(str(place.checkout), file.resolve().relative_to(str(place.repository))).exists()


def _how_to_import() -> str:
    return "An editable install may point there. Name the folder that holds the package in PYTHONPATH."


def _import_folders(root: Path) -> tuple[str, ...]:
    """Return what this process imports from in the user's tree, as through PYTHONPATH or an editable install."""
    inside = (Path(entry).resolve() for entry in sys.path if _inside(entry, str(root)))
    return tuple(dict.fromkeys(folder.relative_to(root).as_posix() for folder in inside))


def in_checkout(place: Place, root: Path, folder: Path, commit: str | None) -> Place:
    """Return the place in a temporary checkout of the working directory's repository."""
    return replace(
        place,
        checkout=str(folder),
        repository=str(root),
        working_folder=Path.cwd().resolve().relative_to(root).as_posix(),
        import_folders=_import_folders(root),
        commit=commit,
    )


@contextmanager
def checked_out(places: Mapping[str, Place], output: Path) -> Iterator[dict[str, Place]]:
    """Give each ref a checkout. The working tree is copied too, so that the sides are alike and it is only read."""
    if all(place.ref is None for place in places.values()):
        yield dict(places)
        return
    repository = Repository.around(Path.cwd())
    root = repository.root
    commits = {side: place.ref and repository.commit_of(place.ref) for side, place in places.items()}
    results = output.resolve() if root in output.resolve().parents and output.resolve() != Path.cwd() else None
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="isaaclab_bench_", ignore_cleanup_errors=True))
        made = dict(places)
        for side, place in places.items():
            if place.checkout is None:
                folder = Path(scratch, side[0], root.name).resolve()
                stack.enter_context(checkout(root, commits[side], folder, results))
                made[side] = in_checkout(place, root, folder, commits[side] or Repository(folder).unedited_commit())
        yield made

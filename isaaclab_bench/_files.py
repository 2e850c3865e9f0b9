"""Files that are whole or absent."""

import errno
import os
import sys
import time
from datetime import datetime
from pathlib import Path

from isaaclab_bench._text import file_name_part
from isaaclab_bench.errors import UsageError


def _hidden_sibling(folder: Path) -> Path:
    return folder / f".isaaclab_bench_{os.urandom(8).hex()}.tmp"


def _replace(source: Path, target: Path) -> Path:
    """Windows refuses while a reader or a virus scanner has either file open, which is seldom for long."""
    for pause_s in (0.01, 0.05, 0.2, 1.0) if sys.platform == "win32" else ():
        try:
            return source.replace(target)
        except PermissionError:
            time.sleep(pause_s)
    return source.replace(target)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step. A failure leaves what was there before, and nothing else."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = _hidden_sibling(path.parent)
    try:
        with temporary.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        _replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def write_if_new(path: Path, text: str) -> None:
    """Write a file unless it is there already. Raises `FileExistsError` if it is there and holds anything else."""
    if not os.path.lexists(path):
        write_atomically(path, text)
    elif not path.is_file() or path.read_bytes() != text.encode():
        raise FileExistsError(errno.EEXIST, "another file of that name exists, and is never overwritten", str(path))


def require_writable_folder(folder: Path) -> None:
    """Create the folder and prove that it takes a file, so that no long run ends with nowhere to write."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe = _hidden_sibling(folder)
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UsageError(f"Cannot write to the output folder {folder}: {reason}.") from None


def require_writable_file(path: Path) -> None:
    if path.exists() and not path.is_file():  # Replacing a device such as /dev/null would destroy it.
        raise UsageError(f"Cannot write the file {path}: it is a folder or a device.")
    require_writable_folder(path.parent)


def get_default_output_filename(prefix: str = "benchmark") -> str:
    """A file name without extension that no other run has: the prefix, the local time and eight random digits."""
    return f"{file_name_part(prefix)}_{datetime.now():%Y-%m-%d_%H-%M-%S-%f}_{os.urandom(4).hex()}"

"""Real git repositories in a test's own folder."""

import subprocess
from pathlib import Path


def git(*arguments, folder="."):
    settings = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always")
    command = ["git", *settings, *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def write(files, folder="."):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def commit(files, folder=".", subject="A change"):
    """Start the repository if need be, commit the files, and return the commit."""
    write(files, folder)
    git("init", "--initial-branch=main", folder=folder)
    git("add", *files, folder=folder)
    git("commit", "-m", subject, folder=folder)
    return git("rev-parse", "HEAD", folder=folder)

"""Tracks a process and its descendants as they come and go."""

from __future__ import annotations

import contextlib

import psutil

from isaaclab_bench.machine import linux

# psutil raises these for a process that has just gone or is closed to us. It lets some system errors through.
UNREADABLE = (psutil.Error, OSError)


class ProcessTree:
    """Once seen, a descendant stays a member until it ends, even if its parent ends first."""

    def __init__(self, pid: int) -> None:
        self.root: psutil.Process | None = None
        self.members: list[psutil.Process] = []  # Parents come before their children.
        self.pids_seen = {pid}
        with contextlib.suppress(psutil.NoSuchProcess):
            self.root = psutil.Process(pid)
            self.members.append(self.root)

    def root_is_alive(self) -> bool:
        try:
            return self.root is not None and self.root.is_running() and self.root.status() != psutil.STATUS_ZOMBIE
        except UNREADABLE:
            return False

    def refresh(self) -> None:
        members = {member.pid: member for member in self.members if member.is_running()}
        if (linux.PROC / "thread-self" / "children").exists():
            _add_listed_children(members)
        elif self.root is not None:
            with contextlib.suppress(*UNREADABLE):
                for child in self.root.children(recursive=True):
                    members.setdefault(child.pid, child)
        self.members = list(members.values())
        self.pids_seen.update(members)


def _add_listed_children(members: dict[int, psutil.Process]) -> None:
    """Use the kernel's own lists of children. psutil would read every process of the machine instead."""
    unvisited = list(members)
    while unvisited:
        try:
            threads = list((linux.PROC / str(unvisited.pop()) / "task").iterdir())
        except OSError:
            continue
        listed = {int(pid) for thread in threads for pid in (linux.read_text(thread / "children") or "").split()}
        for pid in listed - members.keys():
            with contextlib.suppress(*UNREADABLE):
                members[pid] = psutil.Process(pid)
                unvisited.append(pid)

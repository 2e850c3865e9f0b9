"""Runs a job in the calling process, with the recorders on a thread."""

from __future__ import annotations

import threading

from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.supervisor.observer import Observer
from isaaclab_bench.workflows.worker.work import work


class _DirectLink:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._lock = threading.Lock()
        self.done = threading.Event()

    def send(self, event: events.Event) -> None:
        with self._lock:
            self._observer.handle(event)

    def keep_sampling(self) -> None:
        while not self.done.wait(self._observer.tick_s):
            with self._lock:
                self._observer.tick(show_progress=False)  # Drawing here would take the GIL from the timed loop.


def run_in_process(job: events.Job, observer: Observer) -> str | None:
    """Returns the first stop signal that this process received, if any."""
    link = _DirectLink(observer)
    sampler = threading.Thread(target=link.keep_sampling, name="isaaclab-bench-recorders", daemon=True)
    sampler.start()
    try:
        return work(job, link)
    finally:
        link.done.set()
        sampler.join()

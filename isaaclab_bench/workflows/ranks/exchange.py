"""Messages between the ranks' supervisors, through torchrun's store. Unlike a collective, it outlives a crash."""

from __future__ import annotations

import contextlib
import itertools
import os
import time
from collections.abc import Callable, Sequence
from datetime import timedelta

from isaaclab_bench.errors import UsageError, import_extra

_POLL_S = 0.05
_runs = itertools.count()


class Exchange:
    def __init__(self) -> None:
        if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
            raise UsageError("A distributed run must be started by torch.distributed.run, whose store the ranks share.")
        distributed = import_extra("torch.distributed", extra="torch", needed_for="A distributed run")
        address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
        self.prefix = f"isaaclab_bench/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}/{next(_runs)}"
        self._store = distributed.PrefixStore(
            self.prefix, distributed.TCPStore(address, port, timeout=timedelta(seconds=60))
        )
        self.is_lost = False

    def post(self, key: str, text: str) -> None:
        with contextlib.suppress(RuntimeError):  # The node that holds the store is gone; `read` finds that out.
            self._store.set(key, text)

    def read(self, key: str) -> str | None:
        try:
            return self._store.get(key).decode() if not self.is_lost and self._store.check([key]) else None
        except RuntimeError:
            self.is_lost = True
            return None

    def wait_for(self, keys: Sequence[str], gives_up: Callable[[], bool]) -> list[str | None]:
        found: list[str | None] = [None] * len(keys)
        while True:
            found = [text or self.read(key) for key, text in zip(keys, found, strict=True)]
            if None not in found or self.is_lost or gives_up():
                return found
            time.sleep(_POLL_S)

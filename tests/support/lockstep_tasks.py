"""Envs that show how two live copies are run."""

import fcntl
import os
import threading
import time
import zlib
from pathlib import Path

from tests.support.tasks import Idle


class Tracing(Idle):
    """Notes each step in the shared file steps.log."""

    side = 1

    def step(self, actions):
        with Path("steps.log").open("a") as log:
            log.write(f"{self.side} {self.seed} {self.steps} {zlib.crc32(actions[0].tobytes())} {os.getpid()}\n")
        time.sleep(0.002)
        return super().step(actions)


class TracingToo(Tracing):
    side = 2


class Background(Idle):
    """A thread of its own never rests. The second side notes the state of the first side's threads."""

    def __init__(self, **arguments):
        super().__init__(**arguments)
        Path(f"pid_{self.num_envs}_{self.seed}").write_text(str(os.getpid()))
        threading.Thread(target=self._spin, daemon=True).start()

    def _spin(self):
        while True:
            zlib.crc32(bytes(2**20))

    def work(self):
        time.sleep(0.02)
        if self.num_envs == 2 and self.steps > 1:
            threads = Path("/proc", Path(f"pid_1_{self.seed}").read_text(), "task").iterdir()
            with Path("states.log").open("a") as log:
                log.writelines((thread / "stat").read_text().rpartition(") ")[2][0] for thread in threads)


class Alone(Idle):
    """It needs a lock, as for a port or a licence, which a second copy cannot get."""

    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.lock = Path("the.lock").open("w")  # noqa: SIM115
        self.take()

    def take(self):
        fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


class OutgrowsTheDevice(Alone):
    """From the second pair on, it runs out of memory in mid-run if another copy is there."""

    def take(self):
        pass

    def work(self):
        if self.seed > 42 and self.steps == 55:
            try:
                Alone.take(self)
            except OSError:
                raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB") from None

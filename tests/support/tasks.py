"""Environments with known behaviour, as factories: `--task tests.support.tasks:Name`."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from gymnasium import spaces


def task(factory):
    return f"{factory.__module__}:{factory.__name__}"


class Idle:
    single_observation_space = spaces.Box(-1.0, 1.0, (2,))
    single_action_space = spaces.Box(-1.0, 1.0, (2,))

    def __init__(self, num_envs, device, seed):
        self.num_envs = num_envs
        self.seed = seed
        self.steps = 0
        flags = np.zeros(num_envs, bool)
        self.result = (np.zeros((num_envs, 2), np.float32), np.ones(num_envs, np.float32), flags, flags, {})

    def reset(self, seed=None):
        return self.result[0], {}

    def step(self, actions):
        self.steps += 1
        self.work()
        return self.result

    def work(self):
        pass

    def close(self):
        pass


class Queueing(Idle):
    """Returns at once, while a device completes exactly 100 steps a second."""

    busy_until = 0.0

    def work(self):
        self.busy_until = max(self.busy_until, time.perf_counter()) + 0.01

    def synchronize(self):
        time.sleep(max(self.busy_until - time.perf_counter(), 0))


class Uneven(Idle):
    """Steps of 1 ms and 9 ms in turn. Writes the clock's span over all of them."""

    def work(self):
        if self.steps == 1:
            self.began = time.perf_counter()
        time.sleep(0.001 if self.steps % 2 else 0.009)
        self.ended = time.perf_counter()

    def close(self):
        Path("span.txt").write_text(repr(self.ended - self.began))


class StepsOneEnv(Idle):
    def __init__(self, num_envs, device, seed):
        super().__init__(1, device, seed)
        self.num_envs = num_envs


class ReturnsNothing(Idle):
    def step(self, actions):
        pass


class SlowReset(Idle):
    def reset(self, seed=None):
        time.sleep(0.5)
        return super().reset(seed)


class SeedTeller(Idle):
    def reset(self, seed=None):
        Path("seeds.txt").write_text(f"{self.seed} {seed}")
        return super().reset(seed)


class Chatty(Idle):
    def work(self):
        print("from Python")
        os.write(1, b"from C\n")


class Simulated(Idle):
    """Two simulation calls of 2 ms a step, and 1 ms of other work."""

    class Simulation:
        def step(self):
            time.sleep(0.002)

    def __init__(self, num_envs, device, seed):
        super().__init__(num_envs, device, seed)
        self.sim = self.Simulation()

    def work(self):
        self.sim.step()
        self.sim.step()
        time.sleep(0.001)


class FailsAtStepFive(Idle):
    def work(self):
        if self.steps == 5:
            self.fail()


class Raises(FailsAtStepFive):
    def fail(self):
        raise RuntimeError("the solver diverged")


class RaisesThenExitsCleanly(Raises):
    def close(self):
        os._exit(0)


class RaisesWithWorkQueued(Queueing):
    def work(self):
        super().work()
        if self.steps == 5:
            self.lost = True
            raise RuntimeError("the device is lost")

    def synchronize(self):
        if getattr(self, "lost", False):
            raise RuntimeError("still lost")


class Segfaults(FailsAtStepFive):
    def fail(self):
        ctypes.string_at(0)


class IsKilled(FailsAtStepFive):
    def fail(self):
        os.kill(os.getpid(), signal.SIGKILL)


class ExitsQuietly(FailsAtStepFive):
    def fail(self):
        os._exit(0)


class CallsExit(FailsAtStepFive):
    def fail(self):
        sys.exit(0)


class Stalls(FailsAtStepFive):
    """Starts a child, says so in `stalled.txt`, and waits."""

    def fail(self):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        Path("stalled.tmp").write_text(f"{os.getpid()} {child.pid}")
        Path("stalled.tmp").rename("stalled.txt")
        self.wait()

    def wait(self):
        time.sleep(600)


class StallsDeaf(Stalls):
    def wait(self):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        ctypes.PyDLL(None).sleep(600)  # Holds the GIL, as a stuck driver call can.


class SwallowsInterrupt(Stalls):
    def wait(self):
        try:
            time.sleep(600)
        except KeyboardInterrupt:
            return


class FailsToBuild(Idle):
    def __init__(self, num_envs, device, seed):
        raise MemoryError("no room for the scene")


class FailsOnOddSeeds(Raises):
    def fail(self):
        if self.seed % 2:
            super().fail()


class HangsInClose(Idle):
    def close(self):
        Path("on_disk_before_close.txt").write_text(str(len(list(Path().glob("benchmark_*.json")))))
        time.sleep(600)


class FinalizedInCycle(Idle):
    def close(self):
        self.itself, self.log = self, os.open("finalized.txt", os.O_WRONLY | os.O_CREAT)

    def __del__(self, write=os.write):
        write(self.log, b"once")


class EndsProcessInClose(Idle):
    def close(self):
        os._exit(0)


class RemovesOutputFolder(FailsAtStepFive):
    def fail(self):
        Path("out").rmdir()
        Path("out").touch()


class Counted(Idle):
    """Notes each of its runs in the file that RUN_LOG names."""

    def reset(self, seed=None):
        with Path(os.environ["RUN_LOG"]).open("a") as log:
            log.write(f"{type(self).__name__} {self.num_envs} {self.seed}\n")
        return super().reset(seed)


class CountedToo(Counted):
    pass


class CrashesWhileFlagged(Counted):
    def work(self):
        if Path(os.environ["RUN_LOG"] + ".flag").exists():
            raise RuntimeError("flagged")


class SaturatesAt16(Idle):
    def work(self):
        time.sleep(0.01 * max(1, self.num_envs / 16) * (1.5 if self.num_envs > 16 else 1))


class OneByOne(Idle):
    def work(self):
        time.sleep(0.005 * self.num_envs)

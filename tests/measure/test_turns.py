import itertools
import os
import subprocess
import sys
import time

import pytest

from isaaclab_bench.machine.scheduling import Scheduler
from isaaclab_bench.measure.step_log import StepLog, StepLogLayout
from isaaclab_bench.measure.turns import CpuTimes, Order, TurnWindow, interrupted_ns
from isaaclab_bench.measure.window import ELAPSED


@pytest.mark.parametrize(
    ("after", "shed"),
    [
        (CpuTimes(own=60, others=0, queued=40), 40),
        (CpuTimes(own=100, others=0, queued=0), 0),
        (CpuTimes(own=10, others=0, queued=5), 5),
        (CpuTimes(own=50, others=50, queued=100), 0),
        (CpuTimes(own=90, others=300, queued=50), 0),
        (CpuTimes(own=0, others=0, queued=500), 99),
    ],
    ids=["preempted", "a costly step", "asleep", "behind its own thread", "in parallel", "never all"],
)
def test_only_time_lost_to_other_programs_is_shed(after, shed):
    assert interrupted_ns(100, CpuTimes(0, 0, 0), after) == shed


@pytest.fixture
def one_cpu():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


def burn(_, seconds=0.03):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


def turns_of(folder, step, counts, *, sheds=True):
    log, turns, orders = StepLog(StepLogLayout.create(folder / "log", (ELAPSED,), None)), [], iter([*counts, 0])

    def report(turn):
        turns.append(turn)
        time.sleep(0.01)
        return Order(next(orders))

    TurnWindow(log, None, report, Scheduler(), sheds=sheds).run(step, itertools.repeat(None), 0)
    logged_s = (log.columns[ELAPSED][log.steps] - log.counters[StepLog.OPENED_AT]) / 1e9
    assert (log.steps, logged_s) == (sum(counts), pytest.approx(sum(turn.stepping_s for turn in turns)))
    return turns[1:]


def test_the_real_scheduler_tells_a_rival_from_the_envs_own_work(tmp_path, one_cpu):
    """The rival is started through a shell that ends, so that it is no descendant."""
    loop = "import os, select\nwhile not select.select([3], [], [], 0)[0]: pass"
    with subprocess.Popen(
        ["sh", "-c", 'exec 3<&0; "$0" -c "$1" &', sys.executable, loop], stdin=subprocess.PIPE
    ) as shell:
        os.waitid(os.P_PID, shell.pid, os.WEXITED | os.WNOWAIT)
        shed, kept = (turns_of(tmp_path, burn, [2, 3], sheds=sheds) for sheds in (True, False))
    assert all(turn.interrupted_s > 0 and turn.seconds >= 0.03 * turn.steps - 1e-3 for turn in shed)
    assert [turn.interrupted_s for turn in kept] == [0, 0]


def test_a_childs_work_is_the_envs_own():
    scheduler = Scheduler()
    code = "import time\nwhile time.process_time() < 0.1: pass\nprint(flush=True)\ninput()"
    before = scheduler.times()
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        after = scheduler.times()
        child.communicate(b"\n")
    assert after.others - before.others >= 0.08e9


def test_moving_to_a_cpu_leaves_no_tie():
    allowed = os.sched_getaffinity(0)
    for cpu in (*allowed, None, 10**4):
        Scheduler().move_to(cpu)
        assert os.sched_getaffinity(0) == allowed
    assert Scheduler().current_cpu() in allowed

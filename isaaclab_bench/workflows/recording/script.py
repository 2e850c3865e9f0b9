"""The process of a recorded script. To the script it is what `python train.py ARGS` would be."""

from __future__ import annotations

import contextlib
import runpy
import sys
from pathlib import Path
from types import ModuleType, TracebackType

from isaaclab_bench.processes.child import Parent
from isaaclab_bench.rl.own_training import LOOPS, watching_libraries
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.recording.finding import finding_envs
from isaaclab_bench.workflows.recording.loop import Loop
from isaaclab_bench.workflows.worker.main import PipeLink

_INTERRUPTED = 130


def _from_the_script(trace: TracebackType | None) -> TracebackType | None:
    while trace and trace.tb_frame.f_globals.get("__name__") in (__name__, runpy.__name__):
        trace = trace.tb_next
    return trace


def _run(recording: events.Recording, search_path: list[str]) -> BaseException | None:
    """Return what ended the script, if it did not run to its end."""
    assert recording.script is not None
    sys.argv[:], sys.path[:] = [recording.script, *recording.arguments], search_path
    try:
        if recording.is_module:
            runpy.run_module(recording.script, run_name="__main__", alter_sys=True)
        else:
            # Not by `runpy`, which would make `sys.argv[0]` and `__file__` the same. Python's `__file__` is absolute.
            main = sys.modules["__main__"] = ModuleType("__main__")
            main.__file__ = str(Path(recording.script).absolute())
            exec(compile(Path(main.__file__).read_bytes(), main.__file__, "exec", dont_inherit=True), vars(main))
    except BaseException as error:  # noqa: BLE001 - whatever the script raises is the result of the run
        return error.with_traceback(_from_the_script(error.__traceback__))
    return None


def serve_script(supervisor: Parent) -> None:
    job, task, search_path = supervisor.receive()
    # Isaac Lab hides each module with "lab" in its name while Kit starts, and for good if that fails.
    ours = {name: module for name, module in sys.modules.items() if name.startswith("isaaclab_bench")}
    loop = Loop(job, PipeLink(supervisor), task=task, seed=None, counts_at_once=False)
    loop.send(events.PhaseStarted("script"))
    with finding_envs(loop, Path(job.recording.script).name), watching_libraries(LOOPS, loop.training):
        error = _run(job.recording, search_path)
    if loop.is_here:
        sys.modules.update(ours)
        with contextlib.suppress(KeyboardInterrupt):  # The supervisor has sent it, and knows.
            loop.send(events.Failing(loop.finish(error)))
    if error is None or isinstance(error, SystemExit):
        sys.exit(None if error is None else error.code)
    sys.excepthook(type(error), error, error.__traceback__)
    sys.exit(_INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1)

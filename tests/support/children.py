"""Functions for a `ChildProcess` to call."""

import os
import pickle
import signal
import sys
import time
import types

from isaaclab_bench.processes import child
from isaaclab_bench.processes.signals import on_stop_signal

PATIENCE_S = 60


def echo(parent):
    for message in parent.receive():
        print("from Python")
        os.write(1, b"from C\n")
        assert sys.stdin.read() == ""
        parent.send(message)


def dies_while_sending(parent):
    parent.send("whole")

    def write_half(pipe, message):
        pipe.write(pickle.dumps(message)[:100_000])
        pipe.flush()
        os.kill(os.getpid(), signal.SIGKILL)

    child.write_message = write_half
    parent.send(bytes(200_000))


def sends_its_own_class(parent):
    module = sys.modules["only_here"] = types.ModuleType("only_here")
    module.Own = type("Own", (), {"__module__": "only_here"})
    parent.send(module.Own())
    time.sleep(PATIENCE_S)


def waits_for_a_signal(parent):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    received, deadline = [], time.monotonic() + PATIENCE_S
    with on_stop_signal(received.append):
        parent.send("ready")
        while not received and time.monotonic() < deadline:
            time.sleep(0.01)
    parent.send(received[0])


def waits_without_a_handler(parent):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # The tests may run in the background, which ignores it.
    parent.send("ready")
    time.sleep(PATIENCE_S)

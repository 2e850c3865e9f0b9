import os
import signal
import sys
import threading
import time
from pathlib import Path

import pytest

from isaaclab_bench.processes.parent import ChildProcess, Interpreter, Printed
from isaaclab_bench.processes.signals import STOP_SIGNALS, on_stop_signal
from tests.support import children


def talk(entry, message=None, **options):
    """What came back, and what was printed."""
    with ChildProcess(entry) as child:
        received = list(child.communicate(message, **options))
    printed = "".join(each.text for each in received if isinstance(each, Printed))
    return [each for each in received if not isinstance(each, Printed)], printed


def test_messages_of_any_size_pass_whatever_is_printed(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('at the start', end='')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    large = os.urandom(5 * 2**20)
    messages, printed = talk(children.echo, ["text", large])
    assert messages == ["text", large]
    assert all(words in printed for words in ("at the start", "from Python", "from C"))


def test_a_child_that_dies_in_the_middle_of_a_message_keeps_the_earlier_ones():
    assert talk(children.dies_while_sending)[0] == ["whole"]


def test_a_message_that_cannot_be_read_ends_the_child_and_says_so():
    messages, printed = talk(children.sends_its_own_class)
    assert (messages, "could not be read" in printed) == ([], True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGHUP")
@pytest.mark.parametrize("name", STOP_SIGNALS)
@pytest.mark.parametrize("interpreter", [None, Interpreter(Path(sys.executable))], ids=["signal", "message"])
def test_each_stop_signal_is_passed_on_by_name(name, interpreter):
    signals, received = [], []
    with ChildProcess(children.waits_for_a_signal, interpreter=interpreter) as child:
        for message in child.communicate(None, signals=signals, timeout_s=30):
            received.append(message)
            signals[:] = [name]
    assert received == ["ready", name]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a status that names the signal")
@pytest.mark.parametrize("interpreter", [None, Interpreter(Path(sys.executable))], ids=["signal", "message"])
def test_a_child_that_is_stopped_before_it_has_a_handler_prints_no_traceback(interpreter):
    signals, received = [], []
    with ChildProcess(children.waits_without_a_handler, interpreter=interpreter) as child:
        for message in child.communicate(None, signals=signals, timeout_s=30):
            received.append(message)
            signals[:] = ["SIGINT"]
    assert (received, child.exit_status) == (["ready"], -signal.SIGINT)


def test_a_child_that_outlasts_its_time_is_killed():
    began = time.monotonic()
    assert talk(children.waits_for_a_signal, timeout_s=0.5)[0] in ([], ["ready"])
    assert time.monotonic() - began < children.PATIENCE_S


@pytest.mark.timeout(30, method="thread")
def test_a_wait_ends_though_a_signal_handler_outlasts_it():
    interrupt = threading.Timer(0.05, signal.pthread_kill, (threading.main_thread().ident, signal.SIGTERM))
    with ChildProcess(children.waits_for_a_signal) as child, on_stop_signal(lambda name: time.sleep(0.5)):
        assert list(child.receive(60)) == ["ready"]
        interrupt.start()
        assert list(child.receive(0.3)) == []
        interrupt.join()

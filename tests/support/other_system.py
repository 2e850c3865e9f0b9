"""Makes Linux look like Windows or macOS to this package, in every process that calls `pretend`.

The standard library and psutil still see Linux, which they need in order to work here.
"""

import builtins
import errno
import os
import re
import signal
import subprocess
import sys
import time
import types
import warnings
from pathlib import Path

import psutil

_LINUX_ONLY = {
    os: {"O_ASYNC", "sched_getaffinity", "sched_setaffinity", "pidfd_open", "pipe2", "memfd_create", "posix_fadvise"},
    signal: {"pidfd_send_signal", "sigtimedwait", "sigwaitinfo"},
    time: {"CLOCK_BOOTTIME", "pthread_getcpuclockid"},
}
_UNIX_ONLY = {
    os: {"fork", "register_at_fork", "killpg", "getpgid", "setsid", "getuid", "uname", "sysconf", "getloadavg"},
    signal: {"SIGHUP", "SIGKILL", "SIGPIPE", "SIGALRM", "SIGUSR1", "alarm", "pthread_kill", "pthread_sigmask"},
    time: {"clock_gettime", "clock_gettime_ns", "tzset"},
}
_UNIX_MODULES = {"fcntl", "resource", "pwd", "grp", "termios"}


def _package_of(frame):
    return frame.f_globals.get("__name__", "").partition(".")[0]


def _we_ask():
    """Whether this package is the nearest caller outside the standard library."""
    frame = sys._getframe()  # noqa: SLF001
    while frame and (_package_of(frame) in sys.stdlib_module_names or frame.f_globals is globals()):
        frame = frame.f_back
    return frame is not None and _package_of(frame) == "isaaclab_bench"


def _disguise(module, hidden=(), **changed):
    caller = sys._getframe  # noqa: SLF001

    class Disguised(types.ModuleType):
        def __getattribute__(self, name):
            if (name in hidden or name in changed) and _package_of(caller(1)) == "isaaclab_bench":
                if name in hidden:
                    raise AttributeError(name)
                return changed[name]
            return super().__getattribute__(name)

    module.__class__ = Disguised


def _hide_kernel_files(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and re.match(r"/(proc|sys)\b", str(arguments[0])) and _we_ask():
        raise FileNotFoundError(errno.ENOENT, "No such file or directory", arguments[0])


def _stat_without_kernel_files(path, *, real=Path.stat, **keywords):
    _hide_kernel_files("open", [path])  # `stat` raises no audit event of its own.
    return real(path, **keywords)


def _is_in_use(name):
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        try:
            held = [*process.memory_maps(), *process.open_files()]
        except psutil.Error:
            continue
        if any(Path(each.path).name == name for each in held):
            return True
    return False


def _follow_windows_rules(event, arguments):
    if event in ("os.remove", "os.rename") and _we_ask():
        for path in arguments[: 2 if event == "os.rename" else 1]:
            if _is_in_use(Path(path).name):
                raise PermissionError(errno.EACCES, "The file is being used by another process", path)
    elif event == "open" and re.search(r'[:*?"<>|]', str(arguments[0])) and "x" in (arguments[1] or "") and _we_ask():
        raise OSError(errno.EINVAL, "Invalid argument", arguments[0])


class _WindowsPopen(subprocess.Popen):
    def __init__(self, command, **options):
        assert not options.get("pass_fds"), "pass_fds not supported on Windows."
        options.pop("start_new_session", None)
        if os.fspath(command[0]) == sys.executable:
            # A virtual environment's python.exe only starts the real interpreter, and waits for it.
            command = ["sh", "-c", '"$@"; exit $?', "launcher", *command]
        super().__init__(command, **options)


def _import_without_unix_modules(name, globals=None, *rest, real=builtins.__import__, **keywords):
    if name in _UNIX_MODULES and (globals or {}).get("__name__", "").startswith("isaaclab_bench"):
        raise ModuleNotFoundError(f"No module named {name!r}")
    if name == "msvcrt" and _we_ask():  # A handle is its descriptor here.
        return types.SimpleNamespace(get_osfhandle=int, open_osfhandle=lambda handle, flags: handle)
    return real(name, globals, *rest, **keywords)


def pretend(platform):
    is_windows = platform == "win32"
    _disguise(sys, platform=platform)
    _disguise(psutil, LINUX=False, WINDOWS=is_windows, MACOS=not is_windows)
    for module, names in _LINUX_ONLY.items():
        _disguise(module, names | _UNIX_ONLY[module] if is_windows else names)
    sys.addaudithook(_hide_kernel_files)
    Path.stat = _stat_without_kernel_files
    warnings.filterwarnings("error", category=EncodingWarning, module="isaaclab_bench")
    if is_windows:
        _disguise(subprocess, Popen=_WindowsPopen)
        sys.addaudithook(_follow_windows_rules)
        os.set_handle_inheritable = os.set_inheritable
        builtins.__import__ = _import_without_unix_modules
    else:
        del psutil.Process.cpu_affinity

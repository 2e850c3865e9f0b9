"""A process that uses CPU time and memory on command. Run as a script, this file is that process."""

import mmap
import subprocess
import sys
import time


def touched(mib):
    """Resident pages that go back to the system on `close`, whatever the allocator would do."""
    pages = mmap.mmap(-1, mib * 2**20, access=mmap.ACCESS_COPY)
    pages[:: mmap.PAGESIZE] = b"x" * (len(pages) // mmap.PAGESIZE)
    return pages


def spike(mib, seconds=0.0):
    with touched(mib):
        time.sleep(seconds)


def burn(cpu_s):
    """Counts CPU time, so the amount is the same on a loaded machine."""
    until = time.process_time() + cpu_s
    while time.process_time() < until:
        pass


class Puppet:
    def __init__(self):
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.pid = self._process.pid
        self.do("pass")

    def do(self, statement):
        """Returns when it is done. The statement can use this file's names."""
        print(statement, file=self._process.stdin, flush=True)
        assert self._process.stdout.readline() == "done\n"

    def end(self):
        with self._process:  # Closes its input and waits.
            pass


if __name__ == "__main__":
    for line in sys.stdin:
        exec(line)
        print("done", flush=True)

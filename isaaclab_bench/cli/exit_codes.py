"""The exit codes, which are public."""

OK = 0
FAILED = 1
USAGE = 2
UNDECIDED = 3
INTERRUPTED = 130

"""The exit codes, which are public."""

OK = 0
FAILED = 1
USAGE = 2
INTERRUPTED = 130

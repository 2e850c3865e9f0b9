"""Messages on the pipes between a supervisor and its own worker."""

from __future__ import annotations

import pickle
from typing import IO, Any

GREETING = b"\nisaaclab_bench worker\n"
"""Starts the worker's messages. What precedes it was printed while Python started."""

PROCEED = "proceed"
STOP = "stop"


def send(pipe: IO[bytes], message: object) -> None:
    payload = pickle.dumps(message)
    unsent = memoryview(len(payload).to_bytes(8) + payload)
    while unsent:
        unsent = unsent[pipe.write(unsent) :]


def _read_exactly(pipe: IO[bytes], size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not (chunk := pipe.read(min(size - len(data), 2**20))):
            raise EOFError
        data += chunk
    return data


def receive(pipe: IO[bytes]) -> Any:
    """The next message. Raises `EOFError` once the other side is gone, even in mid-message."""
    return pickle.loads(_read_exactly(pipe, int.from_bytes(_read_exactly(pipe, 8))))

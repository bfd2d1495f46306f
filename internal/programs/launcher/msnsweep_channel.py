"""The launcher's end of the talk with msnsweep. Like its other modules, it runs on Python 3.6 and needs no NumPy.

Blocks of float64 come in, and lines go out. A large block lies in shared memory, where the process has that.
"""

import json
import mmap
import os
import struct
import sys
from typing import Any, BinaryIO, Dict, Optional

SHARED_DESCRIPTOR = 3
HEADER = struct.Struct("<Q?")  # a block's bytes, and whether they lie in shared memory


class Channel:
    """Takes over standard input and output, so that nothing else in the process or its children can use them."""

    def __init__(self, requests: BinaryIO) -> None:
        self.requests = requests
        self.answers = os.dup(1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self.greeting: Dict[str, Any] = json.loads(requests.readline().decode())
        # A wrapper around the interpreter, or srun, need not pass the descriptor on.
        self.shares = os.fstat(SHARED_DESCRIPTOR).st_ino == self.greeting["shared_inode"]
        if self.shares:
            os.set_inheritable(SHARED_DESCRIPTOR, False)
        self.ledger_bytes: int = 8 * self.greeting["ledger_size"]
        self.memory: Optional[mmap.mmap] = None
        self.forked = False
        if sys.version_info >= (3, 7):
            os.register_at_fork(after_in_child=self.leave)

    def leave(self) -> None:
        """Keeps a forked child from reading requests, writing answers or holding the pipes open."""
        self.forked = True
        with open(os.devnull, "r+b") as nothing:
            os.dup2(nothing.fileno(), self.requests.fileno(), inheritable=False)
            os.dup2(nothing.fileno(), self.answers, inheritable=False)

    def ledger(self) -> "memoryview[float]":
        """Returns the start of shared memory, which holds a count of answers and then their outputs."""
        return memoryview(mmap.mmap(SHARED_DESCRIPTOR, self.ledger_bytes)).cast("d")

    def shared(self, size: int) -> memoryview:
        if self.memory is None or len(self.memory) < size:
            if os.fstat(SHARED_DESCRIPTOR).st_size < self.ledger_bytes + size:
                os.ftruncate(SHARED_DESCRIPTOR, self.ledger_bytes + size)
            self.memory = mmap.mmap(SHARED_DESCRIPTOR, size, offset=self.ledger_bytes)
        return memoryview(self.memory)[:size]

    def receive(self) -> Optional["memoryview[float]"]:
        """Returns the next block, valid until a line is sent for all of it, or None when the run is over."""
        header = self.requests.read(HEADER.size)
        if len(header) < HEADER.size:
            return None
        size, is_shared = HEADER.unpack(header)
        block = self.shared(size) if is_shared else memoryview(self.requests.read(size))
        return block.cast("d") if len(block) == size else None

    def send(self, text: bytes) -> None:
        while text:
            text = text[os.write(self.answers, text) :]

    def send_points(self, numbers: memoryview) -> None:
        if self.shares and len(numbers) > self.greeting["largest_inline"]:
            self.shared(len(numbers))[:] = numbers
            self.send(b"!shared %d\n" % len(numbers))
        else:
            self.send(b"!points %s\n" % numbers.hex().encode())

    def report(self, kind: str, message: str) -> None:
        """Sends "ready", "raised" or "failed". The first newline ends what a wrapper may have printed."""
        longest = 5000  # in characters, each of which JSON may write as twelve
        if len(message) > longest:
            message = message[: longest // 2] + "\n...\n" + message[-longest // 2 :]
        self.send(f"\n!{kind} {json.dumps(message)}\n".encode())

    def report_ready(self) -> None:
        self.report("ready", "shared" if self.shares else "piped")

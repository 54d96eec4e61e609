"""One `foretune serve` process, which any thread may call."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import subprocess
import sys
import threading
import weakref
from queue import SimpleQueue
from typing import IO, Any

from foretune._binary import APART, PATH, Error

_requests: weakref.WeakSet[IO[bytes]] = weakref.WeakSet()


def _let_go() -> None:
    """The binary ends when its input does, so a forked child, such as a data loader, must not hold that open."""
    with open(os.devnull, "wb") as nothing:
        for pipe in _requests:
            if not pipe.closed:
                os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_let_go)


class Client:
    """Sends requests, and hands each reply to the thread that waits for it."""

    def __init__(self) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen([PATH, "serve", "-"], stdin=pipe, stdout=pipe, stderr=pipe, **APART)
        assert self._process.stdin
        self._input, self._pid = self._process.stdin, os.getpid()
        _requests.add(self._input)
        self._ids = itertools.count()
        self._waiting: dict[int, SimpleQueue[dict[str, Any]]] = {}
        self._writing = threading.Lock()
        self._ended = ""
        self._readers = [threading.Thread(target=read, daemon=True) for read in (self._read_replies, self._read_log)]
        for reader in self._readers:
            reader.start()

    def call(self, op: str, **fields: object) -> dict[str, Any]:
        """Return the reply to a request, or raise its error."""
        if os.getpid() != self._pid:
            raise Error("a study and its trials work only in the process that opened it")
        number = next(self._ids)
        line = json.dumps({"op": op, "id": number, **fields}, default=plain).encode() + b"\n"
        reply: SimpleQueue[dict[str, Any]] = SimpleQueue()
        with self._writing:
            if self._ended:
                raise Error(self._ended)
            self._waiting[number] = reply
            with contextlib.suppress(OSError):  # it has died, which the reader will say
                self._input.write(line)
                self._input.flush()
        answer = reply.get()
        if "error" in answer:
            raise Error(answer["error"])
        return answer

    def _read_replies(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines, contextlib.suppress(ValueError):  # a kill can cut the last line short
            for answer in map(json.loads, lines):
                # A request that is too long to be read gets no id back.
                for number in [answer["id"]] if "id" in answer else list(self._waiting):
                    self._waiting.pop(number, SimpleQueue()).put(answer)
        status = self._process.wait()
        with self._writing:
            self._ended = self._ended or f"the foretune process has ended, with status {status}"
        for reply in self._waiting.values():
            reply.put({"error": self._ended})

    def _read_log(self) -> None:
        """Pass on warnings, to wherever a notebook has sent them. The error that ends the binary is also a reply."""
        assert self._process.stderr
        with self._process.stderr as lines:
            for line in itertools.takewhile(lambda line: not line.startswith(b"foretune: "), lines):
                say(line.decode(errors="replace").rstrip())

    def close(self) -> None:
        """End the process, once it has answered what it was sent."""
        if os.getpid() != self._pid:
            return
        with self._writing, contextlib.suppress(OSError):
            self._ended = "the study is closed"
            self._input.close()
        if threading.current_thread() not in self._readers:  # where the garbage collector may run too
            for reader in self._readers:
                reader.join()


def say(line: str) -> None:
    """Show a line, in place of any progress bar."""
    print("\r" + line.ljust(79) if sys.stderr and sys.stderr.isatty() else line, file=sys.stderr)


def plain(value: Any) -> Any:
    """Return what JSON can hold of a NumPy value or a path."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"the {type(value).__name__} {value!r:.80} is neither a number nor text")

"""One trial, between gRPC's threads and the training function on the main thread."""

from __future__ import annotations

import _thread
import contextlib
import json
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from foretune._function import Function
from foretune._protocol import FAILED, INTERRUPTED, STOPPED, Error, TrainResponse
from foretune._trial import EarlyStop, Stopped, Trial, as_float


class Call:
    """The plugin's end of one Train stream, and the host of its Trial."""

    def __init__(self, requests: Iterator[Any]) -> None:
        m = next(requests).trial
        folder = Path(os.fsdecode(m.dir)) if m.dir else None
        params = json.loads(m.params_json)
        self._trial = Trial(params, m.number, m.id, m.slot, m.seed, m.steps, folder, m.stopped_at, self)
        self.stopping = False
        self._requests = requests
        self._responses: SimpleQueue[Any] = SimpleQueue()
        self._answers: SimpleQueue[None] = SimpleQueue()
        self._reporting = threading.Lock()
        self._pid = os.getpid()
        self._last_loss: float | None = None
        self._ending = Error(reason=STOPPED)  # why the trial must end, once it is stopping
        self._interruptible = False

    def __getstate__(self) -> dict[str, object]:
        """Let a trial be pickled for a child process, where its fields are of use but its methods refuse."""
        return {"_pid": self._pid, "stopping": False}

    def __deepcopy__(self, _memo: object) -> Call:
        """Let a copy of a trial report too: libraries copy the callbacks that they are given."""
        return self

    def responses(self) -> Iterator[Any]:
        return iter(self._responses.get, None)

    def listen(self) -> None:
        """Take the host's messages until the stream ends."""
        with contextlib.suppress(Exception):  # how gRPC ends a stream that the host has left
            for request in self._requests:
                if request.HasField("cancel"):
                    self._end(request.cancel)
                    # An early stop waits for the next report, so that the process is left fit for another trial.
                    if request.cancel.reason != STOPPED and self._interruptible:
                        _interrupt_main()
                elif request.HasField("answer"):
                    if request.answer.HasField("error"):
                        self._end(request.answer.error)
                    self._answers.put(None)
        self._end(Error(reason=INTERRUPTED))
        self._answers.put(None)

    def _end(self, error: Any) -> None:
        if not self.stopping:
            self._ending, self.stopping = error, True

    def _refuse_child(self) -> None:
        if os.getpid() != self._pid:
            raise RuntimeError("a trial's methods work only in the process that called foretune.serve")

    def send(self, **message: Any) -> None:
        self._refuse_child()
        self._responses.put(TrainResponse(**message))

    def report(self, step: int, loss: float) -> None:
        self._refuse_child()
        with self._reporting:
            if not self.stopping:
                self.send(report={"step": step, "loss": loss})
                self._last_loss = loss
                self._answers.get()
        if self.stopping:
            self._stop()

    def _stop(self) -> None:
        self._interruptible = False  # so that the function can clean up in peace
        raise (EarlyStop if self._ending.reason == STOPPED else Stopped)(self._ending.message)

    def _on_signal(self, *_: object) -> None:
        if self._interruptible and self.stopping:
            self._stop()

    def run(self, function: Function) -> None:
        """Train, on the main thread, and send the result."""
        signal.signal(signal.SIGINT, self._on_signal)
        try:
            result: dict[str, Any] = {"loss": self._loss(function)}
        except Stopped:
            if self._ending.reason not in (STOPPED, INTERRUPTED):
                traceback.print_exc()  # shows where the time went
            result = {"error": self._ending}
        except BaseException as error:
            traceback.print_exc()
            message = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
            result = {"error": Error(reason=FAILED, message=message)}
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):  # the function may have closed it, or left anything in its place
                stream.flush()
        self.send(**result)
        self._responses.put(None)

    def _loss(self, function: Function) -> float:
        try:
            self._interruptible = True
            if self.stopping:
                self._stop()
            value = function(self._trial)
        finally:
            self._interruptible = False
        if value is not None:
            return as_float(value, "the value that the training function returns")
        if self._last_loss is None:
            raise ValueError("the training function returned None and reported nothing: return the loss")
        return self._last_loss


def _interrupt_main() -> None:
    if sys.platform == "win32":
        _thread.interrupt_main()
    else:  # a real signal also wakes a thread that is asleep
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

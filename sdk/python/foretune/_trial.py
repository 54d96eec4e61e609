"""What a training function sees of a study."""

from __future__ import annotations

import contextlib
import operator
import os
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, SupportsFloat, SupportsIndex

_TUNER = "FORETUNE_IN_PROCESS"  # set for the children of a process that runs trials


class Stopped(BaseException):
    """The trial must end: it was stopped early, it ran out of time, or the study was interrupted.

    Let it pass out of the training function. Like KeyboardInterrupt, it is not caught by `except Exception`.
    """


class EarlyStop(Stopped):
    """The trial looks poor. Unlike the other reasons to end, it lets the function tidy up and return."""


class Host(Protocol):
    """The tuner's end of a trial. The fields of a message are those of TrainResponse."""

    @property
    def stopping(self) -> bool: ...

    def send(self, **message: Any) -> None: ...

    def report(self, step: int, loss: float) -> None: ...


class _NoHost:
    stopping = False

    def send(self, **message: Any) -> None:
        pass

    def report(self, step: int, loss: float) -> None:
        pass


@dataclass(frozen=True)
class Trial:
    """One training run of one configuration. Any thread may call its methods.

    A Trial that you make yourself discards what it is told, so a training function can be run without a study.
    """

    params: dict[str, Any] = field(default_factory=dict)
    """The active parameters."""
    number: int = 1
    """Counts from 1 within the study."""
    id: str = ""
    """Unique across studies, and the same after a resume."""
    slot: int = 0
    """Counts from 0; no two running trials share one."""
    seed: int = 0
    """For the trainer's own randomness; the same after a resume, and below 2**31."""
    steps: int = 0
    """How many steps a full trial reports, or 0 if the study doesn't say."""
    dir: Path | None = None
    """The trial's own folder, the same after a resume; None if the study keeps no folder."""
    stopped_at: int = 0
    """0, unless the tuner stopped the trial at that step and has now come back to it."""

    _host: Host = field(default=_NoHost(), repr=False, compare=False)

    def report(self, step: SupportsIndex, loss: SupportsFloat) -> None:
        """Record the loss after a step, counted from 1. Raises Stopped when the trial must end."""
        if operator.index(step) < 1:
            raise ValueError(f"step {step} was reported, but steps count from 1: report step + 1")
        self._host.report(operator.index(step), as_float(loss, "the loss"))

    def set_metric(self, name: str, value: SupportsFloat) -> None:
        """Record an extra metric, such as latency or model size. The last value of each name is kept."""
        self._host.send(metric={"name": name, "value": as_float(value, f"the metric {name!r}")})

    def set_cost(self, cost: SupportsFloat) -> None:
        """Record the trial's total cost so far, in any unit. Without it, the cost is in seconds."""
        self._host.send(cost=as_float(cost, "the cost"))

    @property
    def stopping(self) -> bool:
        """Whether the trial must end. For code that does not report: it should then raise Stopped."""
        return self._host.stopping

    @contextlib.contextmanager
    def queued(self) -> Iterator[None]:
        """Wait for a machine, or load data. The trial's seconds and its time limit count from the end of the block."""
        self._host.send(queued=True)
        try:
            yield
        finally:
            self._host.send(started_unix_nanos=time.time_ns())


@dataclass
class Training:
    """How far the frameworks' callbacks have come in one run of a trial."""

    trial: Trial | None  # None in a command
    before: int = 0  # the steps of earlier fits
    step: int = 0  # the latest of this fit
    stopped: bool = False


current: ContextVar[Training | None] = ContextVar("training", default=None)
"""That of the trial whose function this thread is running."""

SEVERAL_DEVICES = (
    "training on several devices starts a process for each, which foretune.optimize and a plugin cannot do. "
    "Give each trial one device, or name the script under trainer.command in a study file"
)


def refuse_other_ranks() -> None:
    """Raise an error in a copy of the script that a framework has started for another device."""
    if os.environ.get("LOCAL_RANK", "0") not in ("0", "-1") and _TUNER in os.environ:
        raise SystemExit(SEVERAL_DEVICES)
    os.environ[_TUNER] = "1"


def as_float(value: object, what: str) -> float:
    """Convert any number, such as a NumPy scalar or a tensor with one element."""
    if getattr(value, "size", None) == 1 and hasattr(value, "item"):  # NumPy converts only arrays with no axes
        value = value.item()
    if not isinstance(value, SupportsFloat):
        raise TypeError(f"{what} must be a number, not the {type(value).__name__} {value!r:.80}")
    return float(value)

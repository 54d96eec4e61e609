"""Ask and tell."""

from __future__ import annotations

import os
import traceback
import weakref
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat, TypedDict

from foretune._binary import Error
from foretune._client import Client, say
from foretune._result import Result, duration, scratch
from foretune._space import Space
from foretune._trial import EarlyStop, Stopped, Trial, as_float, refuse_other_ranks

if TYPE_CHECKING:
    from typing_extensions import Unpack

_ERROR = 1 << 16  # characters that are sent of each end of a long failure; the journal keeps fewer


class Settings(TypedDict, total=False):
    """The keys of a study file, with those of its budget and its metric brought to the top."""

    trials: int
    cost: float
    time: float | str | timedelta
    metric: str | Mapping[str, Any]
    goal: Literal["minimize", "maximize"]
    summary: Literal["last", "best", "mean"]
    steps: int | str
    parallel: int
    seed: int
    bounds: Mapping[str, Mapping[str, float]]
    stop: Mapping[str, float]
    first: Sequence[Mapping[str, Any]]
    start_from: str | Path | Result | Sequence[str | Path | Result]
    strategy: str | Mapping[str, Any]
    model: Mapping[str, Any]
    version: str
    dir: str | Path
    resume: Literal["retune", "fresh", "anyway"]


def _study_file(space: Space, settings: dict[str, Any]) -> dict[str, Any]:
    metric = settings.pop("metric", {})
    if isinstance(metric, str):
        metric = {"name": metric}
    settings["metric"] = {**metric, **{key: settings.pop(key) for key in ("goal", "summary") if key in settings}}
    budget = {key: settings.pop(key) for key in ("trials", "cost", "time") if key in settings}
    settings["budget"] = {**budget, "time": duration(budget.get("time"))}
    if isinstance(steps := settings.get("steps"), str) and steps in space.parameters:
        settings["steps"] = f"${{{steps}}}"
    first, earlier = settings.get("first", []), settings.get("start_from", [])
    settings["first"] = [space.encode(params) for params in ([first] if isinstance(first, Mapping) else first)]
    earlier = [earlier] if isinstance(earlier, (str, os.PathLike, Result)) else earlier
    settings["start_from"] = [study._folder() if isinstance(study, Result) else study for study in earlier]
    return {"parameters": space.parameters, **settings}


class Study:
    """Hands out trials, and takes in their results. Any thread may call its methods. Close it, or use `with`."""

    def __init__(
        self, space: Mapping[str, Any], *, inputs: Mapping[str, str] | None = None, **settings: Unpack[Settings]
    ) -> None:
        """Begin a study, or resume the one in dir. A resume compares inputs: digests of what results depend on."""
        refuse_other_ranks()
        if unknown := settings.keys() - Settings.__annotations__.keys():
            raise TypeError(f"there is no setting {min(unknown)!r}; use {', '.join(Settings.__annotations__)}")
        given = {key: value for key, value in settings.items() if value is not None}
        folder: Any = given.pop("dir", None)
        self._space, self._kept = Space(space), folder is not None
        self._folder = Path(folder).expanduser().absolute() if self._kept else scratch(self, "study")
        opening = {
            "dir": self._folder,
            "scratch": not self._kept,
            "resume": given.pop("resume", None),
            "inputs": inputs,
        }
        study = _study_file(self._space, given)
        self._client, self._interrupted = Client(), False
        self._close = weakref.finalize(self, self._client.close)
        try:
            for note in self._client.call("open", study=study, **opening).get("notes", []):
                say(note)
        except BaseException:
            self.close()
            raise

    def ask(self) -> Trial | None:
        """Start a trial, or return to a stopped one. None means that none can start, at least until the next tell."""
        return self._ask()[0]

    def _ask(self) -> tuple[Trial | None, dict[str, Any]]:
        reply = self._client.call("ask", details=True)
        if "done" in reply:
            return None, reply
        details, number = reply["details"], reply["trial"]
        details["dir"] = Path(details["dir"]) if self._kept else None
        params = self._space.decode(reply["params"])
        return Trial(params, number, **details, stopped_at=reply.get("step", 0), _host=_Host(self, number)), reply

    def tell(
        self, trial: Trial, loss: SupportsFloat | None = None, *, error: BaseException | str | None = None
    ) -> None:
        """End a trial with its loss, or with its last report, or with the error that failed it or stopped it."""
        self._client.call("tell", trial=trial.number, **_outcome(loss, error))

    def add(
        self,
        params: Mapping[str, Any],
        loss: SupportsFloat | None = None,
        *,
        error: BaseException | str | None = None,
        cost: float | None = None,
        metrics: Mapping[str, float] | None = None,
        curve: Sequence[float] | None = None,
    ) -> None:
        """Record a result from elsewhere, with any losses after each step. It spends no budget, and can be the best."""
        outcome = _outcome(loss, error)
        self._client.call("add", params=self._space.encode(params), cost=cost, metrics=metrics, curve=curve, **outcome)

    def result(self) -> Result:
        """Return the study as it is now, also once it is closed."""
        return Result(self._folder, self._space, self._kept, self._interrupted)

    def close(self) -> None:
        """End the study's process. Trials that are running are interrupted, and a resume runs them again."""
        self._close()

    def __enter__(self) -> Study:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _outcome(loss: SupportsFloat | None, error: BaseException | str | None) -> dict[str, Any]:
    if isinstance(error, Stopped):
        return {"stopped": True}
    if isinstance(error, BaseException):
        lines = traceback.format_exception(type(error), error, error.__traceback__)
        error = f"{type(error).__name__}: {error}\n{''.join(lines)}"
    if error is not None:
        return {"error": error if len(error) < 2 * _ERROR else f"{error[:_ERROR]}\n…\n{error[-_ERROR:]}"}
    return {} if loss is None else {"loss": as_float(loss, "the loss")}


class _Host:
    """The tuner's end of a trial."""

    def __init__(self, study: Study | None, number: int) -> None:
        self._study, self._number, self._stopped = study, number, False

    def __reduce__(self) -> tuple[Any, ...]:
        """Let a trial be pickled for a child process, where its fields are of use but its methods refuse."""
        return _Host, (None, self._number)

    def __deepcopy__(self, _memo: object) -> _Host:
        return self

    @property
    def stopping(self) -> bool:
        return self._stopped or bool(self._study and self._study._interrupted)

    def _call(self, op: str, **fields: object) -> dict[str, Any]:
        if self._study is None:
            raise Error("a trial's methods work only in the process that opened its study")
        if self._study._interrupted:
            raise Stopped("the study was interrupted")
        return self._study._client.call(op, trial=self._number, **fields)

    def send(self, **message: Any) -> None:
        if metric := message.get("metric"):
            self._call("set", metrics={metric["name"]: metric["value"]})
        else:
            self._call("set", cost=message.get("cost"), started="started_unix_nanos" in message)

    def report(self, step: int, loss: float) -> None:
        self._stopped = self._stopped or self._call("report", step=step, loss=loss)["stop"]
        if self._stopped:
            raise EarlyStop("the trial was stopped early")

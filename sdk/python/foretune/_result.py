"""What a study has found."""

from __future__ import annotations

import contextlib
import html
import json
import os
import shutil
import tempfile
import weakref
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foretune._binary import Error, output
from foretune._space import Space

if TYPE_CHECKING:
    import pandas

JOURNAL = "journal.jsonl"


@dataclass(frozen=True)
class Record:
    """What has become of one trial."""

    number: int
    state: str
    """complete, stopped, failed, or running if it has no result."""
    params: dict[str, Any]
    loss: float | None
    """Of a stopped trial, that at its last step. None if it has failed, or has reported nothing yet."""
    step: int
    """Its last report's, or 0."""
    cost: float
    metrics: dict[str, float]
    error: str | None
    """Why it failed, with any traceback."""
    eligible: bool
    """Whether it could be the best: it is complete, finite, in the space and within the bounds."""
    dir: Path | None


@dataclass(frozen=True)
class Forecast:
    """The best loss to expect after more budget: its median and 80% interval, and the expected gain on today's."""

    low: float
    median: float
    high: float
    gain: float


class Result:
    """A study at one moment. A notebook shows it as the report."""

    trials: list[Record]
    best: Record | None
    interrupted: bool
    """Whether Ctrl-C ended optimize."""

    def __init__(self, folder: Path, space: Space, kept: bool, interrupted: bool) -> None:
        self.interrupted = interrupted
        self._name, self._journal = folder.name, (folder / JOURNAL).read_bytes()
        self._copy: Path | None = None
        self.trials, self.best = [], None
        for t in json.loads(output("trials", str(self._folder()), "--format", "json")):
            record = Record(
                number=t["trial"],
                state=t["state"],
                params=space.decode(t["params"]),
                loss=None if t["loss"] is None else float(t["loss"]),
                step=t.get("step", 0),
                cost=t["cost"],
                metrics={name: float(value) for name, value in t.get("metrics", {}).items()},
                error=t.get("error"),
                eligible=t["eligible"],
                dir=folder / "trials" / str(t["trial"]) if kept and "dir" in t else None,
            )
            self.trials.append(record)
            self.best = record if t.get("best") else self.best

    def _folder(self) -> Path:
        """Return a folder that holds the journal as it was, for the binary to read."""
        if self._copy is None:
            self._copy = scratch(self, self._name)
            (self._copy / JOURNAL).write_bytes(self._journal)
        return self._copy

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_copy": None}

    def forecast(
        self, trials: int | None = None, cost: float | None = None, time: float | str | timedelta | None = None
    ) -> Forecast:
        """Predict the best loss after so much more budget; by default, as much again."""
        more = {"trials": trials, "cost": cost, "time": duration(time)}
        flags = [f"--{name}={amount}" for name, amount in more.items() if amount is not None]
        answer = json.loads(output("forecast", str(self._folder()), "--format", "json", *flags))
        return Forecast(*(float(answer[name]) for name in ("low", "median", "high", "gain")))

    def to_pandas(self) -> pandas.DataFrame:
        """Return a row for each trial. A parameter or metric whose name is taken gets params. or metrics. before it."""
        import pandas

        own = ["state", "loss", "step", "cost", "error"]
        params = {name for t in self.trials for name in t.params}
        rows = [
            {f"params.{name}" if name in own else name: value for name, value in t.params.items()}
            | {f"metrics.{name}" if name in own or name in params else name: v for name, v in t.metrics.items()}
            for t in self.trials
        ]
        index = pandas.Index([t.number for t in self.trials], name="trial")
        facts = pandas.DataFrame([[getattr(t, name) for name in own] for t in self.trials], index, own)
        return facts.astype({"loss": float}).join(pandas.DataFrame(rows, index))

    def to_html(self) -> str:
        """Return the report, as one page that needs no network."""
        return output("report", str(self._folder()), "--output", "-")

    def _repr_html_(self) -> str:
        page, style = html.escape(self.to_html()), "width:100%;height:720px;border:0"
        return f'<iframe title="foretune" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def __repr__(self) -> str:
        return f"<foretune.Result of {len(self.trials)} trials, best={self.best}>"

    def __str__(self) -> str:
        """Return what `foretune best` prints, but for the folder, which is that of a copy."""
        with contextlib.suppress(Error):
            lines = output("best", str(self._folder())).splitlines()
            return "\n".join(line for line in lines if not line.startswith("Folder:"))
        return repr(self)


def scratch(owner: object, name: str) -> Path:
    """Return a new folder that lasts as long as its owner, in this process."""
    parent, pid = tempfile.mkdtemp(prefix="foretune-"), os.getpid()
    weakref.finalize(owner, lambda: os.getpid() == pid and shutil.rmtree(parent, ignore_errors=True))
    (folder := Path(parent, name)).mkdir()
    return folder


def duration(time: float | str | timedelta | None) -> str | None:
    """Write a time with its unit. A number is in seconds."""
    if isinstance(time, timedelta):
        time = time.total_seconds()
    return time if time is None or isinstance(time, str) else f"{time:f}s"

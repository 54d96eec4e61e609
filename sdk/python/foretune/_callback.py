"""What the frameworks' callbacks share."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from foretune._trial import EarlyStop, Training, as_float, current

_command = Training(None)


def report(step: int, metrics: Mapping[str, Any], monitor: str | None) -> bool:
    """Report one of a step's metrics to whatever runs this trial, if anything does. Return whether to stop."""
    run, path = current.get() or _command, os.environ.get("FORETUNE_METRICS")
    trial = run.trial
    if trial is None and not path:
        return False
    if not metrics:
        raise ValueError("foretune's callback has no metric to report; give the model a validation set")
    if monitor is None and len(metrics) == 1:
        [monitor] = metrics
    if monitor is None or monitor not in metrics:
        raise ValueError(f"foretune's callback is to monitor {monitor!r}; name one of the metrics, {sorted(metrics)}")
    loss = as_float(metrics[monitor], f"the metric {monitor!r}")
    if step <= run.step:  # another fit has begun, and its steps go on counting
        run.before += run.step
    run.step, step = step, run.before + step
    if trial is not None:
        try:
            trial.report(step, loss)
        except EarlyStop:  # any other Stopped must pass, or a half-trained model would count as complete
            if run.stopped:  # the framework has gone on, as Lightning does until min_epochs
                raise
            run.stopped = True
            return True
    elif path:  # it is a command, which a signal stops
        with open(path, "a", encoding="utf-8") as lines:
            print(json.dumps({"step": step, os.environ.get("FORETUNE_METRIC_NAME") or monitor: loss}), file=lines)
    return False

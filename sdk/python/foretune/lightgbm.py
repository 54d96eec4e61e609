"""A callback for LightGBM."""

from __future__ import annotations

from typing import Any

from lightgbm.callback import EarlyStopException

from foretune._callback import report


class Callback:
    """Reports a metric of the last validation set for each round, and stops boosting when told to.

    Without a name to monitor, there must be only one metric.
    """

    def __init__(self, monitor: str | None = None) -> None:
        self.monitor = monitor
        self.order = 25  # after LightGBM has logged and recorded the round, and before its own early stopping

    def __call__(self, env: Any) -> None:
        results = env.evaluation_result_list or []
        held_out = [result for result in results if result[0] not in ("training", "train")] or results
        metrics = {name: value for _, name, value, *_ in held_out}
        if report(env.iteration + 1, metrics, self.monitor):
            raise EarlyStopException(env.iteration, results)

"""A callback for XGBoost."""

from __future__ import annotations

from typing import Any

from xgboost.callback import TrainingCallback

from foretune._callback import report


class Callback(TrainingCallback):
    """Reports a metric of the last evaluation set for each round, and stops boosting when told to.

    Without a name to monitor, there must be only one metric.
    """

    def __init__(self, monitor: str | None = None) -> None:
        super().__init__()
        self.monitor = monitor

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        latest = {name: values[-1] for log in evals_log.values() for name, values in log.items()}
        # xgboost.cv gives each mean with its deviation. Its folds have no common count of rounds.
        metrics = {name: value[0] if isinstance(value, tuple) else value for name, value in latest.items()}
        rounds = model.num_boosted_rounds() if hasattr(model, "num_boosted_rounds") else epoch + 1
        return report(rounds, metrics, self.monitor)

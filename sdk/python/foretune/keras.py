"""A callback for Keras."""

from __future__ import annotations

from typing import Any

from keras.callbacks import Callback as Base

from foretune._callback import report


class Callback(Base):
    """Reports a metric for each epoch that has it, and stops fitting when told to."""

    def __init__(self, monitor: str = "val_loss") -> None:
        super().__init__()
        self.monitor = monitor
        self._logs: dict[str, Any] = {}

    def on_train_begin(self, logs: Any = None) -> None:
        self._logs = {}

    def on_epoch_end(self, epoch: int, logs: dict[str, Any]) -> None:
        self._logs.update(logs)
        if self.monitor in logs and report(epoch + 1, logs, self.monitor):  # validation_freq can leave it out
            self.model.stop_training = True

    def on_train_end(self, logs: Any = None) -> None:
        if self._logs and self.monitor not in self._logs:
            report(1, self._logs, self.monitor)  # which names the metrics that there are

"""A callback for Lightning."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from foretune._callback import report
from foretune._trial import SEVERAL_DEVICES, current

# A Trainer takes only the callbacks of its own package, of which there are two.
if TYPE_CHECKING or "pytorch_lightning" not in sys.modules or "lightning" in sys.modules:
    from lightning.pytorch import Callback as Base
else:
    from pytorch_lightning import Callback as Base


class Callback(Base):
    """Reports a logged metric at the end of each epoch, or of each validated one, and stops fitting when told to."""

    def __init__(self, monitor: str = "val_loss") -> None:
        self.monitor = monitor
        self._in_process, self._validated = current.get() is not None, False

    def on_fit_start(self, trainer: Any, _module: Any) -> None:
        if trainer.world_size > 1 and (self._in_process or current.get()):
            raise RuntimeError(SEVERAL_DEVICES)

    def on_train_epoch_start(self, _trainer: Any, _module: Any) -> None:
        self._validated = False

    def on_validation_end(self, _trainer: Any, _module: Any) -> None:
        self._validated = True

    def on_train_epoch_end(self, trainer: Any, _module: Any) -> None:
        if self._validated or not trainer.enable_validation:
            metrics = trainer.callback_metrics  # every rank takes part in gathering them
            if trainer.is_global_zero and report(trainer.current_epoch + 1, metrics, self.monitor):
                trainer.should_stop = True

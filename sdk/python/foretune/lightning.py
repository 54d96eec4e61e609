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
    """Reports a logged metric for each epoch, after validation if there is any, and stops fitting when told to."""

    def __init__(self, monitor: str = "val_loss") -> None:
        self.monitor = monitor
        self._in_process = current.get() is not None

    def on_fit_start(self, trainer: Any, _module: Any) -> None:
        if trainer.world_size > 1 and self._in_process:
            raise RuntimeError(SEVERAL_DEVICES)

    def on_validation_end(self, trainer: Any, _module: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._report(trainer)

    def on_train_epoch_end(self, trainer: Any, _module: Any) -> None:
        if not trainer.enable_validation:
            self._report(trainer)

    def _report(self, trainer: Any) -> None:
        metrics = trainer.callback_metrics  # every rank takes part in gathering them
        if trainer.is_global_zero and report(trainer.current_epoch + 1, metrics, self.monitor):
            trainer.should_stop = True

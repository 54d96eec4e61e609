"""A callback for Hugging Face's Trainer."""

from __future__ import annotations

from typing import Any

from transformers import TrainerCallback

from foretune._callback import report


class Callback(TrainerCallback):
    """Reports a metric at each evaluation during training, and stops training when told to."""

    def __init__(self, monitor: str = "eval_loss") -> None:
        self.monitor = monitor
        self._training = False

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self._training = True

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self._training = False

    def on_evaluate(self, _args: Any, state: Any, control: Any, metrics: Any, **_: Any) -> None:
        if not self._training or state.global_step == 0 or not state.is_world_process_zero:
            return
        # With several datasets, each is evaluated in turn, under its own prefix. A checkpoint keeps the history.
        steps = {entry["step"] for entry in state.log_history if self.monitor in entry} - {0}
        prefix = next((name.removesuffix("runtime") for name in metrics if name.endswith("_runtime")), "")
        if self.monitor.startswith(prefix) and report(len(steps), metrics, self.monitor):
            control.should_training_stop = True

"""python callbacks.py FRAMEWORK check: a real framework's callback, under optimize, in a plugin and in a command."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

import foretune

STEPS = 6
X = np.random.default_rng(0).normal(size=(32, 2)).astype("float32")
NOISE = np.random.default_rng(1).normal(size=32).astype("float32")

# Each trains on labels with so much noise, and returns the curve that the framework itself recorded.


def lightgbm(y: Any) -> list[float]:
    import lightgbm

    log: dict[str, Any] = {}
    data = lightgbm.Dataset(X, y)
    callbacks = [foretune.lightgbm.Callback(), lightgbm.record_evaluation(log)]
    settings = {"verbose": -1, "metric": "l2", "min_data_in_leaf": 4}
    lightgbm.train(settings, data, STEPS, [data.create_valid(X[:20], y[:20]), data], callbacks=callbacks)
    return log["valid_0"]["l2"]


def xgboost(y: Any) -> list[float]:
    import xgboost

    model = xgboost.XGBRegressor(n_estimators=STEPS, eval_metric=["rmse", "mae"], learning_rate=0.1)
    model.set_params(callbacks=[foretune.xgboost.Callback("rmse")])
    model.fit(X, y, eval_set=[(X, y), (X[:20], y[:20])], verbose=False)
    return model.evals_result()["validation_1"]["rmse"]


def keras(y: Any) -> list[float]:
    import keras

    model = keras.Sequential([keras.layers.Dense(1, kernel_initializer="zeros")])
    model.compile("sgd", "mse")
    fitted = model.fit(X, y, epochs=STEPS, validation_data=(X, y), callbacks=[foretune.keras.Callback()], verbose=0)
    return fitted.history["val_loss"]


def linear() -> Any:
    import torch

    layer = torch.nn.Linear(2, 1, bias=False)
    torch.nn.init.zeros_(layer.weight)
    return layer


def lightning(y: Any, devices: int = 1) -> list[float]:
    import lightning
    import torch

    curve = []

    class Model(lightning.LightningModule):
        def __init__(self) -> None:
            super().__init__()
            self.layer = linear()

        def training_step(self, batch: Any, _: int) -> Any:
            return ((self.layer(batch[0])[:, 0] - batch[1]) ** 2).mean()

        def validation_step(self, batch: Any, i: int) -> None:
            self.log("val_loss", self.training_step(batch, i))

        def on_train_epoch_end(self) -> None:
            curve.append(self.trainer.callback_metrics["val_loss"].item())

        def configure_optimizers(self) -> Any:
            return torch.optim.SGD(self.parameters(), 0.01)

    data = torch.utils.data.DataLoader(list(zip(X, y)), 16)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(max_epochs=STEPS, callbacks=[foretune.lightning.Callback()], devices=devices, **quiet)
    trainer.fit(model := Model(), data, data)
    trainer.validate(model, data, verbose=False)
    return curve


def devices(y: Any) -> list[float]:
    return lightning(y, devices=2)


def transformers(y: Any) -> list[float]:
    import torch
    import transformers

    class Model(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.layer = linear()

        def forward(self, x: Any, labels: Any) -> Any:
            return {"loss": ((self.layer(x)[:, 0] - labels) ** 2).mean()}

    data = [{"x": x, "labels": float(label)} for x, label in zip(X, y)]
    arguments = transformers.TrainingArguments(
        "out", learning_rate=0.01, num_train_epochs=STEPS, eval_strategy="epoch", eval_on_start=True, save_strategy="no"
    )
    callbacks = [foretune.transformers.Callback()]
    trainer = transformers.Trainer(Model(), arguments, train_dataset=data, eval_dataset=data, callbacks=callbacks)
    trainer.train()
    curve = [row["eval_loss"] for row in trainer.state.log_history if "eval_loss" in row and row["step"] > 0]
    trainer.evaluate()
    return curve


def train(trial: foretune.Trial, noise: float) -> None:
    curve = globals()[sys.argv[1]](X.sum(1) + noise * NOISE)
    assert trial.dir
    (trial.dir / "curve.json").write_text(json.dumps(curve))  # only a clean stop gets here


def compare(folder: str, states: str) -> None:
    events = [json.loads(line) for line in Path(folder, "journal.jsonl").read_text().splitlines()]
    ends = [e for e in events if e["event"] == "finish"][: len(states)]
    assert "".join(e["state"][0] for e in ends) == states, ends
    for end in ends:
        reports = [e for e in events[: events.index(end)] if e["event"] == "report" and e["trial"] == end["trial"]]
        curve = json.loads(Path(folder, "trials", str(end["trial"]), "curve.json").read_text())
        assert [(e["step"], e["loss"]) for e in reports] == list(enumerate(curve, 1)), (reports, curve)
        assert end["loss"] == curve[-1] and (len(curve) == STEPS) == (end["state"] == "complete"), end


def check() -> None:
    study: dict[str, Any] = {"steps": STEPS, "first": [{"noise": noise} for noise in (0, 1, 2, 3, 9)]}
    space, me = {"noise": foretune.Float(0, 9)}, [sys.executable, __file__, sys.argv[1]]

    def run(kind: str, trials: int, *arguments: str) -> str:
        file = {**study, "budget": {"trials": trials}, "parameters": space, "trainer": {kind: [*me, *arguments]}}
        Path(f"{kind}.json").write_text(json.dumps({**file, "metric": {"name": "score", "goal": "minimize"}}))
        command = [sys.executable, "-c", "from foretune._binary import main; main()", "run", f"{kind}.json"]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout

    run("command", 1, "${noise}")
    compare("command.foretune", "c")
    if sys.argv[1] == "devices":
        run("plugin", 1, "serve")
        assert "several devices" in Path("plugin.foretune/journal.jsonl").read_text()
        return
    run("plugin", 7, "serve")
    compare("plugin.foretune", "cc")
    result = foretune.optimize(train, space, trials=7, dir="here", **study)
    compare("here", "cc")
    for folder in ("plugin.foretune", "here"):
        stop = next(
            line for line in Path(folder, "journal.jsonl").read_text().splitlines() if '"trial":5,"state"' in line
        )
        curve = json.loads(Path(folder, "trials", "5", "curve.json").read_text())
        assert '"stopped"' in stop and len(curve) < STEPS and json.loads(stop)["loss"] == curve[-1], (stop, curve)
    assert not any(t.error for t in result.trials)


if __name__ == "__main__":
    if sys.argv[2] == "check":
        check()
    elif sys.argv[2] == "serve":
        foretune.serve(train)
    elif os.environ.get("LOCAL_RANK", "0") == "0":
        train(foretune.Trial(dir=Path(os.environ["FORETUNE_TRIAL_DIR"])), float(sys.argv[2]))
    else:
        devices(X.sum(1) + float(sys.argv[2]) * NOISE)

"""Train with a real framework in the trial's folder, and write there the curve that the framework itself recorded."""

import json
import os
import sys
from pathlib import Path

OUT = Path(os.environ["FORETUNE_TRIAL_DIR"])


def lightning(logger, scale="1"):
    import lightning as L
    import torch
    from lightning.pytorch import callbacks, loggers

    curve = []

    class Model(L.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(2, 1)

        def training_step(self, batch, _):
            loss = ((self.layer(batch[0]) - batch[1]) ** 2).mean()
            self.log("train_loss", loss, prog_bar=True)
            return loss

        def validation_step(self, batch, _):
            loss = ((self.layer(batch[0]) - batch[1]) ** 2).mean() * float(scale)
            self.log("validation/mean_squared_error", loss, prog_bar=True)

        def on_train_epoch_end(self):
            curve.append(self.trainer.callback_metrics["validation/mean_squared_error"].item())

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.05)

    L.seed_everything(0)
    x = torch.randn(64, 2)
    data = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, x.sum(1, keepdim=True)), 16)
    make = {
        "csv": lambda: loggers.CSVLogger(OUT, flush_logs_every_n_steps=1),
        "wandb": lambda: loggers.WandbLogger(save_dir=OUT),
        "mlflow": lambda: loggers.MLFlowLogger(save_dir=str(OUT / "mlruns")),
    }
    trainer = L.Trainer(
        max_epochs=3,
        default_root_dir=OUT,
        logger=make.get(logger, lambda: True)(),
        log_every_n_steps=2,
        callbacks=[callbacks.TQDMProgressBar()] if logger == "tqdm" else [],
    )
    model = Model()
    if logger in make:
        trainer.validate(model, data)
    trainer.fit(model, data, data)
    if logger in make:
        trainer.validate(model, data)
    return curve


def huggingface(by):
    import torch
    import transformers

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(2, 1)

        def forward(self, x, labels):
            return {"loss": ((self.layer(x) - labels) ** 2).mean()}

    transformers.set_seed(0)
    data = [{"x": x, "labels": x.sum()[None]} for x in torch.randn(64, 2)]
    length = {
        "epochs": {"num_train_epochs": 3, "eval_strategy": "epoch"},
        "max_steps": {"max_steps": 12, "eval_strategy": "steps", "eval_steps": 4},
    }[by]
    arguments = transformers.TrainingArguments(
        OUT, learning_rate=0.05, logging_steps=2, eval_on_start=True, report_to=["tensorboard"], **length
    )
    trainer = transformers.Trainer(Model(), arguments, train_dataset=data, eval_dataset=data)
    trainer.train()
    curve = [row["eval_loss"] for row in trainer.state.log_history if "eval_loss" in row and row["step"] > 0]
    print(trainer.evaluate())
    return curve


def keras():
    import keras
    import numpy

    keras.utils.set_random_seed(0)
    x = numpy.random.randn(64, 2)
    model = keras.Sequential([keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    curve = []
    for epochs in 2, 3:
        callbacks = [keras.callbacks.TensorBoard(OUT / "tb"), keras.callbacks.CSVLogger(OUT / "log.csv", append=True)]
        history = model.fit(x, x.sum(1), epochs=epochs, validation_data=(x, x.sum(1)), callbacks=callbacks)
        curve += history.history["val_loss"]
    return curve


def wandb(runs="1"):
    import wandb

    wandb.login()
    curve = []
    for fold in range(int(runs)):
        with wandb.init(dir=OUT) as run:
            for epoch in range(3):
                loss = 2e-6 / (1 + epoch + fold)
                (wandb.log if epoch else run.log)({"val": {"loss": loss}, "examples": wandb.Histogram([1, 2])})
                curve += [loss] if runs == "1" or epoch == 2 else []
            assert run.disabled or run.summary["val"]["loss"] == loss
    assert sys.modules["sitecustomize"].OWN
    return curve


def mlflow():
    import mlflow

    with mlflow.start_run() as run:
        mlflow.log_metric("rmse", 0.3)
        mlflow.log_metrics({"rmse": 0.1 + 0.1, "mae": 1})
        mlflow.log_metric("rmse", 1e-7)
    return [metric.value for metric in mlflow.MlflowClient().get_metric_history(run.info.run_id, "rmse")]


(OUT / "curve.json").write_text(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))

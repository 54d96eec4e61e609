"""Have Optuna write a journal that uses every operation, and print what Optuna itself reads in it.

Usage: python write_journal.py JOURNAL, or NAME.db for an SQLite database
"""

import json
import math
import sys

import optuna
from optuna.storages import RDBStorage
from optuna.storages.journal import JournalFileBackend, JournalStorage


def objective(trial: optuna.Trial) -> float:
    lr = trial.suggest_float("lr", 1e-5, 1e-1, log=True)
    trial.suggest_float("dropout", 0, 0.5, step=0.05)
    trial.suggest_int("layers", 1, 8)
    trial.suggest_categorical("mixed", [None, True, 16, 2.0, 'NaN "é"'])
    if trial.suggest_categorical("optimizer", ["sgd", "adam"]) == "sgd":
        trial.suggest_float("momentum", 0, 0.99)
    trial.set_user_attr("latency", trial.number + 0.5)
    trial.set_user_attr("note", {"text": "Infinity", "score": math.nan})
    trial.report(math.nan, 0)
    trial.report(lr + 1, 1)
    if trial.number == 2:
        raise optuna.TrialPruned
    if trial.number == 3:
        raise MemoryError
    return {4: math.inf, 5: math.nan}.get(trial.number, lr)


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    path = sys.argv[1]
    storage = RDBStorage(f"sqlite:///{path}") if path.endswith(".db") else JournalStorage(JournalFileBackend(path))

    gone = optuna.create_study(storage=storage, study_name="main", direction="maximize")
    gone.optimize(lambda trial: trial.suggest_int("x", 0, 9), n_trials=1)
    optuna.delete_study(storage=storage, study_name="main")

    study = optuna.create_study(
        storage=storage, study_name="main", sampler=optuna.samplers.RandomSampler(1)
    )
    optuna.create_study(storage=storage, study_name="main", load_if_exists=True)
    study.set_user_attr("data", "digits")
    study.enqueue_trial({"lr": 0.01})
    study.optimize(objective, n_trials=4, catch=[MemoryError])

    pair = optuna.create_study(
        storage=storage, study_name="pair", directions=["minimize", "maximize"]
    )
    pair.set_metric_names(["size", "accuracy"])
    pair.enqueue_trial({"layers": 3})
    pair.optimize(
        lambda trial: (10 * trial.suggest_int("layers", 1, 8), 0.75), n_trials=1
    )

    study.optimize(objective, n_trials=3)
    study.add_trial(study.trials[1])
    storage.set_trial_system_attr(study.ask()._trial_id, "host", "a")  # left running
    study.enqueue_trial({"lr": 0.02})  # left waiting

    states = {"COMPLETE": "complete", "PRUNED": "stopped", "FAIL": "failed"}
    finished = [
        {
            "number": t.number + 1,
            "state": states[t.state.name],
            "params": t.params,
            "loss": repr(math.nan if t.value is None else t.value),
            "latency": t.user_attrs["latency"],
        }
        for t in study.trials
        if t.state.is_finished()
    ]
    print(json.dumps(finished, indent=1))


main()

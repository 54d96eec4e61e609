"""Open an exported journal in Optuna, check each trial, go on with the study, and print what Optuna saw.

Usage: python read_journal.py JOURNAL
"""

import json
import sys

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

optuna.logging.set_verbosity(optuna.logging.CRITICAL)
study = optuna.load_study(
    study_name=None, storage=JournalStorage(JournalFileBackend(sys.argv[1]))
)
seen = {
    "name": study.study_name,
    "direction": study.direction.name,
    "metric": study.metric_names,
    "best": study.best_trial.user_attrs["foretune_trial"],
    "trials": [
        {
            "state": t.state.name,
            "params": t.params,
            "value": t.value,
            "steps": t.intermediate_values,
        }
        for t in study.trials
    ],
}

# Adding a trial validates it.
optuna.create_study(direction=study.direction).add_trials(study.trials)

distributions = {name: d for t in study.trials for name, d in t.distributions.items()}
study.sampler = optuna.samplers.TPESampler(n_startup_trials=1)
study.tell(study.ask(distributions), 0.125)
print(json.dumps(seen))

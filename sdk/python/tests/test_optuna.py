import math
import pickle

import optuna
import pytest
from optuna.testing import pytest_samplers
from optuna.trial import TrialState

import foretune
from foretune.optuna import Pruner, Sampler

optuna.logging.set_verbosity(optuna.logging.ERROR)


class TestOptunasOwn(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.SingleOnlySamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return lambda: Sampler(trials=10)


def loss(lr, layers):
    return (math.log10(lr) + 3) ** 2 + abs(layers - 3)


def objective(trial):
    return loss(trial.suggest_float("lr", 1e-5, 1e-1, log=True), trial.suggest_int("layers", 1, 8))


SPACE = {"lr": foretune.Float(1e-5, 1e-1, log=True), "layers": foretune.Int(1, 8)}


def run(objective, trials, n_jobs=1, **options):
    study = optuna.create_study(sampler=Sampler(trials, seed=3), **options)
    study.optimize(objective, n_trials=trials, n_jobs=n_jobs)
    return study


def test_a_fixed_space_gets_foretunes_own_trials():
    own = foretune.optimize(lambda trial, **params: loss(**params), SPACE, trials=20, seed=3, progress=False)
    assert [t.params for t in run(objective, 20).trials] == [t.params for t in own.trials]


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_space_that_takes_shape_as_it_runs(n_jobs):
    def shaped(trial):
        if trial.suggest_categorical("model", ["flat", "deep"]) == "flat":
            return -1 - trial.suggest_float("x", 0, 1)
        depth = trial.suggest_int("n", 1, 2)
        return -sum((trial.suggest_float(f"w{i}", 0, 1) - 0.7) ** 2 for i in range(depth)) - (2 - depth) / 10

    study = run(shaped, 40, n_jobs, direction="maximize")
    assert study.best_value > -0.02
    conditions = {name: p.get("when") for name, p in study.sampler._settings["space"].items()}
    assert conditions["x"] == {"model": ["flat"]} and conditions["w1"] == {"n": [2]}


def test_ranges_that_depend_on_other_values_and_enqueued_trials():
    def nested(trial):
        high = trial.suggest_int("high", 1, 20)
        return -trial.suggest_int("low", 0, high) + 0.9 * high

    study = optuna.create_study(sampler=Sampler(25, seed=1))
    study.enqueue_trial({"high": 4})
    study.optimize(nested, n_trials=25)
    assert all(t.params["low"] <= t.params["high"] for t in study.trials) and study.best_value < -1


def test_a_study_that_has_trials_and_one_that_outruns_its_budget(tmp_path):
    storage = f"sqlite:///{tmp_path}/old é.db"
    old = optuna.create_study(storage=storage, study_name="s", sampler=optuna.samplers.RandomSampler(0))
    old.optimize(objective, n_trials=25)
    before = old.best_params
    earlier = foretune.optimize(
        lambda t, **p: loss(**p), SPACE, trials=1, start_from=f"{storage}?timeout=9#s", progress=False
    )
    assert earlier.best.params == pytest.approx(before)

    study = optuna.load_study(storage=storage, study_name="s", sampler=pickle.loads(pickle.dumps(Sampler(2, seed=0))))
    study.optimize(objective, n_trials=6)
    assert study.best_value < min(0.01, loss(**before))


def test_a_space_that_is_used_up_repeats():
    assert len(run(lambda trial: trial.suggest_int("n", 0, 2), 8).trials) == 8


@pytest.mark.parametrize("pruner", [Pruner(), optuna.pruners.MedianPruner(2)])
def test_pruning(pruner):
    def curve(trial):
        final = objective(trial)
        for epoch in range(20):
            trial.report(final + 1 / (epoch + 1), epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
        return final + 1 / 20

    study = run(curve, 30, pruner=pruner)
    assert len(study.get_trials(states=[TrialState.PRUNED])) >= 5 and study.best_value < 0.1
    assert sum(len(t.intermediate_values) for t in study.trials) < 0.8 * 30 * 20


@pytest.mark.filterwarnings("ignore")
def test_wrapped_samplers_and_pruners_and_list_choices():
    def curve(trial):
        sizes = trial.suggest_categorical("sizes", [[1], [1, 2]])
        final = objective(trial) + (trial.suggest_float("b", 0, 1) if len(sizes) > 1 else 0)
        for epoch in range(20):
            trial.report(final + epoch / 100, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
        return final + 0.19

    sampler = optuna.samplers.PartialFixedSampler({"layers": 3}, Sampler(25, seed=1))
    study = optuna.create_study(sampler=sampler, pruner=optuna.pruners.PatientPruner(Pruner(), 1))
    study.optimize(curve, n_trials=25)
    assert len({t.params["lr"] for t in study.trials}) > 12 and study.get_trials(states=[TrialState.PRUNED])

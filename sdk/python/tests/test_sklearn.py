import pickle
import signal

import numpy as np
import pytest
from scipy import stats
from sklearn import datasets
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import foretune
from foretune.sklearn import SearchCV

X, Y = datasets.load_wine(return_X_y=True)


@parametrize_with_checks(
    [
        SearchCV(LogisticRegression(), {"C": [0.1, 1.0]}, cv=2, error_score="raise", random_state=0),
        SearchCV(Ridge(), {"alpha": stats.loguniform(0.01, 1)}, trials=2, cv=2, error_score="raise", random_state=0),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_pipeline_is_searched_and_its_scores_are_true():
    pipeline = Pipeline([("scale", "passthrough"), ("svc", SVC())])
    space = {
        "scale": [StandardScaler(), MinMaxScaler(), "passthrough"],
        "svc__C": stats.loguniform(1e-3, 1e3),
        "svc__gamma": foretune.Float(1e-5, 10, log=True),
    }
    search = SearchCV(pipeline, space, trials=12, cv=8, random_state=0).fit(X, Y)
    results = search.cv_results_
    assert search.best_score_ > 0.97 and search.score(X, Y) > 0.97
    assert search.best_score_ == pytest.approx(search.result_.best.loss)
    stopped = results["state"] == "stopped"
    assert stopped.any() and np.isnan(results["mean_test_score"][stopped]).all()
    splits = np.array([results[f"split{k}_test_score"] for k in range(8)]).T
    assert np.isfinite(splits).sum() <= 12 * 8
    for params, got in zip(results["params"], splits):
        ran = np.isfinite(got)
        assert (got[ran] == cross_val_score(clone(pipeline).set_params(**params), X, Y, cv=8)[ran]).all()
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()
    assert not hasattr(space["scale"][0], "mean_")


class Drawn:
    def rvs(self, random_state):
        return random_state.uniform(1, 2)


def test_every_kind_of_distribution_in_a_list_of_spaces():
    spaces = [
        {"kernel": ["poly"], "degree": stats.randint(2, 4), "C": stats.expon(scale=10), "coef0": stats.uniform(1, 2)},
        {"kernel": ["rbf"], "C": Drawn(), "max_iter": stats.poisson(5000)},
    ]
    search = SearchCV(SVC(), spaces, n_iter=8, cv=2, n_jobs=2, random_state=1).fit(MinMaxScaler().fit_transform(X), Y)
    assert {p["kernel"] for p in search.cv_results_["params"]} == {"poly", "rbf"}
    for p in search.cv_results_["params"]:
        if p["kernel"] == "poly":
            assert p["degree"] in (2, 3) and 1 < p["coef0"] < 3 and p["C"] > 0 and "max_iter" not in p
        else:
            assert 1 <= p["C"] <= 2 and isinstance(p["max_iter"], int) and "degree" not in p


def test_groups_weights_and_several_scores():
    groups, weights = np.arange(len(Y)) % 3, 1 + np.arange(len(Y)) % 2
    options = {"scoring": ["r2", "neg_mean_absolute_error"], "cv": GroupKFold(3), "return_train_score": True}
    search = SearchCV(Ridge(), {"alpha": [1e4]}, refit="r2", **options).fit(X, Y, groups=groups, sample_weight=weights)
    theirs = GridSearchCV(Ridge(), {"alpha": [1e4]}, refit="r2", **options).fit(
        X, Y, groups=groups, sample_weight=weights
    )
    for name, column in theirs.cv_results_.items():
        if "time" not in name and "param" not in name:
            assert search.cv_results_[name] == pytest.approx(column), name
    assert search.score(X, Y) == pytest.approx(theirs.score(X, Y))
    with pytest.raises(ValueError, match="refit must be set"):
        SearchCV(Ridge(), {"alpha": [1]}, refit=True, **options).fit(X, Y, groups=groups)


def test_failures():
    with pytest.warns(FitFailedWarning, match="1 of 3"):
        assert SearchCV(Ridge(), {"alpha": [-1, 1, 2]}, cv=2).fit(X, Y).best_params_["alpha"] > 0
    with pytest.raises(ValueError, match="alpha"):
        SearchCV(Ridge(), {"alpha": [-1, -2]}).fit(X, Y)
    with pytest.raises(ValueError, match="Invalid parameter 'alhpa'"):
        SearchCV(Ridge(), {"alhpa": [1, 2]}).fit(X, Y)


def test_one_is_not_one_point_zero_and_a_callable_refit_sees_complete_rows():
    space = {"max_features": [1, 1.0], "criterion": np.array(["gini", "gini", "entropy"])}
    search = SearchCV(DecisionTreeClassifier(random_state=0), space, cv=2).fit(X, Y)
    assert sorted(repr(p["max_features"]) for p in search.cv_results_["params"]) == ["1", "1", "1.0", "1.0"]

    space = {"C": stats.loguniform(1e-3, 1e3), "gamma": stats.loguniform(1e-6, 1)}
    search = SearchCV(SVC(), space, refit=lambda r: np.argmax(r["mean_test_score"]), random_state=0).fit(X, Y)
    assert "stopped" in search.cv_results_["state"]
    assert search.best_index_ == np.nanargmax(search.cv_results_["mean_test_score"])


def test_ctrl_c_passes_through():
    scores = iter([0.1, 0.2, 0.3])

    def score(*_):
        return next(scores, None) or signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        SearchCV(Ridge(), {"alpha": [1, 2, 3]}, cv=2, scoring=score).fit(X, Y)

"""A replacement for scikit-learn's RandomizedSearchCV."""

from __future__ import annotations

import copy
import math
import time
import warnings
from collections.abc import Mapping
from typing import Any, Callable

import numpy as np
from joblib import effective_n_jobs  # type: ignore[import-untyped,unused-ignore]
from scipy.stats import rankdata
from sklearn import config_context, get_config
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._validation import _fit_and_score
from sklearn.utils import check_random_state, get_tags, indexable

from foretune._binary import Error
from foretune._optimize import optimize
from foretune._result import Record
from foretune._space import Choice, Float, Int, Ordinal, Parameter, listed, wire
from foretune._trial import Trial

__all__ = ["SearchCV"]

_BRANCH = "(grid)"  # the parameter that chooses among a list of spaces
_TAIL = 1e-3  # the share of a distribution that is left out at each end, since it may have none
_DRAWS = 64  # that stand for a distribution which can only be drawn from


class _Raise(BaseException):
    """Carries an error out of the study, where error_score is "raise"."""


class SearchCV(BaseSearchCV):
    """Search by cross-validation, and stop hopeless configurations after their first folds.

    It takes the arguments of RandomizedSearchCV, and foretune's parameters beside its lists and distributions.
    The budget is trials, or else n_iter, whole cross-validations; one that is stopped costs its share.
    After fit, result_ is the foretune.Result.
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        trials: int | None = None,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: Any = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = math.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_distributions = param_distributions
        self.trials = trials
        self.n_iter = n_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, **params: Any) -> SearchCV:
        """Run the search. groups goes to the splitter, and any other of params to the estimator's fit."""
        if y is None and get_tags(self).target_tags.required:
            raise ValueError(f"{type(self.estimator).__name__} requires y to be passed, but the target y is None")
        X, y = indexable(X, y)
        scorers, _ = self._get_scorers()
        routed = self._get_routed_params_for_fit(params)
        splits = list(
            check_cv(self.cv, y, classifier=is_classifier(self.estimator)).split(X, y, **routed.splitter.split)
        )
        random = check_random_state(self.random_state)
        space, decode = _space(self.param_distributions, random)
        config = get_config()  # each thread has its own
        folds: dict[int, list[dict[str, float]]] = {}

        def train(trial: Trial) -> None:
            done = folds.setdefault(trial.number, [])  # a stopped trial goes on from its next fold
            try:
                estimator = clone(self.estimator).set_params(**clone(decode(trial.params), safe=False))
            except ValueError as error:
                raise _Raise from error
            for split in splits[len(done) :]:
                try:
                    with config_context(**config):
                        done.append(self._fold(estimator, X, y, split, scorers, routed))
                except Exception as error:
                    if self.error_score == "raise":
                        raise _Raise from error
                    raise
                trial.report(len(done), done[-1][f"test_{self._goal(done[-1])}"])

        try:
            self.result_ = optimize(
                train,
                space,
                trials=self.n_iter if self.trials is None else self.trials,
                metric="score",
                goal="maximize",
                summary="mean",
                steps=len(splits),
                parallel=effective_n_jobs(self.n_jobs),
                seed=int(random.randint(2**31 - 1)),
                progress=self.verbose > 0,
            )
        except _Raise as carrier:
            raise carrier.__cause__ or carrier from None
        except Error as error:
            # foretune names no best among equal scores, as on a tiny dataset; scikit-learn takes the first.
            if not error.result or not any(t.eligible for t in error.result.trials):
                raise ValueError(str(error)) from error.__cause__
            self.result_ = error.result
        if self.result_.interrupted:  # a search that is cut short must not pass for a whole one
            raise KeyboardInterrupt
        trials = [t for t in self.result_.trials if t.state != "running"]
        if failed := [t for t in trials if t.error]:
            message = f"{len(failed)} of {len(trials)} configurations failed. The last with {failed[-1].error}"
            warnings.warn(message, FitFailedWarning, stacklevel=2)
        self.n_splits_, self.scorer_ = len(splits), getattr(scorers, "_scorers", scorers)
        self._tabulate(trials, [decode(t.params) for t in trials], [folds.get(t.number, []) for t in trials])
        if self.refit:
            self._refit(X, y, routed.estimator.fit)
        return self

    def _fold(self, estimator: Any, X: Any, y: Any, split: Any, scorers: Any, routed: Any) -> dict[str, float]:
        scores = _fit_and_score(
            clone(estimator),
            X,
            y,
            scorer=scorers,
            train=split[0],
            test=split[1],
            verbose=0,
            parameters=None,
            fit_params=routed.estimator.fit,
            score_params=routed.scorer.score,
            return_train_score=self.return_train_score,
            return_times=True,
            error_score="raise",
        )
        fold = {name: scores[name] for name in ("fit_time", "score_time")}
        for part in ("test", "train")[: 1 + self.return_train_score]:
            values = scores[f"{part}_scores"]
            named = values if isinstance(values, dict) else {"score": values}
            fold.update({f"{part}_{name}": float(value) for name, value in named.items()})
        return fold

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags, tags.array_api_support = get_tags(self.estimator).target_tags, False
        return tags

    def _goal(self, fold: Mapping[str, float]) -> str:
        """Return the name of the score that is searched for."""
        names = [name.removeprefix("test_") for name in fold if name.startswith("test_")]
        return str(self.refit) if self.refit in names else names[0]

    def _tabulate(self, trials: list[Record], params: list[dict[str, Any]], folds: list[Any]) -> None:
        results: dict[str, Any] = {"params": params, "state": np.array([t.state for t in trials])}
        for name in dict.fromkeys(name for p in params for name in p):
            results[f"param_{name}"] = column = np.ma.masked_all(len(params), dtype=object)
            for i, p in enumerate(params):
                if name in p:
                    column[i] = p[name]
        sample = next(done[0] for done in folds if done)
        for name in sample:
            table = np.full((len(trials), self.n_splits_), math.nan)
            for row, done in zip(table, folds):
                row[: len(done)] = [fold[name] for fold in done]
            if name.endswith("_time"):
                times = np.ma.masked_invalid(table)
                results[f"mean_{name}"] = times.mean(axis=1).filled(math.nan)
                results[f"std_{name}"] = times.std(axis=1).filled(math.nan)
                continue
            # A mean of only the first folds would not compare with the others, so a stopped trial has none.
            results.update({f"split{k}_{name}": table[:, k] for k in range(self.n_splits_)})
            results[f"mean_{name}"], results[f"std_{name}"] = table.mean(axis=1), table.std(axis=1)
            if name.startswith("test_"):
                results[f"rank_{name}"] = rankdata(-np.nan_to_num(table.mean(axis=1), nan=-np.inf), "min").astype(
                    np.int32
                )
        goal = self._goal(sample)
        self.cv_results_, self.multimetric_ = results, goal != "score"
        if callable(self.refit):
            rows = np.flatnonzero([t.eligible for t in trials])  # the others' NaN would win an argmax
            columns = {name: column[rows] for name, column in results.items() if name != "params"}
            self.best_index_ = int(rows[self.refit({**columns, "params": [params[row] for row in rows]})])
        else:
            self.best_index_ = int(results[f"rank_test_{goal}"].argmin())
            self.best_score_ = results[f"mean_test_{goal}"][self.best_index_]
        self.best_params_ = params[self.best_index_]

    def _refit(self, X: Any, y: Any, params: dict[str, Any]) -> None:
        began = time.time()
        self.best_estimator_ = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        self.best_estimator_.fit(*([X] if y is None else [X, y]), **params)
        self.refit_time_ = time.time() - began
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _space(grids: Any, random: Any) -> tuple[dict[str, Parameter], Callable[[Mapping[str, Any]], dict[str, Any]]]:
    """Return the space of one or more mappings of distributions, and what turns its values into the estimator's."""
    grids = [grids] if isinstance(grids, Mapping) else list(grids)
    space: dict[str, Parameter] = {_BRANCH: Choice(range(len(grids)))} if len(grids) != 1 or not grids[0] else {}
    meanings: dict[str, tuple[str, Callable[[Any], Any]]] = {}
    for i, grid in enumerate(grids):
        prefix = f"{i}." if _BRANCH in space else ""
        for name, distribution in grid.items():
            parameter, convert = _declare(distribution, random)
            if prefix:
                when = {prefix + parent: values for parent, values in parameter.get("when", {}).items()}
                parameter = copy.copy(parameter)
                parameter["when"] = {_BRANCH: [i], **when}
            space[prefix + name], meanings[prefix + name] = parameter, (name, convert)

    def decode(params: Mapping[str, Any]) -> dict[str, Any]:
        return {meanings[name][0]: meanings[name][1](value) for name, value in params.items() if name != _BRANCH}

    return space, decode


def _declare(distribution: Any, random: Any) -> tuple[Parameter, Callable[[Any], Any]]:
    def same(value: Any) -> Any:
        return value

    if isinstance(distribution, Parameter):
        return distribution, same
    if not hasattr(distribution, "rvs"):
        return listed(distribution), same
    if not hasattr(distribution, "ppf"):
        return listed(distribution.rvs(random_state=random) for _ in range(_DRAWS)), same
    low, high = distribution.support()
    kind = getattr(getattr(distribution, "dist", None), "name", "")
    if kind == "randint":
        return Int(low, high), same
    if kind in ("uniform", "loguniform", "reciprocal"):
        # A draw never lands on an end, where an estimator may refuse a value such as 0.
        inset = 1e-6 if kind == "uniform" else 0
        return Float(*map(float, distribution.ppf([inset, 1 - inset])), log=kind != "uniform"), same
    if hasattr(distribution, "pmf"):
        return Ordinal(sorted({int(v) for v in distribution.ppf(np.linspace(_TAIL, 1 - _TAIL, _DRAWS))})), same
    return Float(_TAIL, 1 - _TAIL, role="none"), lambda share: wire(distribution.ppf(share))

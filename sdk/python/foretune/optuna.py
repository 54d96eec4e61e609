"""A sampler and a pruner that let foretune choose and stop the trials of an Optuna study."""

from __future__ import annotations

import contextlib
import random
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from foretune._binary import Error
from foretune._space import Float, Int, Parameter, listed
from foretune._study import Study
from foretune._trial import Stopped, Trial

__all__ = ["Pruner", "Sampler"]

_FINISHED = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)


@dataclass
class _Proposal:
    study: Study
    trial: Trial
    reported: int = 0


class Sampler(optuna.samplers.BaseSampler):
    """Plans for so many more trials: give it the n_trials of study.optimize.

    It learns the space from the trials so far. A parameter that is new is drawn at random, except in the first trial.
    """

    def __init__(self, trials: int, *, seed: int | None = None) -> None:
        if trials < 1:
            raise ValueError(f"trials is {trials}; give the number that the study is to run")
        self._trials = trials
        self._seed = random.SystemRandom().randrange(2**31) if seed is None else seed
        self._random = optuna.samplers.RandomSampler(self._seed)
        self._lock, self._pruning = threading.RLock(), False
        self._forget(None)

    def _forget(self, owner: object) -> None:
        self._owner = owner  # the Optuna study that all this is about
        self._study: Study | None = None
        self._settings: dict[str, Any] = {}  # with which it was opened
        self._told: set[int] = set()  # the numbers of the Optuna trials that it knows
        self._own: dict[int, set[str]] = {}  # the parameters of each that this sampler has been asked about
        self._fixed: set[tuple[str, str]] = set()  # the names and values that something else has given them
        self._proposals: dict[int, _Proposal] = {}  # of the trials that are running
        self._meant: dict[int, dict[str, Any]] = {}  # what was proposed, for those that have followed it

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._trials, self._seed)

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {}  # the whole proposal is made when the first value is asked for, and checked against each range

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        self._raise_error_if_multi_objective(study)
        return {name: self.sample_independent(study, trial, name, d) for name, d in search_space.items()}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        self._raise_error_if_multi_objective(study)
        with self._lock:
            if self._owner != (owner := (study.study_name, id(study._storage))):
                self._forget(owner)
            if trial.number not in self._own:
                self._propose(study, trial.number)
            self._own.setdefault(trial.number, set()).add(param_name)
            proposal = self._proposals.get(trial.number)
            params = proposal.trial.params if proposal else {}
            if trial.number == 0:  # foretune's first trial needs no result, so the parameters so far are enough
                known = {**trial.distributions, param_name: param_distribution}
                space = {name: _declare([d]) for name, d in known.items()}
                with Study(space, trials=self._trials, seed=self._seed) as alone:
                    params = (alone.ask() or Trial()).params
            with contextlib.suppress(KeyError, ValueError, TypeError):
                return _nearest(params[param_name], param_distribution)
            return self._random.sample_independent(study, trial, param_name, param_distribution)

    def _propose(self, study: optuna.Study, number: int) -> None:
        finished = [t for t in study.get_trials(deepcopy=False, states=_FINISHED) if t.params]
        if not finished:
            return
        settings: dict[str, Any] = {"space": _space(finished, set(self._own)), "goal": study.direction.name.lower()}
        if self._pruning or isinstance(study.pruner, Pruner) or any(t.state == TrialState.PRUNED for t in finished):
            lengths = [len(t.intermediate_values) for t in finished if t.state == TrialState.COMPLETE]
            settings["steps"] = max(lengths, default=0) or None
        for anew in (settings != self._settings, True):  # the second time, for a budget that has run out
            if anew or self._study is None:
                self._open(settings, number)
            assert self._study
            for t in finished:
                if t.number not in self._told:
                    self._told.add(t.number)
                    _add(self._study, settings["space"], t, self._meant.get(t.number, t.params))
            if trial := self._study.ask():
                self._proposals[number] = _Proposal(self._study, trial)
                return

    def _open(self, settings: dict[str, Any], number: int) -> None:
        if self._study:
            self._study.close()
        left = self._trials - len(self._own) % self._trials
        # A study that is opened anew must not repeat the draws of the one before, nor those of another worker.
        self._study = Study(trials=left, seed=self._seed + max(number - 1, 0), **settings)
        self._settings, self._told = settings, set()

    def _followed(self, trial: FrozenTrial) -> _Proposal | None:
        """Return a trial's proposal, if it has those values, and the study that made it is still open."""
        p = self._proposals.get(trial.number)
        if not p or p.study is not self._study:
            return None
        # A value that was moved into its range counts as the proposal, so the planner learns where that leads.
        # So does one that is fixed, as by PartialFixedSampler, or the same proposal would come again and again.
        free = {
            name: d for name, d in trial.distributions.items() if (name, repr(trial.params[name])) not in self._fixed
        }
        with contextlib.suppress(KeyError, ValueError, TypeError):
            if all(_nearest(p.trial.params[name], d) == trial.params[name] for name, d in free.items()):
                return p
        return None

    def _report(self, trial: FrozenTrial) -> bool:
        """Pass on a trial's new intermediate values, and return whether it should stop."""
        with self._lock:
            if not (p := self._followed(trial)):
                return False
            with contextlib.suppress(Stopped):
                for _, value in sorted(trial.intermediate_values.items())[p.reported :]:
                    p.reported += 1
                    p.trial.report(p.reported, value)
            return p.trial.stopping

    def after_trial(
        self, study: optuna.Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        with self._lock:
            followed = self._followed(trial)
            # A trial that is told to stop, and goes on to its end, has a result that must count.
            if followed and self._report(trial) and state == TrialState.COMPLETE:
                followed = None
            proposal, asked = self._proposals.pop(trial.number, None), self._own.get(trial.number, trial.params)
            self._fixed.update((name, repr(value)) for name, value in trial.params.items() if name not in asked)
            if followed:
                self._told.add(trial.number)
                self._meant[trial.number] = followed.trial.params
                followed.study.tell(followed.trial, values[0] if values else None, error=_error(state))
            elif proposal and proposal.study is self._study:
                self._settings = {}  # that study waits for a trial that never ran, so the next one starts anew


def _restore(trials: int, seed: int) -> Sampler:
    return Sampler(trials, seed=seed)


class Pruner(optuna.pruners.BasePruner):
    """Stops the trials that foretune would. It needs foretune's Sampler, and takes a trial's length from the first."""

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        sampler = getattr(study.sampler, "_base_sampler", study.sampler)  # of a PartialFixedSampler
        if not isinstance(sampler, Sampler):
            raise TypeError("foretune's Pruner needs its Sampler: pass both to create_study")
        sampler._pruning = True
        return sampler._report(trial)


def _declare(distributions: list[Any]) -> Parameter:
    """Return a parameter that covers some distributions, of the last one's kind."""
    last = distributions[-1]
    if isinstance(last, CategoricalDistribution):
        return listed(last.choices)
    alike = [d for d in distributions if type(d) is type(last) and (d.log, d.step) == (last.log, last.step)]
    low, high = min(d.low for d in alike), max(d.high for d in alike)
    kind = Int if isinstance(last, optuna.distributions.IntDistribution) else Float
    return kind(low, high, log=last.log, step=last.step)


def _space(trials: list[FrozenTrial], own: set[int]) -> dict[str, Parameter]:
    """Return the space of some trials. A range is the one that this sampler's have shown, or else the latest."""
    space: dict[str, Parameter] = {}
    for name in dict.fromkeys(name for t in trials for name in t.params):
        having = [t for t in trials if name in t.params]
        shown = [t for t in having if t.number in own] or having[-1:]
        parameter = _declare([t.distributions[name] for t in shown])
        # A parameter that some complete trials lack is conditional, if an earlier one's value tells which.
        lacking = [t for t in trials if name not in t.params and t.state == TrialState.COMPLETE]
        for parent, p in space.items() if lacking else ():
            if (p["type"] != "float" or p["step"]) and all(_allows(p, t.params.get(parent, space)) for t in having):
                values = list({repr(t.params[parent]): t.params[parent] for t in having}.values())
                if not any(parent in t.params and t.params[parent] in values for t in lacking):
                    parameter["when"] = {parent: values}
                    break
        space[name] = parameter
    return space


def _allows(p: Parameter, value: Any) -> bool:
    if "values" in p:
        return value in p["values"]
    return isinstance(value, (int, float)) and p["min"] <= value <= p["max"] and (value - p["min"]) % p["step"] == 0


def _add(study: Study, space: dict[str, Parameter], trial: FrozenTrial, values: dict[str, Any]) -> None:
    """Add a finished trial with some values, unless those lie outside the space."""
    params: dict[str, Any] = {}
    for name, p in space.items():
        if all(parent in params and params[parent] in allowed for parent, allowed in p.get("when", {}).items()):
            params[name] = values.get(name, p["values"][0] if "values" in p else p["min"])  # unused, so any does
    curve = [value for _, value in sorted(trial.intermediate_values.items())]
    with contextlib.suppress(Error):
        study.add(params, trial.value, error=_error(trial.state), curve=curve)


def _error(state: TrialState) -> Stopped | str | None:
    return None if state == TrialState.COMPLETE else Stopped() if state == TrialState.PRUNED else "it failed"


def _nearest(value: Any, distribution: Any) -> Any:
    """Return the value of a distribution that is nearest to one from the range of other trials."""
    if not isinstance(distribution, CategoricalDistribution):
        low, high, step = distribution.low, distribution.high, distribution.step
        value = max(low, min(value, high))
        if not distribution._contains(value):
            value = min(low + step * round((value - low) / step), high)
    return distribution.to_external_repr(distribution.to_internal_repr(value))

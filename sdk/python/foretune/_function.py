"""Fit a study's parameters to a training function's arguments."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any, Callable

from foretune._trial import Training, Trial, current


class Function:
    """A function of a trial, then of either every parameter by name or nothing else."""

    def __init__(self, train: Callable[..., object]) -> None:
        arguments = list(inspect.signature(train).parameters.values())
        if not arguments:
            raise TypeError("the training function must take the trial as its first argument")
        self._train = train
        self._first, *rest = arguments
        rest = [a for a in rest if a.name not in getattr(train, "keywords", ())]  # which a partial has bound
        self._named = {a.name: a for a in rest if a.kind in (a.POSITIONAL_OR_KEYWORD, a.KEYWORD_ONLY)}
        self._takes_any = any(a.kind is a.VAR_KEYWORD for a in rest)
        self._takes_none = not self._named and not self._takes_any

    def __call__(self, trial: Trial) -> object:
        token = current.set(Training(trial))
        try:
            return self._train(trial) if self._takes_none else self._train(trial, **trial.params)
        finally:
            current.reset(token)

    def problems(self, space: list[dict[str, Any]]) -> Iterator[str]:
        """Yield each reason why some configuration of the space could not be passed."""
        names = [parameter["name"] for parameter in space]
        if self._first.name in names:
            yield f'parameter "{self._first.name}": the function\'s first argument is the trial; put "trial" before it'
            return
        if self._takes_none:
            return
        for parameter in space:
            name, argument = parameter["name"], self._named.get(parameter["name"])
            if argument is None and not self._takes_any:
                yield f'parameter "{name}": the function has no such argument; add it, or add **params'
            elif argument is not None and parameter.get("when") and argument.default is argument.empty:
                yield f'parameter "{name}": it can be inactive, so its argument needs a default, such as {name}=None'
        for name, argument in self._named.items():
            if name not in names and argument.default is argument.empty:
                yield f'argument "{name}" matches no parameter; give it a default, or name it one of {", ".join(names)}'

"""Parameters, as a study file would declare them. The binary checks them."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Mapping
from numbers import Number
from typing import TYPE_CHECKING, Any, TypedDict

from foretune._client import plain

if TYPE_CHECKING:
    from typing_extensions import Unpack

_LONGEST = 1000  # characters of a value that the journal records; a larger one, such as a dataset, gets a label


class Options(TypedDict, total=False):
    """The other keys of a parameter in a study file."""

    guess: Any
    role: str
    when: Mapping[str, Any]
    zero: bool
    normal: Mapping[str, float]
    beta: Mapping[str, float]
    weights: list[float]


class Parameter(dict[str, Any]):
    """One entry of a space. It is the mapping that a study file would have."""

    def __init__(self, kind: str, options: Options, **keys: object) -> None:
        super().__init__(type=kind, **keys, **options)


class Float(Parameter):
    """A real number from low to high, both included. With log, each order of magnitude is searched equally."""

    def __init__(
        self, low: float, high: float, *, log: bool = False, step: float | None = None, **options: Unpack[Options]
    ) -> None:
        super().__init__("float", options, min=low, max=high, log=log, step=step)


class Int(Parameter):
    """An integer from low to high, both included."""

    def __init__(
        self, low: int, high: int, *, log: bool = False, step: int | None = None, **options: Unpack[Options]
    ) -> None:
        super().__init__("int", options, min=low, max=high, log=log, step=step)


class Choice(Parameter):
    """One of several values that have no order. They may be any objects."""

    def __init__(self, values: Iterable[Any], **options: Unpack[Options]) -> None:
        super().__init__("choice", options, values=values if isinstance(values, str) else list(values))


class Ordinal(Parameter):
    """One of several values, of which neighbours in the list behave alike."""

    def __init__(self, values: Iterable[Any], **options: Unpack[Options]) -> None:
        super().__init__("ordinal", options, values=values if isinstance(values, str) else list(values))


class Const(Parameter):
    """A value that every trial gets."""

    def __init__(self, value: object, **options: Unpack[Options]) -> None:
        super().__init__("const", options, value=value)


def listed(values: Iterable[Any], **options: Unpack[Options]) -> Parameter:
    """Return an Ordinal if the values are all numbers, and otherwise a Choice. Repeats are dropped."""
    values = list({_key(wire(v)) if isinstance(v, (str, Number)) else id(v): v for v in values}.values())
    if all(type(wire(value)) in (int, float) for value in values) and len(set(values)) == len(values):
        return Ordinal(sorted(values), **options)
    return Choice(values, **options)


def wire(value: Any) -> Any:
    """Return a value as JSON gives it back, or else a label that is the same in every run."""
    with contextlib.suppress(TypeError, ValueError):
        if len(text := json.dumps(value, default=plain, allow_nan=False)) <= _LONGEST or isinstance(value, str):
            return json.loads(text)
    return getattr(value, "__qualname__", None) or repr(value).partition(" at 0x")[0].lstrip("<")[:_LONGEST]


def _key(wired: Any) -> str:
    return json.dumps(wired, sort_keys=True)


class Space:
    """Translates between a space's own values and those that the binary sees."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self._values: dict[str, dict[str, Any]] = {}  # by name, then by the key of what is sent
        self.parameters: dict[str, Any] = {}
        for name, parameter in parameters.items():
            if not isinstance(parameter, Mapping):
                raise TypeError(f"parameter {name!r} is {parameter!r:.80}; use foretune.Float, Int, Choice or Const")
            p = self.parameters[name] = dict(parameter)
            if isinstance(p.get("values"), list):
                p["values"] = [self._enter(name, value) for value in p["values"]]
            elif "value" in p:
                p["value"] = self._enter(name, p["value"])
        for name, p in self.parameters.items():
            if "guess" in p:
                p["guess"] = self._encode(name, p["guess"])
            if isinstance(p.get("when"), Mapping):
                p["when"] = {parent: self._condition(parent, values) for parent, values in p["when"].items()}

    def _enter(self, name: str, value: object) -> Any:
        known, wired = self._values.setdefault(name, {}), wire(value)
        if type(wired) in (int, float) and float(wired).is_integer():  # to the binary, 1 and 1.0 are one value
            twin = float(wired) if isinstance(wired, int) else int(wired)
            wired = repr(wired) if _key(twin) in known else wired
        if _key(wired) in known and isinstance(wired, str) and not isinstance(value, str):  # such as two lambdas
            wired = f"{wired} #{len(known) + 1}"
        known[_key(wired)] = value
        return wired

    def _condition(self, parent: str, values: Any) -> list[Any]:
        one = not isinstance(values, (list, tuple, set)) or (
            isinstance(values, tuple) and _key(wire(values)) in self._values.get(parent, {})
        )
        return [self._encode(parent, value) for value in ([values] if one else values)]

    def _encode(self, name: str, value: object) -> Any:
        key = next((key for key, known in self._values.get(name, {}).items() if known is value), None)
        return wire(value) if key is None else json.loads(key)

    def encode(self, params: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self._encode(name, value) for name, value in params.items()}

    def decode(self, params: Mapping[str, Any]) -> dict[str, Any]:
        known = self._values
        return {name: known[name].get(_key(v), v) if name in known else v for name, v in params.items()}

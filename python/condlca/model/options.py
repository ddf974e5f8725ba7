"""Checks on the values that users type into a description."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from condlca.errors import InputError


def number(name: str, value: object, least: float = -1e9, most: float = 1e9) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{name} must be a number, not {value!r}.")
    if not least <= float(value) <= most:
        raise InputError(f"{name} must be between {least:g} and {most:g}, not {value!r}.")
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def choice(name: str, value: object, allowed: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")
    return value


def items(name: str, value: object, of: str) -> tuple[Any, ...]:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise InputError(f"{name} must be a list of {of}, not {value!r}.")
    return tuple(value)


def test_names(name: str, value: object, least: int = 0) -> tuple[str, ...]:
    names = tuple(str(test) for test in items(name, value, "test names"))
    if len(set(names)) < len(names):
        repeated = next(test for test in names if names.count(test) > 1)
        raise InputError(f"{name} names the test {repeated!r} twice.")
    if len(names) < least:
        raise InputError(
            f"{name} needs at least {least} test{'s' * (least > 1)}, not {len(names)}."
        )
    return names


def settle(description: object, **fields: object) -> None:
    """Store the checked fields of a frozen dataclass."""
    for name, value in fields.items():
        object.__setattr__(description, name, value)

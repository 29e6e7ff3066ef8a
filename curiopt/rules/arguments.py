"""Checks on the arguments of rules and settings."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from curiopt.errors import InputError
from curiopt_solvers.arrays import LARGEST

# The kernels hold counts in 32 bits.
MOST = 2**31 - 2


def count(value: Any, name: str) -> int:
    """`value` as a whole number that is not negative."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not 0 <= int(value) <= MOST:
        raise InputError(f"{name} is {value!r}. Give a whole number from 0 to {MOST:,}.")
    return int(value)


def number(value: Any, name: str, low: float = -LARGEST, high: float = LARGEST) -> float:
    """`value` as a finite float from `low` to `high`."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (real and math.isfinite(value) and low <= float(value) <= high):
        span = f" from {low:g} to {high:g}" if high < LARGEST else f" of at least {low:g}" * (low > -LARGEST)
        raise InputError(f"{name} is {value!r}. Give a finite number{span}.")
    return float(value)


def choice(value: Any, name: str, choices: tuple[str, ...]) -> None:
    """Refuse anything but one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}. Choose from: {', '.join(choices)}.")


def column_name(value: Any, name: str) -> None:
    """Refuse anything but the name of a column."""
    if not isinstance(value, str) or not value:
        raise InputError(f"{name} is {value!r}. Give the name of a column.")


def scalars(given: Any, name: str) -> tuple[Any, ...]:
    """One id or label, or several, as a tuple of plain Python values."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    values = [v.item() if isinstance(v, np.generic) else v for v in (given if several else [given])]
    for value in values:
        if not isinstance(value, str | int | float) or value != value:
            raise InputError(f"{name} holds {value!r}. Give text or numbers.")
    return tuple(sorted(values, key=str) if isinstance(given, set | frozenset) else values)

"""Checks on the arguments of rules, terms, settings, models, metrics and studies."""

import numbers
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from curiopt.errors import InputError
from curiopt_solvers.program.arrays import LARGEST, whole_number

# The core holds counts in 32 bits.
MOST = 2**31 - 2
# Far above any useful weight of a term, and low enough that no product with one overflows.
MOST_WEIGHT = 1e12


def count(value: Any, name: str, least: int = 0, most: float = MOST) -> int:
    """`value` as a whole number from `least` to `most`."""
    return whole_number(value, name, least, most, InputError)


def number(value: Any, name: str, low: float = -LARGEST, high: float = LARGEST) -> float:
    """`value` as a finite float from `low` to `high`."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (real and low <= value <= high):
        span = f" from {low:g} to {high:g}" if high < LARGEST else f" of at least {low:g}" * (low > -LARGEST)
        raise InputError(f"{name} is {value!r}. Give a finite number{span}.")
    return float(value)


def positive(value: Any, name: str) -> float:
    """`value` as a finite float above 0."""
    if number(value, name) <= 0:
        raise InputError(f"{name} is {value!r}. Give a number above 0.")
    return float(value)


def share(value: Any, name: str) -> float:
    """`value` as a float strictly between 0 and 1."""
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} is {value!r}. Give a share above 0 and below 1, such as 0.2.")
    return float(value)


def optional_number(value: Any, name: str) -> float | None:
    """`number`, or None."""
    return None if value is None else number(value, name)


def or_column(check: Callable[[Any, str], Any], value: Any, name: str) -> Any:
    """A limit: the name of a column that holds one for each user, or else whatever `check` accepts."""
    return value if isinstance(value, str) and value else check(value, name)


def named_columns(*values: Any) -> tuple[str, ...]:
    """Those of a rule's arguments that name columns."""
    return tuple(value for value in values if isinstance(value, str))


def separator(value: Any, kind: str) -> str:
    """The text that divides a cell into groups, which is empty for none."""
    if not isinstance(value, str | None):
        raise InputError(f"{kind}: separator is {value!r}. Give text.")
    return value or ""


def wanted(equals: Any, kind: str) -> Any:
    """The argument `equals`, checked: one value, or a tuple of several."""
    values = scalars(equals, f"{kind}: equals")
    if len({isinstance(value, bool) for value in values}) != 1:
        raise InputError(f"{kind}: equals is {equals!r}. Give true, false, a value or a list of values.")
    return values[0] if len(values) == 1 else values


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

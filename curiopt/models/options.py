"""Checks on a model's options, made when it is built."""

import math
import numbers
from collections.abc import Sequence

from curiopt.errors import InputError

MOST_FACTORS = 4096
MOST_NEIGHBOURS = 10_000
MOST_THREADS = 1024


def check_count(value: object, name: str, least: int = 1, most: float = math.inf) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def check_number(value: object, name: str, least: float = -math.inf, most: float = math.inf) -> None:
    """Refuse anything but a finite number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if not least <= float(value) <= most:
        span = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise InputError(f"{name} must be {span}, not {value!r}.")


def check_positive(value: float, name: str) -> None:
    """Refuse anything but a finite number above zero."""
    check_number(value, name)
    if value <= 0:
        raise InputError(f"{name} must be above 0, not {value!r}.")


def check_choice(value: object, name: str, choices: Sequence[str]) -> None:
    """Refuse anything but one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")

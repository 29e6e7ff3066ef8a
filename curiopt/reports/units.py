"""Times and gaps in words, across the many orders of magnitude that solvers span."""

import math
from decimal import Decimal

# Below this, two objectives differ only by rounding.
NO_GAP = 1e-12


def _three_digits(number: float) -> str:
    return f"{Decimal(f'{number:.3g}'):,f}"


def duration(seconds: float) -> str:
    """
    >>> [duration(seconds) for seconds in (0.0000123, 0.0009999, 0.25, 1234.0)]
    ['12.3 µs', '1 ms', '250 ms', '1,230 s']
    """
    for unit, size in (("\N{MICRO SIGN}s", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{_three_digits(seconds / size)} {unit}"
    return f"{_three_digits(seconds)} s"


def gap(share: float) -> str:
    """
    >>> [gap(share) for share in (1e-16, 2.5e-8, 0.0123)]
    ['0', '0.0000025%', '1.23%']
    """
    return "0" if abs(share) < NO_GAP else f"{_three_digits(100 * share)}%"


def share(part: float) -> str:
    """A percentage that is rounded down, so that 100% means every one.

    >>> share(0.9999), share(1.0)
    ('99.9%', '100%')
    """
    return f"{math.floor(1000 * part + 1e-9) / 10:g}%"


def times(ratio: float) -> str:
    """
    >>> times(1234.5), times(2.04)
    ('1,230 times', '2.04 times')
    """
    return f"{_three_digits(ratio)} times"

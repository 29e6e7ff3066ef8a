"""The curiosity model's settings, checked once."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from curiopt.data import arguments
from curiopt.data.times import DAY, instant
from curiopt.errors import InputError

# Instants before and after any event.
DAWN = -(2**63)
DUSK = 2**63 - 1

Period = tuple[int, int]
Rates = tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class CuriositySettings:
    """The arguments of `CuriosityModel`, which documents them."""

    rho_item: float
    rho_artist: float
    rho_tag: float
    rho_time: float
    weights: tuple[float, float, float]
    window_events: int | None
    window_days: float | None
    window_records: int | None
    min_events: int
    artist_column: str
    tags_column: str
    first_plays: bool | None = None
    stimulus: str | None = None

    def __post_init__(self) -> None:
        for name in ("rho_item", "rho_artist", "rho_tag", "rho_time"):
            if not _is_size(getattr(self, name)):
                raise InputError(f"{name} is {getattr(self, name)!r}; give a finite number, 0 or more.")
        weights = tuple(self.weights) if np.iterable(self.weights) else ()
        if len(weights) != 3 or not all(map(_is_size, weights)) or not any(weights):
            raise InputError(
                f"weights is {self.weights!r}; give three numbers, for frequency, recency and dissimilarity, "
                "none negative and not all 0."
            )
        object.__setattr__(self, "weights", tuple(map(float, weights)))
        arguments.count(self.min_events, "min_events", 1, 2**62 - 1)
        if not isinstance(self.first_plays, bool | None):
            raise InputError(f"first_plays is {self.first_plays!r}; give true or false.")
        if self.stimulus is not None:
            arguments.column_name(self.stimulus, "stimulus")
        self._check_window()

    def _check_window(self) -> None:
        names = ("window_events", "window_days", "window_records")
        given = [name for name in names if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} are set together; choose one kind of window.")
        if given == ["window_days"]:
            if not _is_size(self.window_days) or not self.window_days:
                raise InputError(f"window_days is {self.window_days!r}; give a number of days above 0.")
        elif given:
            arguments.count(getattr(self, given[0]), given[0], 1, 2**62 - 1)

    def rates(self) -> Rates:
        """The fields of `Rates` in novelty.hpp."""
        rates = self.rho_item, self.rho_artist, self.rho_tag, self.rho_time / DAY, *self.weights
        return tuple(map(float, rates))


def read_period(period: tuple[object, object] | None) -> Period | None:
    """A pair of times as microseconds. `None` leaves that end open."""
    if period is None:
        return None
    if not isinstance(period, tuple | list) or len(period) != 2:
        raise InputError(f"period is {period!r}; give (start, end), with None for an open end.")
    start = DAWN if period[0] is None else instant(period[0], "period: start")
    end = DUSK if period[1] is None else instant(period[1], "period: end")
    if start >= end:
        raise InputError(f"period starts at {period[0]} and ends at {period[1]}; the start must come first.")
    return start, end


def _is_size(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < math.inf

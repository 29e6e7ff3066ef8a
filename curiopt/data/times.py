"""Instants, held as int64 microseconds since 1970 in UTC."""

import contextlib
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.errors import InputError

Times = NDArray[np.int64]

SECOND = 1_000_000
DAY = 86_400 * SECOND

OFFSET = r"[0-9][T ][0-9].*[+-][0-9]"
UTC_NAME = " ?(?:UTC|GMT)$"

_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[+-]\d\d:\d\d)?)?")
_DATE_DIGITS = re.compile(
    r"(19[7-9]|20[0-9])[0-9](0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])([0-9]{4}|[0-9]{6})?"
)
_UNIX = re.compile(r"[0-9]{9,19}(\.[0-9]+)?")


def to_microseconds(column: pd.Series, name: str = "timestamp") -> Times:
    """Datetimes or Unix times, without gaps. A time without a zone is UTC.

    The unit of Unix time follows from its size: 1e11 is the year 5138 in seconds and 1973 in milliseconds.
    """
    if column.dtype.kind == "M":
        return column.to_numpy(dtype="datetime64[us]").view(np.int64)
    numbers = column.to_numpy()
    largest = max(abs(float(numbers.max(initial=0))), abs(float(numbers.min(initial=0))))
    if not largest < 9e18:
        raise InputError(f"{name} holds {largest:g}, which is no Unix time.")
    least = numbers.min(where=numbers >= 1e8, initial=numbers.max(initial=0)) if largest >= 1e11 else 0
    if any(1e8 <= least < bound <= largest for bound in (1e11, 1e14, 1e17)):
        raise InputError(
            f"{name} holds {least:.0f} and {largest:.0f}: Unix time in mixed units? Use one unit. If it "
            "is one, give --time-unit."
        )
    if largest >= 1e17:
        return numbers.astype(np.int64) // 1000
    factor = _microseconds_per_unit(largest)
    if numbers.dtype.kind == "f":
        return np.rint(numbers.astype(np.float64) * factor).astype(np.int64)
    return np.multiply(numbers, factor, dtype=np.int64, casting="unsafe")


def from_iso(cells: pd.Series) -> pd.Series:
    """ISO 8601 text, or datetimes, as instants in UTC. What is neither becomes NaT."""

    def parse(some: pd.Series) -> pd.Series:
        return pd.to_datetime(some, utc=True, format="ISO8601", errors="coerce", cache=False).dt.as_unit("us")

    # pandas 2 gives a time without an offset that of the row above, so the two kinds are parsed apart.
    zoned = cells.astype("string[pyarrow]").str.contains(OFFSET, na=False).to_numpy(dtype=bool)
    if zoned.all() or not zoned.any():
        return parse(cells)
    return parse(cells.where(zoned)).where(zoned, parse(cells.mask(zoned)))


def unix_unit(largest: float) -> str:
    """The unit that `to_microseconds` takes Unix times up to this size to be in."""
    return "s" if largest < 1e11 else "ms" if largest < 1e14 else "us" if largest < 1e17 else "ns"


def instant(value: object, name: str = "at") -> int:
    """One datetime, ISO 8601 text or Unix time. Live calls use it, so common forms avoid pandas."""
    if isinstance(value, np.integer | np.floating):
        value = value.item()
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e17:
        if _DATE_DIGITS.fullmatch(str(int(value))):
            raise InputError(f"{name} is {value}: a date, or Unix time? Give a datetime or ISO 8601 text.")
        return round(value * _microseconds_per_unit(abs(value)))
    if isinstance(value, str) and _ISO.fullmatch(value):
        with contextlib.suppress(ValueError):
            value = datetime.fromisoformat(value)
    if isinstance(value, np.datetime64) and not np.isnat(value):
        return int(value.astype("datetime64[us]").astype(np.int64))
    if isinstance(value, pd.Timestamp):
        return instant(value.asm8)
    if type(value) is datetime:
        return ((value if value.tzinfo else value.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND
    text = re.sub(UTC_NAME, "", str(value).strip())
    # Eight digits or fewer may be an ISO date, as 20240131 is.
    if _UNIX.fullmatch(text):
        number = float(text) if "." in text else int(text)
        return instant(number, name) if number < 1e17 else int(to_microseconds(pd.Series([number]), name)[0])
    if not re.search("[0-9]", text) or (times := from_iso(pd.Series([text]))).hasnans:
        raise InputError(f"{name} is {value!r}: neither ISO 8601 nor Unix time.")
    return int(to_microseconds(times)[0])


def _microseconds_per_unit(largest: float) -> int:
    return SECOND if largest < 1e11 else 1000 if largest < 1e14 else 1

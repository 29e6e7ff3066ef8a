"""Instants, held as int64 microseconds since 1970 in UTC."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.errors import InputError

Times = NDArray[np.int64]

SECOND = 1_000_000
DAY = 86_400 * SECOND


def to_microseconds(column: "pd.Series[int]", name: str = "timestamp") -> Times:
    """Read datetimes, ISO 8601 text or Unix time. A time without a zone is UTC.

    The unit of Unix time follows from its size: 1e11 is the year 5138 in seconds and 1973 in milliseconds.
    """
    if column.isna().any():
        raise InputError(f"{name} is missing in row {int(column.isna().argmax())}. Fill or drop such rows.")
    if column.dtype.kind in "iuf":
        numbers = column.to_numpy()
        largest = max(abs(float(numbers.max(initial=0))), abs(float(numbers.min(initial=0))))
        if largest >= 9e18:
            raise InputError(f"{name} holds {largest:g}, which is no Unix time.")
        if largest >= 1e17:
            return numbers.astype(np.int64) // 1000
        factor = SECOND if largest < 1e11 else 1000 if largest < 1e14 else 1
        if numbers.dtype.kind == "f":
            return np.rint(numbers.astype(np.float64) * factor).astype(np.int64)
        return np.multiply(numbers, factor, dtype=np.int64, casting="unsafe")
    instants = pd.to_datetime(column, utc=True, format="ISO8601", errors="coerce")
    if instants.isna().any():
        row = int(instants.isna().argmax())
        raise InputError(f"{name} is {column.iloc[row]!r} in row {row}: neither ISO 8601 nor Unix time.")
    return instants.dt.tz_localize(None).to_numpy().astype("datetime64[us]").view(np.int64)


def instant(value: object, name: str = "at") -> int:
    """One time, in any form that `to_microseconds` reads."""
    return int(to_microseconds(pd.Series([value]), name)[0])

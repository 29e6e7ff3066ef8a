"""Checks on the tables that callers pass in."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.errors import InputError


def require_columns(table: pd.DataFrame, columns: Iterable[str], what: str) -> None:
    """Refuse anything but a DataFrame that has each of `columns` once."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{what} must be a pandas DataFrame, not {type(table).__name__}.")
    found = list(table.columns)
    for column in columns:
        if found.count(column) != 1:
            fault = "more than one" if column in found else "no"
            raise InputError(f"{what}: {fault} {column} column. Found: {', '.join(map(str, found))}.")


def finite_column(table: pd.DataFrame, column: str, what: str) -> NDArray[np.float64]:
    """A column as floats, or an error that names its first entry that is not a finite number."""
    numbers = pd.to_numeric(table[column], errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    finite = np.isfinite(numbers)
    if not finite.all():
        row = int(finite.argmin())
        raise InputError(f"{what}: {column} is {table[column].iloc[row]} in row {row}, not a finite number.")
    return numbers

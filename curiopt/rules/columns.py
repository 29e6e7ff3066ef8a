"""Reading a column as groups, as a condition or as numbers.

Each reader returns an entry for every row and a spare last one, which row -1, an unknown item, finds.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.data.ids import id_text
from curiopt.errors import InputError
from curiopt_solvers.arrays import LARGEST, Bools, Floats

Column = Any
"""A Series or a one-dimensional array."""
Reader = Callable[..., NDArray[Any]]

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Table:
    """Named columns, each read in each way at most once."""

    def __init__(self, columns: pd.DataFrame | Mapping[str, Column]) -> None:
        self.columns = columns
        self.names: list[Any] = list(columns)
        self._read: dict[Hashable, NDArray[Any]] = {}

    def read(self, name: str, reader: Reader, *arguments: Hashable) -> NDArray[Any]:
        # By their text, since True and 1 are equal as keys.
        key = (name, reader, repr(arguments))
        if key not in self._read:
            if self.names.count(name) > 1:
                raise InputError("there is more than one column of that name. Rename one")
            self._read[key] = reader(self.columns[name], *arguments)
        return self._read[key]


def groups(column: Column, separator: str | None) -> NDArray[np.int32]:
    """A row of group numbers for each cell, padded with -1."""
    positions, cells = _distinct(column)
    numbers: dict[str, int] = {}
    rows = [[numbers.setdefault(name, len(numbers)) for name in _names(cell, separator)] for cell in cells]
    matrix = np.full((len(rows) + 1, max([1, *map(len, rows)])), -1, np.int32)
    for place, row in enumerate(rows):
        matrix[place, : len(row)] = row
    return matrix[positions]


def holds(column: Column, equals: tuple[Any, ...]) -> Bools:
    """Whether each cell is, or lists, one of `equals`. An empty cell never does."""
    truths = {value for value in equals if isinstance(value, bool)}
    if truths and isinstance(column, np.ndarray) and column.dtype == bool:
        return np.append(np.where(column, True in truths, False in truths), False)
    positions, cells = _distinct(column)
    if truths:
        return np.array([*(_truth(cell) in truths for cell in cells), False])[positions]
    wanted = {id_text(value).strip() for value in equals}
    found = [not wanted.isdisjoint([*_names(cell, "|"), *_names(cell, None)]) for cell in cells]
    return np.array([*found, False])[positions]


def numbers(column: Column) -> Floats:
    """Each cell as a float, and NaN where it is empty."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        values = column.astype(np.float64)
    else:
        cells = pd.Series(column)
        if cells.dtype.kind in "mM":
            raise InputError("it holds times. Give plain numbers, such as seconds")
        values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
        for cell in cells[np.isnan(values) & cells.notna().to_numpy()]:
            if str(cell).strip():
                raise InputError(f"it holds {cell!r}, which is not a number. Correct that cell")
    if (huge := np.abs(values) > LARGEST).any():
        raise InputError(f"it holds {values[huge][0]}. Give finite numbers within ±{LARGEST:g}")
    return np.append(values, np.nan)


def _distinct(column: Column) -> tuple[NDArray[np.intp], list[Any]]:
    if column.dtype == object or isinstance(column.dtype, pd.ArrowDtype):
        cells = [tuple(cell) if isinstance(cell, list | set | np.ndarray) else cell for cell in column]
        column = pd.Series(cells, dtype=object)
    positions, distinct = pd.factorize(column)
    return np.append(positions, -1), list(distinct)


def _names(cell: Any, separator: str | None) -> list[str]:
    """A cell's distinct names, sorted, so that no order in the data changes a program."""
    if not isinstance(cell, tuple | frozenset):
        cell = id_text(cell).split(separator) if separator else [cell]
    return sorted({id_text(name).strip() for name in cell if not pd.isna(name)} - {""})


def _truth(cell: Any) -> bool | None:
    text = id_text(cell).strip().lower()
    if text and text not in _TRUTHS:
        raise InputError(f"it holds {cell!r}, which is neither true nor false. Name a value with equals=")
    return _TRUTHS.get(text)

"""Reading a column as groups, as a condition or as numbers.

Each reader returns an entry for every row and a spare last one, which row -1, an unknown item, finds.
"""

from collections import defaultdict
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from curiopt.data import labels
from curiopt.data.cleaning.values import NO_VALUE
from curiopt.data.ids import id_text
from curiopt.errors import InputError
from curiopt_solvers.program.arrays import LARGEST, Floats, Indices, Ints

Column = Any
"""A Series or an array."""

_TRUTHS = {
    **dict.fromkeys(("true", "yes", "1", "1.0"), 1.0),
    **dict.fromkeys(("false", "no", "0", "0.0"), 0.0),
    **dict.fromkeys(("", *NO_VALUE), np.nan),
}


class NamedGroups(NamedTuple):
    """Row i is in the groups ``numbers[spans[i, 0]:spans[i, 1]]``. `names` gives each group's number."""

    spans: Ints
    numbers: Indices
    names: dict[str, int]


def groups(column: Column, separator: str | None, empty_is_group: bool, are_ids: bool) -> NamedGroups:
    """The groups that each cell names. Equal cells share their span, so memory follows the memberships."""
    positions, cells = labels.distinct_cells(column)
    names: dict[str, int] = {}
    empty = ("",) if empty_is_group else ()
    named = [*(names_in(cell, separator, are_ids) or empty for cell in cells), empty]
    numbers = np.array([names.setdefault(name, len(names)) for own in named for name in own], np.int32)
    sizes = np.fromiter(map(len, named), np.int64, len(named))
    ends = sizes.cumsum()
    spans = np.column_stack((ends - sizes, ends))
    return NamedGroups(spans.take(np.append(positions, -1), axis=0), numbers, names)


def truths(column: Column) -> Floats:
    """1 where a cell is true, 0 where it is false, and NaN where it is empty."""
    if column.dtype == bool and column.ndim == 1:
        known = np.empty(len(column) + 1)
        known[:-1], known[-1] = column, np.nan
        return known
    positions, cells = labels.distinct_cells(column)
    values = [_TRUTHS.get(labels.label(cell)) for cell in cells]
    if None in values:
        cell = cells[values.index(None)]
        raise InputError(f"it holds {cell!r}, which is neither true nor false. Name a value with equals=")
    return np.array([*values, np.nan]).take(np.append(positions, -1))


def spells_false(column: Column) -> bool:
    """Whether any cell says false. Then an empty cell is not the column's way to say it."""
    return any(_TRUTHS.get(labels.label(cell)) == 0 for cell in labels.distinct_cells(column)[1])


def spellings(column: Column, separator: str | None) -> list[list[str]]:
    """For each label that the column writes in several cases, those spellings."""
    found = defaultdict[str, set[str]](set)
    for cell in labels.distinct_cells(column)[1]:
        for name in labels.listed(cell, separator):
            found[labels.label(name)].add(labels.spelling(name))
    return [sorted(written) for written in found.values() if len(written) > 1]


def numbers(column: Column) -> Floats:
    """Each cell as a float, and NaN where it is empty."""
    values = np.empty(len(column) + 1)
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf" and column.ndim == 1:
        values[:-1] = column
    else:
        cells = pd.Series(column if column.ndim == 1 else list(column))
        if cells.dtype.kind in "mM":
            raise InputError("it holds times. Give plain numbers, such as seconds")
        values[:-1] = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
        for row in np.flatnonzero(np.isnan(values[:-1]) & cells.notna().to_numpy()):
            if (text := str(cells.iloc[row]).strip().lower()) not in ("true", "false", "", *NO_VALUE):
                raise InputError(f"it holds {cells.iloc[row]!r}, which is not a number. Correct that cell")
            values[row] = _TRUTHS[text]
    values[-1] = np.nan
    if (huge := np.abs(values) > LARGEST).any():
        raise InputError(f"it holds {values[huge][0]}. Give finite numbers within ±{LARGEST:g}")
    return values


# Live requests bring the same cells again and again.
@lru_cache(maxsize=65_536, typed=True)
def names_in(cell: Any, separator: str | None, are_ids: bool) -> tuple[str, ...]:
    """A cell's distinct labels or ids, sorted, so that no order in the data changes a program."""
    return tuple(sorted(set(map(id_text if are_ids else labels.label, labels.listed(cell, separator)))))

"""Reading a column as unit vectors, whether its cells are arrays, lists or their printed forms."""

import re
from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from curiopt._loops import normalise
from curiopt.data.cleaning.values import NO_VALUE
from curiopt.errors import InputError
from curiopt_solvers.program.arrays import Floats

# What a library prints around the numbers: "np.float32(", "tensor(", "dtype=float32", "shape=(2,)".
_WRAPPING = re.compile(r"\b\w+=(?:\([^()]*\)|[^,()]+)|\b[A-Za-z_][\w.]*+(?=\()")
_ENTRIES = re.compile(r"""[^\s,;|()\[\]{}'"]+""")
_TRUTHS = {"true": 1.0, "false": 0.0, "np.true_": 1.0, "np.false_": 0.0}
# NumPy prints "..." for the middle of a long vector, which must be refused and not taken for a tag.
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)|none|null|\.\.\.|…")
# Entries with their places: a mapping, or a sparse vector of Spark's or SciPy's.
_KEYED = re.compile(
    r"\{[^{}]*:\s*(np\.|[-\d])|\d\s*\]\s*,\s*\[\s*[-\d]|^<.*sparse|\(\d+, \d+\)\t", re.IGNORECASE
)


def vectors(column: Any) -> Floats:
    """Each cell as a row of length 1, or of zeros. There are no columns if the cells are tags and not vectors.

    A missing vector is a row of NaN, as is a spare last row. One that is not finite, or not as long as most are,
    is a row of infinities.
    """
    if column.ndim == 2 and column.dtype.kind in "biuf":
        matrix = np.empty((len(column) + 1, column.shape[1]))
        matrix[:-1], matrix[-1] = column, np.nan
    elif column.dtype.kind == "f" and (column % 1 > 0).any():
        raise InputError(
            "each cell is one number, which is neither a vector nor a tag. Put the numbers in bands"
        )
    else:
        cells = [_vector(cell) for cell in column] if _holds_vectors(column) else [None] * len(column)
        width = int(np.bincount([len(cell) for cell in cells if cell is not None], minlength=1).argmax())
        matrix = np.full((len(cells) + 1, width), np.nan)
        for row, cell in enumerate(cells):
            if cell is not None:
                matrix[row] = cell if len(cell) == width else np.inf
    normalise(matrix)
    return matrix


def _holds_vectors(column: Any) -> bool:
    """Whether the cells are lists of numbers. Text such as "3|17", distinct whole numbers, may be tags instead."""
    for cell in column:
        if not len(entries := _entries(cell)):
            continue
        if not isinstance(cell, str):
            return entries[0] is None or isinstance(entries[0], Number | np.bool_ | list | tuple | np.ndarray)
        if not all(entry in _TRUTHS or _NUMBER.fullmatch(entry) for entry in entries):
            return False
        if "[" in cell or "{" in cell:
            return not re.search(r"""[\[{]\s*['"]\d+['"]""", cell)
        if len(set(entries)) < len(entries) or not all(map(str.isdigit, entries)):
            return len(entries) > 1 or entries[0] not in _TRUTHS
    return False


def _entries(cell: Any) -> Any:
    """A cell's entries, as numbers or text. One that is empty, or a single number, has none."""
    if isinstance(cell, Mapping) or (isinstance(cell, str) and _KEYED.search(cell)):
        raise _no_vector(cell)
    if isinstance(cell, str):
        return [] if cell.strip().lower() in NO_VALUE else _ENTRIES.findall(_WRAPPING.sub(" ", cell).lower())
    if isinstance(cell, list | tuple):
        if cell and isinstance(cell[0], tuple):  # Arrow's maps are lists of pairs.
            raise _no_vector(cell)
        return cell
    if hasattr(cell, "toarray"):
        return cell.toarray().ravel()
    return np.asarray(cell).ravel() if hasattr(cell, "__array__") and np.ndim(cell) else []


def _vector(cell: Any) -> Floats | None:
    if not len(entries := _entries(cell)):
        return np.full(1, np.inf) if isinstance(cell, Number) and not pd.isna([cell])[0] else None
    if isinstance(cell, str):
        entries = [_TRUTHS.get(entry, entry) for entry in entries]
    try:
        return np.asarray(entries, np.float64).ravel()
    except (TypeError, ValueError):
        raise _no_vector(cell) from None


def _no_vector(cell: Any) -> InputError:
    return InputError(
        f"it holds {str(cell)[:40]!r}, which is no list of numbers such as [0.5, -1]. Give every entry"
    )

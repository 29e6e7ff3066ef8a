"""A column that describes items, as a matrix with a row for each cell."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from curiopt.candidates import readers
from curiopt.candidates.columns import memberships
from curiopt.candidates.vectors import vectors
from curiopt.data.labels import holds_ids
from curiopt.errors import InputError

Matrix = Any
"""A SciPy CSR array."""


def group_shares(cells: pd.Series) -> tuple[Matrix, list[str]]:
    """Each cell's share in each group, and the groups' names. An item of m groups has 1/m in each.

    Cells are read as rules read them. An empty cell has a row of zeros.
    """
    lists = (cell for cell in cells if isinstance(cell, list | tuple | np.ndarray))
    if any(isinstance(entry, float | np.floating) and entry % 1 > 0 for cell in lists for entry in cell):
        raise InputError(
            f"{cells.name} holds vectors, and this metric counts groups. Name a column such as tags."
        )
    rows, groups = memberships(_read(cells, readers.groups, "|", False, holds_ids(cells.name)))
    shares = 1 / np.bincount(rows)[rows]
    shape = (len(cells), len(groups.names))
    return sparse.csr_array((shares, (rows, groups.numbers)), shape=shape), list(groups.names)


def unit_vectors(cells: pd.Series) -> Matrix:
    """Each cell as a vector of length 1, or of zeros if it is empty. Errors name a cell by its index.

    Cells are read as `Diversity` reads them. One that holds groups has a dimension for each.
    """
    matrix = _read(cells, vectors)[:-1]
    if not matrix.shape[1]:
        return group_shares(cells)[0].sqrt()
    if (faulty := np.isinf(matrix[:, 0])).any():
        raise InputError(
            f"{cells.name}: the vector of item {cells.index[int(faulty.argmax())]} is not as long as the others, "
            "or not finite. Correct it."
        )
    return sparse.csr_array(np.nan_to_num(matrix))


def _read(cells: pd.Series, reader: Any, *arguments: Any) -> Any:
    try:
        return reader(cells, *arguments)
    except InputError as error:
        raise InputError(f"{cells.name}: {error}.") from None

"""The candidates' unit vectors, from a column of vectors or of tags."""

import numpy as np

from curiopt.candidates.arrays import Candidates
from curiopt.candidates.constraints import Embedding, Groups
from curiopt.candidates.vectors import vectors
from curiopt.errors import InputError
from curiopt_solvers.program.arrays import Floats
from curiopt_solvers.program.problem import MOST_ITEMS_WITH_VECTORS

MISSING = ("error", "zero")


def embedding_of(
    candidates: Candidates, column: str, scales: Floats, *, separator: str | None, missing: str, kind: str
) -> Embedding:
    """Refuses a faulty vector, and more candidates than can be compared in pairs. `kind` is rule or term."""
    if (
        len(candidates.item) > MOST_ITEMS_WITH_VECTORS
        and (sizes := candidates.sizes).max() > MOST_ITEMS_WITH_VECTORS
    ):
        raise InputError(
            f"user {candidates.users.ids[sizes.argmax()]} has {sizes.max():,} candidates, above this {kind}'s "
            f"limit of {MOST_ITEMS_WITH_VECTORS:,}. Keep each user's best ones."
        )
    table, name, rows = candidates.columns.find(column)
    matrix = table.read(name, vectors)
    if not matrix.shape[1]:
        return Embedding(scales, tags=Groups(*candidates.columns.groups(column, separator)[:2]))
    if np.count_nonzero(np.isfinite(firsts := matrix[:, 0][rows])) < len(rows):
        if (faulty := np.isinf(firsts)).any():
            item = candidates.id_at(faulty.argmax())
            raise InputError(
                f"the {column} of item {item} is not as long as the others, or not finite. Correct it."
            )
        if missing == "error":
            item = candidates.id_at(np.isnan(firsts).argmax())
            raise InputError(f'item {item} has no {column}. Fill it in, or give missing="zero".')
    return Embedding(scales, matrix, rows)

"""The mean cosine distance within a list, as a term.

Over the k (k - 1) ordered pairs, ``k * mean(1 - similarity)`` is ``k - sum(similarity) / (k - 1)``. So each item
earns the weight, and unit vectors scaled by ``sqrt(weight / (k - 1))`` give the cost of the pairs.
"""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from curiopt import arguments
from curiopt.candidates import Candidates
from curiopt.candidates.constraints import Embedding, Groups
from curiopt.candidates.vectors import vectors as read_vectors
from curiopt.errors import InputError
from curiopt.terms.base import Contribution, Term
from curiopt_solvers.arrays import Floats, Ints
from curiopt_solvers.program.problem import MOST_ITEMS_WITH_VECTORS


@dataclass(frozen=True, repr=False)
class Diversity(Term):
    """``weight * k`` times the mean cosine distance over the list's pairs. It is 0 for a list of one item.

    A zero vector, like an item without tags, is at distance 1 from every other item. A user may have up to 5,000
    candidates.

    Parameters
    ----------
    column : str
        Vectors of one length, or tags, of which each is a dimension. In a live call, also a 2-D array.
    weight : float
    missing : {"error", "zero"}, default "error"
        An item without a vector is an error, or has the zero vector.
    separator : str, default "|"
        For tags.

    References
    ----------
    Ziegler, McNee, Konstan and Lausen, "Improving Recommendation Lists Through Topic Diversification", WWW 2005.

    Examples
    --------
    >>> Diversity("vector", 1.0)
    Diversity('vector', 1)
    """

    _: KW_ONLY
    missing: str = "error"
    separator: str | None = "|"

    def __post_init__(self) -> None:
        super().__post_init__()
        arguments.choice(self.missing, "Diversity: missing", ("error", "zero"))
        self._keep(separator=arguments.separator(self.separator, "Diversity"))

    def contribution(self, candidates: Candidates, k: Ints) -> Contribution:
        sizes = candidates.sizes
        if sizes.max(initial=0) > MOST_ITEMS_WITH_VECTORS:
            raise InputError(
                f"user {candidates.users.ids[sizes.argmax()]} has {sizes.max():,} candidates, above this term's "
                f"limit of {MOST_ITEMS_WITH_VECTORS:,}. Keep each user's best ones."
            )
        table, name, rows = candidates.columns.find(self.column)
        matrix = table.read(name, read_vectors)
        scales = np.sqrt(self.weight * (k > 1) / np.maximum(k - 1, 1))
        if matrix.shape[1]:
            self._check(candidates, matrix[rows, 0])
            embedding = Embedding(scales, matrix, rows)
        else:
            embedding = Embedding(
                scales, tags=Groups(*candidates.columns.groups(self.column, self.separator)[:2])
            )
        return Contribution(
            candidates.each(self.weight * (k > 1)), vectors=embedding if self.weight else None
        )

    def _check(self, candidates: Candidates, first_entries: Floats) -> None:
        if np.isfinite(first_entries).all():
            return
        if (faulty := np.isinf(first_entries)).any():
            item = candidates.id_at(faulty.argmax())
            raise InputError(
                f"the {self.column} of item {item} is not as long as the others, or not finite. Correct it."
            )
        if self.missing == "error":
            item = candidates.id_at(np.isnan(first_entries).argmax())
            raise InputError(f'item {item} has no {self.column}. Fill it in, or give missing="zero".')

"""The mean cosine distance within a list, as a term.

Over the k (k - 1) ordered pairs, ``k * mean(1 - similarity)`` is ``k - sum(similarity) / (k - 1)``. So each item
earns the weight, and unit vectors scaled by ``sqrt(weight / (k - 1))`` give the cost of the pairs.
"""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from curiopt import arguments
from curiopt.candidates import Candidates
from curiopt.candidates.columns import memberships
from curiopt.candidates.readers import NamedGroups
from curiopt.candidates.vectors import vectors as read_vectors
from curiopt.errors import InputError
from curiopt.terms.base import Contribution, Term
from curiopt_solvers.arrays import Floats, Ints
from curiopt_solvers.program.problem import MOST_ITEMS_WITH_VECTORS


@dataclass(frozen=True, repr=False)
class Diversity(Term):
    """``weight * k`` times the mean cosine distance over the list's pairs. It is 0 for a list of one item.

    A zero vector, like an item without tags, is at distance 1 from every other item. A user may have up to 5,000
    candidates, since the similarities of all pairs are held in memory.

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
        sizes, offsets = candidates.sizes, candidates.offsets
        if sizes.max(initial=0) > MOST_ITEMS_WITH_VECTORS:
            raise InputError(
                f"user {candidates.users.ids[sizes.argmax()]} has {sizes.max():,} candidates, above this term's "
                f"limit of {MOST_ITEMS_WITH_VECTORS:,}. Keep each user's best ones."
            )
        table, name, rows = candidates.columns.find(self.column)
        matrix = table.read(name, read_vectors)
        if matrix.shape[1]:
            self._check(candidates, matrix[rows, 0])
            unit_vectors = partial(_from_matrix, matrix, rows)
        else:
            unit_vectors = partial(_from_tags, candidates.columns.groups(self.column, self.separator))

        def vectors(user: int) -> Floats:
            scale = math.sqrt(self.weight / (k[user] - 1)) if k[user] > 1 else 0.0
            return scale * unit_vectors(slice(offsets[user], offsets[user + 1]))

        return Contribution(candidates.each(self.weight * (k > 1)), vectors=vectors if self.weight else None)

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


def _from_matrix(matrix: Floats, rows: Ints, own: slice) -> Floats:
    vectors = matrix.take(rows[own], axis=0)
    vectors[np.isnan(vectors[:, 0])] = 0.0
    return vectors


def _from_tags(groups: NamedGroups, own: slice) -> Floats:
    """A dimension for each tag that two of these items share. The others change no inner product."""
    owners, tags = memberships(groups._replace(spans=groups.spans[own]))
    sizes = tags.spans[:, 1] - tags.spans[:, 0]
    _, firsts, local, counts = np.unique(
        tags.numbers, return_index=True, return_inverse=True, return_counts=True
    )
    vectors = np.zeros((len(sizes), len(counts)))
    vectors[owners, local] = 1 / np.sqrt(sizes[owners])
    # By first appearance, since the numbers of tags depend on the other users in the table.
    by_appearance = firsts.argsort()
    return np.ascontiguousarray(vectors[:, by_appearance[counts[by_appearance] > 1]])

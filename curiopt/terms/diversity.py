"""The mean cosine distance within a list, as a term.

Over the k (k - 1) ordered pairs, ``k * mean(1 - similarity)`` is ``k - sum(similarity) / (k - 1)``. So each item
earns the weight, and unit vectors scaled by ``sqrt(weight / (k - 1))`` give the cost of the pairs.
"""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.embedding import MISSING, embedding_of
from curiopt.data import arguments
from curiopt.terms.base import Contribution, Term
from curiopt_solvers.program.arrays import Ints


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
        arguments.choice(self.missing, "Diversity: missing", MISSING)
        self._keep(separator=arguments.separator(self.separator, "Diversity"))

    @property
    def vector_columns(self) -> tuple[str, ...]:
        return self.columns

    def contribution(self, candidates: Candidates, k: Ints) -> Contribution:
        scales = np.sqrt(self.weight * (k > 1) / np.maximum(k - 1, 1))
        vectors = embedding_of(
            candidates, self.column, scales, separator=self.separator, missing=self.missing, kind="term"
        )
        return Contribution(candidates.each(self.weight * (k > 1)), vectors=vectors if self.weight else None)

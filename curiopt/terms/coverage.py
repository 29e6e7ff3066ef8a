"""How many groups a list reaches, as a term.

Each item earns the weight for each of its groups. A group's item number j + 1 earns only ``decay**j`` of that, so
it pays back ``1 - decay**j``: a penalty with a decay, on the excess over a cap of 1.
"""

from dataclasses import KW_ONLY, dataclass

from curiopt.candidates import Candidates
from curiopt.candidates.constraints import Constraint, Groups, Variant
from curiopt.data import arguments
from curiopt.terms.base import Contribution, Term
from curiopt_solvers.program.arrays import Ints


@dataclass(frozen=True, repr=False)
class Coverage(Term):
    """``weight`` times the sum over groups of ``1 + decay + decay**2 ...``, with a summand for each of its items.

    Parameters
    ----------
    column : str
        A cell may name several groups, and then counts in each. An empty one covers nothing.
    weight : float
    decay : float, default 0
        From 0, which counts the groups, to 1, which counts the memberships.
    separator : str, default "|"

    References
    ----------
    Clarke et al., "Novelty and Diversity in Information Retrieval Evaluation", SIGIR 2008, for the decay.

    Examples
    --------
    >>> Coverage("artist", 0.2, decay=0.5)
    Coverage('artist', 0.2, 0.5)
    """

    decay: float = 0.0
    _: KW_ONLY
    separator: str | None = "|"

    def __post_init__(self) -> None:
        super().__post_init__()
        decay = arguments.number(self.decay, "Coverage: decay", 0, 1)
        self._keep(decay=decay, separator=arguments.separator(self.separator, "Coverage"))

    def contribution(self, candidates: Candidates, k: Ints) -> Contribution:
        spans, numbers, _ = candidates.columns.groups(self.column, self.separator)
        variants = (Variant(penalty=self.weight, decay=self.decay),) if self.decay < 1 and self.weight else ()
        repeats = Constraint(1.0, groups=Groups(spans, numbers), variants=variants)
        return Contribution(self.weight * (spans[:, 1] - spans[:, 0]), (repeats,))

"""A column's total, as a term."""

from dataclasses import KW_ONLY, dataclass

from curiopt.candidates import Candidates
from curiopt.data import arguments
from curiopt.terms.base import Contribution, Term
from curiopt_solvers.program.arrays import Ints


@dataclass(frozen=True, repr=False)
class Bonus(Term):
    """``weight`` times the list's total of `column`.

    Parameters
    ----------
    column : str
        Numbers, or true and false.
    weight : float
        A negative one makes the column a cost.
    missing : float, optional
        What an empty cell counts as. Without it, one is an error.

    Examples
    --------
    >>> Bonus("margin", 0.1)
    Bonus('margin', 0.1)
    """

    per_item = True
    _: KW_ONLY
    missing: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(missing=arguments.optional_number(self.missing, "Bonus: missing"))

    def contribution(self, candidates: Candidates, k: Ints) -> Contribution:
        return Contribution(self.weight * candidates.numbers(self.column, self.missing))

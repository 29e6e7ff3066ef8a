"""What a term is. It only says what it adds to the program, so a new one is one class."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from curiopt.candidates import Candidates
from curiopt.candidates.columns import Columns
from curiopt.candidates.constraints import Constraint, Embedding
from curiopt.candidates.described import Described
from curiopt.data import arguments
from curiopt_solvers.program.arrays import Floats, Ints


class Contribution(NamedTuple):
    """What a term adds to every user's objective.

    Attributes
    ----------
    values : array
        Added to each candidate's value.
    penalties : tuple of Constraint, optional
        Rows whose variants have a finite `penalty`, the cost of each unit of excess.
    vectors : callable or Embedding, optional
        Gives the candidates of one user, by number, a row each. Every pair in the list costs twice its inner product.
    """

    values: Floats
    penalties: tuple[Constraint, ...] = ()
    vectors: Callable[[int], Floats] | Embedding | None = None


@dataclass(frozen=True, repr=False)
class Term(Described, ABC):
    """A term of the objective. To add your own, subclass it as a frozen dataclass and write `contribution`.

    Parameters
    ----------
    column : str
    weight : float
        At least 0, unless the term is `per_item`.

    Attributes
    ----------
    per_item : bool
        Whether the term is a sum over the items. Its values then count in each item's `value`, and in the order.
    """

    per_item: ClassVar[bool] = False
    column: str
    weight: float

    def __post_init__(self) -> None:
        kind, lowest = type(self).__name__, -arguments.MOST_WEIGHT if self.per_item else 0
        arguments.column_name(self.column, f"{kind}: column")
        self._keep(weight=arguments.number(self.weight, f"{kind}: weight", lowest, arguments.MOST_WEIGHT))

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def matches_any(self, candidates: Candidates) -> bool:
        """False if the term names groups, and no candidate is in one of them. That earns a warning."""
        return True

    def absent_from(self, columns: Columns) -> list[Any]:
        """The values that the term names, and that no row of an item table has."""
        return []

    @abstractmethod
    def contribution(self, candidates: Candidates, k: Ints) -> Contribution:
        """The term for all users at once, given the length of each one's list."""

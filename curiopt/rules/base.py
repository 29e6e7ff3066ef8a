"""What a rule is. One within a list only says which rows it adds, so a new one is one class."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from curiopt.candidates import Candidates
from curiopt.candidates.columns import Columns
from curiopt.candidates.constraints import Constraint
from curiopt.candidates.described import Described
from curiopt.data import arguments
from curiopt_solvers.program.arrays import Bools, Ints


@dataclass(frozen=True, repr=False)
class Rule(Described):
    """Any rule. `shared` says whether it spans all users' lists."""

    shared: ClassVar[bool]

    def matches_any(self, candidates: Candidates) -> bool:
        """False if the rule names items or values, and no candidate is one of them. That earns a warning."""
        return True

    def absent_from(self, columns: Columns) -> list[Any]:
        """The values that the rule names, and that no row of an item table has."""
        equals = getattr(self, "equals", ())
        values = equals if isinstance(equals, tuple) else (equals,)
        return [
            v for v in values if not isinstance(v, bool) and not columns.matches(self.columns[0], v).any()
        ]


@dataclass(frozen=True, repr=False)
class ListRule(Rule, ABC):
    """A rule within each list. To add your own, subclass it as a frozen dataclass and write `constraints`.

    Parameters
    ----------
    priority : int, optional
        Lets the rule give way where it must, by as little as possible. Rules of a higher priority are kept
        first. Without one the rule is hard.

    Examples
    --------
    >>> @dataclass(frozen=True, repr=False)
    ... class SquaresAtMost(ListRule):
    ...     column: str
    ...     limit: float
    ...
    ...     def constraints(self, candidates, k):
    ...         return [Constraint(self.limit, candidates.numbers(self.column, None) ** 2)]
    >>> SquaresAtMost("risk", 4.5, priority=1)
    SquaresAtMost('risk', 4.5, priority=1)
    """

    shared = False
    priority: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.priority is not None:
            self._keep(
                priority=arguments.count(self.priority, f"{type(self).__name__}: priority", -arguments.MOST)
            )

    @abstractmethod
    def constraints(self, candidates: Candidates, k: Ints) -> Iterable[Constraint]:
        """The rule for all users at once, given the length of each one's list."""

    def constraints_beside(
        self, rules: Sequence["ListRule"], candidates: Candidates, k: Ints
    ) -> Iterable[Constraint]:
        """The same, for a rule that must know the list's other `rules`."""
        return self.constraints(candidates, k)

    def depends_on_length(self, candidates: Candidates) -> bool:
        """False if `constraints` does not read k. They are then made once, for all the lengths that are tried."""
        return True

    def excludes(self, candidates: Candidates) -> Bools | None:
        """The candidates that the rule bars outright. If too few are left, the list is short and not in conflict."""
        return None

    def exempts(self, candidates: Candidates) -> Bools | None:
        """The candidates that escape the rule for lack of data. The closing summary gives their share."""
        return None

    def check_length(self, k: int) -> None:
        """Raise `InputError` if the rule makes no sense in a list of `k`."""

"""Fair prefixes: a least number of a protected group in every prefix of the list."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.constraints import Constraint, Variant
from curiopt.data import arguments
from curiopt.errors import InputError
from curiopt.rules.base import ListRule
from curiopt.rules.ranks import check_ranks
from curiopt_solvers.program.arrays import Floats, Ints

_BISECTIONS = 50


@dataclass(frozen=True, repr=False)
class FairPrefixes(ListRule):
    """FA*IR's ranked group fairness: no prefix has significantly fewer protected items than `share` of it.

    A prefix of t ranks holds at least m(t) of them, the least m for which the binomial distribution function
    ``F(m; t, share)`` exceeds the significance level.

    Parameters
    ----------
    column : str
        An item is protected where this is true or, with `equals`, is or lists one of those values.
    share : float
        The paper's p.
    significance : float, default 0.1
        The paper's alpha.
    adjusted : bool, default True
        Lower the level of each prefix's test until a list drawn fairly fails any of them with a probability of
        at most `significance`, as near to it as a table can come.
    equals : bool, value or list of values, default True
    priority : int, optional
        Lets the rule give way. Higher priorities are kept first.

    References
    ----------
    Zehlike, Bonchi, Castillo, Hajian, Megahed and Baeza-Yates, "FA*IR: A Fair Top-k Ranking Algorithm", CIKM 2017.

    Examples
    --------
    >>> FairPrefixes("protected", 0.5, adjusted=False).table(12)
    [0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 3, 4]
    """

    column: str
    share: float
    _: KW_ONLY
    significance: float = 0.1
    adjusted: bool = True
    equals: Any = True

    def __post_init__(self) -> None:
        super().__post_init__()
        arguments.column_name(self.column, "FairPrefixes: column")
        if not isinstance(self.adjusted, bool):
            raise InputError(f"FairPrefixes: adjusted is {self.adjusted!r}. Give true or false.")
        self._keep(
            share=arguments.number(self.share, "FairPrefixes: share", 0, 1),
            significance=arguments.number(self.significance, "FairPrefixes: significance", 0, 0.5),
            equals=arguments.wanted(self.equals, "FairPrefixes"),
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def table(self, k: int) -> list[int]:
        """The least number of protected items in the first 1, 2, ..., `k` ranks of a list of `k`."""
        return list(_table(k, self.share, self.significance, self.adjusted))

    def check_length(self, k: int) -> None:
        check_ranks(self, 0, k)

    def matches_any(self, candidates: Candidates) -> bool:
        return bool(candidates.columns.matches(self.column, self.equals).any())

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        others = (~candidates.columns.matches(self.column, self.equals)).astype(np.float64)
        for length in sorted(set(k.tolist())):
            least = [0, *self.table(length)]
            # A prefix that asks for no more than the one before is implied by it, but counts in a violation.
            needed = [
                t for t in range(1, length + 1) if least[t] > (least[t - 1] if self.priority is None else 0)
            ]
            variants = tuple(Variant(t - least[t], ranks=tuple(range(t))) for t in needed)
            yield Constraint(np.where(k == length, 0.0, np.inf), others, variants=variants)


@lru_cache(maxsize=1024)
def _table(k: int, share: float, significance: float, adjusted: bool) -> tuple[int, ...]:
    below = np.ones((k, k + 1))
    chances = np.ones(1)
    for prefix in range(k):
        chances = _one_more_draw(chances, share)
        below[prefix, : prefix + 2] = chances.cumsum()

    def at_level(level: float) -> Ints:
        return np.asarray((below <= level).sum(axis=1))

    low, high = 0.0, significance
    if not adjusted or _chance_of_failing(at_level(high), share) <= significance:
        return tuple(at_level(high).tolist())
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if _chance_of_failing(at_level(middle), share) <= significance else (low, middle)
        )
    return tuple(at_level(low).tolist())


def _one_more_draw(chances: Floats, share: float) -> Floats:
    """From the chance of each number of protected items in a prefix, those in the next."""
    return np.convolve(chances, (1 - share, share))


def _chance_of_failing(least: Ints, share: float) -> float:
    """The probability that a list whose every rank is protected with the probability `share` fails some prefix."""
    chances = np.ones(1)
    for needed in least.tolist():
        chances = _one_more_draw(chances, share)
        chances[:needed] = 0.0
    return 1 - float(chances.sum())

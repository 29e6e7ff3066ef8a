"""Rules on how many items of a kind a list holds, in all its ranks or in some."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.columns import Columns
from curiopt.candidates.constraints import Constraint, Groups, Variant
from curiopt.candidates.shown import Shown
from curiopt.data import arguments
from curiopt.errors import InputError
from curiopt.rules import pages
from curiopt.rules.groups import groups_by
from curiopt.rules.ranks import CountRule
from curiopt_solvers.program.arrays import Bools, Floats, Ints

# A share times a length is off by under 1e-15 of it, and must not be rounded past the whole number that was meant.
_ROUNDING = 1e-12


@dataclass(frozen=True, repr=False)
class MaxPerGroup(CountRule):
    """At most `limit` items that share a value of `column`.

    Parameters
    ----------
    column : str or list of str
        A cell may name several groups, as a list or as text divided by `separator`, and then counts in each. With
        several columns, a group is one value of each.
    limit : int or str
        A number, or a column that holds one for each user.
    separator : str, default "|"
        "" turns splitting off.
    missing : {"ignore", "group"}, default "ignore"
        An item whose cell is empty is never limited, or all such items are one group.
    window, top : int, optional
        Count in every so many ranks in a row, or in the first so many. A shorter list is one window.
    ranks : list of int, optional
        Count in these ranks, from 1.
    count_shown : bool, default False
        Count the pages before this one too.
    priority : int, optional
        Lets the rule give way. Higher priorities are kept first.

    Examples
    --------
    >>> MaxPerGroup("artist", 1, window=4)
    MaxPerGroup('artist', 1, window=4)
    """

    column: str | Sequence[str]
    limit: int | str
    _: KW_ONLY
    separator: str | None = "|"
    missing: str = "ignore"
    count_shown: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        names = self.column if isinstance(self.column, list | tuple) and self.column else [self.column]
        for name in names:
            arguments.column_name(name, "MaxPerGroup: column")
        if len(set(names)) < len(names):
            raise InputError(f"MaxPerGroup: column is {self.column!r}. Name each column once.")
        arguments.choice(self.missing, "MaxPerGroup: missing", ("ignore", "group"))
        self._keep(
            column=tuple(names) if len(names) > 1 else names[0],
            limit=arguments.or_column(arguments.count, self.limit, "MaxPerGroup: limit"),
            separator=arguments.separator(self.separator, "MaxPerGroup"),
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return arguments.named_columns(*self._names, self.limit)

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        limits, shown = _counts(candidates, self.limit), self.earlier(candidates)
        groups = self._groups(candidates, shown)
        if shown is None:
            yield Constraint(limits, None, groups, None, self.variants)
        else:
            yield from pages.group_caps(candidates, k, self.window, limits, groups, shown)

    def exempts(self, candidates: Candidates) -> Bools | None:
        spans = self._groups(candidates, None).spans
        return np.asarray(spans[:, 0] == spans[:, 1])

    @property
    def _names(self) -> Sequence[str]:
        return (self.column,) if isinstance(self.column, str) else self.column

    def _groups(self, candidates: Candidates, shown: Shown | None) -> Groups:
        one_group = self.missing == "group"
        return groups_by(self._names, candidates, shown, separator=self.separator, empty_is_group=one_group)


@dataclass(frozen=True, repr=False)
class _Count(CountRule):
    """A cap on the items that match or, for a least number of them, on all the others."""

    column: str
    count: int | str | None = None
    _: KW_ONLY
    share: float | None = None
    equals: Any = True
    above: float | None = None
    below: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        kind = type(self).__name__
        arguments.column_name(self.column, f"{kind}: column")
        if (self.count is None) == (self.share is None):
            raise InputError(f"{kind}: give a count or a share, and not both.")
        if self.share is None:
            self._keep(count=arguments.or_column(arguments.count, self.count, f"{kind}: count"))
        else:
            self._keep(share=arguments.number(self.share, f"{kind}: share", 0, 1))
        self._keep(
            equals=arguments.wanted(self.equals, kind),
            above=arguments.optional_number(self.above, f"{kind}: above"),
            below=arguments.optional_number(self.below, f"{kind}: below"),
        )
        if self.equals is not True and (self.above, self.below) != (None, None):
            raise InputError(
                f"{kind}: equals is given beside above or below. Give one condition, in a rule each."
            )
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise InputError(f"{kind}: no number is above {self.above:g} and below {self.below:g}.")

    @property
    def columns(self) -> tuple[str, ...]:
        return arguments.named_columns(self.column, self.count)

    def matches_any(self, candidates: Candidates) -> bool:
        return isinstance(self.equals, bool) or bool(self._matching(candidates.columns, unknown=False).any())

    def depends_on_length(self, candidates: Candidates) -> bool:
        return self.share is not None or super().depends_on_length(candidates)

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        members, shown = self._capped(candidates.columns).astype(np.float64), self.earlier(candidates)
        limits_in = partial(self._limits, 0 if self.count is None else _counts(candidates, self.count))
        if shown is None:
            yield Constraint(limits_in(self.places_in(k)), members, None, None, self.variants)
        elif self.window:
            yield from pages.member_windows(
                k, self.window, limits_in, members, shown, self._capped(shown.columns)
            )
        else:
            yield Constraint(
                pages.left_of(limits_in(shown.counts + k), shown, self._capped(shown.columns)), members
            )

    def _matching(self, columns: Columns, *, unknown: bool) -> Bools:
        if self.above is None and self.below is None:
            return columns.matches(self.column, self.equals, unknown=unknown)
        values = columns.numbers(self.column)
        low, high = (
            -math.inf if self.above is None else self.above,
            math.inf if self.below is None else self.below,
        )
        # An empty cell is NaN, of which every comparison is false.
        return ~((values <= low) | (values >= high)) if unknown else (values > low) & (values < high)

    @abstractmethod
    def _capped(self, columns: Columns) -> Bools:
        """The items that the cap counts, with those of which it is not known."""

    @abstractmethod
    def _limits(self, counts: float | Floats, places: Ints) -> float | Floats:
        """The cap in so many ranks."""


@dataclass(frozen=True, repr=False)
class AtMost(_Count):
    """At most `count` items whose `column` is true, or meets another condition.

    Parameters
    ----------
    column, count, equals, above, below
        As in `AtLeast`.
    share : float, optional
        In place of `count`: a share of the ranks that are counted, rounded down.
    window, top, ranks, count_shown, priority : optional
        As in `MaxPerGroup`.

    Examples
    --------
    >>> AtMost("tags", 3, equals="metal")
    AtMost('tags', 3, equals='metal')
    """

    count_shown: bool = field(default=False, kw_only=True)

    def _capped(self, columns: Columns) -> Bools:
        return self._matching(columns, unknown=True)

    def _limits(self, counts: float | Floats, places: Ints) -> float | Floats:
        return counts if self.share is None else np.floor(places * (self.share * (1 + _ROUNDING)))


class AtLeast(_Count):
    """At least `count` items whose `column` is true, or meets another condition.

    Parameters
    ----------
    column : str
    count : int or str
        A number, or a column that holds one for each user.
    share : float, optional
        In place of `count`: a share of the ranks that are counted, rounded up.
    equals : bool, value or list of values, default True
        The cell is, or lists, one of these.
    above, below : float, optional
        In place of `equals`: the cell's number is strictly above or below this, or both.
    window, top, ranks, priority : optional
        As in `MaxPerGroup`.

    Examples
    --------
    >>> AtLeast("seen", 1, top=3, equals=False)  # one never heard before, in ranks 1 to 3
    AtLeast('seen', 1, top=3, equals=False)
    >>> AtLeast("price", share=0.25, below=2)
    AtLeast('price', share=0.25, below=2)
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.count, int) and self.count > self.places:
            raise InputError(
                f"{self.name} asks for {self.count} items in {self.places} ranks. Lower the count."
            )

    def depends_on_length(self, candidates: Candidates) -> bool:
        return bool(self.ranks or self.top) or super().depends_on_length(candidates)

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        if self.count is None or self.depends_on_length(candidates):
            yield from super().constraints(candidates, k)
        else:
            others, variant = (
                self._capped(candidates.columns),
                Variant(window=self.window or 0, per_place=1.0),
            )
            yield Constraint(
                -_counts(candidates, self.count), others.astype(np.float64), None, None, (variant,)
            )

    def _capped(self, columns: Columns) -> Bools:
        return ~self._matching(columns, unknown=False)

    def _limits(self, counts: float | Floats, places: Ints) -> float | Floats:
        if self.share is not None:
            counts = np.ceil(places * (self.share * (1 - _ROUNDING)))
        elif self.ranks or self.top:  # A rank past the list's end asks for nothing.
            counts = np.where(places < self.places, np.minimum(counts, places), counts)
        return np.subtract(places, counts, dtype=np.float64)


def _counts(candidates: Candidates, count: int | str) -> float | Floats:
    if not isinstance(count, str):
        return count
    counts = candidates.per_user(count)
    if len(wrong := np.flatnonzero((counts < 0) | (counts != np.floor(counts)))):
        user = candidates.users.ids[wrong[0]]
        raise InputError(
            f"the {count} of user {user} is {counts[wrong[0]]:g}. Give a whole number of 0 or more."
        )
    return np.minimum(counts, arguments.MOST)

"""Rules on how many items of a kind a list holds, in all its ranks or in some."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from curiopt import arguments
from curiopt.candidates import Candidates
from curiopt.candidates.columns import Columns
from curiopt.candidates.constraints import Constraint, Groups, Variant
from curiopt.errors import InputError
from curiopt.rules import windows
from curiopt.rules.ranks import CountRule
from curiopt_solvers.arrays import Bools, Floats, Ints


@dataclass(frozen=True, repr=False)
class MaxPerGroup(CountRule):
    """At most `limit` items that share a value of `column`.

    Parameters
    ----------
    column : str
        A cell may name several groups, as a list or as text divided by `separator`, and then counts in each.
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
    priority : int, optional
        Lets the rule give way. Higher priorities are kept first.

    Examples
    --------
    >>> MaxPerGroup("artist", 1, window=4)
    MaxPerGroup('artist', 1, window=4)
    """

    column: str
    limit: int | str
    _: KW_ONLY
    separator: str | None = "|"
    missing: str = "ignore"

    def __post_init__(self) -> None:
        super().__post_init__()
        arguments.column_name(self.column, "MaxPerGroup: column")
        arguments.choice(self.missing, "MaxPerGroup: missing", ("ignore", "group"))
        limit = arguments.or_column(arguments.count, self.limit, "MaxPerGroup: limit")
        self._keep(limit=limit, separator=arguments.separator(self.separator, "MaxPerGroup"))

    @property
    def columns(self) -> tuple[str, ...]:
        return arguments.named_columns(self.column, self.limit)

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        one_group = self.missing == "group"
        groups = candidates.columns.groups(self.column, self.separator, empty_is_group=one_group)
        limits = _counts(candidates, self.limit)
        if self.window and candidates.shown is not None:
            limits = candidates.per_user(0) + limits
            shown = candidates.shown.within(self.window, self.column)
            earlier = shown.columns.groups(self.column, self.separator, empty_is_group=one_group)
            yield from windows.group_windows(candidates, k, self.window, limits, groups, shown, earlier)
            limits = windows.within_the_page(shown, k, self.window, limits)
        yield Constraint(limits, groups=Groups(groups.spans, groups.numbers), variants=self.variants)

    def exempts(self, candidates: Candidates) -> Bools | None:
        spans = candidates.columns.groups(
            self.column, self.separator, empty_is_group=self.missing == "group"
        ).spans
        return np.asarray(spans[:, 0] == spans[:, 1])


@dataclass(frozen=True, repr=False)
class _Count(CountRule):
    """A cap on the items that match or, for a least number of them, on all the others."""

    column: str
    count: int | str
    _: KW_ONLY
    equals: Any = True

    def __post_init__(self) -> None:
        super().__post_init__()
        kind = type(self).__name__
        arguments.column_name(self.column, f"{kind}: column")
        count = arguments.or_column(arguments.count, self.count, f"{kind}: count")
        self._keep(count=count, equals=arguments.wanted(self.equals, kind))

    @property
    def columns(self) -> tuple[str, ...]:
        return arguments.named_columns(self.column, self.count)

    def matches_any(self, candidates: Candidates) -> bool:
        return isinstance(self.equals, bool) or bool(
            candidates.columns.matches(self.column, self.equals).any()
        )

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        members = self._capped(candidates.columns)
        counts = _counts(candidates, self.count)
        if not self.depends_on_length(candidates):
            yield self._at_any_length(counts, members.astype(np.float64))
            return
        limits_in = partial(self._limits, candidates.per_user(0) + counts)
        limits = limits_in(self.places_in(k))
        if self.window and candidates.shown is not None:
            shown = candidates.shown.within(self.window, self.column)
            earlier = self._capped(shown.columns)
            yield from windows.member_windows(k, self.window, limits_in, members, shown, earlier)
            limits = windows.within_the_page(shown, k, self.window, limits)
        yield Constraint(limits, members.astype(np.float64), variants=self.variants)

    @abstractmethod
    def _capped(self, columns: Columns) -> Bools:
        """The items that the cap counts, with those of which it is not known."""

    @abstractmethod
    def _at_any_length(self, counts: float | Floats, capped: Floats) -> Constraint:
        """The cap, where nothing but its number of ranks depends on the list's length."""

    @abstractmethod
    def _limits(self, counts: Floats, places: Ints) -> Floats:
        """The cap in so many ranks."""


class AtMost(_Count):
    """At most `count` items whose `column` is true or, with `equals`, is or lists one of those values.

    Parameters
    ----------
    column : str
    count : int or str
        A number, or a column that holds one for each user.
    equals : bool, value or list of values, default True
    window, top, ranks, priority : optional
        As in `MaxPerGroup`.

    Examples
    --------
    >>> AtMost("tags", 3, equals="metal")
    AtMost('tags', 3, equals='metal')
    """

    def _capped(self, columns: Columns) -> Bools:
        return columns.matches(self.column, self.equals, unknown=True)

    def _at_any_length(self, counts: float | Floats, capped: Floats) -> Constraint:
        return Constraint(counts, capped, None, None, self.variants)

    def _limits(self, counts: Floats, places: Ints) -> Floats:
        return counts


class AtLeast(_Count):
    """At least `count` items whose `column` is true or, with `equals`, is or lists one of those values.

    Parameters
    ----------
    column : str
    count : int or str
        A number, or a column that holds one for each user.
    equals : bool, value or list of values, default True
    window, top, ranks, priority : optional
        As in `MaxPerGroup`.

    Examples
    --------
    >>> AtLeast("seen", 1, top=3, equals=False)  # one never heard before, in ranks 1 to 3
    AtLeast('seen', 1, top=3, equals=False)
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.count, int) and self.count > self.places:
            raise InputError(
                f"{self.name} asks for {self.count} items in {self.places} ranks. Lower the count."
            )

    def _capped(self, columns: Columns) -> Bools:
        return ~columns.matches(self.column, self.equals)

    def depends_on_length(self, candidates: Candidates) -> bool:
        return bool(self.ranks or self.top) or super().depends_on_length(candidates)

    def _at_any_length(self, counts: float | Floats, capped: Floats) -> Constraint:
        return Constraint(-counts, capped, None, None, (Variant(window=self.window or 0, per_place=1.0),))

    def _limits(self, counts: Floats, places: Ints) -> Floats:
        if self.ranks or self.top:  # A rank past the list's end asks for nothing.
            counts = np.where(places < self.places, np.minimum(counts, places), counts)
        return places - counts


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

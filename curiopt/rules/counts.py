"""Rules on how many items of a kind a list holds."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from curiopt.errors import InputError
from curiopt.rules import arguments, columns
from curiopt.rules.base import ListRule
from curiopt.rules.constraints import Caps, Constraint, Fixed
from curiopt.rules.offers import Offers
from curiopt_solvers.arrays import Bools, Ints


@dataclass(frozen=True, repr=False)
class MaxPerGroup(ListRule):
    """At most `limit` items that share a value of `column`.

    A cell may name several groups, as a list or as text divided by `separator`, and then counts in each.
    An item whose cell is empty is in no group, and is never limited.

    >>> MaxPerGroup("artist", 2)
    MaxPerGroup('artist', 2)
    """

    column: str
    limit: int
    _: KW_ONLY
    separator: str | None = "|"

    def __post_init__(self) -> None:
        arguments.column_name(self.column, "MaxPerGroup: column")
        if not isinstance(self.separator, str | None):
            raise InputError(f"MaxPerGroup: separator is {self.separator!r}. Give text.")
        self._keep(limit=arguments.count(self.limit, "MaxPerGroup: limit"), separator=self.separator or "")

    def _compile(self, offers: Offers, k: Ints) -> list[Constraint]:
        groups = offers.read(self.name, self.column, columns.groups, self.separator)
        if groups.shape[1] > 1:
            groups = groups[:, : max(1, np.count_nonzero((groups >= 0).any(axis=0)))]
        return [Caps(self.name, offers.offsets, groups, np.minimum(k, self.limit))]


@dataclass(frozen=True, repr=False)
class _Count(ListRule):
    column: str
    count: int
    _: KW_ONLY
    equals: Any = True

    def __post_init__(self) -> None:
        kind = type(self).__name__
        arguments.column_name(self.column, f"{kind}: column")
        self._keep(count=arguments.count(self.count, f"{kind}: count"), equals=wanted(self.equals, kind))

    def _matches(self, offers: Offers) -> bool:
        return isinstance(self.equals, bool) or bool(
            matching(offers, self.name, self.column, self.equals).any()
        )

    def _cap(self, offers: Offers, members: Bools, limits: Ints) -> Caps:
        return Caps(self.name, offers.offsets, (members.astype(np.int32) - 1)[:, None], limits)


class AtMost(_Count):
    """At most `count` items whose `column` is true or, with `equals`, is or lists one of those values.

    >>> AtMost("tags", 3, equals="metal")
    AtMost('tags', 3, equals='metal')
    """

    def _compile(self, offers: Offers, k: Ints) -> list[Constraint]:
        members = matching(offers, self.name, self.column, self.equals)
        return [self._cap(offers, members, np.full(len(k), self.count))]


class AtLeast(_Count):
    """At least `count` items whose `column` is true or, with `equals`, is or lists one of those values.

    >>> AtLeast("seen", 3, equals=False)  # three never heard before
    AtLeast('seen', 3, equals=False)
    """

    def _demands_items(self, user: str) -> bool:
        return self.count > 0

    def _compile(self, offers: Offers, k: Ints) -> list[Constraint]:
        # With the length fixed, this is a cap on all the other items, which the exact kernel can hold.
        others = ~matching(offers, self.name, self.column, self.equals)
        cap, too_short = self._cap(offers, others, np.maximum(k - self.count, 0)), k < self.count
        return [cap, Fixed.impossible(offers, too_short)] if too_short.any() else [cap]


def wanted(equals: Any, kind: str) -> Any:
    """The argument `equals`, checked: one value, or a tuple of several."""
    values = arguments.scalars(equals, f"{kind}: equals")
    if len({isinstance(value, bool) for value in values}) != 1:
        raise InputError(f"{kind}: equals is {equals!r}. Give true, false, a value or a list of values.")
    return values[0] if len(values) == 1 else values


def matching(offers: Offers, rule: str, column: str, equals: Any) -> Bools:
    """The positions at which a column holds."""
    return offers.read(rule, column, columns.holds, equals if isinstance(equals, tuple) else (equals,))

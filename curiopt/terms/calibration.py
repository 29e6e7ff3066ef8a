"""How near a list's mix of groups is to a target, as a term.

The list's counts and the target's both add up to k, if an item without a group is counted in a group that has no
share. So the groups' shortfalls add up to as much as their excesses do, and the term is stated by the excesses:
a penalty for each group. Two restatements change no list's worth, and make the linear relaxation much tighter.

- What one item brings beyond a group's whole target is excess in any company. So it is a plain cost of that item,
  and its coefficient stops at the target. This is coefficient tightening, and it matters where many groups are rare.
- Where no item is split between groups, counts are whole numbers. The excess over 2.6 is then 0.4 of the excess
  over 2, plus 0.6 of that over 3, and a fractional count gains nothing. This is mixed-integer rounding.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.columns import Columns, memberships, renumbering
from curiopt.candidates.constraints import Constraint, Groups, Variant
from curiopt.candidates.readers import NamedGroups
from curiopt.data import arguments
from curiopt.data.ids import id_text
from curiopt.errors import InputError
from curiopt.terms.base import Contribution, Term
from curiopt_solvers.program.arrays import Floats, Ints

# Shares that were rounded, such as three of 0.333, may add up to this far from 1. They are then scaled to 1.
_ROUNDING = 0.005


@dataclass(frozen=True, repr=False)
class Calibration(Term):
    """``-weight`` times the sum over groups of ``max(0, k * target share - count)``.

    An item of m groups counts 1/m in each, so the sum is k times the total variation distance to the target.

    Parameters
    ----------
    column : str
        An item whose cell is empty fills no group's share.
    weight : float
    target : mapping, optional
        Each group's share. They must add up to 1. By default it is the mix of the user's own past events, and the
        term is 0 for a user who has none in any group.
    separator : str, default "|"

    References
    ----------
    Steck, "Calibrated Recommendations", RecSys 2018. Seymen, Abdollahpouri and Malthouse, "A Constrained
    Optimization Approach for Calibrated Recommendations", RecSys 2021, for the total variation.

    Examples
    --------
    >>> Calibration("tags", 0.5, target={"rock": 0.7, "jazz": 0.3})
    Calibration('tags', 0.5, {'rock': 0.7, 'jazz': 0.3})
    """

    target: Mapping[str, float] | None = None
    _: KW_ONLY
    separator: str | None = "|"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(separator=arguments.separator(self.separator, "Calibration"))
        if self.target is None:
            return
        if not hasattr(self.target, "items"):
            raise InputError(f"Calibration: target is {self.target!r}. Give a mapping from groups to shares.")
        given = self.target.items()
        shares = {
            id_text(group).strip(): arguments.number(share, f"Calibration: target[{group!r}]", 0, 1)
            for group, share in given
        }
        if abs(sum(shares.values()) - 1) > _ROUNDING:
            raise InputError(
                f"Calibration: the shares of target add up to {sum(shares.values()):g}. Make that 1."
            )
        self._keep(target=shares)

    def matches_any(self, candidates: Candidates) -> bool:
        if self.target is None:
            return True
        groups = candidates.columns.groups(self.column, self.separator)
        wanted = [groups.names.get(candidates.columns.name_in(self.column, name), -1) for name in self.target]
        return bool(np.isin(memberships(groups)[1].numbers, wanted).any())

    def absent_from(self, columns: Columns) -> list[Any]:
        return [name for name in self.target or () if not self._is_among(name, columns)]

    def _is_among(self, name: str, columns: Columns) -> bool:
        return columns.name_in(self.column, name) in columns.groups(self.column, self.separator).names

    def contribution(self, candidates: Candidates, k: Ints) -> Contribution:
        owners, groups = memberships(candidates.columns.groups(self.column, self.separator))
        starts = owners.searchsorted(candidates.offsets)
        shares, has_target = self.target_shares(candidates, groups, starts)
        parts = 1 / (groups.spans[:, 1] - groups.spans[:, 0])[owners]
        targets = shares * k.repeat(np.diff(starts))
        has_fractions = np.diff((parts < 1).nonzero()[0].searchsorted(starts)) > 0
        # With fractions the target is not rounded, and the second penalty is empty.
        below = np.where(has_fractions.repeat(np.diff(starts)), targets, np.floor(targets))
        excesses, penalised = [], np.zeros(len(parts))
        for limits, portion in ((below, 1 - (targets - below)), (below + 1, targets - below)):
            coefficients = portion * np.minimum(parts, limits)
            penalised += coefficients
            excesses.append(
                Constraint(
                    candidates.per_user(0),
                    coefficients,
                    Groups(groups.spans, groups.numbers),
                    portion * limits,
                    (Variant(penalty=self.weight),),
                )
            )
        certain_excess = 1 - np.bincount(owners, penalised, len(candidates.item))
        return Contribution(-self.weight * certain_excess * candidates.each(has_target), tuple(excesses))

    def target_shares(
        self, candidates: Candidates, groups: NamedGroups, starts: Ints
    ) -> tuple[Floats, Floats]:
        """The target's share for each membership, and 1 for each user who has a target."""
        by_group = np.zeros(len(groups.names) + 1)
        if self.target is not None:
            for name, share in self.target.items():
                by_group[groups.names.get(candidates.columns.name_in(self.column, name), -1)] += share
            return by_group[groups.numbers] / sum(self.target.values()), candidates.per_user(1)
        if candidates.history is None:
            raise InputError(
                "its target is each user's history, which the candidates do not hold. Give target=, or a curiosity "
                "model. In rerank, history= takes that model, or a table of past events with user_id and that column."
            )
        shares, has_target, numbering = np.zeros(len(groups.numbers)), candidates.per_user(0), None
        for user, user_id in enumerate(candidates.users.ids.tolist()):
            try:
                past = candidates.history(user_id).groups(self.column, self.separator)
            except InputError as error:
                raise InputError(f"in the history, {error}") from None
            owners, past = memberships(past)
            if len(owners):
                numbering = renumbering(past, groups) if numbering is None else numbering
                own, sizes = slice(starts[user], starts[user + 1]), past.spans[:, 1] - past.spans[:, 0]
                # By the user's own groups, so that a request does not pay for all those of the catalogue.
                wanted, places = np.unique(
                    np.append(groups.numbers[own], numbering[past.numbers]), return_inverse=True
                )
                counts = np.bincount(places[own.stop - own.start :], 1 / sizes[owners], len(wanted))
                shares[own], has_target[user] = (
                    counts[places[: own.stop - own.start]] / np.count_nonzero(sizes),
                    1,
                )
        return shares, has_target

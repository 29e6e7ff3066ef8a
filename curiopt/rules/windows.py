"""Windows that run on from the pages before this one.

A window that reaches back over `d` shown items covers this page's first ``window - d`` ranks. It is a cap on
those ranks, less the members among the `d`. What was shown cannot be undone, so no cap falls below 0.
"""

from collections.abc import Callable, Iterator

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.columns import memberships, renumbering
from curiopt.candidates.constraints import Constraint, Groups, Variant
from curiopt.candidates.readers import NamedGroups
from curiopt.candidates.shown import Shown
from curiopt_solvers.arrays import Bools, Floats, Ints


def group_windows(
    candidates: Candidates,
    k: Ints,
    window: int,
    limits: Floats,
    groups: NamedGroups,
    shown: Shown,
    earlier: NamedGroups,
) -> Iterator[Constraint]:
    """For each group, at most `limits` in each window. `earlier` are the groups of the `shown` items."""
    owners, own = memberships(groups)
    users = candidates.each(np.arange(len(k)))[owners]
    items, past = memberships(earlier)
    keys, past_keys = (
        users << 32 | own.numbers,
        shown.user[items] << 32 | renumbering(past, own)[past.numbers],
    )
    for distance, variants, applies in _reaching_back(shown, k, window):
        recent = np.sort(past_keys[shown.distance[items] <= distance])
        counts = recent.searchsorted(keys, "right") - recent.searchsorted(keys)
        left = np.where(applies[users], np.maximum(limits[users] - counts, 0), np.inf)
        yield Constraint(
            np.zeros(len(k)), groups=Groups(own.spans, own.numbers), group_limits=left, variants=variants
        )


def member_windows(
    k: Ints, window: int, limits_in: Callable[[Ints], Floats], members: Bools, shown: Shown, earlier: Bools
) -> Iterator[Constraint]:
    """At most ``limits_in(places)`` of the `members` in each window. `earlier` marks those among the `shown`."""
    limits = limits_in(np.minimum(shown.counts + k, window))
    for distance, variants, applies in _reaching_back(shown, k, window):
        counts = np.bincount(shown.user[earlier & (shown.distance <= distance)], minlength=len(k))
        left = np.maximum(limits - counts, np.minimum(limits, 0))
        yield Constraint(np.where(applies, left, np.inf), members.astype(np.float64), variants=variants)


def within_the_page(shown: Shown, k: Ints, window: int, limits: Floats) -> Floats:
    """The limits for windows within the page. A short page that follows others is no window of its own."""
    return np.where((k < window) & (shown.counts > 0), np.inf, limits)


def _reaching_back(shown: Shown, k: Ints, window: int) -> Iterator[tuple[int, tuple[Variant], Bools]]:
    """Each number of shown items that a window can hold, its ranks on this page, and the users who have it."""
    longest = int(k.max(initial=0))
    for distance in range(1, min(window - 1, int(shown.counts.max(initial=0))) + 1):
        ends_on_page = (window - distance <= k) & (distance <= shown.counts)
        is_everything = (distance == shown.counts) & (distance + k < window)
        if longest and (applies := ends_on_page | is_everything).any():
            yield distance, (Variant(ranks=tuple(range(min(window - distance, longest)))),), applies

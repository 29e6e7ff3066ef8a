"""Caps that run on from the pages before this one: windows, and those that count all shown items.

A window that reaches back over `d` shown items covers this page's first ``window - d`` ranks. It is a cap on
those ranks, less the members among the `d`. What was shown cannot be undone, so no cap falls below 0.
"""

from collections.abc import Callable, Iterator

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.constraints import Constraint, Groups, Variant
from curiopt.candidates.shown import Shown
from curiopt.rules.groups import occurrences, unshared
from curiopt_solvers.program.arrays import Bools, Floats, Ints


def left_of(limits: float | Floats, shown: Shown, amounts: Floats | Bools) -> Floats:
    """Each user's limit, less the `amounts` of their shown items."""
    spent = np.bincount(shown.user, amounts, len(shown.counts))
    return np.maximum(limits - spent, np.minimum(limits, 0.0))


def group_caps(
    candidates: Candidates, k: Ints, window: int | None, limits: float | Floats, groups: Groups, shown: Shown
) -> Iterator[Constraint]:
    """At most `limits` of each group in each window or, without one, on all pages.

    `groups` are those of the candidates, and then of the `shown` items.
    """
    ranges, owners, places = unshared(groups.spans)
    size, numbers, limits = len(candidates.item), groups.numbers[places], np.zeros(len(k)) + limits
    users = np.concatenate((candidates.each(np.arange(len(k))), shown.user))[owners]
    keys, end = users << 32 | numbers, owners.searchsorted(size)
    own, users, distances = (
        Groups(ranges[:size], numbers[:end]),
        users[:end],
        shown.distance[owners[end:] - size],
    )

    def left(earlier: Ints) -> Floats:
        return np.asarray(np.maximum(limits[users] - occurrences(keys[:end], earlier), 0.0))

    if window is None:
        yield Constraint(0.0, None, own, left(keys[end:]))
        return
    for distance, variants, applies in _reaching_back(shown, k, window):
        caps = np.where(applies[users], left(keys[end:][distances <= distance]), np.inf)
        yield Constraint(0.0, None, own, caps, variants)
    yield Constraint(_within_the_page(shown, k, window, limits), None, own, None, (Variant(window=window),))


def member_windows(
    k: Ints,
    window: int,
    limits_in: Callable[[Ints], float | Floats],
    members: Floats,
    shown: Shown,
    earlier: Bools,
) -> Iterator[Constraint]:
    """At most ``limits_in(places)`` of the `members` in each window. `earlier` marks those among the `shown`."""
    limits = limits_in(np.minimum(shown.counts + k, window))
    for distance, variants, applies in _reaching_back(shown, k, window):
        left = left_of(limits, shown, earlier & (shown.distance <= distance))
        yield Constraint(np.where(applies, left, np.inf), members, variants=variants)
    yield Constraint(_within_the_page(shown, k, window, limits), members, variants=(Variant(window=window),))


def _within_the_page(shown: Shown, k: Ints, window: int, limits: float | Floats) -> Floats:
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

"""Groups by one column or several, for the candidates and the shown items alike."""

from collections.abc import Sequence

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.columns import renumbering
from curiopt.candidates.constraints import Groups
from curiopt.candidates.shown import Shown
from curiopt_solvers.program.arrays import Ints
from curiopt_solvers.program.batch import spans


def groups_by(
    columns: Sequence[str],
    candidates: Candidates,
    shown: Shown | None,
    *,
    separator: str | None,
    empty_is_group: bool = False,
) -> Groups:
    """The groups of the candidates, and then of the shown items. A group is one value of each column."""
    readings = []
    for column in columns:
        own = candidates.columns.groups(column, separator, empty_is_group=empty_is_group)
        ranges, numbers = own.spans, own.numbers
        if shown is not None:
            past = shown.columns.groups(column, separator, empty_is_group=empty_is_group)
            if (
                past.names is not own.names
            ):  # What only shown items have is one group, which holds no candidate.
                renumbered = renumbering(past, own)[past.numbers] % (len(own.names) + 1)
                past = past._replace(spans=past.spans + len(numbers))
                numbers = np.concatenate((numbers, renumbered), dtype=np.int32)
            ranges = np.concatenate((ranges, past.spans))
        readings.append((Groups(ranges, numbers), len(own.names) + 1))
    groups, count = readings[0]
    for other, more in readings[1:]:
        groups, count = _combined(groups, count, other, more)
    return groups


def unshared(ranges: Ints) -> tuple[Ints, Ints, Ints]:
    """A span of its own for each item; and for each membership in those, its item and its place in `ranges`."""
    sizes = ranges[:, 1] - ranges[:, 0]
    return in_turn(sizes), np.arange(len(sizes)).repeat(sizes), spans(ranges[:, 0], sizes)


def in_turn(sizes: Ints) -> Ints:
    """Spans of these sizes, end to end."""
    ranges = np.zeros((len(sizes), 2), np.int64)
    np.add.accumulate(sizes, out=ranges[:, 1])
    ranges[1:, 0] = ranges[:-1, 1]
    return ranges


def occurrences(keys: Ints, among: Ints) -> Ints:
    """How often each key is `among` those."""
    among = np.sort(among)
    return among.searchsorted(keys, "right") - among.searchsorted(keys)


def _combined(first: Groups, count: int, second: Groups, more: int) -> tuple[Groups, int]:
    """Each item's pairs of groups, whose numbers are below `count` and `more`; and a bound on the pairs' numbers."""
    left, right = first.spans[:, 0], second.spans[:, 0]
    widths = second.spans[:, 1] - right
    sizes = (first.spans[:, 1] - left) * widths
    ranges, left, right = in_turn(sizes), left.repeat(sizes), right.repeat(sizes)
    if np.count_nonzero(sizes > 1):
        steps = np.divmod(np.arange(len(left)) - ranges[:, 0].repeat(sizes), widths.repeat(sizes))
        left, right = left + steps[0], right + steps[1]
    major, minor = first.numbers.take(left), second.numbers.take(right)
    if count * more < 2**31:
        return Groups(ranges, major * more + minor), count * more
    keys, numbers = np.unique(major.astype(np.int64) * more + minor, return_inverse=True)
    return Groups(ranges, numbers.astype(np.int32)), len(keys)

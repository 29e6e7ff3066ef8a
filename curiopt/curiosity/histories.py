"""Events grouped by user, and cut into runs of users that are small enough to work on in cache."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt._loops import group_events
from curiopt.data.ids import Codes
from curiopt.data.times import Times
from curiopt_solvers.program.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Histories:
    """The events of consecutive users: user n has `item[offsets[n]:offsets[n + 1]]`.

    `stimulus` is NaN for an event that has none of its own.
    """

    offsets: Ints
    item: Codes
    time: Times
    stimulus: Floats | None

    @classmethod
    def group(cls, user: Codes, item: Codes, time: Times, stimulus: Floats | None, users: int) -> "Histories":
        """Copy events into groups by user, keeping their order within each."""
        items, times = np.empty(len(item), dtype=np.int32), np.empty(len(item), dtype=np.int64)
        own = None if stimulus is None else stimulus[np.argsort(user, kind="stable")]
        return cls(group_events(user, item, time, users, items, times), items, times, own)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def owners(self) -> Codes:
        """Each event's user."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.offsets))

    def first_plays(self) -> NDArray[np.bool_]:
        """Whether each event is its user's first on its item. They must be in time order."""
        return np.asarray(~pd.Index((self.owners().astype(np.int64) << 32) | self.item).duplicated())

    def in_time_order(self) -> "Histories":
        """The same events, with each user's sorted by time."""
        steps_back = np.flatnonzero(self.time[1:] < self.time[:-1]) + 1
        if (self.offsets[self.offsets.searchsorted(steps_back)] == steps_back).all():
            return self
        order = np.argsort(self.time)
        return Histories.group(
            self.owners()[order], self.item[order], self.time[order], self._stimuli(order), len(self)
        )

    def runs(self, events: int) -> Iterator["Histories"]:
        """Copies of consecutive users, as many at a time as `events` allows and at least one.

        The last run may be half as long again, so that a run which gains one event does not shed a sliver.
        """
        first = 0
        while first < len(self):
            left = self.offsets[-1] - self.offsets[first]
            reach = self.offsets[first] + (left if 2 * left <= 3 * events else events)
            stop = max(int(self.offsets.searchsorted(reach, side="right")) - 1, first + 1)
            low, high = self.offsets[first], self.offsets[stop]
            offsets = self.offsets[first : stop + 1] - low
            own = slice(low, high)
            yield Histories(offsets, self.item[own].copy(), self.time[own].copy(), self._stimuli(own))
            first = stop

    def count_before(self, times: Times) -> Ints:
        """For each user, where their events from `times[user]` on begin. They must be in time order."""
        early = self.time < np.repeat(times, np.diff(self.offsets))
        return np.asarray(self.offsets[:-1] + np.add.reduceat(early, self.offsets[:-1], dtype=np.int64))

    def _stimuli(self, events: Ints | slice) -> Floats | None:
        return None if self.stimulus is None else self.stimulus[events].copy()

"""Which earlier events count as history.

Every window is a cutoff in time, so events of one instant are in or out together and the order of rows never
matters: the last N events reach back to the time of the N-th.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from curiopt.curiosity.settings import DAWN, CuriositySettings
from curiopt.data.times import DAY, Times

_LONGEST = 2**62


@dataclass(frozen=True, eq=False)
class Window:
    """A user's last `events`, a `duration` in microseconds, or the last `records` of the whole log."""

    events: int
    duration: int | None
    records: int | None
    clock: Times = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """The time of every record, sorted. Kept only for a window of records."""

    @classmethod
    def of(cls, settings: CuriositySettings) -> "Window":
        days = settings.window_days
        duration = None if days is None else round(min(days * DAY, _LONGEST))
        return cls(int(settings.window_events or _LONGEST), duration, settings.window_records)

    @property
    def moves(self) -> bool:
        """Whether events leave the window while their user does nothing."""
        return self.duration is not None or self.records is not None

    def extended(self, times: Times) -> "Window":
        """The window over a log that has gained these records."""
        if self.records is None:
            return self
        return replace(self, clock=np.sort(np.concatenate([self.clock, np.sort(times)]), kind="stable"))

    def cutoffs(self, at: Times, before: Times) -> Times:
        """The earliest time that counts at each of `at`, when the records earlier than `before` are past.

        The loops apply `events` themselves, since it depends on the user.
        """
        if self.duration is not None:
            return at - self.duration
        if self.records is not None:
            return self.clock[np.maximum(self.clock.searchsorted(before) - self.records, 0)]
        return np.full(len(at), DAWN, dtype=np.int64)

    def cutoff(self, at: int, before: int) -> int:
        """`cutoffs` for one time."""
        if self.duration is not None:
            return at - self.duration
        if self.records is not None:
            return int(self.clock[max(int(self.clock.searchsorted(before)) - self.records, 0)])
        return DAWN

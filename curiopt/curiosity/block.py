"""A block: everything fitted for a run of consecutive users. It is the unit that an update rebuilds."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curiopt._loops import Replayer
from curiopt.curiosity.catalogue import ARTIST, FIRST_TAG, Catalogue
from curiopt.curiosity.histories import Histories
from curiopt.curiosity.moments import TOTALS, Totals, totals_of
from curiopt.curiosity.settings import DAWN, CuriositySettings, Period
from curiopt.curiosity.stimulus import stimuli
from curiopt.curiosity.window import Window
from curiopt.curiosity.wundt import fit_curves
from curiopt.data.ids import Codes
from curiopt.data.times import Times
from curiopt_solvers.program.arrays import Floats, Ints


class Memory(NamedTuple):
    """User n has a hash table in the slots from `tables[n]` up to `tables[n + 1]`.

    A slot has a key or -1, its plays and the time of the last. Under a window that moves with time it also has a
    trace, the times of its plays, from which those that have left the window are discounted.
    """

    tables: Ints
    keys: Codes
    plays: Codes
    last: Times
    trace_starts: Ints
    traces: Times


@dataclass(frozen=True, eq=False)
class Block:
    """Arrays that are never written again, with a row per user unless said otherwise."""

    histories: Histories
    last: Times
    totals: Totals
    """Of the novelty that the user's curve is fitted to."""
    curves: Floats
    """alpha, beta and ATP; NaN for a user who takes the population's curve."""
    memory: Memory
    tally: Totals
    """For the whole block: the sum of `totals`, then its events, those with an artist and those with tags."""


class Fitter:
    """Builds blocks one after another, on scratch space of its own."""

    def __init__(
        self, settings: CuriositySettings, period: Period | None, catalogue: Catalogue, window: Window
    ) -> None:
        self._min_events = settings.min_events
        self._first_plays = settings.first_plays
        self._rates = settings.rates()
        self._period = period
        self._keys, self._catalogue, self._stimulus = catalogue.keys, catalogue, settings.stimulus
        self._window = window
        self._replayer = Replayer(catalogue.key_count)

    def novelty(self, histories: Histories) -> Floats:
        """Each event's novelty at the time when it happened, or the stimulus in its place."""
        offsets, item, time = histories.offsets, histories.item, histories.time
        if (name := self._stimulus) is not None:
            known = self._catalogue
            return stimuli(
                known, name, histories.stimulus, item, "events", lambda n: known.items.ids[item[n]]
            )
        cutoff, limit = self._window.cutoffs(time, time), self._window.events
        return self._replayer.novelty((offsets, item, time), self._keys, self._rates, cutoff, limit)

    def fitted(self, histories: Histories) -> NDArray[np.bool_]:
        """Whether each event is one that its user's curve is fitted to."""
        start, end = (np.repeat(edge, np.diff(histories.offsets)) for edge in self._fitted_range(histories))
        position = np.arange(len(histories.item))
        inside = (start <= position) & (position < end)
        return inside & histories.first_plays() if self._first_plays else inside

    def _fitted_range(self, histories: Histories) -> tuple[Ints, Ints]:
        offsets = histories.offsets
        if self._period is None:
            middle = histories.time[(offsets[:-1] + offsets[1:]) // 2]
            return histories.count_before(middle), offsets[1:]
        start, end = (histories.count_before(np.full(len(histories), edge)) for edge in self._period)
        return start, end

    def block(self, histories: Histories) -> Block:
        """Fit these users."""
        histories = histories.in_time_order()
        totals, curves = self._curves(histories)
        last = histories.time[histories.offsets[1:] - 1]
        keys = self._keys.take(histories.item, axis=0)
        labelled = [np.count_nonzero(keys[:, kind] >= 0) for kind in (ARTIST, FIRST_TAG)]
        tally = np.array([*totals.sum(axis=0), len(histories.item), *labelled], dtype=np.int64)
        return Block(histories, last, totals, curves, self._memory(histories, last), tally)

    def with_curves_refitted(self, block: Block) -> Block:
        """The block with this fitter's curves. It shares the users' memory, which does not depend on them."""
        totals, curves = self._curves(block.histories)
        tally = np.concatenate([totals.sum(axis=0), block.tally[TOTALS:]])
        return replace(block, totals=totals, curves=curves, tally=tally)

    def _curves(self, histories: Histories) -> tuple[Totals, Floats]:
        novelty, (start, end) = self.novelty(histories), self._fitted_range(histories)
        if self._first_plays:
            kept = np.flatnonzero(histories.first_plays())
            novelty, start, end = novelty[kept], kept.searchsorted(start), kept.searchsorted(end)
        totals = totals_of(novelty, start, end)
        fits = fit_curves(totals)
        curves = np.column_stack([fits.alpha, fits.beta, fits.atp])
        curves[totals[:, 0] < self._min_events] = np.nan
        return totals, curves

    def _memory(self, histories: Histories, last: Times) -> Memory:
        offsets, item, time = histories.offsets, histories.item, histories.time
        oldest = offsets[1:] - self._window.events
        cutoff = np.where(oldest > offsets[:-1], time[np.maximum(oldest, 0)], DAWN)
        cutoff = np.maximum(cutoff, self._window.cutoffs(last, last))
        return Memory(*self._replayer.remember((offsets, item, time), self._keys, cutoff, self._window.moves))

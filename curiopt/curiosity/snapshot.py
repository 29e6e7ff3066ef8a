"""A fitted model at one moment. It never changes: growing it makes another, which shares what is untouched.

Fitting is growing the empty snapshot, so a fit and an update cannot disagree.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from curiopt.curiosity.block import Block, Fitter
from curiopt.curiosity.catalogue import Catalogue
from curiopt.curiosity.histories import Histories
from curiopt.curiosity.moments import TOTALS, Totals
from curiopt.curiosity.settings import CuriositySettings, Period, Rates
from curiopt.curiosity.stimulus import of_items
from curiopt.curiosity.vocabulary import GrowingVocabulary
from curiopt.curiosity.window import Window
from curiopt.curiosity.wundt import WundtCurve, curve_of
from curiopt.data.ids import Codes, Vocabulary
from curiopt.data.log import Log
from curiopt.data.progress import stage
from curiopt.data.times import Times
from curiopt_solvers.program.arrays import Floats

# Small enough that rebuilding a block takes milliseconds, large enough to hide the cost of Python.
BLOCK_EVENTS = 32_768


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Block n holds the users whose codes run from `starts[n]` up to `starts[n + 1]`."""

    settings: CuriositySettings
    period: Period | None
    rates: Rates
    window: Window
    catalogue: Catalogue
    users: GrowingVocabulary
    blocks: tuple[Block, ...]
    starts: tuple[int, ...]
    tally: Totals
    """The sum of the blocks' tallies."""
    population: WundtCurve

    @classmethod
    def empty(cls, settings: CuriositySettings, period: Period | None) -> "Snapshot":
        users, tally = GrowingVocabulary(np.empty(0, dtype=np.int64)), np.zeros(TOTALS + 3, dtype=np.int64)
        window, curve = Window.of(settings), curve_of(tally[:TOTALS])
        return cls(
            settings, period, settings.rates(), window, Catalogue.empty(), users, (), (0,), tally, curve
        )

    def fitter(self) -> Fitter:
        return Fitter(self.settings, self.period, self.catalogue, self.window)

    def with_tally(self, tally: Totals) -> "Snapshot":
        """The same users as part of the population that has this tally."""
        return replace(self, tally=tally, population=curve_of(tally[:TOTALS]))

    def with_first_plays(self, first_plays: bool) -> "Snapshot":
        """The same users, with curves fitted to their first plays alone, or to all their plays."""
        changed = replace(self, settings=replace(self.settings, first_plays=first_plays))
        if first_plays == bool(self.settings.first_plays):
            return changed
        blocks = tuple(map(changed.fitter().with_curves_refitted, self.blocks))
        return replace(changed, blocks=blocks).with_tally(np.sum([block.tally for block in blocks], axis=0))

    def with_item_ids(self, ids: Vocabulary) -> "Snapshot":
        """The same users, with these items known although none of them played any."""
        return replace(self, catalogue=self.catalogue.with_ids(ids)[0])

    def grown(self, log: Log | None, items: pd.DataFrame | None) -> "Snapshot":
        """The snapshot that also knows these events, of any time, and these rows of the item table."""
        catalogue, users = self.catalogue, self.users
        user = item = np.empty(0, dtype=np.int32)
        time = np.empty(0, dtype=np.int64)
        if log is not None:
            time = log.require_times("the curiosity model")
            users, user_codes = users.extended(log.users)
            catalogue, item_codes = catalogue.with_ids(log.items)
            # An empty snapshot takes the log's own codes, which spares a copy of the largest arrays.
            user = user_codes[log.user] if len(self.users) else log.user
            item = item_codes[log.item] if len(self.catalogue.items) else log.item
        if items is not None:
            catalogue = catalogue.with_table(items, self.settings)
        following = replace(self, catalogue=catalogue, users=users, window=self.window.extended(time))
        stale = self._relabelled(catalogue) if items is not None else set()
        own = None
        if self.settings.stimulus is not None:
            own = np.full(len(time), np.nan) if log is None or log.stimulus is None else log.stimulus
        return following._refitted(user, item, time, own, stale | self._overtaken(time))

    def _relabelled(self, catalogue: Catalogue) -> set[int]:
        """The blocks that played an item whose artist, tags or stimulus differ in `catalogue`."""
        keys = self.catalogue.keys
        changed = (catalogue.keys[: len(keys)] != keys).any(axis=1)
        if (name := self.settings.stimulus) is not None:
            codes = np.arange(len(keys), dtype=np.int32)
            old, new = (of_items(each, name, codes) for each in (self.catalogue, catalogue))
            changed |= ~np.isclose(old, new, 0, 0, equal_nan=True)
        if not changed.any():
            return set()
        return {n for n, block in enumerate(self.blocks) if changed[block.histories.item].any()}

    def _overtaken(self, time: Times) -> set[int]:
        """The blocks with an event whose window of records now holds one of these times."""
        if self.window.records is None or not len(time):
            return set()
        earliest = time.min()
        return {n for n, block in enumerate(self.blocks) if block.last.max() > earliest}

    def _refitted(
        self, user: Codes, item: Codes, time: Times, own: Floats | None, stale: set[int]
    ) -> "Snapshot":
        """Rebuild the stale blocks and those that these events belong to. New users join the last block."""
        if self.blocks:
            work = self._merged(user, item, time, own, stale)
        else:
            work = {0: Histories.group(user, item, time, own, len(self.users))}
        fitter, tally = self.fitter(), self.tally.copy()
        kept, starts = list(self.blocks), list(self.starts[:-1])
        with stage("Curiosity", sum(len(histories.item) for histories in work.values())) as advance:
            # From the back, so that splitting a block moves none that is still to come.
            for n in sorted(work, reverse=True):
                built = []
                for run in work.pop(n).runs(BLOCK_EVENTS):
                    built.append(fitter.block(run))
                    advance(len(run.item))
                tally += sum(block.tally for block in built) - sum(block.tally for block in kept[n : n + 1])
                kept[n : n + 1] = built
                sizes = [len(block.last) for block in built]
                starts[n : n + 1] = np.cumsum([self.starts[n], *sizes])[:-1].tolist()
        return replace(self, blocks=tuple(kept), starts=(*starts, len(self.users))).with_tally(tally)

    def _merged(
        self, user: Codes, item: Codes, time: Times, own: Floats | None, stale: set[int]
    ) -> dict[int, Histories]:
        """The old and new events of each block that must be rebuilt."""
        bounds = np.array([*self.starts[:-1], len(self.users)])
        order = np.argsort(user, kind="stable")
        cuts = user[order].searchsorted(bounds)
        merged = {}
        for n in stale.union(np.flatnonzero(np.diff(cuts)).tolist()):
            old, new = self.blocks[n].histories, order[cuts[n] : cuts[n + 1]]
            merged[n] = Histories.group(
                np.concatenate([old.owners(), user[new] - self.starts[n]]),
                np.concatenate([old.item, item[new]]),
                np.concatenate([old.time, time[new]]),
                None if own is None or old.stimulus is None else np.concatenate([old.stimulus, own[new]]),
                int(bounds[n + 1] - bounds[n]),
            )
        return merged

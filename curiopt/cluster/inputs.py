"""What a worker needs beside a partition's candidates: the model, the item table, shown pages and histories."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from curiopt.candidates import Candidates
from curiopt.candidates.columns import ColumnCache, Columns
from curiopt.candidates.shown import Shown
from curiopt.cluster import tasks
from curiopt.cluster.model import PartitionedModel, model_of
from curiopt.cluster.partitions import Partitions, Split, write_partitions
from curiopt.curiosity.model import CuriosityModel
from curiopt.data.ids import encode
from curiopt.data.tables import Table, as_frame, require_columns
from curiopt.data.times import instant
from curiopt.data.writing import read_whole, write_table
from curiopt.errors import InputError
from curiopt.pipeline.scoring import Scorer, warn_of_absent
from curiopt.reranking.rerank import prepared
from curiopt.reranking.settings import Settings


class Given(NamedTuple):
    """The arguments of `rerank` that come beside the candidates, checked."""

    model: PartitionedModel | None
    items: pd.DataFrame | None
    at: object
    shown: pd.DataFrame | None
    history: CuriosityModel | pd.DataFrame | None

    @classmethod
    def of(
        cls,
        model: PartitionedModel | None,
        items: Table | None,
        at: object,
        shown: Table | None,
        history: CuriosityModel | Table | None,
    ) -> "Given":
        if model is None and at is not None:
            raise InputError("at has no effect without a model. Leave it out.")
        if model is not None and not isinstance(model, PartitionedModel):
            raise InputError(f"model is a {type(model).__name__}. Give one from curiopt.cluster.fit.")
        if model is not None and items is not None:
            raise InputError(
                "A model fitted on a cluster keeps the item table that it was fitted with. Leave items out."
            )
        if isinstance(history, PartitionedModel):
            raise InputError(
                "history is a model fitted on a cluster. Give it as model, which serves as both."
            )
        if at is not None:
            instant(at)
        past = history if isinstance(history, CuriosityModel) else _table(history, "history", "user_id")
        pages = _table(shown, "shown", "user_id", "item_id", "rank")
        return cls(model, _table(items, "items", "item_id"), at, pages, past)


@dataclass(frozen=True, eq=False)
class Inputs:
    """All that the workers read. `last_rows` holds the last row of each shown item among all the candidates."""

    candidates: Partitions
    model: PartitionedModel | None
    at: object
    items: Path | None
    shown: Partitions | None
    last_rows: Path | None
    history: Partitions | Path | None

    @classmethod
    def written(cls, split: Split, given: Given) -> "Inputs":
        """On the client: put the given tables beside the candidates, split alike where they are by user."""
        folder, count = split.partitions.folder, split.partitions.count
        items = shown = last_rows = None
        history: Partitions | Path | None = None
        if given.items is not None:
            warn_of_absent(split.items, given.items)
            write_table(given.items, items := folder / "items.parquet")
        if given.shown is not None:
            shown = write_partitions(given.shown, folder, "shown.arrow", count)[0]
            if split.items.shape[1] > 1:
                wanted = (
                    encode(given.shown["item_id"], "shown: item_id")[1].codes(split.items["item_id"]) >= 0
                )
                write_table(split.items[wanted], last_rows := folder / "last-rows.parquet")
        if isinstance(given.history, CuriosityModel):
            given.history.save(history := folder / "history.curiopt")
        elif given.history is not None:
            history = write_partitions(given.history, folder, "history.arrow", count)[0]
        return cls(split.partitions, given.model, given.at, items, shown, last_rows, history)

    def scorer(self, number: int, settings: Settings) -> Scorer:
        """What scores one partition's candidates, and gives them their items' columns."""
        if self.model is None:
            items = None if self.items is None else read_whole(self.items).to_pandas()
            return Scorer(settings, None, items=items)
        # The candidates' count is a multiple of the model's, so each partition lies within one of those.
        within = number * self.model.partitions // self.candidates.count
        return Scorer(settings, model_of(self.model, within), at=self.at)

    def read(self, number: int, scorer: Scorer, settings: Settings) -> Candidates:
        """One partition's candidates, as `curiopt.rerank` would prepare them."""
        scored = scorer.score(self.candidates.read(number))
        shown = None if self.shown is None else self.shown.read(number)
        history: CuriosityModel | pd.DataFrame | None = scorer.curiosity
        if self.history is not None:
            own = self.history
            history = own.read(number) if isinstance(own, Partitions) else CuriosityModel.load(own)
        # The client gives these warnings once, for all partitions.
        with tasks.collecting([]):
            candidates = prepared(scorer.pack(scored, shown), settings, history=history)
        if candidates.shown is not None and self.last_rows is not None:
            candidates.shown = _completed(candidates.shown, scored, read_whole(self.last_rows).to_pandas())
        return candidates


def _table(given: Table | None, name: str, *columns: str) -> pd.DataFrame | None:
    if given is None:
        return None
    require_columns(frame := as_frame(given, name), columns, name)
    return frame


def _completed(shown: Shown, scored: pd.DataFrame, last_rows: pd.DataFrame) -> Shown:
    """A shown item that is not its user's candidate takes its columns from another's row, in any partition."""
    (pages, rows), (_, sources) = shown.columns.tables
    assert isinstance(pages.columns, pd.DataFrame)
    users, owners = encode(scored["user_id"], "candidates: user_id")
    own = (sources >= 0) & (users[sources] == owners.codes(pages.columns["user_id"])[rows])
    codes, items = encode(last_rows["item_id"], "candidates: item_id")
    others = np.append(codes.argsort(), -1)[items.codes(pages.columns["item_id"])[rows]]
    table = pd.concat([last_rows, scored[last_rows.columns].take(sources[own])], ignore_index=True)
    found = np.where(own, len(last_rows) + own.cumsum() - 1, others)
    return shown._replace(columns=Columns(((pages, rows), (ColumnCache(table), found))))

"""The curiosity model of a log that no process holds whole.

A user's curve depends on that user's events alone. What the partitions share is the item table and the
population's totals, which are integers and so add up to the very same curve as in one process.
"""

import re
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from curiopt.cluster import partitions as splitting
from curiopt.cluster import tasks
from curiopt.cluster.partitions import Partitions
from curiopt.cluster.source import Reader, Source
from curiopt.curiosity import coverage, storage
from curiopt.curiosity.model import CuriosityModel
from curiopt.curiosity.moments import TOTALS, Totals
from curiopt.curiosity.profiles import profile_table
from curiopt.curiosity.settings import CuriositySettings, read_period
from curiopt.curiosity.snapshot import Snapshot
from curiopt.curiosity.wundt import WundtCurve, curve_of
from curiopt.data.archive import Section, read_section, section_names, write_archive
from curiopt.data.atomic import PathLike, check_folder, replacing, restrict
from curiopt.data.ids import encode
from curiopt.data.log import as_log
from curiopt.data.overwriting import refuse_overwriting
from curiopt.data.tables import Table, as_frame, spelling_in
from curiopt.errors import InputError

_INDEX = "model.curiopt"
_COMMON, _LAYOUT = "partitioned-curiosity", "partitions"
_LOG = re.compile(r"log-[0-9a-f]{32}")


@dataclass(frozen=True, eq=False)
class PartitionedModel:
    """A fitted curiosity model in a `folder`. Get one from `fit` or `load`, and pass it to `rerank`."""

    folder: Path
    _log: Partitions
    _tally: Totals

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Open a folder written by `fit`. Only its index is read."""
        place = Path(folder).resolve()
        if not (place / _INDEX).is_file():
            raise InputError(
                f"{folder} is not a model fitted on a cluster. Make one with curiopt fit --scheduler."
            )
        section = read_section(place / _INDEX, _LAYOUT)
        try:
            layout = section.settings
            log = Partitions(place / layout["folder"], tuple(layout["files"]), layout["count"])
            return cls(place, log, section.arrays["tally"].reshape(TOTALS + 3))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{folder} holds a damaged model ({error}). Fit it again.") from None

    @property
    def partitions(self) -> int:
        """The number of partitions that the users are split into."""
        return self._log.count

    @property
    def population(self) -> WundtCurve:
        """As `CuriosityModel.population`."""
        return curve_of(self._tally[:TOTALS])

    @property
    def coverage(self) -> dict[str, float]:
        """As `CuriosityModel.coverage`."""
        return coverage.shares(self._tally)

    def profiles(self, *, client: tasks.Client) -> pd.DataFrame:
        """As `CuriosityModel.profiles`, worked out by the workers of a `distributed.Client`."""
        calls = [(self, partition) for partition in range(self.partitions)]
        parts = [part for part in tasks.run(client, "Profiles", _profiles, calls) if part is not None]
        return in_id_order(pd.concat(parts))


def fit(
    events: Source | PathLike,
    items: Table | None = None,
    *,
    folder: PathLike,
    client: tasks.Client,
    period: tuple[object, object] | None = None,
    partitions: int | None = None,
    **settings: Any,
) -> PartitionedModel:
    """Fit a curiosity model to a Parquet log, on the workers of a Dask cluster.

    Parameters
    ----------
    events : path or Source
        A Parquet file or folder that the workers can reach.
    items : table, optional
        item_id, artist, tags, and any columns that rules and terms will read.
    folder : path
        Where the model is written. The workers must be able to reach it. A model already there stays whole until
        the new one is.
    client : distributed.Client
    period : pair of times, optional
        As in `CuriosityModel.fit`.
    partitions : int, optional
        How many parts the users are split into. By default each has about two million events.
    **settings
        Those of `CuriosityModel`, except window_records. Events take their `stimulus` from the item table.

    Returns
    -------
    PartitionedModel
        With the curves that one process would fit.

    References
    ----------
    Zhao and Lee, "How Much Novelty is Relevant? It Depends on Your Curiosity", SIGIR 2016.
    """
    checked = CuriositySettings(**CuriosityModel(**settings).settings)
    if checked.window_records is not None:
        raise InputError(
            "window_records needs the whole log in one place. On a cluster use window_events or window_days."
        )
    splitting.check_count(partitions)
    common, reader = Snapshot.empty(checked, read_period(period)), Reader(events, "events")
    if items is None:
        reader.refuse_descriptions()
    common = common.grown(None, None if items is None else as_frame(items, "items"))
    if checked.stimulus is not None and not spelling_in(common.catalogue.table, checked.stimulus):
        raise InputError(f"On a cluster the stimulus {checked.stimulus} must be a column of the item table.")
    refuse_overwriting([folder], [reader.source.path])
    place = _model_folder(folder)
    fresh, existed = place / f"log-{uuid.uuid4().hex}", place.exists()
    fresh.mkdir(parents=True)
    try:
        restrict(fresh, [reader.source.path])
        model = _fit(client, reader, common, fresh, partitions)
    except BaseException:
        shutil.rmtree(fresh if existed else place, ignore_errors=True)
        raise
    for old in place.iterdir():
        if _LOG.fullmatch(old.name) and old != fresh:
            shutil.rmtree(old, ignore_errors=True)
    return model


def model_of(model: PartitionedModel, partition: int) -> CuriosityModel:
    """On a worker: the model of one partition's users, under the curve of the whole population."""
    tasks.require_visible(model.folder)
    return CuriosityModel._of(_replay(model.folder / _INDEX, model._log, partition).with_tally(model._tally))


def in_id_order(table: pd.DataFrame) -> pd.DataFrame:
    """Rows from several partitions, sorted by user as one process sorts them."""
    order = np.argsort(encode(table["user_id"], "user_id")[0], kind="stable")
    return table.iloc[order].reset_index(drop=True)


def _model_folder(folder: PathLike) -> Path:
    check_folder(folder)
    place = Path(folder).resolve()
    names = [path.name for path in place.iterdir()] if place.exists() else []
    ours = _INDEX in names and _LAYOUT in section_names(place / _INDEX)
    if not ours and not all(_LOG.fullmatch(name) or name.startswith(".") for name in names):
        raise InputError(f"{folder} holds other files. Name a new or empty folder for the model.")
    return place


def _fit(
    client: tasks.Client, reader: Reader, common: Snapshot, folder: Path, count: int | None
) -> PartitionedModel:
    log, _, played = splitting.split(client, reader, folder, count)
    common = common.with_item_ids(encode(played["item_id"], "events: item_id")[1])
    sections, draft = {_COMMON: storage.to_section(common)}, folder / _INDEX
    with replacing(draft) as scratch:  # The workers may be another user.
        write_archive(scratch, sections)
    calls = [(draft, log, partition) for partition in range(log.count)]
    tally = np.sum(list(tasks.run(client, "Curiosity", _tally, calls)), axis=0)
    coverage.report_fit(tally)
    for leftover in folder.iterdir():
        if leftover.name not in log.files:
            leftover.unlink(missing_ok=True)
    layout = Section({"folder": folder.name, "files": log.files, "count": log.count}, {"tally": tally})
    with replacing(folder.parent / _INDEX, copy_of=[reader.source.path]) as scratch:
        write_archive(scratch, {**sections, _LAYOUT: layout})
    return PartitionedModel(folder.parent, log, tally)


def _replay(index: Path, log: Partitions, partition: int) -> Snapshot:
    common, events = storage.from_section(read_section(index, _COMMON)), log.read(partition)
    return common.grown(as_log(events), None) if len(events) else common


def _tally(index: Path, log: Partitions, partition: int) -> Totals:
    return _replay(index, log, partition).tally


def _profiles(model: PartitionedModel, partition: int) -> pd.DataFrame | None:
    snapshot = model_of(model, partition)._fitted()
    return profile_table(snapshot) if snapshot.blocks else None

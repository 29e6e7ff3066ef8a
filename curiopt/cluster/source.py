"""A Parquet file or folder, read a piece at a time and given to the cleaner that one process uses."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow as pa

from curiopt.cluster.tasks import collecting, require_visible
from curiopt.data.atomic import PathLike
from curiopt.data.cleaning.cleaner import Cleaner, Notes, Options
from curiopt.data.columns import IGNORE, Wanted
from curiopt.data.formats import parquet
from curiopt.data.scores import check_direction
from curiopt.errors import InputError


@dataclass(frozen=True)
class Source:
    """Parquet events or candidates whose reading needs options.

    Parameters
    ----------
    path : str or path
        A Parquet file or folder that the workers can reach.
    user_column, item_column, time_column, score_column, artist_column, tags_column : str, optional
        As in `curiopt.data.read_events` and `read_candidates`.
    tag_separator, date_format, time_unit, time_zone, where, exclude_items
        Likewise.
    columns : iterable of str, optional
        The further columns of candidates to keep. By default all are kept. A log's are never read.
    """

    path: PathLike
    _: KW_ONLY
    user_column: str | None = None
    item_column: str | None = None
    time_column: str | None = None
    score_column: str | None = None
    artist_column: str | None = None
    tags_column: str | None = None
    tag_separator: str | None = None
    date_format: str | None = None
    time_unit: str | None = None
    time_zone: str | None = None
    where: str | Sequence[str] = ()
    exclude_items: Iterable[object] = ()
    columns: Iterable[str] | None = None


@dataclass(frozen=True)
class Piece:
    """Consecutive row groups, which one task reads. `first` counts the rows before them."""

    parts: list[parquet.Part]
    first: int


@dataclass(frozen=True)
class PieceReader:
    """What a worker needs to read any piece of a source."""

    path: Path
    columns: parquet.Columns
    cleaner: Cleaner

    def read(self, piece: Piece, rows: int, notes: Notes) -> Iterator[pd.DataFrame]:
        """The piece as clean tables of about so many rows, however large its row groups are."""
        require_visible(self.path)
        above = piece.first
        for batches in self._batches(piece, rows):
            cells = self.columns.cells(batches)
            with collecting(notes.warnings):
                frame = self.cleaner.clean(cells, notes, above=above)
            above += len(cells.table)
            if len(frame):
                yield frame

    def _batches(self, piece: Piece, rows: int) -> Iterator[list[pa.RecordBatch]]:
        held, count = [], 0
        for part in piece.parts:
            for batch in self.columns.read(part, rows):
                held.append(batch)
                count += len(batch)
                if count >= rows:
                    yield held
                    held, count = [], 0
        if count:
            yield held


class Reader:
    """On the client: a source whose columns and row groups have been found."""

    def __init__(
        self,
        source: Source | PathLike,
        kind: Literal["events", "candidates"],
        *,
        lower_is_better: bool | None = None,
    ) -> None:
        if not isinstance(source, Source | str | os.PathLike):
            raise InputError(
                f"A cluster reads {kind} from Parquet, not from a {type(source).__name__}. Give a path."
            )
        self.source = source = source if isinstance(source, Source) else Source(source)
        self.where, path = str(source.path), Path(source.path).expanduser().resolve()
        options = Options(**{f.name: getattr(source, f.name) for f in fields(source) if f.name != "path"})
        if kind == "events":
            if source.time_column == IGNORE:
                raise InputError(
                    "--time-column is none, but a curiosity model needs times. Name their column."
                )
            ignored: dict[str, Any] = dict.fromkeys(("rating_column", "artist_column", "tags_column"), IGNORE)
            options = replace(options, need_times=True, columns=(), **ignored)
        check_direction(source.score_column, lower_is_better, "lower_is_better=True, or False")
        self.cleaner = Cleaner(
            kind, self.where, replace(options, lower_is_better=lower_is_better), whole=False
        )
        if not path.exists():
            raise InputError(f"{self.where}: no such file.")
        if not parquet.is_parquet(path):
            raise InputError(f"{self.where}: a cluster reads Parquet only; convert it.")
        columns, self.parts = parquet.inspect(path, self.where, self.cleaner.wanted)
        self.cleaner.find(columns.names)
        self.roles = {"user_id", *self.cleaner.roles}
        self.worker = PieceReader(path, columns, self.cleaner)

    def refuse_descriptions(self) -> None:
        """Stop if a log has artists or tags that one process would use, and a cluster would pass over."""
        named = {"artist": self.source.artist_column, "tags": self.source.tags_column}
        for role, [name] in Wanted(named, []).find(self.worker.columns.names, self.where).items():
            raise InputError(
                f"{self.where}: a cluster takes no {name} column from the log. Give an item table with "
                f"--items, or ignore the column with --{role}-column none."
            )

    def pieces(self, rows: int) -> tuple[list[Piece], int]:
        """The source in pieces of at least so many rows, and the number of all its rows."""
        pieces, total = [Piece([], 0)], 0
        for part in self.parts:
            for group, size in part.groups.items():
                if total - pieces[-1].first >= rows:
                    pieces.append(Piece([], total))
                held = pieces[-1].parts
                earlier = held.pop().groups if held and held[-1].path == part.path else {}
                held.append(replace(part, groups={**earlier, group: size}))
                total += size
        if not total:
            raise InputError(f"{self.where} has no rows.")
        return pieces, total

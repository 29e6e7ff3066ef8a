"""Rows split by user, through files.

Each piece of the source becomes an Arrow file with one record batch for each partition, so a partition is
read by taking its batch from every file, and the number of files grows only linearly with the data.
"""

import math
import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from curiopt.cluster import tasks
from curiopt.cluster.source import Piece, PieceReader, Reader
from curiopt.data import arguments
from curiopt.data.atomic import replacing
from curiopt.data.cleaning import values
from curiopt.data.cleaning.cleaner import Notes
from curiopt.data.ids import encode
from curiopt.errors import InputError

PIECE_ROWS = 1_000_000
PARTITION_ROWS = 2_000_000
MAX_PARTITIONS = 100_000


@dataclass(frozen=True)
class Partitions:
    """The files in `folder` that hold `count` partitions."""

    folder: Path
    files: tuple[str, ...]
    count: int

    def read(self, partition: int) -> pd.DataFrame:
        """On a worker: all the rows of one partition's users."""
        tasks.require_visible(self.folder)
        frames: list[pd.DataFrame] = []
        try:
            for name in self.files:
                with pa.OSFile(str(self.folder / name)) as file:
                    frames.append(pa.ipc.open_file(file).get_batch(partition).to_pandas())
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(f"{self.folder} is incomplete or damaged ({error}). Fit it again.") from None
        return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)


class Split(NamedTuple):
    """Partitions, the number of rows in each, and the last row of each item: its id and any `kept` columns."""

    partitions: Partitions
    sizes: NDArray[np.int64]
    items: pd.DataFrame


def partition_of(users: "pd.Series[Any]", count: int) -> NDArray[np.int64]:
    """Each row's partition: the range that the CRC-32 of its user's id, as text, falls in.

    Ranges, not remainders, so that the partitions in turn hold the users in one order whatever their count.
    """
    codes, distinct = encode(users, "user_id")
    hashes = np.array([zlib.crc32(text.encode()) for text in distinct.by_text], dtype=np.int64)
    return (hashes * count >> 32)[codes]


def check_count(count: int | None) -> None:
    """Refuse a number of partitions that cannot be."""
    if count is not None:
        arguments.count(count, "partitions", 1, MAX_PARTITIONS)


def split(
    client: tasks.Client,
    source: Reader | pd.DataFrame,
    folder: Path,
    count: int | None,
    multiple_of: int = 1,
    kept: Collection[str] = (),
) -> Split:
    """Split rows into `count` partitions, or as many as suit them, rounded up to a multiple."""

    def count_for(rows: int) -> int:
        wanted = count or max(math.ceil(rows / PARTITION_ROWS), 2 * tasks.threads(client))
        return math.ceil(wanted / multiple_of) * multiple_of

    if isinstance(source, pd.DataFrame):
        return _write(source, folder, "rows.arrow", count_for(len(source)), kept)
    pieces, rows = source.pieces(PIECE_ROWS)
    whole, notes, chosen = list[Split](), Notes(), count_for(rows)
    calls = [(source.worker, piece, PIECE_ROWS, folder, chosen, kept) for piece in pieces]
    for written, noted in tasks.run(client, "Partitioning", _split_piece, calls):
        whole = [_joined(whole + written)] if written else whole
        notes.add(noted)
    source.cleaner.announce(source.cleaner.tell(notes))
    return whole[0]


def _split_piece(
    reader: PieceReader, piece: Piece, rows: int, folder: Path, count: int, kept: Collection[str]
) -> tuple[list[Split], Notes]:
    tasks.require_visible(folder)
    notes = Notes()
    # A file is named by its first row, so that a repeated task writes the same files again.
    written = [
        _write(values.all_plain(frame), folder, f"rows-{frame.index[0]}.arrow", count, kept)
        for frame in reader.read(piece, rows, notes)
    ]
    return written, notes


def _joined(splits: list[Split]) -> Split:
    partitions, sizes, items = zip(*splits, strict=True)
    files = tuple(name for part in partitions for name in part.files)
    return Split(
        replace(partitions[0], files=files),
        np.sum(sizes, axis=0),
        pd.concat(items).drop_duplicates("item_id", keep="last"),
    )


def _write(frame: pd.DataFrame, folder: Path, name: str, count: int, kept: Collection[str]) -> Split:
    wanted = {column.casefold() for column in kept}
    columns = [column for column in frame if column == "item_id" or str(column).casefold() in wanted]
    return Split(
        *write_partitions(frame, folder, name, count), frame[columns].drop_duplicates("item_id", keep="last")
    )


def write_partitions(
    frame: pd.DataFrame, folder: Path, name: str, count: int
) -> tuple[Partitions, NDArray[np.int64]]:
    """Split a table with a user_id into one file. Also returns the number of rows in each partition."""
    partition = partition_of(frame["user_id"], count)
    try:
        table = pa.Table.from_pandas(frame, preserve_index=False)
    except pa.ArrowException as error:
        raise InputError(f"A cluster needs one type in each column: {error.args[-1]}. Convert it.") from None
    batches = table.take(np.argsort(partition, kind="stable")).combine_chunks().to_batches()
    [rows] = batches or [pa.RecordBatch.from_pylist([], table.schema)]
    sizes = np.bincount(partition, minlength=count)
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with (
        replacing(folder / name) as draft,
        pa.ipc.new_file(str(draft), rows.schema, options=options) as writer,
    ):
        for start, size in zip(np.cumsum(sizes) - sizes, sizes, strict=True):
            writer.write_batch(rows.slice(start, size))
    return Partitions(folder, (name,), count), sizes

"""Rows split by user, through files.

Each piece of the source becomes an Arrow file with one record batch for each partition, so a partition is
read by taking its batch from every file, and the number of files grows only linearly with the data.
"""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from curiopt.cluster import tasks
from curiopt.cluster.source import Notes, Piece, Reader
from curiopt.data import values
from curiopt.data.atomic import replacing
from curiopt.data.ids import id_text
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
        try:
            frames = [self._batch(name, partition) for name in self.files]
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(f"{self.folder} is incomplete or damaged ({error}). Fit it again.") from None
        return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)

    def _batch(self, name: str, partition: int) -> pd.DataFrame:
        with pa.OSFile(str(self.folder / name)) as file:
            frame: pd.DataFrame = pa.ipc.open_file(file).get_batch(partition).to_pandas()
        return frame


def partition_of(users: "pd.Series[Any]", count: int) -> NDArray[np.int64]:
    """Each row's partition: the range that the CRC-32 of its user's id, as text, falls in.

    Ranges, not remainders, so that the partitions in turn hold the users in one order whatever their count.
    """
    positions, distinct = pd.factorize(users)
    hashes = np.array([zlib.crc32(id_text(user).encode()) for user in distinct.tolist()], dtype=np.int64)
    return (hashes * count >> 32)[positions]


def check_count(count: int | None) -> None:
    """Refuse a number of partitions that cannot be."""
    if count is not None and not (isinstance(count, int) and 1 <= count <= MAX_PARTITIONS):
        raise InputError(f"partitions is {count!r}; give a whole number from 1 to {MAX_PARTITIONS:,}.")


def split(
    client: tasks.Client, reader: Reader, folder: Path, count: int | None
) -> tuple[Partitions, NDArray[Any]]:
    """Split a source into `count` partitions, or as many as suit it. Also returns its distinct item ids."""
    pieces, rows = reader.pieces(PIECE_ROWS)
    count = count or max(-(-rows // PARTITION_ROWS), 2 * tasks.threads(client))
    files: list[str] = []
    items, notes = [], Notes()
    calls = [(reader, piece, PIECE_ROWS, folder, count) for piece in pieces]
    for written, met, noted in tasks.run(client, "Partitioning", _split_piece, calls):
        files += written
        items = [pd.concat(items + met).drop_duplicates()] if met else items
        notes.add(noted)
    reader.tell(notes)
    return Partitions(folder, tuple(files), count), items[0].to_numpy()


def _split_piece(
    reader: Reader, piece: Piece, rows: int, folder: Path, count: int
) -> tuple[list[str], list["pd.Series[Any]"], Notes]:
    tasks.require_visible(folder)
    files, items, notes = [], [], Notes()
    for frame in reader.read(piece, rows, notes):
        # Named by its first row, so that a repeated task writes the same files again.
        files.append(f"rows-{frame.index[0]}.arrow")
        frame = frame.apply(_plain)
        items.append(frame["item_id"].drop_duplicates())
        _write(frame, partition_of(frame["user_id"], count), count, folder / files[-1])
    return files, items, notes


def _plain(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """One type in every piece: not categories, and not nullable just because this piece had a gap in ids."""
    if column.name in ("user_id", "item_id") and isinstance(column.dtype, pd.Int64Dtype | pd.UInt64Dtype):
        return column.astype(column.dtype.numpy_dtype)
    return values.plain(column)


def _write(frame: pd.DataFrame, partition: NDArray[np.int64], count: int, path: Path) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False).take(np.argsort(partition, kind="stable"))
    [rows] = table.combine_chunks().to_batches()
    sizes = np.bincount(partition, minlength=count)
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with replacing(path) as scratch, pa.ipc.new_file(str(scratch), rows.schema, options=options) as writer:
        for start, size in zip(np.cumsum(sizes) - sizes, sizes, strict=True):
            writer.write_batch(rows.slice(start, size))

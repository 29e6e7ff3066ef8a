"""A table written a part at a time, in the formats of `writing`, so that it is never whole in memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pandas as pd

from curiopt.data.atomic import scratch_folder
from curiopt.data.writing import (
    _COMPRESSED,
    _write_json,
    check_table_path,
    join_parquet,
    write_csv,
    write_table,
)

Append = Callable[[pd.DataFrame], int]
"""Adds rows, and counts the cells that gained an apostrophe. Every part must have the same columns."""


@contextmanager
def appending(path: Path) -> Iterator[Append]:
    """Write in the format of the path's suffix."""
    form = check_table_path(path)
    with scratch_folder(path.parent) as scratch:
        if form == "parquet":
            # The file has one type for a column, which is known only at the end.
            parts: list[Path] = []

            def set_aside(frame: pd.DataFrame) -> int:
                parts.append(scratch / f"{len(parts)}.parquet")
                write_table(frame, parts[-1])
                return 0

            yield set_aside
            join_parquet(parts, path)
            return
        with _COMPRESSED.get(path.suffix.lower(), open)(path, "wt", encoding="utf-8", newline="") as file:

            def append_json(frame: pd.DataFrame) -> int:
                _write_json(frame, scratch / "part.jsonl")
                file.write((scratch / "part.jsonl").read_text(encoding="utf-8"))
                return 0

            yield append_json if form == "json" else appending_csv(file, "\t" if form == "tsv" else ",")


def appending_csv(stream: IO[str], delimiter: str = ",") -> Append:
    """Write formula-safe CSV to a stream, with the header before the first part alone."""
    begun = False

    def append(frame: pd.DataFrame) -> int:
        nonlocal begun
        guarded = write_csv(frame, stream, delimiter, header=not begun)
        stream.flush()
        begun = True
        return guarded

    return append

"""What the readers of text share: DuckDB, and the scratch copy that it reads.

The copy is in UTF-8 with plain line ends. That way Python's codecs and decompressors apply, a pipe is read
once, and a path is never taken for a pattern or an address.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import duckdb
import pyarrow as pa

PARSE_ERRORS = (duckdb.Error, pa.ArrowException, OSError)  # Arrow passes DuckDB's on as its own.


def connect() -> duckdb.DuckDBPyConnection:
    """A database in memory that downloads and prints nothing."""
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config=config)
    database.execute("SET enable_progress_bar = false")
    return database


def blocks(text: IO[str]) -> Iterator[str]:
    """The rest of a stream, a megabyte at a time."""
    return iter(lambda: text.read(1 << 20), "")


def write_copy(pieces: Iterable[str], copy: Path) -> int:
    """Write the scratch copy, and count its lines."""
    lines = 0
    with copy.open("w", encoding="utf-8", newline="") as target:
        for piece in pieces:
            target.write(piece)
            lines += piece.count("\n")
    return lines


def source(copy: Path) -> str:
    """The copy as the first arguments of a reader in SQL. A folder called key=value would else become a column."""
    return f"{literal(str(copy))}, hive_partitioning = false"


def literal(text: str) -> str:
    """Text as a constant in SQL."""
    return "'{}'".format(text.replace("'", "''"))

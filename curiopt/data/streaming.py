"""A table written a part at a time, in the formats of `writing`, so that it is never whole in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from curiopt.data.atomic import scratch_folder
from curiopt.data.writing import (
    Append,
    appending_text,
    check_table_path,
    join_parquet,
    open_text,
    write_table,
)


@contextmanager
def appending(path: Path) -> Iterator[Append]:
    """Write in the format of the path's suffix."""
    if (form := check_table_path(path)) != "parquet":
        with open_text(path) as file:
            yield appending_text(file, form)
        return
    # The file has one type for a column, which is known only at the end.
    parts: list[Path] = []
    with scratch_folder(path.parent) as scratch:

        def set_aside(frame: pd.DataFrame) -> int:
            parts.append(scratch / f"{len(parts)}.parquet")
            write_table(frame, parts[-1])
            return 0

        yield set_aside
        join_parquet(parts, path)

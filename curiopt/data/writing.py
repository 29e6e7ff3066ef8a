"""Tables to files."""

from pathlib import Path

import pandas as pd

from curiopt.data.atomic import PathLike, replacing


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write CSV or Parquet by the suffix, whole or not at all."""
    frame = frame.copy(deep=False)
    with replacing(path) as scratch:
        if Path(path).suffix == ".parquet":
            frame.to_parquet(scratch, index=False)
            return
        for name in frame.columns:
            if frame[name].dtype.kind == "O":
                frame[name] = frame[name].map(
                    lambda v: f"'{v}" if isinstance(v, str) and v.startswith(tuple("=+-@")) else v
                )
        frame.to_csv(scratch, index=False)

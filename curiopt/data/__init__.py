"""Logs, item tables and candidates: from files to integer codes, and back.

Names are imported on first use, so that the command line can read `limits` without loading pandas.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from curiopt.data.reading import read_candidates, read_events, read_items
    from curiopt.data.simulation import simulate
    from curiopt.data.writing import write_table

__all__ = ["read_candidates", "read_events", "read_items", "simulate", "write_table"]

_HOMES = {"simulate": "simulation", "write_table": "writing"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'curiopt.data' has no attribute {name!r}")
    return getattr(importlib.import_module(f"curiopt.data.{_HOMES.get(name, 'reading')}"), name)


def __dir__() -> list[str]:
    return list(__all__)

"""Logs, item tables and candidates: from files to integer codes, and back.

Names are imported on first use, so that the command line can read `limits` without loading pandas.
"""

from typing import TYPE_CHECKING

from curiopt.lazy import on_first_use

if TYPE_CHECKING:
    from curiopt.data.reading import read_candidates, read_events, read_items
    from curiopt.data.simulation import simulate
    from curiopt.data.writing import write_table

__all__ = ["read_candidates", "read_events", "read_items", "simulate", "write_table"]

_HOMES = dict.fromkeys(__all__, ".reading") | {"simulate": ".simulation", "write_table": ".writing"}
__getattr__, __dir__ = on_first_use(__name__, _HOMES)

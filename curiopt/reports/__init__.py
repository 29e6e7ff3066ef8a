"""Plots and pages of the studies' results. Each plot takes a study's table and a matplotlib axis.

Names are imported on first use, so that nothing loads matplotlib until something is drawn.
"""

import importlib
from typing import Any

_HOMES = {
    "plot_gap_against_time": "curiopt.reports.compare_plots",
    "plot_performance_profile": "curiopt.reports.compare_plots",
    "plot_time_against_n": "curiopt.reports.compare_plots",
    "write_comparison": "curiopt.reports.compare",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'curiopt.reports' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)

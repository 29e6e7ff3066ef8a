"""Plots and pages of the studies' results. Each plot takes a study's table and a matplotlib axis.

Names are imported on first use, so that nothing loads matplotlib until something is drawn.
"""

from typing import TYPE_CHECKING

from curiopt.lazy import on_first_use

if TYPE_CHECKING:
    from curiopt.reports.compare import write_comparison as write_comparison
    from curiopt.reports.compare_plots import plot_gap_against_time as plot_gap_against_time
    from curiopt.reports.compare_plots import plot_performance_profile as plot_performance_profile
    from curiopt.reports.compare_plots import plot_time_against_n as plot_time_against_n
    from curiopt.reports.evaluation import plot_precision as plot_precision
    from curiopt.reports.evaluation import plot_trade_off as plot_trade_off
    from curiopt.reports.evaluation import write_evaluation as write_evaluation
    from curiopt.reports.explanation import plot_budget_curve as plot_budget_curve
    from curiopt.reports.explanation import plot_wundt as plot_wundt
    from curiopt.reports.explanation import write_explanation as write_explanation
    from curiopt.reports.tuning import write_tuning as write_tuning
    from curiopt.reports.tuning_plots import plot_budget_map as plot_budget_map
    from curiopt.reports.tuning_plots import plot_metric_map as plot_metric_map
    from curiopt.reports.tuning_plots import plot_pareto as plot_pareto

_HOMES = {
    "plot_budget_curve": ".explanation",
    "plot_budget_map": ".tuning_plots",
    "plot_gap_against_time": ".compare_plots",
    "plot_metric_map": ".tuning_plots",
    "plot_pareto": ".tuning_plots",
    "plot_performance_profile": ".compare_plots",
    "plot_precision": ".evaluation",
    "plot_time_against_n": ".compare_plots",
    "plot_trade_off": ".evaluation",
    "plot_wundt": ".explanation",
    "write_comparison": ".compare",
    "write_evaluation": ".evaluation",
    "write_explanation": ".explanation",
    "write_tuning": ".tuning",
}

__all__ = sorted(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)

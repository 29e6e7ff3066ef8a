"""Studies: each asks one question of a log or of the solvers, and answers with DataFrames.

Names are imported on first use, so that comparing solvers loads no recommender.
"""

from typing import TYPE_CHECKING

from curiopt.lazy import on_first_use

if TYPE_CHECKING:
    from curiopt.studies.budgets import budget_curve as budget_curve
    from curiopt.studies.compare_solvers import compare as compare
    from curiopt.studies.compare_summary import summarise_comparison as summarise_comparison
    from curiopt.studies.evaluation import evaluate as evaluate
    from curiopt.studies.explanation import explain as explain
    from curiopt.studies.instances import Instance as Instance
    from curiopt.studies.instances import family_instances as family_instances
    from curiopt.studies.instances import user_instances as user_instances
    from curiopt.studies.instances_file import read_instances as read_instances
    from curiopt.studies.instances_file import write_instances as write_instances
    from curiopt.studies.tuning import tune as tune

_HOMES = {
    "Instance": ".instances",
    "budget_curve": ".budgets",
    "compare": ".compare_solvers",
    "evaluate": ".evaluation",
    "explain": ".explanation",
    "family_instances": ".instances",
    "read_instances": ".instances_file",
    "summarise_comparison": ".compare_summary",
    "tune": ".tuning",
    "user_instances": ".instances",
    "write_instances": ".instances_file",
}

__all__ = sorted(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)

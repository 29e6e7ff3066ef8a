"""Rules, for `rerank(rules=...)`, `Reranker` and the settings file.

Within each list: MaxPerGroup, AtLeast, AtMost, FairPrefixes, Budget, Mean, NoveltyFloor, RelevanceFloor, Linear, Pin,
Ban, Requires, Excludes, NoNearDuplicates and MaxDrop. Across all users' lists: ItemCapacity and Exposure. For a rule
of your own: ListRule, and the Candidates, Constraint, Variant, Groups and memberships that it works with.
"""

from curiopt.candidates import Candidates
from curiopt.candidates.columns import memberships
from curiopt.candidates.constraints import Constraint, Groups, Variant
from curiopt.rules.across_users import Exposure, ItemCapacity
from curiopt.rules.base import ListRule
from curiopt.rules.counts import AtLeast, AtMost, MaxPerGroup
from curiopt.rules.drops import MaxDrop
from curiopt.rules.duplicates import NoNearDuplicates
from curiopt.rules.fairness import FairPrefixes
from curiopt.rules.items import Ban, Pin
from curiopt.rules.pairs import Excludes, Requires
from curiopt.rules.sums import Budget, Linear, Mean, NoveltyFloor, RelevanceFloor

__all__ = [
    "AtLeast",
    "AtMost",
    "Ban",
    "Budget",
    "Candidates",
    "Constraint",
    "Excludes",
    "Exposure",
    "FairPrefixes",
    "Groups",
    "ItemCapacity",
    "Linear",
    "ListRule",
    "MaxDrop",
    "MaxPerGroup",
    "Mean",
    "NoNearDuplicates",
    "NoveltyFloor",
    "Pin",
    "RelevanceFloor",
    "Requires",
    "Variant",
    "memberships",
]

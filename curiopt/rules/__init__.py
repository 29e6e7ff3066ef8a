"""Hard rules, for `rerank(rules=...)`, `Reranker` and the settings file.

Within each list: MaxPerGroup, AtLeast, AtMost, Budget, NoveltyFloor, RelevanceFloor, Linear, Pin and Ban.
Across all users' lists: ItemCapacity and Exposure.
"""

from curiopt.rules.counts import AtLeast, AtMost, MaxPerGroup
from curiopt.rules.items import Ban, Pin
from curiopt.rules.shared import Exposure, ItemCapacity
from curiopt.rules.sums import Budget, Linear, NoveltyFloor, RelevanceFloor

__all__ = [
    "AtLeast",
    "AtMost",
    "Ban",
    "Budget",
    "Exposure",
    "ItemCapacity",
    "Linear",
    "MaxPerGroup",
    "NoveltyFloor",
    "Pin",
    "RelevanceFloor",
]

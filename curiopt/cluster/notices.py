"""The warnings of a run, from counts that add up over the partitions, so that each is given once."""

from collections import Counter
from typing import NamedTuple

from curiopt.candidates import Candidates
from curiopt.candidates.shown import warn_of_strangers, warn_of_unknown
from curiopt.candidates.sorting import warn_of_repeats
from curiopt.cluster.model import PartitionedModel
from curiopt.curiosity.coverage import warn_if_idle
from curiopt.reranking.rerank import warn_of_unmatched
from curiopt.reranking.settings import Settings, rules_and_terms
from curiopt.rules.ranks import RankedRule


class Notices(NamedTuple):
    """What one partition found. `unknown` counts the shown items whose column a rule lacks."""

    repeated: int
    any_seen: bool
    any_shown: bool
    matched: list[bool]
    unknown: Counter[tuple[int, str]]

    @classmethod
    def of(cls, candidates: Candidates, settings: Settings, *, scored: bool) -> "Notices":
        unknown = Counter[tuple[int, str]]()
        if candidates.shown is not None:
            for reach in reaches(settings):
                unknown[reach] = candidates.shown.count_unknown(*reach)
        matched = [
            bool(len(candidates.item) and rule.matches_any(candidates)) for rule in rules_and_terms(settings)
        ]
        any_seen = scored and bool(candidates.frame["seen"].any())
        return cls(
            candidates.findings.repeated,
            any_seen,
            candidates.any_shown,
            matched,
            unknown,
        )


def reaches(settings: Settings) -> list[tuple[int, str]]:
    """How far each rule reaches back to shown items, and for which column."""
    return [reach for rule in settings.rules if isinstance(rule, RankedRule) for reach in rule.reach]


def issue(parts: list[Notices], settings: Settings, model: PartitionedModel | None, shown: int) -> None:
    """Warn as one process would. `shown` counts the items that were given as shown."""
    warn_of_repeats(sum(part.repeated for part in parts))
    if shown and not any(part.any_shown for part in parts):
        warn_of_strangers()
    for number, rule in enumerate(rules_and_terms(settings)):
        if not any(part.matched[number] for part in parts):
            warn_of_unmatched(rule)
    for (_, column), count in sum((part.unknown for part in parts), Counter[tuple[int, str]]()).items():
        warn_of_unknown(column, count)
    if model is not None and settings.curiosity_columns:
        warn_if_idle(model._tally, all_new=not any(part.any_seen for part in parts))

"""Where a comparison's instances come from: simulated families, a file, or a log's users."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from curiopt.data.tables import Table
from curiopt.studies.compare.instances import COUNT, SIZES, Instance, family_instances, user_instances
from curiopt.studies.compare.instances_file import read_instances
from curiopt.studies.wording import described
from curiopt_solvers.families import FEEDS, NAMES, too_large

if TYPE_CHECKING:
    from curiopt.curiosity.model import CuriosityModel
    from curiopt.data.log import Log
    from curiopt.reranking.settings import Settings


@dataclass(frozen=True)
class InstanceSet:
    """Instances, what a report should say of them, and the arguments of `compare` that add a recommender."""

    instances: list[Instance]
    facts: dict[str, object]
    ranking: dict[str, Any] = field(default_factory=dict)


def from_families(
    names: Iterable[str], *, n: int | list[int] | None, k: int | None, count: int | None, seed: int
) -> InstanceSet:
    """Simulated instances. "all" names every family, and None takes the default of `family_instances`."""
    largest = max(SIZES if n is None else [n] if isinstance(n, int) else n, default=0)
    families = [
        each for name in names for each in (_all(largest, count or COUNT) if name == "all" else [name])
    ]
    given: dict[str, Any] = {
        name: value for name, value in {"n": n, "k": k, "count": count}.items() if value is not None
    }
    made = family_instances(families, seed=seed, **given)
    sizes = ", ".join(map(str, dict.fromkeys(instance.problem.n for instance in made)))
    return InstanceSet(
        made,
        {"instances": f"{len(made):,} simulated", "families": ", ".join(families), "n": sizes, "seed": seed},
    )


def _all(n: int, count: int) -> tuple[str, ...]:
    if reason := too_large(FEEDS[0], n, count):
        logging.getLogger("curiopt").info(f"Left out the families with rules or terms: {reason}.")
    return NAMES if reason else NAMES + FEEDS


def from_file(path: Path, count: int | None) -> InstanceSet:
    """The first `count` instances of each family in a file, or all."""
    by_family: dict[str, list[Instance]] = {}
    for instance in read_instances(path):
        by_family.setdefault(instance.family, []).append(instance)
    taken = [instance for members in by_family.values() for instance in members[:count]]
    which = "all" if count is None else f"the first {count:,} of each family"
    return InstanceSet(taken, {"instances": f"{len(taken):,} from {path.name} ({which})"})


def from_log(
    curiosity: "CuriosityModel",
    log: "Log",
    settings: "Settings",
    *,
    name: str,
    count: int,
    seed: int,
    factorization: bool = False,
) -> InstanceSet:
    """Train the recommender that the settings name, and take the programs of `count` users of the log `name`."""
    # Only here, so that other comparisons load no recommender.
    from curiopt import pipeline
    from curiopt.models import CurMFCF
    from curiopt.pipeline.fitting import refuse_lower_is_better

    refuse_lower_is_better(settings)
    source = settings.candidates
    fitted = pipeline.with_vectors(
        pipeline.fit_recommender(log, curiosity, source, seed=seed), (*settings.rules, *settings.terms)
    )
    scored = fitted.curiosity.score(
        pipeline.with_pins(pipeline.propose(fitted, source, seed=seed), settings.rules)
    )
    named = replace(fitted.suited(settings), candidates={"model": fitted.recommender.name, **source})
    return replace(
        from_scored(scored, named, fitted.curiosity, name=name, count=count, seed=seed),
        ranking={"recommender": CurMFCF(curiosity=curiosity, seed=seed), "events": log}
        if factorization
        else {},
    )


def from_scored(
    scored: Table, settings: "Settings", history: "CuriosityModel | None", *, name: str, count: int, seed: int
) -> InstanceSet:
    """The programs of `count` users of the candidates `name`."""
    made = user_instances(scored, settings, count=count, seed=seed, history=history)
    return InstanceSet(
        made, {"instances": f"{len(made):,} users of {name}", **described(settings), "seed": seed}
    )

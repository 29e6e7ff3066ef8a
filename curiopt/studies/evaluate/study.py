"""Does reranking help these users? Models with and without it, beside popularity and replay."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from curiopt.curiosity.model import CuriosityModel
from curiopt.data.arguments import count, number
from curiopt.data.log import Events, as_log
from curiopt.data.progress import stage
from curiopt.data.tables import Table
from curiopt.errors import InputError
from curiopt.pipeline.fitting import refuse_lower_is_better
from curiopt.reranking.method import WORK_LIMIT
from curiopt.reranking.settings import Settings, rules_and_terms
from curiopt.studies import wording
from curiopt.studies.evaluate import claims, greedy, own_candidates
from curiopt.studies.evaluate.aims import aim_of, aims_of
from curiopt.studies.evaluate.changes import BETTER, WORSE, Comparison
from curiopt.studies.evaluate.examples import examples
from curiopt.studies.evaluate.holdout import Holdout, check_split, hold_out, read_events
from curiopt.studies.evaluate.judged import JudgedCandidates, control, plain
from curiopt.studies.evaluate.measures import Metric, OwnMetric, check_columns
from curiopt.studies.evaluate.sources import (
    Choice,
    Proposal,
    check_choice,
    check_room,
    propose,
    propose_baseline,
)
from curiopt.studies.evaluate.variants import (
    BASELINES,
    RERANKED,
    all_lists,
    baselines,
    relaxed_apart,
    side_by_side,
    variants_of,
)
from curiopt.studies.solving import solving

Models = Sequence[Choice] | Mapping[str, Choice]


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """What `evaluate` found. docs/evaluation.md defines the columns.

    Attributes
    ----------
    conclusion : tuple of str
        A few sentences, the verdict first.
    changes, examples : pandas.DataFrame
        The first model before and after reranking: a row for each metric, and a few users' lists.
    results : pandas.DataFrame
        A row for each model and ranking.
    baselines : pandas.DataFrame
        Under `Diversity` or `Calibration`, the first model's reranked lists beside the greedy rerankers': each one's
        objective, the constraints that it breaks, and its metrics. Otherwise it has no rows.
    relaxed : pandas.DataFrame
        The users with a relaxed budget, or no list, apart.
    lists : pandas.DataFrame
        Every list that was judged.
    """

    conclusion: tuple[str, ...]
    changes: pd.DataFrame
    examples: pd.DataFrame
    results: pd.DataFrame
    baselines: pd.DataFrame
    relaxed: pd.DataFrame
    lists: pd.DataFrame
    settings: Settings
    split: str


def evaluate(
    events: Events,
    items: Table | None = None,
    *,
    models: Models = (),
    candidates: Table | None = None,
    made_at: object = None,
    settings: Settings | None = None,
    metric: str | OwnMetric | None = None,
    min_gain: float = claims.MIN_GAIN,
    split: str = "time",
    test: float | None = None,
    test_from: object = None,
    grade: str | None = None,
    curiosity: CuriosityModel | None = None,
    derive_tags: int | None = None,
    solver: Any = "auto",
    time_limit: float | None = None,
    work_limit: float | None = WORK_LIMIT,
    threads: int | None = None,
    seed: int = 0,
) -> Evaluation:
    """Fit on the earlier events, make lists with and without reranking, and judge them on the later ones.

    Parameters
    ----------
    events, items : table
        The log, with user_id, item_id and timestamp, and the item table. Without one, the training events' own
        artist and tags describe the items.
    models : sequence or mapping, optional
        Names or unfitted models, in a mapping if you want to label them. By default, and for None, the one that
        `settings` would recommend with.
    candidates : table, optional
        Your own ranker's user_id, item_id and score, which are judged as given, ahead of any `models`. Their own
        novelty, curiousness and atp, if they have them, shape the lists.
    made_at : time, optional
        When `candidates` were made. The events from then on are the test period.
    settings : Settings, optional
        The program, its rules and terms, and where the models' candidates come from.
    metric : str or callable, optional
        What reranking is meant to improve, such as "new_share", "diversity:tags" or "mean:margin". A function
        takes all the lists as a DataFrame, and returns a Series by user_id in which higher is better. By default it
        is what the first term is for; else "novelty_fitness"; or with theta 0 and no budget, what the first rule is.
    min_gain : float, default 0.02
        A smaller relative gain in `metric` is called trivial.
    split : {"time", "user", "last"}
        One cut for all, a cut for each user, or each user's last event.
    test : float, default 0.2
        The last share of the events, or of each user's, to test on.
    test_from : time, optional
        The start of the test period, in place of `test`.
    grade : str, optional
        A column of `events`. A test event whose grade is 0 or less is no hit, and nDCG uses the grades.
    curiosity : CuriosityModel, optional
        Gives that model's options. A copy of it is fitted, and replaces any that a built-in model holds.
    derive_tags : int, optional
        Tag the items that have no tags with this many clusters.
    solver, time_limit, work_limit, threads
        As in `rerank`.
    seed : int, default 0
        Of training and of the bootstrap.

    Examples
    --------
    >>> from curiopt.data import simulate
    >>> found = evaluate(*simulate(users=40, items=300, events=4000), models=["item-cf"])
    >>> found.results["model"].unique().tolist()
    ['item-cf', 'popularity', 'replay']
    """
    settings = settings or Settings()
    how = solving(solver=solver, threads=threads, time_limit=time_limit, work_limit=work_limit)
    choices = check(settings, models, own=candidates is not None, metric=metric, min_gain=min_gain)
    own_candidates.check_period(candidates is not None, made_at, split, test, test_from)
    check_split(split, test, test_from)
    own = None
    if candidates is not None:
        own = own_candidates.checked(candidates, settings.k, lower_is_better=settings.lower_is_better)
    log = read_events(events, items, grade, curiosity)
    held_out = hold_out(as_log(log), split, test, test_from if own is None else made_at)
    holdout = Holdout.fit(
        log, held_out, items, curiosity=curiosity, derive_tags=derive_tags, grade=grade, seed=seed
    )
    asked = [] if metric is None else [Metric.named(metric)]
    check_columns(asked, holdout, None if choices else own, rules_and_terms(settings))

    proposals: dict[str, Proposal] = {}
    if own is not None:
        proposals[own_candidates.NAME] = own_candidates.admit(holdout, own, settings)
        holdout = proposals[own_candidates.NAME].holdout
    _add_proposals(proposals, holdout, choices, settings)
    chosen, first = list(proposals), next(iter(proposals.values()))
    exclude_seen = first.exclude_seen
    # Rules may read columns that only the caller's candidates have, so beside those the baselines are not reranked.
    for name in (name for name in BASELINES if own is None and name not in chosen):
        proposals[name] = propose_baseline(
            first.holdout, name, settings.candidates, exclude_seen=exclude_seen
        )
    with stage("Reranking"):
        steps = {
            label: variants_of(
                label,
                JudgedCandidates(proposal.holdout, proposal.candidates, settings),
                proposal.suited(settings),
                **how,
            )
            for label, proposal in proposals.items()
        }
    settings = first.suited(settings)
    variants = [variant for each in steps.values() for variant in each]
    variants += baselines(first.holdout, settings, exclude_seen=exclude_seen, beside=proposals)

    # Where the rules are all that the settings add to relevance, it is the rules that are judged.
    rules_alone = settings == control(settings)
    pairs = {
        label: (steps[label][0 if rules_alone else -2].lists, steps[label][-1].lists) for label in chosen
    }
    exact = steps[chosen[0]][-1].lists
    parts = settings.terms if settings.curiosity_columns else (*settings.terms, *settings.rules)
    aim = aim_of(parts, settings, exact.candidates) if metric is None else Metric.named(metric)
    with stage("Baselines") if settings.terms else nullcontext():
        rivals = greedy.greedy_lists(exact)
        beside = greedy.beside_exact(exact, rivals, [aim, *aims_of(settings.terms, exact.candidates)])
    with stage("Intervals"):
        results = side_by_side(variants, seed=seed)
        comparisons = {
            label: Comparison.of(before, after, [aim, *aims_of(settings.terms, after.candidates)])
            for label, (before, after) in pairs.items()
        }
    headline, *others = (
        verdict(label, comparison, settings, min_gain)
        + claims.rules_cost(steps[label][: 1 if rules_alone else -1])
        for label, comparison in comparisons.items()
    )
    row = results[results["ranking"] == RERANKED].to_dict("records")[0]
    numbers = replace(settings, candidates={})  # They need not be the first model's.
    return Evaluation(
        conclusion=(
            headline,
            f"That is with {wording.program(numbers)}, against "
            f"{wording.against(plain(numbers) if rules_alone else numbers)}.",
            wording.against_baselines(row),
            *greedy.sentence(beside),
            *others,
            f"The test period has {wording.judged(row, settings.k)}. {wording.how_split(holdout.label, split)}",
        ),
        changes=comparisons[chosen[0]].table(),
        examples=examples(*pairs[chosen[0]], aim),
        results=results,
        baselines=beside,
        relaxed=relaxed_apart(variants),
        lists=all_lists(
            {(each.model, each.ranking): each.lists for each in variants}
            | {(chosen[0], lists.name): lists for lists in rivals}
        ),
        settings=settings,
        split=holdout.label,
    )


def check(
    settings: Settings, models: Models, *, own: bool, metric: str | OwnMetric | None, min_gain: float
) -> list[tuple[str | None, Choice]]:
    """Refuse what can be refused before a log is read. Returns the models to fit, each with its label if given."""
    if metric is not None:
        Metric.named(metric)
    number(min_gain, "min_gain", 0, 1)
    count(settings.k, "k", least=1)
    if not own:
        refuse_lower_is_better(settings)
    choices = _labelled(models) or ([] if own else [(None, None)])
    for _, model in choices:
        check_room(settings.k, settings.candidates)
        check_choice(model, settings.candidates)
    return choices


def verdict(model: str, comparison: Comparison, settings: Settings, min_gain: float) -> str:
    """One sentence on what reranking does to a model's lists."""
    lists, aim = f"{model}'s lists", comparison.aim
    if comparison.obstacle:
        return f"{claims.NO_EVIDENCE}: for {lists}, the test period has {comparison.obstacle}."
    if aim.finding != BETTER:
        unclear = [] if aim.finding == WORSE else [f"{aim.metric.label} shows no clear gain"]
        return f"{claims.NO_EVIDENCE}: in {lists}, {wording.listing(unclear + claims.harms(comparison, {}))}."
    caveat = " at theta = 1, which gives the ranker's scores no weight" if settings.theta == 1 else ""
    if aim.gain.mean < min_gain:
        return f"Reranking {lists} brings a trivial gain{caveat}: {claims.balance(comparison, {})}."
    return f"When {lists} are reranked{caveat}, {claims.balance(comparison, {})}."


def _labelled(models: Models) -> list[tuple[str | None, Choice]]:
    if isinstance(models, Mapping):
        return [(str(label), model) for label, model in models.items()]
    if isinstance(models, str) or not isinstance(models, Sequence):
        return [(None, models)]
    return [(None, model) for model in models]


def _add_proposals(
    found: dict[str, Proposal], holdout: Holdout, choices: list[tuple[str | None, Choice]], settings: Settings
) -> None:
    """Fit each model, and add its candidates under its label."""
    for label, model in choices:
        source = settings.candidates
        source = {**source, "exclude_seen": False} if model == "replay" else source
        proposal = propose(holdout, model, source, rules_and_terms(settings))
        if (label or proposal.name) in found:
            raise InputError(
                f"Two models are called {label or proposal.name}. Give each once, or label them."
            )
        found[label or proposal.name] = proposal

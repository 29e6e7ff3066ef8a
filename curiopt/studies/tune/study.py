"""Which numbers should I ship? Sweep them on a validation set, and confirm the choice once on a test set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from curiopt import pipeline
from curiopt.curiosity.model import CuriosityModel
from curiopt.data.arguments import share
from curiopt.data.log import Events, Log, as_log
from curiopt.data.progress import stage
from curiopt.data.tables import Table, as_frame
from curiopt.errors import InputError
from curiopt.models.protocol import Recommender
from curiopt.pipeline.fitting import refuse_lower_is_better
from curiopt.reranking.method import WORK_LIMIT
from curiopt.reranking.settings import Settings, rules_and_terms
from curiopt.studies import wording
from curiopt.studies.evaluate import claims, own_candidates, sources
from curiopt.studies.evaluate.aims import aim_of, aims_of
from curiopt.studies.evaluate.changes import Comparison
from curiopt.studies.evaluate.examples import examples
from curiopt.studies.evaluate.holdout import Holdout, check_split, hold_out, read_events, share_to_test
from curiopt.studies.evaluate.judged import control
from curiopt.studies.evaluate.measures import PRECISION, OwnMetric, check_columns
from curiopt.studies.evaluate.variants import Variant, relaxed_apart, side_by_side
from curiopt.studies.solving import solving
from curiopt.studies.tune import trade_off
from curiopt.studies.tune.choice import choose
from curiopt.studies.tune.costs import constraint_costs
from curiopt.studies.tune.goal import Goal
from curiopt.studies.tune.grid import Grid, Sweep
from curiopt.studies.tune.periods import Period
from curiopt.studies.tune.sweep import Sweeper
from curiopt.studies.tune.verdict import CONFIRMED, UNCERTAIN, judge

VALIDATION = 0.2


@dataclass(frozen=True, eq=False, kw_only=True)
class Tuning:
    """What `tune` found. docs/tuning-constraints.md defines the verdicts and the columns.

    Attributes
    ----------
    conclusion : tuple of str
        A few sentences, the verdict first.
    verdict : {"confirmed", "uncertain", "trivial", "too costly", "no evidence"}
    settings : Settings
        What to ship: `chosen` after the first two verdicts, and otherwise relevance under the given rules.
    chosen : Settings
        The best on the validation set.
    results, costs : pandas.DataFrame
        A row for each setting, and one for each constraint and term of `chosen`, on the validation set.
    changes, examples, confirmation, relaxed : pandas.DataFrame
        `chosen` on the test set, as `evaluate` gives its changes, examples, results and relaxed users.
    """

    conclusion: tuple[str, ...]
    verdict: str
    settings: Settings
    chosen: Settings
    changes: pd.DataFrame
    examples: pd.DataFrame
    results: pd.DataFrame
    costs: pd.DataFrame
    confirmation: pd.DataFrame
    relaxed: pd.DataFrame
    metric: str
    floors: dict[str, float]
    keep: float
    validation_split: str
    test_split: str


def tune(
    events: Events | None = None,
    items: Table | None = None,
    *,
    settings: Settings | None = None,
    model: Recommender | None = None,
    candidates: Table | None = None,
    made_at: object = None,
    metric: str | OwnMetric | None = None,
    keep: float = 0.99,
    floors: Mapping[str, float] | None = None,
    min_gain: float = claims.MIN_GAIN,
    sweep: Sweep | None = None,
    steps: int = 21,
    thetas: Iterable[float] | None = None,
    cs: Iterable[float | None] | None = None,
    ks: Iterable[int] | None = None,
    alphas: Iterable[float] | None = None,
    split: str = "time",
    validation: float = VALIDATION,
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
) -> Tuning | trade_off.TradeOff:
    """Find the setting that is best in one metric and keeps floors on others, and confirm it on other data.

    The log is cut into training, validation and test events, in that order. Your own `candidates` are instead
    swept on a random half of their users, and confirmed on the other half. Without `events`, they are
    judged by the relevance that they keep, in precision's place.

    Parameters
    ----------
    events, items, candidates, made_at, min_gain
        As in `evaluate`.
    metric : str or callable, optional
        What to improve, as in `evaluate`. By default it is what the first swept term or rule is for, and else
        "novelty_fitness".
    settings : Settings, optional
        Everything that is not swept. The control is these at theta 0, with no budget and no terms.
    model : recommender, optional
        An unfitted model, built in or your own, in place of the one that `settings` names.
    keep : float, default 0.99
        The share of the control's precision to keep.
    floors : mapping, optional
        The same for other metrics, as in ``{"new_share": 0.9}``. Where lower is better, 0.9 allows a rise of 10%.
    sweep : mapping, optional
        The values of any numbers of the program, as in ``{"MaxPerGroup.limit": [1, 2, 3]}``. Theta and c then
        stay as `settings` has them, unless they are named too, with None for their default values.
    steps : int, default 21
        How many default values theta and c each have. Those of c come from the data.
    thetas, cs : iterable of float, optional
        Your own values. Theta 0 and no budget are added.
    ks : iterable of int, optional
        More values of K. Each has its own choice, and that of `settings.k` is confirmed.
    alphas : iterable of float, optional
        Train SPR at each of these popularity weights.
    validation : float, default 0.2
        The share of the events to sweep on. Under ``split="last"`` it is each user's last event but one.
    split, test, test_from, grade, curiosity, derive_tags, solver, time_limit, work_limit, threads, seed
        As in `evaluate`.

    Returns
    -------
    Tuning, or without a log TradeOff

    Examples
    --------
    >>> from curiopt.data import simulate
    >>> tuned = tune(*simulate(users=40, items=300, events=4000), thetas=[0.5, 1], cs=[1])
    >>> tuned.results[["theta", "c"]].to_numpy().tolist()
    [[0.0, 1.0], [0.0, inf], [0.5, 1.0], [0.5, inf], [1.0, 1.0], [1.0, inf]]
    """
    settings, goal = settings or Settings(), Goal.of(metric, keep, floors, min_gain)
    grid = Grid.of(settings, sweep=sweep, thetas=thetas, cs=cs, ks=ks, alphas=alphas, steps=steps)
    how = solving(solver=solver, threads=threads, time_limit=time_limit, work_limit=work_limit)
    if events is None:
        for_a_log = {
            "made_at": made_at, "model": model, "ks": ks, "alphas": alphas, "test": test, "test_from": test_from,
            "grade": grade, "curiosity": curiosity, "derive_tags": derive_tags,
            "split": None if split == "time" else split,
            "validation": None if validation == VALIDATION else validation,
        }  # fmt: skip
        trade_off.check(grid, has_candidates=candidates is not None, for_a_log=for_a_log)
        scored = as_frame(candidates, "candidates")
        scored = scored if items is None else pipeline.with_item_columns(scored, as_frame(items, "items"))
        return trade_off.trade_off(scored, settings, grid, goal, **how)
    own_candidates.check_period(candidates is not None, made_at, split, test, test_from)
    check_split(split, test, test_from)
    check(
        settings, grid, own=candidates is not None, split=split, validation=validation, test=test, model=model
    )
    own = (
        None
        if candidates is None
        else own_candidates.checked(candidates, max(grid.ks), lower_is_better=settings.lower_is_better)
    )
    log, parts = read_events(events, items, grade, curiosity), rules_and_terms(settings)
    fit = partial(
        Holdout.fit, items=items, curiosity=curiosity, derive_tags=derive_tags, grade=grade, seed=seed
    )

    def period(holdout: Holdout, given: sources.Proposal | None = None) -> Period:
        return Period(holdout, given or model, parts, name_alpha=alphas is not None, **how)

    with stage("Splitting"):
        later = hold_out(as_log(log), split, test, test_from if own is None else made_at)

    if own is None:
        past = log.take(later.training) if isinstance(log, Log) else log[later.training]
        earlier = hold_out(
            as_log(past), split, None if split == "last" else validation / (1 - share_to_test(test))
        )
        first = period(fit(past, earlier, name="validation"))
        del past
        if model is not None:
            settings = replace(settings, candidates=sources.recording(settings.candidates, model))
        elif alphas is None:
            settings = replace(
                settings, candidates=sources.spelled_out(settings.candidates, first.holdout.training)
            )
    else:
        proposal = own_candidates.admit(fit(log, later), own, settings)
        first, second = (
            period(half, replace(proposal, holdout=half)) for half in own_candidates.halves(proposal.holdout)
        )
        settings = replace(settings, candidates=sources.without_model(settings.candidates))
    check_columns(goal.metrics, first.holdout, own, parts)
    if grid.alphas == (None,):
        settings = first.suited(settings)
    # The theta that is chosen holds only on this scale, so the settings must not leave it open.
    settings = replace(settings, relevance=str(settings.relevance))
    if not goal.named:
        source = sources.with_alpha(settings.candidates, grid.alphas[0])
        read = first.candidates(replace(settings, candidates=source))
        goal = replace(goal, metric=aim_of(grid.parts(settings), grid.widest(settings), read))

    swept = {k: _sweep(first, replace(settings, k=k), grid, goal, **how) for k in grid.ks}
    rows, chosen, fallback = swept[settings.k]
    with stage("Costs"):
        costs = constraint_costs(first.candidates(chosen), chosen, goal.metric, **how)
        validated = _compared(first.variants(chosen, fallback), chosen, goal)
    validation_split = first.holdout.label
    del first  # Its models and candidates make room for those of the test period.

    with stage("Confirming"):
        if own is None:
            second = period(fit(log, later))
        variants = second.variants(chosen, fallback)
        tested = _compared(variants, chosen, goal)
        confirmation = side_by_side(variants + second.baselines(fallback), seed=seed)
    program, against = wording.program(chosen, grid.numbers(chosen)), wording.against(fallback)
    verdict, headline = judge(validated, tested, goal, chosen=program, control=against)
    conclusion = [
        headline + claims.rules_cost(variants[:-1]),
        f"Those figures are from the test set, with {program}, against {against}.",
        wording.against_baselines(confirmation.iloc[len(variants) - 1].to_dict()),
        f"That setting was the best of {len(rows):,} on the validation set, where {_movements(validated)}.",
        f"The validation set has {wording.judged(validated.after, settings.k)}. The test set has "
        f"{wording.judged(tested.after, settings.k)}. {wording.how_split(second.holdout.label, split)}",
    ]
    if "model" not in chosen.candidates:
        conclusion.append(
            f"The candidates came from your own {type(model).__name__ if own is None else 'ranker'}, which settings "
            "cannot name. Serve by reranking its candidates."
        )
    return Tuning(
        conclusion=tuple(conclusion),
        verdict=verdict,
        settings=chosen if verdict in (CONFIRMED, UNCERTAIN) else fallback,
        chosen=chosen,
        changes=tested.table(),
        examples=examples(variants[-2].lists, variants[-1].lists, goal.metric),
        results=pd.concat([table for table, _, _ in swept.values()], ignore_index=True),
        costs=costs,
        confirmation=confirmation,
        relaxed=relaxed_apart(variants),
        metric=goal.metric.name,
        floors={floored.name: kept for floored, kept in goal.floors.items()},
        keep=goal.floors[PRECISION],
        validation_split=validation_split,
        test_split=second.holdout.label,
    )


def check(
    settings: Settings,
    grid: Grid,
    *,
    own: bool,
    split: str,
    validation: float,
    test: float | None,
    model: Recommender | None = None,
) -> None:
    """Refuse what can be refused before a log is read. `own` says whether the caller gives the candidates."""
    if validation != VALIDATION and (own or split == "last"):
        taken = "half of the users" if own else "each user's last event but one"
        raise InputError(
            f"The validation set is {taken} here, not a share of the events. Leave validation out."
        )
    if own:
        if model is not None or grid.alphas != (None,):
            raise InputError("With your own candidates no model is fitted. Leave model and alphas out.")
        return
    refuse_lower_is_better(settings)
    test = share_to_test(test)
    if share(validation, "validation") + test >= 1:
        raise InputError(
            f"validation {validation:g} and test {test:g} leave no events to train on. Lower them."
        )
    if isinstance(model, str):
        raise InputError(
            f"Name a built-in model in the settings: Settings(candidates={{'model': {model!r}}})."
        )
    if model is not None and grid.alphas != (None,):
        raise InputError("alphas are for the built-in spr. Leave model out, or alphas.")
    sources.check_room(max(grid.ks), settings.candidates)
    for alpha in grid.alphas:
        sources.check_choice(model, sources.with_alpha(settings.candidates, alpha))


def _sweep(
    period: Period, settings: Settings, grid: Grid, goal: Goal, **how: Any
) -> tuple[pd.DataFrame, Settings, Settings]:
    """One K's rows, its chosen setting, and its control, which has the most precise of the alphas."""
    by_alpha = [
        replace(settings, candidates=sources.with_alpha(settings.candidates, alpha)) for alpha in grid.alphas
    ]
    controls = [(control(own), period.candidates(own).solve(control(own), **how)) for own in by_alpha]
    baseline, before = max(controls, key=lambda pair: float(pair[1].precision.mean()))
    sweeper = Sweeper(grid, goal, baseline, before, **how)
    cells = [cell for own in by_alpha for cell in sweeper.cells(period.candidates(own), own)]
    # The grid may lack the control, or hold it many times, as where the decay of a term without weight is swept.
    place = next((place for place, cell in enumerate(cells) if cell.is_control), None)
    cells = [replace(cell, is_control=own == place) for own, cell in enumerate(cells)]
    if place is None:
        cells.insert(0, sweeper.control)
    table = choose(cells, goal)
    if grid.alphas != (None,):
        table.insert(0, "alpha", [sources.alpha_of(cell.settings.candidates) for cell in cells])
    return table, cells[int(table["chosen"].argmax())].settings, baseline


def _compared(variants: list[Variant], chosen: Settings, goal: Goal) -> Comparison:
    before, after = variants[-2].lists, variants[-1].lists
    return Comparison.of(before, after, [*goal.metrics, *aims_of(chosen.terms, after.candidates)])


def _movements(comparison: Comparison) -> str:
    changes = dict.fromkeys([comparison.aim, comparison[PRECISION]])
    return wording.listing(
        [
            f"{c.metric.label} went from {c.before:.3f} to {c.after:.3f}"
            if c.users
            else f"{c.metric.label} was undefined"
            for c in changes
        ]
    )

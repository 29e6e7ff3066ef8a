"""The two entrances: from a log or a saved model to lists, and from your own candidates to lists."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from curiopt.curiosity.log_labels import log_and_items
from curiopt.curiosity.model import CuriosityModel
from curiopt.data import arguments
from curiopt.data.atomic import PathLike
from curiopt.data.log import Events, Log
from curiopt.data.progress import stage
from curiopt.data.tables import Table, as_frame
from curiopt.errors import InputError
from curiopt.models.protocol import Recommender
from curiopt.pipeline import fitting
from curiopt.pipeline.outputs import Outputs
from curiopt.pipeline.proposing import Proposer
from curiopt.pipeline.results import Recommendations
from curiopt.pipeline.scoring import VECTOR, Scorer, warn_of_absent
from curiopt.pipeline.serving import chunks_of, serve
from curiopt.reranking.method import GAP, WORK_LIMIT, Method
from curiopt.reranking.settings import Settings, rules_and_terms
from curiopt.terms import Calibration
from curiopt_solvers.dispatch.protocol import SolverLike

_SOURCE = ("n", "exclude_seen", "past_items")
_PROGRAM = tuple(field.name for field in fields(Settings) if field.name != "candidates")


def recommend(
    events: Events | None = None,
    items: Table | None = None,
    *,
    model: PathLike | None = None,
    recommender: str | Recommender | None = None,
    curiosity: CuriosityModel | None = None,
    settings: Settings | None = None,
    users: Iterable[Any] | None = None,
    exclude_items: Iterable[Any] = (),
    derive_tags: int | None = None,
    seed: int = 0,
    at: object = None,
    shown: Table | None = None,
    output: PathLike | Outputs | None = None,
    solver: SolverLike = "auto",
    time_limit: float | None = None,
    work_limit: float | None = WORK_LIMIT,
    threads: int | None = None,
    gap: float = GAP,
    **options: Any,
) -> Recommendations:
    """Make each user's list from a log: fit both models, draw candidates, and solve each user's program.

    This is the job of the command `curiopt recommend`. It works through the users in chunks, unless a rule spans
    them all.

    Parameters
    ----------
    events : table
        user_id, item_id and timestamp. Without timestamps there is no novelty, and lists go by relevance, rules
        and terms.
    items : table, optional
        item_id, artist, tags, and any columns that rules and terms read. If it has no column vector,
        ``Diversity("vector", weight)`` reads the recommender's item factors. By default, the log's own artist and
        tags columns describe the items.
    model : path, optional
        A file of `curiopt fit`, in place of `events` and `items`.
    recommender : str or Recommender, optional
        A name from `curiopt.models.NAMES`; a built-in model, of which a copy is fitted; or an object of your own
        with `fit` and `recommend`, which is itself fitted. By default, two-stage.
    curiosity : CuriosityModel, optional
        A model with the settings to use. A copy is fitted.
    settings : Settings, optional
        The program and the choice of candidates, as from ``Settings.load``. Other arguments win over it.
    users : iterable of ids, optional
        By default, everyone in the log.
    exclude_items : iterable of ids, optional
        Items that no one is offered.
    derive_tags : int, optional
        Tag the items that have no tags with so many clusters of what users have together.
    seed : int, default 0
    at : time, optional
        When the lists are shown. By default, just after each user's last event.
    output : path, optional
        Write the lists there as they are made, and keep none in memory: .csv, .tsv, .jsonl or .parquet.
    shown, solver, time_limit, work_limit, threads, gap
        As in `rerank`.
    **options
        k, theta, c, rules, terms, discount, relevance, on_infeasible, on_conflict, slack and objective, as in
        `rerank`. For the candidates: n (50 for each user), exclude_seen, and past_items (more, from the user's past).
        Where two-stage offers past items, relevance is "exp" by default, and theta then 0.305.

    Returns
    -------
    Recommendations
        With `lists`, `summary`, `status`, `objective`, `bound`, `gap` and `describe()`, as from `rerank`.

    References
    ----------
    Zhao and Lee, "How Much Novelty is Relevant? It Depends on Your Curiosity", SIGIR 2016.

    Examples
    --------
    >>> import curiopt
    >>> events, items = curiopt.data.simulate(users=20, items=200, events=2000)
    >>> result = recommend(events, items, k=5, rules=[curiopt.rules.MaxPerGroup("artist", 2)])
    >>> str(result.status), len(result.lists)
    ('optimal', 100)
    """
    Method.of(solver, time_limit, work_limit, threads)
    solving = {"solver": solver, "time_limit": time_limit, "work_limit": work_limit, "threads": threads}
    solving["gap"] = arguments.number(gap, "gap", 0, 1)
    outputs = output if isinstance(output, Outputs | None) else Outputs(Path(output))
    if outputs is not None:
        outputs.check([model])
    pages = None if shown is None else as_frame(shown, "shown")
    proposer, scorer, settings = _prepare(
        events, items, model=model, recommender=recommender, curiosity=curiosity, settings=settings, users=users,
        exclude_items=exclude_items, derive_tags=derive_tags, seed=seed, at=at, **options,
    )  # fmt: skip
    chunks = chunks_of(proposer, settings)
    return serve(chunks, scorer, settings, solving, users=len(proposer.users), shown=pages, outputs=outputs)


def scored_candidates(
    events: Events | None, items: Table | None, **given: Any
) -> tuple[pd.DataFrame, Settings, Scorer]:
    """`recommend` up to its reranking, for a cluster: all candidates, the settings to use, and their scorer."""
    proposer, scorer, settings = _prepare(events, items, **given)
    candidates = proposer(proposer.users)
    proposer.finish()
    with stage("Scoring"):
        scored = scorer.score(candidates)
    scorer.warn_if_idle(settings, all_new=not scored["seen"].any())
    return scored, settings, scorer


def rerank_table(
    candidates: pd.DataFrame,
    settings: Settings,
    solving: Mapping[str, Any],
    *,
    model: PathLike | None = None,
    log: Log | None = None,
    items: pd.DataFrame | None = None,
    curiosity: CuriosityModel | None = None,
    derive_tags: int | None = None,
    seed: int = 0,
    at: object = None,
    shown: pd.DataFrame | None = None,
    outputs: Outputs | None = None,
    **options: Any,
) -> Recommendations:
    """The job of `curiopt rerank`. Novelty comes from a saved `model`, from a `log`, or with the candidates.

    `solving` has any of solver, time_limit, work_limit, threads and gap. Without `outputs`, the lists are kept in
    the result. The rest is as in `recommend`: the options win over the settings.
    """
    if outputs is not None:
        outputs.check([model])
    settings, fitted, timeless = replace(settings, **options), None, log is not None and log.time is None
    if model is not None:
        has_vectors = VECTOR in {str(name).casefold() for name in candidates.columns}
        fitted, timeless = fitting.load_curiosity(
            model, items, () if has_vectors else rules_and_terms(settings)
        )
    if timeless and not set(settings.curiosity_columns) <= set(candidates.columns):
        settings = _by_relevance(settings, options)
    if log is not None:
        fitted = fitting.fit_curiosity(
            curiosity or CuriosityModel(), log, items, derive_tags=derive_tags, seed=seed, need_times=False
        )
    elif model is None:
        refuse_what_needs_a_log(settings, at)
        if items is not None:
            warn_of_absent(candidates, items)
    if fitted is not None:
        fitting.check_stimulus(fitted, candidates)
    scorer = Scorer(settings, fitted, items=items, timeless=timeless, at=at)
    users = candidates["user_id"].nunique()
    return serve([candidates], scorer, settings, solving, users=users, shown=shown, outputs=outputs)


def _prepare(
    events: Events | None,
    items: Table | None,
    *,
    model: PathLike | None = None,
    recommender: str | Recommender | None = None,
    curiosity: CuriosityModel | None = None,
    settings: Settings | None = None,
    users: Iterable[Any] | None = None,
    exclude_items: Iterable[Any] = (),
    derive_tags: int | None = None,
    seed: int = 0,
    at: object = None,
    **options: Any,
) -> tuple[Proposer, Scorer, Settings]:
    """Fit or load the models."""
    settings = _laid_over(settings, recommender, options)
    own = None if isinstance(recommender, str) else recommender
    if not isinstance(curiosity, CuriosityModel | None):
        raise InputError(f"curiosity must be a CuriosityModel, not {type(curiosity).__name__}.")
    if curiosity is not None and type(curiosity).score is not CuriosityModel.score:
        raise InputError(
            f"recommend takes only the settings of a {type(curiosity).__name__}, and would not call its score. "
            "Score the candidates with it, and rerank them."
        )
    fitting.refuse_lower_is_better(settings)
    if model is not None:
        if any(given is not None for given in (events, items, own, curiosity, derive_tags)):
            raise InputError(
                "A saved model is fitted already. Leave out events, items and what says how to fit."
            )
        fitted = fitting.with_vectors(fitting.load(model, settings.candidates), rules_and_terms(settings))
        settings = _by_relevance(settings, options) if fitted.timeless else settings
    elif events is not None:
        fitting.check_source(settings.candidates)
        unfitted = CuriosityModel(**curiosity.settings) if curiosity else CuriosityModel()
        log, table = log_and_items(events, items, unfitted._settings)
        settings = _by_relevance(settings, options) if log.time is None else settings
        fitted = fitting.fit(
            log, table, settings, curiosity=unfitted, recommender=own, derive_tags=derive_tags, seed=seed
        )
    else:
        raise InputError("Give events, or the path of a saved model as model=.")
    settings = fitted.suited(settings)
    scorer = Scorer(settings, fitted.curiosity, timeless=fitted.timeless, at=at)
    proposer = Proposer(
        fitted,
        settings.candidates,
        users=users,
        rules=settings.rules,
        excluded=exclude_items,
        seed=seed,
        as_chances=settings.relevance == "exp",
    )
    return proposer, scorer, settings


def _laid_over(settings: Settings | None, recommender: object, options: Mapping[str, Any]) -> Settings:
    """The settings, with the other arguments laid over them."""
    if not isinstance(settings, Settings | None):
        raise InputError(
            f"settings must be a Settings, not {type(settings).__name__}. Use Settings.load(path)."
        )
    if unknown := [name for name in options if name not in (*_PROGRAM, *_SOURCE)]:
        raise InputError(
            f"recommend has no option {unknown[0]}. Choose from: {', '.join(_PROGRAM + _SOURCE)}."
        )
    settings = settings or Settings()
    source = dict(settings.candidates)
    if recommender is not None and recommender != source.get("model"):
        source = {key: value for key, value in source.items() if key in _SOURCE}
        source |= {"model": recommender} if isinstance(recommender, str) else {}
    source |= {key: options[key] for key in _SOURCE if options.get(key) is not None}
    return replace(settings, candidates=source, **{key: options[key] for key in _PROGRAM if key in options})


def _by_relevance(settings: Settings, options: Mapping[str, Any]) -> Settings:
    """The settings for a log without times. A theta or c that was asked for is refused, and a default is dropped."""
    usual = Settings(relevance=settings.relevance)
    for name, value, default, without in (
        ("theta", settings.theta, usual.theta, 0),
        ("c", settings.c, usual.c, None),
    ):
        if value != without and (name in options or value != default):
            raise InputError(
                f"{name} is {value:g}, which needs novelty, but the log has no times. "
                f"Leave {name} out, or give times."
            )
    logging.getLogger("curiopt").info(
        "The log has no times, so lists go by relevance: theta 0 and no budget."
    )
    return replace(settings, theta=0, c=None)


def refuse_what_needs_a_log(settings: Settings, at: object) -> None:
    """Stop a run with neither a model nor a log, if it asks for a time or for histories."""
    if at is not None:
        raise InputError("--at has no effect without --model or --events. Leave it out.")
    for term in settings.terms:
        if isinstance(term, Calibration) and term.target is None:
            raise InputError(
                f"{term.name} matches each user's history. Give --model or --events, or a target in --settings."
            )

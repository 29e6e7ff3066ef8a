"""Fitting the curiosity model and a recommender, and the file that holds both."""

import dataclasses
import json
import logging
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from curiopt import models
from curiopt.candidates.described import Described
from curiopt.curiosity.model import CuriosityModel
from curiopt.curiosity.storage import SECTION
from curiopt.data.archive import Section, read_section, section_names, write_archive
from curiopt.data.atomic import PathLike
from curiopt.data.ids import id_text
from curiopt.data.limits import check_candidates
from curiopt.data.log import Log
from curiopt.data.progress import stage
from curiopt.data.tables import as_frame, require_columns, spelling_in
from curiopt.errors import CurioptWarning, InputError
from curiopt.models.base import Model
from curiopt.models.protocol import Recommender
from curiopt.pipeline.own import OwnRecommender
from curiopt.pipeline.scoring import VECTOR, check_columns
from curiopt.reranking.settings import Settings, rules_and_terms

Source = Mapping[str, Any]

CANDIDATES = 50
_DEFAULT = "two-stage"
_SERVING = ("n", "exclude_seen", "past_items")
# A log without times is saved under this name, so that it is never loaded as a curiosity model.
_TIMELESS_SECTION = "history"


@dataclass(frozen=True, eq=False)
class Fitted:
    """Both models, and how to draw candidates unless a run says otherwise."""

    curiosity: CuriosityModel
    recommender: Model | OwnRecommender
    serving: Source

    @property
    def timeless(self) -> bool:
        """Whether the log had no times. Then `curiosity` gives only who had what, and the item table."""
        return bool(self.serving.get("timeless"))

    def suited(self, settings: Settings) -> Settings:
        """The settings, with what they leave open chosen for these candidates."""
        exclude_seen = {**self.serving, **settings.candidates}["exclude_seen"]
        return suited(settings, self.recommender.name, exclude_seen=exclude_seen)

    def save(self, path: PathLike) -> None:
        """Write one file, from which each model can also be loaded alone."""
        if isinstance(self.recommender, OwnRecommender):
            raise InputError(
                f"{self.recommender.name} is not one of curiopt's models, so a file cannot hold it."
            )
        sections = {
            _TIMELESS_SECTION if self.timeless else SECTION: self.curiosity.to_section(),
            "recommender": self.recommender.to_section(),
            "serving": Section(dict(self.serving), {}),
        }
        write_archive(path, sections)


def suited(settings: Settings, recommender: str, *, exclude_seen: bool) -> Settings:
    """Two-stage's chance of a hit is the default relevance, unless every item is new and so every chance small."""
    return settings.for_log_chances() if recommender == _DEFAULT and not exclude_seen else settings


def refuse_lower_is_better(settings: Settings) -> None:
    """Refuse that setting where a recommender gives the scores."""
    if settings.lower_is_better:
        raise InputError(
            "lower_is_better (--lower-is-better) is for your own candidates: a recommender's best score is its "
            "highest. Leave it out."
        )


def fit(
    log: Log,
    items: pd.DataFrame | None,
    settings: Settings,
    *,
    curiosity: CuriosityModel,
    recommender: Recommender | None = None,
    derive_tags: int | None = None,
    seed: int = 0,
) -> Fitted:
    """Fit both models for these settings. What the settings need and cannot get is refused before training.

    The settings' `candidates` choose the recommender, and their rules and terms say which columns must exist.
    `curiosity` is itself fitted. The rest is as in `recommend`, but a recommender's name goes in the settings.
    """
    source, timeless = settings.candidates, log.time is None
    curiosity = fit_curiosity(curiosity, log, items, derive_tags=derive_tags, seed=seed, need_times=False)
    model, serving = _choose(log, curiosity, source, seed, recommender)
    if factors := _needs_factors(curiosity, rules_and_terms(settings)):
        _require_factors(model)
    if isinstance(model, Model):  # Another recommender may bring columns of its own.
        check_columns(curiosity, rules_and_terms(settings), timeless=timeless, more=[VECTOR] * factors)
    return with_vectors(_trained(log, curiosity, model, serving), rules_and_terms(settings))


def fit_recommender(log: Log, curiosity: CuriosityModel, source: Source, *, seed: int) -> Fitted:
    """Train the model that `source` names, or else the default for this log.

    Score its candidates with the curiosity model that comes back, whose curves may have been fitted again.
    """
    return _trained(log, curiosity, *_choose(log, curiosity, source, seed, None))


def with_vectors(fitted: Fitted, parts: Iterable[Described]) -> Fitted:
    """Put the item factors into the item table, if a rule or term reads the column vector and there is none."""
    if not _needs_factors(fitted.curiosity, parts):
        return fitted
    _require_factors(model := fitted.recommender)
    if isinstance(model, Model):
        ids, cells = model._seen.items.ids, np.fromiter(model._item_factors(), object)
    else:
        table = as_frame(model.item_vectors(), "item_vectors()")
        require_columns(table, ["item_id", VECTOR], "item_vectors()")
        ids, cells = table["item_id"].to_numpy(), table[VECTOR].to_numpy()
    return dataclasses.replace(fitted, curiosity=fitted.curiosity._with_column(VECTOR, ids, cells))


def load(path: PathLike, source: Source) -> Fitted:
    """Read what `Fitted.save` wrote, and refuse a `source` that asks for another recommender."""
    with stage("Reading"):
        model = models.load(path)
        if (name := source.get("model", model.name)) != model.name:
            raise InputError(f"{path} holds the recommender {model.name}, not {name}. Fit it again.")
        asked = models.create(name, **{**_options(model), **source.get("options", {})})
        held = _as_saved(model)
        for option, value in _as_saved(asked).items():
            if held[option] != value:
                raise InputError(
                    f"{path} was fitted with {option} = {held[option]}, not {value}. Fit it again."
                )
        serving = read_section(path, "serving").settings
        curiosity = CuriosityModel._read(path, _TIMELESS_SECTION if serving.get("timeless") else SECTION)
    return _with_matching_curves(Fitted(curiosity, model, serving), source)


def load_curiosity(
    path: PathLike, items: pd.DataFrame | None, parts: Iterable[Described]
) -> tuple[CuriosityModel, bool]:
    """What reranking needs of a saved model, with `items` added, and whether its log had no times.

    The recommender is read only if a rule or term needs its item factors.
    """
    with stage("Reading"):
        held = section_names(path)
        timeless = _TIMELESS_SECTION in held
        curiosity = CuriosityModel._read(path, _TIMELESS_SECTION if timeless else SECTION)
        if items is not None:
            curiosity.update(None, items)
        if "recommender" in held and _needs_factors(curiosity, parts):
            curiosity = with_vectors(Fitted(curiosity, models.load(path), {}), parts).curiosity
    return curiosity, timeless


def check_source(source: Source) -> None:
    """Refuse what can be refused before any file is read."""
    check_candidates(source.get("n", CANDIDATES) + source.get("past_items", 0), "each user")
    if "model" in source:
        models.create(source["model"], **{"curiosity": CuriosityModel(), **source.get("options", {})})
    elif source.get("options"):
        raise InputError(
            f"The option {next(iter(source['options']))} needs a recommender. Name one, as in --recommender spr."
        )


def fit_curiosity(
    curiosity: CuriosityModel,
    log: Log,
    items: pd.DataFrame | None,
    *,
    derive_tags: int | None,
    seed: int,
    need_times: bool = True,
) -> CuriosityModel:
    """Fit the curiosity model, on tags derived from co-occurrence if `derive_tags` gives their number."""
    if items is not None and len(items) and (log.items.codes(items["item_id"], "items: item_id") < 0).all():
        message = (
            f"The item table has none of the log's items: its ids are like {items['item_id'].iloc[0]}, and the "
            f"log's like {log.items.ids[0]}. Check --item-column and --items-id-column."
        )
        warnings.warn(message, CurioptWarning, stacklevel=2)
    if derive_tags:
        with stage("Deriving tags"):
            items = _with_tags(items, models.derive_tags(log, tags=derive_tags, seed=seed))
    with stage("Curiosity"):
        if log.time is None and not need_times:
            return curiosity._without_times(log, items)
        curiosity.fit(log, items)
    name = curiosity._settings.stimulus
    if name is None or log.stimulus is None or (items is not None and spelling_in(items, name)):
        return curiosity
    # A recommender's candidates have no column but their score.
    means = np.bincount(log.item, log.stimulus) / np.bincount(log.item)
    if not np.allclose(means[log.item], log.stimulus):
        logging.getLogger("curiopt").info(
            f"A recommender's candidates take their item's mean {name} in the log."
        )
    return curiosity._with_column(name, log.items.ids, means)


def check_stimulus(curiosity: CuriosityModel, candidates: pd.DataFrame) -> None:
    """Refuse a caller's own candidates that lack a stimulus which only the events have."""
    name = curiosity._settings.stimulus
    if name in curiosity._fitted().catalogue.derived and not spelling_in(candidates, name):
        raise InputError(
            f"candidates: no {name} column, which is the stimulus. Give it with the candidates, or in the item table."
        )


def describe(model: Model | OwnRecommender) -> str:
    """A recommender's name, with a blend's members."""
    members = model._settings()["options"].get("models", ()) if isinstance(model, Model) else ()
    return f"a blend of {' and '.join(member['model'] for member in members)}" if members else model.name


def _choose(
    log: Log, curiosity: CuriosityModel, source: Source, seed: int, given: Recommender | None
) -> tuple[Model | OwnRecommender, Source]:
    """The recommender, not yet fitted, and how it is to serve."""
    # Without times there is no novelty, and two-stage alone reads only the artists.
    name, options = source.get("model", _DEFAULT), source.get("options", {})
    offered = {"curiosity": curiosity} if log.time is not None or name == _DEFAULT else {}
    model: Model | OwnRecommender
    if given is None:
        if name == _DEFAULT and "repeats" not in options:
            options = {
                **options,
                "repeats": not models.default(log, exclude_seen=source.get("exclude_seen"))[1],
            }
        model = models.create(name, **{**offered, **options})
        if "seed" in _options(model) and "seed" not in options:
            model = models.create(model.name, **{**_options(model), "seed": seed})
    elif isinstance(given, Model):
        lacks_curiosity = _options(given).get("curiosity", False) is None
        model = dataclasses.replace(given, **(offered if lacks_curiosity else {}))
    elif source.get("past_items"):
        raise InputError("past_items needs a built-in model. Add past items in your model's recommend.")
    else:
        model = OwnRecommender(given)
    serving = {"exclude_seen": not model.replays, **{key: source[key] for key in _SERVING if key in source}}
    if log.time is None:
        serving["timeless"] = True
    elif model.name == _DEFAULT and curiosity.settings["first_plays"] is None:
        serving["match_curves"] = True
    return model, serving


def _trained(log: Log, curiosity: CuriosityModel, model: Model | OwnRecommender, serving: Source) -> Fitted:
    with stage("Training"):
        model.fit(log)
    return _with_matching_curves(Fitted(curiosity, model, serving), {})


def _needs_factors(curiosity: CuriosityModel, parts: Iterable[Described]) -> bool:
    held = {str(name).casefold() for name in curiosity._fitted().catalogue.table.columns}
    return VECTOR not in held and any(VECTOR in part.vector_columns for part in parts)


def _require_factors(model: Model | OwnRecommender) -> None:
    if not (model._factors_key() if isinstance(model, Model) else model.item_vectors):
        raise InputError(
            f"A rule or term reads the column {VECTOR}, which the item table lacks, and {describe(model)} has no "
            "item factors to fill it. Choose a recommender that has, such as the default or spr, or name tags."
        )


def _with_matching_curves(fitted: Fitted, source: Source) -> Fitted:
    """Fit the curves to first plays where every candidate will be one: few could meet the ATP of all plays."""
    if not fitted.serving.get("match_curves"):
        return fitted
    chosen = {**fitted.serving, **source}
    with stage("Curiosity"):
        curiosity = fitted.curiosity._with_first_plays(
            chosen["exclude_seen"] and not chosen.get("past_items")
        )
    return dataclasses.replace(fitted, curiosity=curiosity)


def _options(model: Model) -> dict[str, Any]:
    return {field.name: getattr(model, field.name) for field in dataclasses.fields(model)}


def _as_saved(model: Model) -> dict[str, Any]:
    """The options in the one form that a file holds, in which equal models compare equal."""
    options: dict[str, Any] = json.loads(json.dumps(model._settings()["options"]))
    return options


def _with_tags(items: pd.DataFrame | None, derived: pd.DataFrame) -> pd.DataFrame:
    """Give derived tags to the items that have none of their own."""
    if items is None:
        return derived
    own, extra = (table.set_index(table["item_id"].map(id_text).rename(None)) for table in (items, derived))
    merged = own.reindex(own.index.union(extra.index, sort=False))
    tags = merged["tags"].combine_first(extra["tags"]) if "tags" in own else extra["tags"]
    return merged.assign(item_id=merged.index, tags=tags).reset_index(drop=True)

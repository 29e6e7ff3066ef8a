"""Where a study's candidates come from: the same steps as `curiopt recommend`, or a caller's own model."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from curiopt import models, pipeline
from curiopt.candidates.arrays import CURIOSITY_COLUMNS
from curiopt.candidates.described import Described
from curiopt.curiosity.model import CuriosityModel
from curiopt.data.log import Log
from curiopt.data.progress import stage
from curiopt.data.tables import as_frame
from curiopt.errors import InputError
from curiopt.models.base import Model
from curiopt.models.protocol import Recommender
from curiopt.models.registry import is_built_in
from curiopt.pipeline import Source
from curiopt.pipeline.fitting import suited
from curiopt.pipeline.own import OwnRecommender
from curiopt.reranking.settings import Settings
from curiopt.studies.evaluate.holdout import Holdout

Choice = str | Recommender | None


@dataclass(frozen=True, eq=False)
class Proposal:
    """Candidates, the name of the model that gave them, and whether past items were barred.

    `holdout` has the curves to score them with, which the pipeline fits again for some models.
    """

    holdout: Holdout
    name: str
    candidates: pd.DataFrame
    exclude_seen: bool

    def suited(self, settings: Settings) -> Settings:
        """The settings as `curiopt recommend` would complete them. Other built-in models give no chances."""
        if settings.relevance == "exp" and self.name in models.NAMES and self.name != models.TwoStage.name:
            return replace(settings, relevance="minmax")
        return suited(settings, self.name, exclude_seen=self.exclude_seen)


def with_model(source: Source, name: str) -> Source:
    """The source with this model, and without the options of another."""
    kept = {key: value for key, value in source.items() if key != "options" or source.get("model") == name}
    return {**kept, "model": name}


def with_alpha(source: Source, alpha: float | None) -> Source:
    """The source with SPR's popularity weight, if one is given."""
    if alpha is None:
        return source
    if source.get("model", "spr") != "spr":
        raise InputError(
            f"alpha is an option of spr, and the candidates come from {source['model']}. Choose spr."
        )
    return {**source, "model": "spr", "options": {**source.get("options", {}), "alpha": alpha}}


def alpha_of(source: Source) -> float | None:
    """SPR's popularity weight, if the source sets one."""
    alpha: float | None = source.get("options", {}).get("alpha")
    return alpha


def without_model(source: Source) -> dict[str, Any]:
    """The source, naming no model."""
    return {key: value for key, value in source.items() if key not in ("model", "options")}


def spelled_out(source: Source, log: Log) -> Source:
    """The source with the default model for this log named, so that a later log cannot change it."""
    if "model" in source:
        return source
    model, exclude_seen = models.default(log, exclude_seen=source.get("exclude_seen"))
    given = _as_toml({name: value for name, value in model._settings()["options"].items() if name != "seed"})
    options = given | source.get("options", {})
    named = {"model": model.name, "exclude_seen": exclude_seen, **source}
    return named | {"options": options} if options else named


def recording(source: Source, model: Recommender) -> Source:
    """The source with a built-in model's name and options. A caller's own model leaves it naming none."""
    rest = without_model(source)
    if not (isinstance(model, Model) and _built_in(model)):
        return rest
    named: dict[str, Any] = _as_toml(model._settings())
    again = models.create(model.name, curiosity=CuriosityModel(), **named["options"])
    # A None that is not its option's default cannot be written down.
    return rest | named if _as_toml(again._settings()) == named else rest


def check_room(k: int, source: Source) -> None:
    """Refuse a K that takes every candidate, since no setting could then change a list's items."""
    size = source.get("n", pipeline.CANDIDATES) + source.get("past_items", 0)
    if k >= size:
        raise InputError(
            f"K = {k} leaves reranking no choice among each user's {size} candidates. Raise their number "
            f"above {k} (-n, or n in the settings' candidates), or lower K."
        )


def check_choice(model: Choice, source: Source) -> None:
    """Refuse a wrong name, option or object before anything is fitted."""
    if model is None or isinstance(model, str):
        pipeline.check_source(source if model is None else with_model(source, model))
    elif isinstance(model, type) or not all(hasattr(model, method) for method in ("fit", "recommend")):
        raise InputError(f"{model!r} is no model. Give a model's name, or an object with fit and recommend.")


def propose(holdout: Holdout, model: Choice, source: Source, parts: Sequence[Described] = ()) -> Proposal:
    """Fit a model on the holdout's training events and take its candidates. None is the source's own model.

    Where a rule or term in `parts` reads vectors that the item table lacks, they are the model's item factors.
    """
    if model is not None and not isinstance(model, str):
        if "model" not in (recorded := recording(source, model)):
            return _from_object(holdout, model, source, parts)
        source = recorded  # So that it is judged just as its settings would be served.
    elif model is not None:
        source = with_model(source, model)
    source = _with_curiosity(source, holdout.curiosity)
    fitted = pipeline.fit_recommender(holdout.training, holdout.curiosity, source, seed=holdout.seed)
    return _proposal(holdout, fitted, source, parts)


def propose_baseline(holdout: Holdout, name: str, source: Source, *, exclude_seen: bool) -> Proposal:
    """Popularity on the terms of the model that it stands beside, or replay, which is all past items."""
    size = source.get("n", pipeline.CANDIDATES)
    return propose(holdout, name, {"n": size, "exclude_seen": exclude_seen and name != "replay"})


def _from_object(
    holdout: Holdout, model: Recommender, source: Source, parts: Sequence[Described]
) -> Proposal:
    model = _with_curiosity(model, holdout.curiosity)
    try:
        model = copy.deepcopy(model, {id(holdout.curiosity): holdout.curiosity})
    except (TypeError, RuntimeError, copy.Error) as error:
        raise InputError(
            f"A study fits copies of a model, and {type(model).__name__} cannot be copied ({error}). "
            "Create that part in fit, or give the class a __deepcopy__."
        ) from None
    trained = model if isinstance(model, Model) else OwnRecommender(model)
    if source.get("past_items") and not isinstance(model, Model):
        raise InputError("past_items needs a built-in model. Add past items in your model's recommend.")
    with stage("Training"):
        trained.fit(holdout.training)
    exclude_seen = source.get("exclude_seen", not trained.replays)
    fitted = pipeline.Fitted(holdout.curiosity, trained, {"exclude_seen": exclude_seen})
    return _proposal(holdout, fitted, source, parts)


def _proposal(
    holdout: Holdout, fitted: pipeline.Fitted, source: Source, parts: Sequence[Described]
) -> Proposal:
    fitted = pipeline.with_vectors(fitted, parts)
    trained, exclude_seen = fitted.recommender, fitted.serving["exclude_seen"]
    if isinstance(trained, Model):
        candidates = pipeline.propose(fitted, source, seed=holdout.seed)
    else:
        with stage("Candidates"):
            given = trained.model.recommend(n=source.get("n", pipeline.CANDIDATES), exclude_seen=exclude_seen)
        # As in serving, where the curiosity model gives these.
        candidates = as_frame(given, "candidates").drop(columns=list(CURIOSITY_COLUMNS), errors="ignore")
    return Proposal(replace(holdout, curiosity=fitted.curiosity), trained.name, candidates, exclude_seen)


def _with_curiosity(value: Any, curiosity: CuriosityModel) -> Any:
    """A model or its options, with this curiosity model at every depth: a caller's may know the future."""
    if isinstance(value, CuriosityModel):
        return curiosity
    if isinstance(value, Model):
        value = copy.copy(value)
        vars(value).update(
            _with_curiosity({f.name: getattr(value, f.name) for f in fields(value)}, curiosity)
        )
    elif type(value) is dict:
        return {
            k: curiosity if k == "curiosity" and v is None else _with_curiosity(v, curiosity)
            for k, v in value.items()
        }
    elif type(value) in (list, tuple):
        return type(value)(_with_curiosity(entry, curiosity) for entry in value)
    return value


def _built_in(model: Model) -> bool:
    members = model.models if isinstance(model, models.Blend) else ()
    return is_built_in(type(model)) and all(
        _built_in(member) for member in members if isinstance(member, Model)
    )


def _as_toml(value: Any) -> Any:
    """Options as a settings file holds them. TOML has no null."""
    if isinstance(value, Mapping):
        return {key: _as_toml(entry) for key, entry in value.items() if entry is not None}
    if isinstance(value, list | tuple):
        return [_as_toml(entry) for entry in value]
    return value.item() if isinstance(value, np.generic) else value

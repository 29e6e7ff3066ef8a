"""Models by name. Importing this module loads none of them."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

from curiopt import models
from curiopt.errors import InputError

if TYPE_CHECKING:
    from curiopt.data.atomic import PathLike
    from curiopt.models.base import Model

CLASSES = {
    "popularity": "Popularity",
    "replay": "Replay",
    "item-cf": "ItemCF",
    "spr": "SPR",
    "svd-rmse": "RatingSVD",
    "ranking-mf": "RankingMF",
    "cur-mfcf": "CurMFCF",
    "ppbrs": "PPBRS",
    "two-stage": "TwoStage",
    "blend": "Blend",
}
NAMES = tuple(CLASSES)


def is_built_in(kind: type) -> bool:
    """Whether `load` would build this very class."""
    return kind.__name__ in CLASSES.values() and kind is getattr(models, kind.__name__)


def create(name: str, /, **options: Any) -> "Model":
    """Build the model called `name`, one of `NAMES`.

    It is not yet fitted. `options` are the arguments of its class. `curiosity`, a fitted CuriosityModel, may be
    passed with any name, and reaches the models that use one.

    Examples
    --------
    >>> create("replay", decay=0.5).decay
    0.5
    """
    if name not in NAMES:
        raise InputError(f"No model is called {name!r}. Choose from: {', '.join(NAMES)}.")
    kind = getattr(models, CLASSES[name])
    known = [field.name for field in fields(kind)]
    if "curiosity" not in known:
        options.pop("curiosity", None)
    for option in options:
        if option not in known:
            raise InputError(f"{name} has no option {option!r}. Its options: {', '.join(known) or 'none'}.")
    model: Model = kind(**options)
    return model


def load(path: "PathLike") -> "Model":
    """Read the recommender that `save` or `curiopt fit` wrote."""
    from curiopt.data.archive import read_section

    section = read_section(path, "recommender")
    try:
        name, options = section.settings["model"], dict(section.settings["options"])
        if name == "ppbrs":
            from curiopt.curiosity.model import CuriosityModel

            options["curiosity"] = CuriosityModel.load(path)
        model = create(name, **options)
        model._restore(section.arrays)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} holds a recommender that is damaged or from a newer curiopt ({error})."
        ) from None
    return model

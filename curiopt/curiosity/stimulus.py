"""A stimulus in novelty's place: a column of the events and the candidates or, where they have none, of the items."""

from collections.abc import Callable
from typing import Any

import numpy as np

from curiopt.candidates import readers
from curiopt.curiosity.catalogue import Catalogue
from curiopt.data.ids import Codes
from curiopt.data.tables import spelling_in
from curiopt.errors import InputError
from curiopt_solvers.program.arrays import Floats


def of_items(catalogue: Catalogue, name: str, items: Codes) -> Floats:
    """The item table's value for each of these, or NaN."""
    if (own := spelling_in(catalogue.columns.names, name)) is None:
        return np.full(len(items), np.nan)
    values: Floats = catalogue.columns.read(own, readers.numbers)[items]
    return values


def stimuli(
    catalogue: Catalogue, name: str, own: Floats | None, items: Codes, where: str, id_at: Callable[[int], Any]
) -> Floats:
    """Each row's `own` value, or else its item's. `id_at` gives a row's item for an error."""
    values = of_items(catalogue, name, items)
    values = values if own is None else np.where(np.isnan(own), values, own)
    if not (usable := (values >= 0) & (values <= 1)).all():
        value, item = values[usable.argmin()], id_at(int(usable.argmin()))
        if np.isnan(value):
            raise InputError(
                f"{where}: item {item} has no {name}, which is the stimulus. Give that column with the {where}, "
                "or in the item table."
            )
        raise InputError(f"{where}: the stimulus {name} is {value:g} for item {item}. Scale it to [0, 1].")
    return values

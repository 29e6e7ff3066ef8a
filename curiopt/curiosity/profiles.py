"""A fitted model as tables: a row per user, or a row per event."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt._loops import curiousness_of
from curiopt.curiosity.block import Block, Fitter
from curiopt.curiosity.scoring import curves_in_use
from curiopt.curiosity.snapshot import Snapshot
from curiopt.curiosity.wundt import fit_curves, shapes
from curiopt.data.ids import Codes
from curiopt.errors import InputError


def profile_table(snapshot: Snapshot) -> pd.DataFrame:
    """Each user's appetite and curve, in the order of their ids."""
    order = np.argsort(snapshot.users.ranks())
    totals = np.concatenate([block.totals for block in snapshot.blocks])[order]
    own = np.concatenate([block.curves for block in snapshot.blocks])[order]
    fits, curves = fit_curves(totals), curves_in_use(snapshot, own)
    borrowed = "flat" if snapshot.population.shape == "none" else "population"
    sources = np.select([np.isnan(own[:, 0]), own[:, 0] == fits.raw_alpha], [borrowed, "fitted"], "appetite")
    return pd.DataFrame(
        {
            "user_id": snapshot.users.ids[order],
            "events": totals[:, 0],
            "appetite": np.where(totals[:, 0] > 0, fits.appetite, snapshot.population.appetite),
            "raw_alpha": fits.raw_alpha,
            "raw_beta": fits.raw_beta,
            "curve_shape": shapes(fits.raw_alpha, fits.raw_beta),
            "alpha": curves[:, 0],
            "beta": curves[:, 1],
            "curve_source": sources,
            "atp": curves[:, 2],
        }
    )


def event_table(snapshot: Snapshot, user_id: object) -> pd.DataFrame:
    """The events of one user, or of all if `user_id` is None, sorted by user, time and item."""
    chosen, user = range(len(snapshot.blocks)), -1
    if user_id is not None:
        user = snapshot.users.checked_code(user_id, "user_id")
        if user < 0:
            raise InputError(f"user {user_id} has no events in the fitted log.")
        stop = int(np.searchsorted(snapshot.starts, user, side="right"))
        chosen = range(stop - 1, stop)
    fitter, item_ranks = snapshot.fitter(), snapshot.catalogue.items.ranks()
    parts = [_events(snapshot, snapshot.blocks[n], snapshot.starts[n], fitter, item_ranks) for n in chosen]
    columns = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    user_ranks = snapshot.users.ranks()
    if user >= 0 or (np.diff(user_ranks) < 0).any():
        owners = columns["user_id"]
        rows = np.flatnonzero(owners == user) if user >= 0 else np.argsort(user_ranks[owners], kind="stable")
        columns = {name: column[rows] for name, column in columns.items()}
    columns["user_id"] = snapshot.users.ids[columns["user_id"]]
    columns["item_id"] = snapshot.catalogue.items.ids[columns["item_id"]]
    return pd.DataFrame(columns, copy=False)


def _events(
    snapshot: Snapshot, block: Block, first_user: int, fitter: Fitter, item_ranks: Codes
) -> dict[str, NDArray[Any]]:
    histories = block.histories
    owners, novelty = histories.owners(), fitter.novelty(histories)
    alpha, beta, _ = curves_in_use(snapshot, block.curves).T
    curiousness = curiousness_of(novelty, alpha[owners], beta[owners])
    baskets = np.cumsum((np.diff(histories.time, prepend=0) != 0) | (np.diff(owners, prepend=0) != 0))
    order = np.argsort(baskets * len(item_ranks) + item_ranks[histories.item], kind="stable")
    return {
        "user_id": owners + first_user,
        "item_id": histories.item[order],
        "timestamp": histories.time.view("datetime64[us]"),
        "novelty": novelty[order],
        "curiousness": curiousness[order],
        "fitted": fitter.fitted(histories)[order],
    }

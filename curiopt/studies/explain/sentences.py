"""The sentences of an explanation."""

import math
from typing import Any

import pandas as pd

from curiopt.reranking.settings import Settings
from curiopt.studies import wording
from curiopt.studies.evaluate.examples import DROPPED

STOPPED = "The solver stopped before a proof, so a better list may exist and the reasons may be wrong."
_SOURCES = {
    "fitted": "Their curve is fitted to {events}",
    "appetite": "The fit to {events} has no clear peak, so their curve is made to peak at their appetite",
    "population": "They have too few or too uniform events for a curve ({events}), so they take the population's",
    "flat": "Novelty never varies in this log, so their curve is flat",
}


def headline(table: pd.DataFrame, profile: "pd.Series[Any]", summary: wording.Row, settings: Settings) -> str:
    """What happened to the most relevant items. `table` is in the order of relevance."""
    user, before, after = profile["user_id"], table.head(settings.k), table[table["rank"].notna()]
    if summary["status"] == "unknown":
        return f"User {user} gets no list: the solver stopped before it found one."
    if after.empty:
        return f"User {user} gets no list. In conflict: {summary['conflict'] or 'the rules across users'}."
    swapped, moved = int((table["change"] == DROPPED).sum()), int(table["moved"].sum())
    top, opening = f"{len(before)} most relevant items", f"With {wording.program(settings)}, user {user}"
    outcome = f"has {swapped} of the {top} swapped out" if swapped else f"keeps the {top}"
    notes = [
        *[f"the list is cut to {len(after)}"] * (len(after) < len(before)),
        *[f"{wording.counted(moved, 'item')} {'is' if moved == 1 else 'are'} moved within the list"]
        * bool(moved),
        *["a rule gives way"] * bool(summary["violated"]),
    ]
    text = f"{opening} {outcome}."
    if notes:
        listed = wording.listing(notes)
        text += f" {listed[0].upper()}{listed[1:]}."
    if swapped and "novelty" in table:
        appetite = f", and their appetite is {profile['appetite']:.2f}" if "appetite" in profile else ""
        text += f" Mean novelty goes from {before['novelty'].mean():.2f} to {after['novelty'].mean():.2f}{appetite}."
    return text


def shortfalls(table: pd.DataFrame, summary: wording.Row, masked: int, settings: Settings) -> list[str]:
    """What was left out, and what gave way."""
    size, found = int(table["rank"].count()), []
    if masked:
        found.append(
            f"Left out, since they are masked, repeated or already shown: {wording.counted(masked, 'candidate')}."
        )
    if 0 < size < settings.k:
        cause = (
            "the user has no more candidates"
            if size == len(table)
            else "no list of more items was found that keeps the hard rules"
        )
        found.append(f"The list has {wording.counted(size, 'item')}, not {settings.k}: {cause}.")
    if summary["violated"]:
        found.append(f"No list keeps every rule. What gave way, by priority: {summary['violated']}.")
    return found


def wundt_curve(profile: "pd.Series[Any]", stimulus: str | None) -> str:
    """Where the user's Wundt curve comes from."""
    events = wording.counted(profile["events"], "event")
    source = _SOURCES[profile["curve_source"]].format(events=events)
    return (
        f"{source}: Beta({profile['alpha']:.2f}, {profile['beta']:.2f}), with the anxiety turning point (ATP) at "
        f"{profile['atp']:.2f}." + f" Here novelty stands for {stimulus}." * bool(stimulus)
    )


def budget(summary: wording.Row, curve: pd.DataFrame, price: float, settings: Settings) -> list[str]:
    """The range of c that matters, and what the budget in force costs."""
    if curve.empty:
        return []
    least, slack = curve["c"].iloc[[0, -1]]
    ends = f"The least feasible c is {least:.3f}, and from c = {slack:.3f} on the budget is slack."
    if settings.c is None or math.isnan(summary["objective"]):
        return [ends]
    if summary["budget"] == math.inf:
        return [ends, f"No list fits c = {settings.c:g}, so the budget was dropped."]
    state = (
        f"No list fits c = {settings.c:g}, so the budget was relaxed to"
        if summary["relaxed"]
        else "The budget is"
    )
    return [
        ends,
        f"{state} {summary['budget']:.3f}, of which the list uses {summary['used']:.3f}. The shadow price is "
        f"{price:.3f} for each unit of novelty.",
    ]

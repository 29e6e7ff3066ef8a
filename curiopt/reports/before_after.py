"""What a study's page opens with: each metric before and after, and users' lists side by side."""

import math
from collections.abc import Iterable
from string import ascii_uppercase

import pandas as pd

from curiopt.reports.page import MISSING, Card, Entry, Page
from curiopt.studies.evaluate.changes import BETTER, SAME, UNCLEAR, WORSE
from curiopt.studies.evaluate.examples import ADDED, DROPPED, KEPT
from curiopt.studies.evaluate.measures import Metric
from curiopt.studies.wording import percent

MARKS = {KEPT: "", ADDED: "in", DROPPED: "out"}
_FINDINGS = {BETTER: "better", WORSE: "worse", UNCLEAR: "not clear", SAME: "same"}
_SHARES = ("precision", "recall", "new_share")


def changes_in_words(changes: pd.DataFrame) -> pd.DataFrame:
    """The table of changes as text, for a page or a terminal."""
    rows = []
    for row in changes.to_dict("records"):
        metric = Metric.shown(row["metric"])
        relative, low, high = (_signed(row[f"relative{end}"]) for end in ("", "_low", "_high"))
        rows.append(
            {
                "metric": metric.heading,
                **{when: _figure(row[when], metric) for when in ("before", "after")},
                "change": relative,
                "95% interval": MISSING
                if MISSING in (low, high) or row["finding"] == SAME
                else f"{low} to {high}",
                "finding": _FINDINGS[row["finding"]],
            }
        )
    return pd.DataFrame(rows)


def add_changes(page: Page, changes: pd.DataFrame) -> None:
    """The before-and-after table. Its first row is the metric to improve."""
    rows = changes_in_words(changes).to_dict("records")
    page.changes(
        [
            row | {"meaning": Metric.shown(name).meaning}
            for row, name in zip(rows, changes["metric"], strict=True)
        ],
        caption="Means over users. Under each change is its 95% interval, and a change is clear only if that "
        "excludes 0. A log shows what users found without these lists, not how they would respond to them.",
    )


def add_examples(page: Page, examples: pd.DataFrame, metric: Metric) -> None:
    """A card for each example user, under a letter: a page is passed around, and an id may be an address."""
    if examples.empty:
        return
    page.heading("Some users' lists")
    notes = 'A "hit" is an item that the user had later.'
    # Where every item is new, the word would only be noise.
    if mark_new := bool(examples["seen"].any()):
        notes += ' A "new" one is one that they never had before.'
    page.text(
        f"Of the users whose {metric.label.removeprefix('the ')} changes, these are the ones at the median, the 90th "
        f"and the 10th percentile of gain. {notes}"
    )
    for letter, (name, own) in zip(ascii_uppercase, examples.groupby("example", sort=False), strict=False):
        before, after = (list(_entries(own[own["list"] == side], mark_new)) for side in ("before", "after"))
        page.lists(Card(f"{str(name).capitalize()}: user {letter}", before, after))


def add_details(page: Page, sentences: Iterable[str]) -> None:
    """The rest of a conclusion."""
    page.heading("In detail")
    for sentence in sentences:
        page.text(sentence)


def _entries(rows: pd.DataFrame, mark_new: bool) -> Iterable[Entry]:
    for title, change, seen, hit in rows[["title", "change", "seen", "hit"]].itertuples(index=False):
        yield Entry(title, MARKS[change], ", ".join(["new"] * (mark_new and not seen) + ["hit"] * bool(hit)))


def _figure(value: float, metric: Metric) -> str:
    if math.isnan(value):
        return MISSING
    if metric.kind in _SHARES:
        return f"{value:.1%}" if value >= 0.01 or value == 0 else f"{value:.2%}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def _signed(share: float) -> str:
    if not math.isfinite(share):
        return MISSING
    return "0%" if abs(share) < 5e-6 else percent(share, "+")

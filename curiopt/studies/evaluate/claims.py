"""The clauses of a headline. Each claims only what its interval supports."""

import math
from collections.abc import Mapping, Sequence

from curiopt.studies.evaluate.changes import BETTER, SAME, WORSE, Change, Comparison
from curiopt.studies.evaluate.measures import PRECISION, Metric
from curiopt.studies.evaluate.variants import Variant
from curiopt.studies.wording import listing, percent

NO_EVIDENCE = "No evidence that reranking helps here"
MIN_GAIN = 0.02


def moved(change: Change) -> str:
    """A clear change, and its size."""
    label, relative = change.metric.label, change.relative.mean
    if math.isinf(relative):
        return f"{label} goes from 0 to {change.after:.3g}"
    return f"{label} {_verb(change, change.finding == BETTER)}s by {percent(abs(relative))}"


def improvement(comparison: Comparison) -> str:
    """The clear gain in the metric to improve, with its interval and whom it rests on."""
    aim = comparison.aim
    interval = f" (95% interval {percent(aim.gain.low)} to {percent(aim.gain.high)})"
    among = f" among the {aim.users:,} users for whom it can be measured"
    return (
        moved(aim) + interval * math.isfinite(aim.gain.high) + among * (aim.users < comparison.after["users"])
    )


def harms(comparison: Comparison, floors: Mapping[Metric, float]) -> list[str]:
    """Whatever got worse, and whatever may have: a floor that is not shown to hold, or precision without a floor."""
    found = []
    for change in comparison.changes:
        share, worse = floors.get(change.metric), change.finding == WORSE
        if share is not None and not change.keeps(share):
            found.append(f"{_at_risk(change)} (its floor {_allowance(share)})")
        elif worse:
            found.append(moved(change) + ("" if share is None else " (within its floor)"))
        elif share is None and change.metric == PRECISION and not change.keeps(1):
            found.append(_at_risk(change))
    before, after = comparison.before, comparison.after
    if after["no_list"]:
        found.append(f"{after['no_list']:,} of {after['users']:,} users get no list")
    if after["short"] > before["short"]:
        found.append(f"{after['short']:,} of {after['users']:,} users get a short list")
    if after["gave_way"] > before["gave_way"]:
        found.append(f"a rule gives way for {after['gave_way']:,} of {after['users']:,} users")
    return found


def assurances(comparison: Comparison, floors: Mapping[Metric, float]) -> list[str]:
    """The floors that are shown to hold with no clear loss, and precision if it is the same or better."""
    found = []
    for metric in dict.fromkeys([PRECISION, *floors]):
        change, share = comparison[metric], floors.get(metric, 1.0)
        if change is comparison.aim or change.finding == WORSE or not change.keeps(share):
            continue
        if change.finding == BETTER:
            found.append(moved(change))
        elif change.finding == SAME:
            found.append(f"{metric.label} is unchanged")
        else:
            found.append(
                f"{metric.label} {_verb(change, False)}s by at most {percent(max(-change.gain.low, 0))}"
            )
    return found


def balance(comparison: Comparison, floors: Mapping[Metric, float]) -> str:
    """The gain and what holds, then what does not."""
    good, bad = [improvement(comparison), *assurances(comparison, floors)], harms(comparison, floors)
    return listing(good) + (f", but {listing(bad)}" if bad else "")


def rules_cost(controls: Sequence[Variant]) -> str:
    """A sentence, after a space, on the precision that the rules cost, where the lists were set against theirs."""
    if len(controls) < 2:
        return ""
    plain, ruled = (variant.lists for variant in controls)
    change = Change.of(PRECISION, plain.precision, ruled.precision, ruled.candidates.holdout.seed)
    mean, low, high = (-end for end in change.relative)
    if not mean > 0:
        return " The rules themselves cost no precision here."
    interval = f" (95% interval {percent(high)} to {percent(low)})" if math.isfinite(high - low) else ""
    return f" The rules themselves cost {percent(mean)} of precision{interval}."


def _at_risk(change: Change) -> str:
    label, gain = change.metric.label, change.gain
    if not math.isfinite(gain.low):
        return moved(change) if change.finding == WORSE else f"{label} cannot be bounded"
    if change.finding == WORSE:
        return f"{moved(change)} and perhaps by {percent(-gain.low)}"
    if gain.low >= 0:
        return f"{label} may {_verb(change, True)} by only {percent(gain.low)}"
    return f"{label} may {_verb(change, False)} by up to {percent(-gain.low)}"


def _allowance(share: float) -> str:
    if share == 1:
        return "allows no loss"
    return f"allows {100 - 100 * share:.6g}%" if share < 1 else f"asks for a gain of {100 * share - 100:.6g}%"


def _verb(change: Change, better: bool) -> str:
    # A fall in novelty fitness is a gain, which "falls" would hide.
    if change.metric.sign < 0:
        return "improve" if better else "worsen"
    return "rise" if better else "fall"

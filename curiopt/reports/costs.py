"""The table of `costs()` on a page."""

import pandas as pd

from curiopt.reports.page import Page


def add_costs(page: Page, costs: pd.DataFrame) -> None:
    """Nothing is added where there is no rule and no budget."""
    if len(costs) > 1:
        page.heading("What each rule costs")
        page.table(
            costs.drop(
                columns=["shortened"] * (not costs["shortened"].any())
                + ["proved"] * bool(costs["proved"].all())
            ),
            formats={"loss": "{:,.2f}", "share": "{:.1%}"},
            caption="The users that it binds, and the objective lost while the others hold. A rule that shortens a "
            "list costs the longer list's worth. Costs do not add up: two rules that bar one item each look free.",
        )

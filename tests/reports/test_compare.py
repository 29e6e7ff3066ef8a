import math
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from curiopt import InputError, reports
from curiopt.reports.compare.report import conclusion
from curiopt.studies.compare.summary import summarise_comparison

PLOTS = (reports.plot_gap_against_time, reports.plot_performance_profile, reports.plot_time_against_n)


@pytest.fixture
def results():
    """Three solvers on two instances. The quick one has three runs of the first."""
    rows = pd.DataFrame(
        [
            ("quick", "a", 1, "optimal", 0.0, 0.001),
            ("quick", "a", 2, "optimal", 0.0, 0.9),
            ("quick", "a", 3, "optimal", 0.0, 0.0005),
            ("quick", "b", 1, "optimal", 0.0, 0.007),
            ("slow", "a", 1, "optimal", 0.0, 0.004),
            ("slow", "b", 1, "crashed", math.nan, 0.0001),
            ("rough", "a", 1, "feasible", 0.005, 0.0001),
            ("rough", "b", 1, "feasible", 0.095, 0.0003),
        ],
        columns=["solver", "instance", "run", "status", "gap", "seconds"],
    )
    rows = rows.assign(family=rows["instance"], n=rows["instance"].map({"a": 50, "b": 500}), best_known=1.0)
    return rows.assign(objective=1 - rows["gap"], warm_up_seconds=1.0, time_limit=5.0, note="")


def drawn(plot, results, **options):
    ax = Figure().add_subplot()
    assert plot(results, ax, **options) is ax
    return {line.get_label(): line.get_xydata() for line in ax.lines if line.get_label()[0] != "_"}


def test_the_table_against_figures_worked_out_by_hand(results):
    table = summarise_comparison(results).set_index("solver")
    times = table.loc["quick", ["median", "p99", "shifted_mean"]].tolist()
    assert times == pytest.approx([0.004, 0.001 + 0.99 * 0.006, math.sqrt(0.002 * 0.008) - 0.001])
    assert table["proved"].tolist() == [1, 0.5, 0]
    assert table.loc["rough", ["mean_gap", "worst_gap"]].tolist() == pytest.approx([0.05, 0.095])
    # The crash is charged the limit of 5 s.
    assert table.loc["slow", ["failed", "median"]].tolist() == pytest.approx([1, 2.502])


def test_profiles_step_at_each_ratio_to_the_fastest(results):
    proved = drawn(reports.plot_performance_profile, results)
    assert proved["slow"][1].tolist() == pytest.approx([4, 0.5])
    assert [points[-1, 1] for points in proved.values()] == [1, 0.5, 0]
    near = drawn(reports.plot_performance_profile, results, gap=0.01)
    assert near["quick"][1:3] == pytest.approx(np.array([[1, 0.5], [10, 1]]))
    assert near["rough"][-1, 1] == 0.5


def test_the_other_plots_mark_medians_and_means(results):
    assert drawn(reports.plot_gap_against_time, results)["rough"][0] == pytest.approx([0.0002, 0.05])
    assert drawn(reports.plot_time_against_n, results)["quick"].tolist() == [[50, 0.001], [500, 0.007]]


def test_solvers_at_one_place_get_labels_that_do_not_touch_and_say_what_is_missing(results):
    twins = [results.query("solver == 'quick'").assign(solver=f"twin {number}") for number in range(4)]
    ax = reports.plot_gap_against_time(pd.concat([results, *twins]), Figure().add_subplot())
    ax.figure.draw_without_rendering()
    texts = [text for text in ax.texts if text.get_text()]
    assert {"twin 3", "all proved", "50% proved", "50% unanswered", "gap 5%"} <= {t.get_text() for t in texts}
    boxes = [text.get_window_extent().padded(-1) for text in texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)


def test_the_conclusion_names_the_winner_the_shortfall_and_the_crash(results):
    headline, families, shortfall, trouble = conclusion(results)
    assert headline.startswith("quick proved 2 of 2 instances, in 4 ms at the median. Next came slow")
    assert families == "quick led on all 2 families."
    assert "rough by 5%" in shortfall
    assert trouble == "slow crashed in 1 of 2 solves."
    results.loc[4, "seconds"] = 0.0001
    assert conclusion(results)[1].endswith("slow on a.")


def test_files_are_whole_and_names_stay_text(results, tmp_path):
    names = {"quick": "<script>$x^$", "slow": "=1+1", "rough": "NA"}
    results["solver"] = results["solver"].map(names)
    reports.write_comparison(results, tmp_path, figures=["pdf", "svg"], settings={"seed": 7})
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (page.count("<svg"), "<script" in page, "&lt;script&gt;$x^$" in page) == (4, False, True)
    assert not re.search(r'(src|href)="(?!#|data:)', page)
    assert all(fact in page for fact in ("<dt>seed</dt><dd>7", "processor", "numpy", "5 s"))
    assert (tmp_path / "time-against-n.pdf").read_bytes().startswith(b"%PDF")
    assert ElementTree.parse(tmp_path / "profile-proved.svg").getroot().tag.endswith("svg")
    assert "\n'=1+1," in (tmp_path / "results.csv").read_text()
    pd.testing.assert_frame_equal(
        summarise_comparison(tmp_path / "results.csv"), summarise_comparison(results), check_dtype=False
    )


@pytest.mark.parametrize("status", ["unsupported", "crashed", "infeasible"])
def test_a_page_is_made_when_nothing_was_solved(results, tmp_path, status):
    seconds = math.nan if status == "unsupported" else 0.1
    results.assign(status=status, gap=math.nan, seconds=seconds).to_csv(tmp_path / "theirs.csv", index=False)
    reports.write_comparison(tmp_path / "theirs.csv", tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "No solver has a result to show" in page
    assert "processor" not in page


@pytest.mark.parametrize("plot", PLOTS)
def test_other_tables_are_refused(plot, results, tmp_path):
    for given, message in (
        (results.drop(columns="gap"), "no column gap"),
        (results.assign(status="OK"), "'OK' is no status"),
        (tmp_path / "absent.csv", "no such file"),
        (results.assign(instance=None), "instance is empty in row 1"),
    ):
        with pytest.raises(InputError, match=message):
            plot(given, Figure().add_subplot())


def test_results_saved_again_by_a_spreadsheet_give_the_same_table(results, tmp_path):
    saved = {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n", "index": False}
    results.rename(columns=str.upper).to_csv(tmp_path / "saved.csv", **saved)
    pd.testing.assert_frame_equal(
        summarise_comparison(tmp_path / "saved.csv"), summarise_comparison(results), check_dtype=False
    )

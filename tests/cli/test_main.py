"""What every command shares: errors, progress, and the installed entry point."""

import errno
import io
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from rich.console import Console

from curiopt.cli import console
from curiopt.data.progress import stage

LOG = "recommend plays.csv --recommender replay"
BAD_FILES = {
    "empty.csv": b"",
    "timeless.csv": b"user,item\n1,2\n",
    "unclear.csv": b"user,item,date\n1,2,03/04/2024\n",
    "latin.csv": b"user,item,time\nZo\xeb,2,1700000000\n",
    "nan.csv": b"user,item,score\n1,2,0.5\n1,3,NaN\n",
    "mine.csv": b"user,item,score\n1,2,0.5\n",
    "typo.toml": b"thetta = 0.5\n",
    "shared.toml": b'[[rules]]\nrule = "ItemCapacity"\nlimit = 5\n',
    "zipped": b"PK\x03\x04",
    "cut.parquet": b"PAR1 and no more",
}


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("recommend", 1, "Name a log"),
        ("recommend absent.csv", 1, "absent.csv: no such file"),
        ("recommend empty.csv", 1, "empty.csv is empty"),
        ("recommend cut.parquet", 1, "truncated"),
        ("recommend zipped", 1, "a saved model is given with --model"),
        ("recommend plays.csv --items-sheet stock", 1, "add --items"),
        ("recommend timeless.csv", 1, "--time-column"),
        ("recommend unclear.csv", 1, "--date-format"),
        ("recommend latin.csv", 1, "--encoding"),
        ("recommend --model plays.csv", 1, "plays.csv"),
        ("recommend plays.csv --model spr", 1, "--recommender spr"),
        ("recommend plays.csv --option factors=8", 1, "needs a recommender"),
        ("recommend plays.csv --recommender spr --option learning_rate=10", 1, "diverged"),
        ("recommend absent.csv -k 100001", 1, "limit of 100,000"),
        ("recommend absent.csv -n 1000001", 1, "limit of 1,000,000"),
        ("recommend absent.csv --solver gurobi", 1, "Choose from: auto"),
        ("recommend absent.csv --theta nan", 1, "theta"),
        ("recommend absent.csv --summary nowhere/users.csv", 1, "folder nowhere does not exist"),
        ("recommend absent.csv --settings typo.toml", 1, "no setting named thetta"),
        ("recommend absent.csv --prices prices.csv", 1, "--prices needs a rule across users"),
        ("recommend absent.csv --gap 0.01", 1, "--gap needs a rule across users"),
        ("recommend absent.csv --settings shared.toml --gap 5", 1, "--gap is 5"),
        ("recommend absent.csv --export-format mps", 1, "add --export"),
        (f"{LOG} --summary plays.csv", 1, "would be overwritten"),
        (f"{LOG} --summary result.csv", 1, "named twice"),
        (f"{LOG} --max-per artist=2 --export programs", 1, "no artist column. Found: user_id"),
        (f"{LOG} --at 2020-01-01", 1, "before the last event"),
        (f"{LOG} -c 1 --no-budget", 1, "contradict"),
        (f"{LOG} -k many", 2, "-k"),
        (f"{LOG} --thetta 1", 2, "--thetta"),
        ("rerank nan.csv --events plays.csv", 1, "data row 2"),
        ("rerank mine.csv", 1, "Give --model or --events"),
        ("recommend absent.csv --derive-tags 1", 2, "--derive-tags"),
        ("rerank mine.csv --model saved --time-column when", 1, "--time-column has no effect"),
        ("rerank mine.csv --model saved --date-format %Y", 1, "--date-format has no effect"),
        ("rerank mine.csv --model saved --time-unit s", 1, "--time-unit has no effect"),
        ("rerank mine.csv --rating-column stars", 1, "--rating-column has no effect"),
        ("recommend cut.parquet --items items.csv --header user,item,time", 1, "--header has no effect"),
        ("recommend cut.parquet --delimiter ';'", 1, "--delimiter has no effect"),
        ("fit cut.parquet --no-quotes --scheduler local", 1, "--no-quotes has no effect"),
        ("compare cut.parquet --encoding cp1252", 1, "--encoding has no effect"),
        (f"{LOG} --sheet May", 1, "--sheet has no effect"),
        (f"{LOG} --items items.csv --items-sheet May", 1, "--items-sheet has no effect"),
        ("fit empty.csv", 1, "empty.csv is empty"),
        ("fit plays.csv --curiosity rho=1", 1, "no setting 'rho'"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(curiopt, plays, line, code, cause):
    for name, content in BAD_FILES.items():
        Path(name).write_bytes(content)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = curiopt(f"{line} -o result.csv")
    assert outcome[:2] == (code, "")
    last = outcome.err.splitlines()[-1]
    assert last.startswith("error: ")
    assert cause in last
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("failure", "code"), [(OSError(errno.ENOSPC, "Disk full"), 1), (KeyboardInterrupt, 130)]
)
def test_a_failure_in_the_last_file_leaves_none_of_the_others(curiopt, plays, monkeypatch, failure, code):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr(pd.DataFrame, "to_parquet", fail)
    assert curiopt(f"{LOG} -o lists.csv --export programs --summary users.parquet").code == code
    assert sorted(path.name for path in Path().iterdir()) == ["items.csv", "plays.csv"]


def test_a_terminal_gets_progress_bars_and_a_pipe_none(curiopt, plays, monkeypatch):
    assert "\x1b" not in curiopt(LOG).err
    screen = io.StringIO()
    monkeypatch.setattr(
        console, "err", Console(file=screen, force_terminal=True, force_interactive=True, _environ={})
    )
    with console.reporting(), stage("Training", 4) as advance:
        advance(1)
        with stage("Within"):
            assert "Training" in screen.getvalue()
            assert "25%" in screen.getvalue()


def test_help_loads_no_solver_and_no_table_library():
    script = "import sys; from curiopt.cli.main import run; run(['recommend', '--help']); print(*sys.modules)"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.decode()
    assert "EVENTS" in shown
    assert not {"curiopt_solvers._core", "pandas", "scipy", "pulp", "cvxpy", "matplotlib"} & set(
        shown.splitlines()[-1].split()
    )


def test_the_installed_command_reads_a_pipe_and_writes_utf8_in_any_locale(tmp_path):
    table = "user,item,score,novelty,curiousness,atp\nZoë,坂本,1,0.5,0.5,0.5\n"
    command = [Path(sys.executable).with_name("curiopt"), "rerank", "/dev/stdin"]
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, input=table.encode(), capture_output=True, env=environment, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.decode().splitlines()[1].startswith("Zoë,坂本,1,")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rerank mine.csv --events days -o days/1.parquet", "within the input folder"),
        ("rerank mine.csv --events days -o days/link.parquet", "within the input folder"),
        ("rerank days --export days/programs", "within the input folder"),
        (
            "rerank mine.csv --model days --summary days/1.parquet --scheduler local",
            "within the input folder",
        ),
        ("fit days -o days/../days/1.parquet", "within the input folder"),
        ("recommend --model days", "rerank --scheduler"),
    ],
)
def test_an_input_folder_is_left_as_it_is(curiopt, plays, line, cause):
    Path("days").mkdir()
    plays[0].to_parquet("days/1.parquet")
    plays[0].to_parquet("2.parquet")
    Path("days/link.parquet").symlink_to("../2.parquet")
    before = {path: path.read_bytes() for path in Path("days").iterdir()}
    code, _, err = curiopt(line)
    assert code == 1
    assert cause in err
    assert {path: path.read_bytes() for path in Path("days").iterdir()} == before


def test_a_flag_need_serve_only_one_of_the_files(curiopt, plays):
    events, items = plays
    events.to_parquet("plays.parquet")
    items.to_parquet("items.parquet")
    events.to_csv("bare.csv", index=False, header=False)
    for name, table in (("wide.csv", items), ("mine.csv", events.assign(score=1))):
        table.to_csv(name, index=False, encoding="utf-16")
    for line in (
        f"recommend bare.csv --header {','.join(events)} --items items.parquet --recommender replay",
        "recommend plays.parquet --items wide.csv --encoding utf-16 --recommender replay",
        "rerank mine.csv --events plays.parquet --encoding utf-16 --delimiter ,",
    ):
        assert curiopt(line).lists["user_id"].nunique() == 8


@pytest.mark.parametrize(
    "rule",
    [
        'rule = "MaxPerGroup"\ncolumn = "shelf"\nlimit = 1',
        'rule = "ItemCapacity"\nlimit = "shelf"',
        'rule = "Linear"\nterms = {Score = 1, rank = 1, shelf = 2}\nupper = 1',
    ],
)
def test_a_rule_on_a_missing_column_is_refused_before_training(curiopt, plays, monkeypatch, rule):
    monkeypatch.delattr("curiopt.pipeline.fitting._trained")
    Path("rules.toml").write_text(f"[[rules]]\n{rule}")
    assert "no shelf column" in curiopt(f"{LOG} --settings rules.toml").err

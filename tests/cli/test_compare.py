import pandas as pd
import pytest

from curiopt.cli.main import run
from curiopt.data import simulate


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(arguments):
        return run(["compare", *arguments.split()]), *capsys.readouterr()

    return command


def test_a_family_is_compared_saved_and_compared_again_with_a_solver_of_ones_own(compare, tmp_path):
    code, out, err = compare(
        "--family ties,wundt --sizes 15,20 -k 3 --count 2 --solvers cbc -o new/first --figures svg "
        "--save-instances new/first/saved.parquet"
    )
    assert code == 0
    assert out.splitlines()[2].split()[:4] == ["cbc", "100%", "0", "0"]
    assert "cbc proved 8 of 8" in err
    assert len(list(tmp_path.glob("new/first/*.svg"))) == 4
    assert "8 simulated" in (tmp_path / "new/first/report.html").read_text(encoding="utf-8")

    (tmp_path / "mine.py").write_text("def light(p):\n    return p.weights.argsort()[: p.k]\n")
    arguments = "--instances new/first/saved.parquet --count 1 --solvers mine:light --repeats 2 -o second"
    assert "would be overwritten" in compare(f"{arguments} --save-instances new/first/saved.parquet")[2]
    assert compare(arguments)[0] == 0
    first, second = (pd.read_csv(f"{name}/results.csv", index_col=0) for name in ("new/first", "second"))
    assert second["run"].tolist() == [1] * 4 + [2] * 4
    assert second["best_known"].tolist() == pytest.approx(first["objective"][second.index].tolist())
    assert second["gap"].tolist() == pytest.approx((1 - second["objective"] / second["best_known"]).tolist())


def test_a_log_with_a_rule_and_the_factorization(compare):
    events, items = simulate(users=20, items=200, events=3000)
    events.to_csv("plays.csv", index=False)
    items.to_csv("items.csv", index=False)
    code, _, err = compare(
        "plays.csv --items items.csv --recommender popularity --include-seen -n 30 -k 5 -c 0.8 --count 6 "
        "--max-per artist=1 --solvers exact,cbc --factorization -o out"
    )
    assert code == 0, err
    results = pd.read_csv("out/results.csv")
    objective = results.pivot(index="instance", columns="solver", values="objective")
    assert objective.shape == (6, 3)
    assert objective["exact"].tolist() == pytest.approx(objective["cbc"].tolist())
    assert "cur-mfcf solves no program" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give one source"),
        ("plays.csv --family wundt", "Give one source"),
        ("--family wunt", "no family named 'wunt'"),
        ("--family ,", "instances is empty"),
        ("--family wundt --sizes 5k", "Write whole numbers"),
        ("--family wundt --sizes 5", "make n larger than k"),
        ("--family wundt --theta 1", "need EVENTS"),
        ("--family wundt --factorization", "needs EVENTS"),
        ("--family wundt --solvers exakt", "no solver named 'exakt'"),
        ("--family wundt --solvers absent:fn", "No module named 'absent'"),
        ("--family wundt --time-limit 0", "time_limit is 0"),
        ("--family wundt --figures gif", "Choose from: pdf"),
        ("--family wundt --save-instances a.csv", "end the name in .parquet"),
        ("--instances absent.parquet", "No such file"),
        ("--instances a.parquet --sizes 50", "--sizes is for --family"),
    ],
)
def test_bad_input_is_one_line_and_leaves_no_file(compare, tmp_path, arguments, message):
    code, out, err = compare(f"{arguments} -o out")
    assert (code, out, len(err.splitlines())) == (1, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())

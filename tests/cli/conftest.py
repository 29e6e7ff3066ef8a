import io
import shlex
from typing import NamedTuple

import pandas as pd
import pytest

from curiopt.cli.main import run
from curiopt.data import simulate


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def lists(self):
        """The table on standard output of a run that succeeded."""
        assert self.code == 0, self.err
        ids = {"user_id": str, "item_id": str}
        return pd.read_csv(io.StringIO(self.out), dtype=ids, keep_default_na=False, na_values=[""])


@pytest.fixture
def curiopt(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line: Outcome(run(shlex.split(line)), *capsys.readouterr())


@pytest.fixture
def plays(tmp_path):
    """A simulated log and its items, also written as plays.csv and items.csv."""
    events, items = simulate(users=8, items=120, events=640)
    events.to_csv(tmp_path / "plays.csv", index=False)
    items.to_csv(tmp_path / "items.csv", index=False)
    return events, items

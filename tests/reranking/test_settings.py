"""The settings file."""

import numpy as np
import pytest

from curiopt import InputError, Settings
from curiopt import rules as r
from tests.reranking import plain, test_shop

VERSION_1 = """
version = 1
k = 5
theta = 0.25
c = "none"
on_infeasible = "skip"
slack = 0.1
objective = "novelty"

[candidates]
model = "spr"
options = { factors = 8 }
n = 70

[[rules]]
rule = "MaxPerGroup"
column = "artiste préféré"
limit = 2

[[rules]]
rule = "AtLeast"
column = "seen"
count = 3
equals = false
"""


@pytest.mark.parametrize("encoded", [VERSION_1.encode(), VERSION_1.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_version_1_file_opens_whole(tmp_path, encoded):
    (tmp_path / "s.toml").write_bytes(encoded)
    assert Settings.load(tmp_path / "s.toml") == Settings(
        k=5,
        theta=0.25,
        c=None,
        on_infeasible="skip",
        slack=0.1,
        objective="novelty",
        on_conflict="skip",
        candidates={"model": "spr", "options": {"factors": 8}, "n": 70},
        rules=(r.MaxPerGroup("artiste préféré", 2), r.AtLeast("seen", 3, equals=False)),
    )


def test_every_rule_survives_a_round_trip(tmp_path):
    rules = [rule for seed in range(60) for rule in plain.random_rules(seed)]
    rules += [r.ItemCapacity({"007": 1}, missing=2), r.Exposure("a", equals=["x", 1], max_share=0.5)]
    rules += [r.MaxPerGroup("a", 1, separator=None), r.AtMost("a", 1, equals=1)]
    rules += test_shop.shop_rules(np.random.default_rng(0))
    rules += [r.FairPrefixes("a", 0.3, priority=-1), r.AtLeast("a", "n", ranks=[3, 1]), r.Pin("x", at=2)]
    assert {type(rule).__name__ for rule in rules} == set(r.__all__) - {
        "ListRule",
        "Constraint",
        "Variant",
        "Groups",
        "Candidates",
        "memberships",
    }
    Settings(rules=rules, discount=range(10)).save(tmp_path / "s.toml")
    loaded = Settings.load(tmp_path / "s.toml")
    assert loaded == Settings(rules=rules, discount=range(10)) and repr(loaded.rules) == repr(tuple(rules))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "is empty"),
        (b"k = ", "not valid TOML"),
        ("k = 3".encode("utf-16"), "not UTF-8"),
        pytest.param(b"k = " + b"[" * 5000 + b"]" * 5000, "too deeply", id="nested"),
        (b"version = 3", "Upgrade curiopt"),
        (b"thetta = 0.5", "no setting named thetta. Choose from: k, theta"),
        (b'k = "ten"', "k is 'ten'"),
        (b"discount = [2, 1]", "discount has 2 weights, but k is 10"),
        (b"[candidates]\nsize = 3", "candidates: no setting named size"),
        (b'[rules]\nrule = "Ban"', r"own \[\[rules\]\] line"),
        (b"[[rules]]\nlimit = 2", "needs its kind"),
        (b'[[rules]]\nrule = "Cap"', "Choose from: AtLeast"),
        (b'[[rules]]\nrule = "MaxPerGroup"\nlimit = 2', "MaxPerGroup needs column"),
        (b'[[rules]]\nrule = "Ban"\nitems = [1]\ntheta = 1', "Ban: no setting named theta"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "s.toml").write_bytes(text)
    with pytest.raises(InputError, match=rf"s\.toml.*{message}"):
        Settings.load(tmp_path / "s.toml")

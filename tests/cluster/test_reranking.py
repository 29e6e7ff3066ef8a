import contextlib
from dataclasses import replace

import pandas as pd
import psutil
import pytest

import curiopt
from curiopt import CurioptWarning, InputError, cluster
from curiopt.candidates import Candidates
from curiopt.cluster import job
from curiopt.data import progress
from curiopt.pipeline import with_item_columns
from curiopt.reranking.across_users.rows import SharedRows
from curiopt.reranking.across_users.solving import solve_alone
from curiopt.reranking.method import Method
from curiopt.rules import Exposure, ItemCapacity, MaxPerGroup

SHARED = {
    "k": 5,
    "gap": 0.01,
    "rules": [MaxPerGroup("artist", 2), ItemCapacity(4), Exposure("long_tail", min_share=0.5)],
}


@pytest.fixture
def agrees(case, client, tmp_path, same_result):
    """Rerank on the cluster, and compare all of the result with that of one process."""

    def check(model=case.there, partitions=None, **options):
        here, output = curiopt.rerank(case.scored, **options), tmp_path / "lists.parquet"
        there = cluster.rerank(
            case.folder / "candidates.parquet",
            model,
            output=output,
            client=client,
            partitions=partitions,
            **options,
        )
        same_result(there, output, here)
        return there

    return check


@contextlib.contextmanager
def killing_a_worker(client, stage, after):
    """Kill the worker that holds the most, once a stage has taken so many steps."""
    client.wait_for_workers(2)
    pids, steps, killed = client.run(lambda: psutil.Process().pid), [], []

    def advance(_):
        steps.append(1)
        if len(steps) == after:
            held = client.has_what()
            killed.append(psutil.Process(pids[max(held, key=lambda worker: len(held[worker]))]))
            killed[0].kill()

    with progress.listening(
        lambda name, _: contextlib.nullcontext(advance if name == stage else lambda _: None)
    ):
        yield
    assert len(steps) > after
    assert not killed[0].is_running()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"theta": 0.0, "c": None, "partitions": 7},
        {"theta": 1.0, "c": 0.7, "on_infeasible": "skip"},
        {"rules": [MaxPerGroup("artist", 1)]},
        {"solver": "greedy"},
        {"rules": [MaxPerGroup("tags", 3)], "k": 5},
    ],
)
def test_the_lists_are_those_of_one_process(agrees, options):
    result = agrees(**options)
    assert (result.unknown_users, result.unknown_items) == (2, 1)


def test_so_are_lists_and_prices_under_rules_across_users(agrees):
    assert (agrees(partitions=6, **SHARED).prices["price"] > 0).sum() > 10


def test_the_undivided_program_and_partitions_with_no_user_or_no_list(case, client, tmp_path, same_lists):
    scored = case.scored[case.scored["user_id"].isin(case.scored["user_id"].unique()[:8])]
    options = {"k": 5, "c": 0.8, "on_infeasible": "skip", "rules": [ItemCapacity(1)], "solver": "highs"}
    here = curiopt.rerank(scored, **options)
    assert 0 < here.lists["user_id"].nunique() < 8
    there = cluster.rerank(scored, output=tmp_path / "l.parquet", client=client, partitions=40, **options)
    same_lists(tmp_path / "l.parquet", here.lists)
    assert there.describe() == here.describe()


def test_a_worker_killed_while_fitting(case, client, tmp_path, agrees):
    with killing_a_worker(client, "Partitioning", after=1):
        model = cluster.fit(
            case.folder / "events.parquet", case.items, folder=tmp_path / "model", client=client
        )
    agrees(model)


def test_a_worker_killed_while_reranking(client, agrees):
    with killing_a_worker(client, "Reranking", after=1):
        agrees(partitions=12)


def test_a_worker_killed_while_prices_are_sought(client, agrees, on_the_workers):
    with killing_a_worker(client, "Pricing", after=10):
        agrees(**SHARED)


def test_a_lost_partition_that_comes_out_otherwise_is_refused(case):
    settings, method = curiopt.Settings(rules=[ItemCapacity(4)], c=0.7), Method.of("auto", None, 1, 1)
    first, again = (
        solve_alone(Candidates.from_frame(case.scored), replace(settings, slack=slack), method)
        for slack in (0.01, 0.02)
    )
    needs, checksum = job.needs_of(first)
    assert len(job.hold(first, SharedRows.of([needs]), checksum).block.batch) == len(first.served)
    with pytest.raises(InputError, match="A worker was lost"):
        job.hold(again, SharedRows.of([needs]), checksum)


def test_workers_that_are_threads_of_one_process(case, tmp_path, same_result, on_the_workers):
    from distributed import Client

    here, output = curiopt.rerank(case.scored, **SHARED), tmp_path / "lists.parquet"
    place = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=1, threads_per_worker=3, set_as_default=False, **place) as threads:
        there = cluster.rerank(
            case.candidates, case.there, output=output, client=threads, partitions=3, **SHARED
        )
    same_result(there, output, here)


def test_rules_that_cannot_be_kept_write_nothing(case, client, tmp_path):
    rules = [ItemCapacity(1)]
    result = cluster.rerank(
        case.candidates, case.there, output=tmp_path / "l.parquet", client=client, rules=rules
    )
    assert (result.status, result.rows) == ("infeasible", 0)
    assert result.describe() == curiopt.rerank(case.scored, rules=rules).describe()
    assert not list(tmp_path.iterdir())


def test_a_later_time_and_ids_of_another_type(case, client, tmp_path, same_lists):
    candidates, at = case.candidates.astype({"item_id": str}), "2025-06-01"
    cluster.rerank(candidates, case.there, output=tmp_path / "l.parquet", client=client, at=at)
    same_lists(tmp_path / "l.parquet", curiopt.rerank(case.here.score(candidates, at=at)).lists)


def test_stimuli_of_ones_own_with_an_item_table_and_each_warning_once(case, client, tmp_path, same_lists):
    own = case.scored[["user_id", "item_id", "score", "novelty", "curiousness", "atp"]]
    own, options = pd.concat([own, own[:40]]), {"rules": [MaxPerGroup("artist", 1)]}
    own.to_parquet(tmp_path / "own.parquet", index=False)
    with pytest.warns(CurioptWarning) as here:
        expected = curiopt.rerank(with_item_columns(own, case.items), **options).lists
    with pytest.warns(CurioptWarning) as there:
        output = tmp_path / "l.parquet"
        cluster.rerank(tmp_path / "own.parquet", items=case.items, output=output, client=client, **options)
    assert [str(warning.message) for warning in there] == [str(warning.message) for warning in here]
    same_lists(output, expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": None}, "no curiousness or novelty or atp column"),
        ({"model": curiopt.CuriosityModel()}, "from curiopt.cluster.fit"),
        ({"model": None, "c": None}, "no curiousness column.*or set theta=0"),
        ({"shown": pd.DataFrame({"user_id": [1], "item_id": [1]})}, "shown: no rank column"),
        ({"history": pd.DataFrame({"tags": ["a"]})}, "history: no user_id column"),
        ({"items": pd.DataFrame()}, "Leave items out"),
        ({"rules": [MaxPerGroup("label", 1)]}, "no label column"),
        ({"rules": [Exposure("label", at_most=1)]}, "no label column"),
        ({"c": 0.1, "on_infeasible": "raise"}, "Partition 1 of 6: No list fits"),
        ({"at": "2020-01-01"}, "before the last event"),
    ],
)
def test_bad_input_is_named_and_the_old_lists_stay(case, client, tmp_path, options, cause):
    output = tmp_path / "lists.parquet"
    output.write_text("old")
    options = {"model": case.there, "partitions": 6, **options}
    with pytest.raises(InputError, match=cause):
        cluster.rerank(case.folder / "candidates.parquet", output=output, client=client, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]

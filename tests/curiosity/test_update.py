import contextlib
import copy
import multiprocessing
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from curiopt import CuriosityModel, InputError
from curiopt.curiosity import block, snapshot
from curiopt.data import progress, simulate
from tests.curiosity.equations import (
    DAY,
    SETTINGS,
    START,
    all_pairs,
    assert_same_model,
    event_frame,
    item_frame,
    random_log,
)

LATER = START + 41 * DAY


@pytest.mark.parametrize("options", SETTINGS, ids=str)
@pytest.mark.parametrize("arrival", ["in time", "late", "users last to first"])
def test_updates_equal_one_fit(options, arrival, any_block_size):
    rows, catalogue = random_log(len(str(options)), users=9, items=30, events=160)
    if arrival != "late":
        rows.sort(key=lambda row: row[2] if arrival == "in time" else -row[0])
    items, rng = item_frame(catalogue), random.Random(1)
    period = (START + 5 * DAY, START + 30 * DAY) if arrival == "late" else None
    model, done = CuriosityModel(**options).fit(event_frame(rows[:30]), items, period=period), 30
    model.score_one(0, [0])
    while done < len(rows):
        step = rng.choice([1, 3, 40])
        model.update(event_frame(rows[done : done + step]))
        done += step
    whole = CuriosityModel(**options).fit(event_frame(rows), items, period=period)
    assert_same_model(model, whole, all_pairs(10, 33), LATER)
    for user in range(10):
        assert (model.score_one(user, range(33)).novelty == whole.score_one(user, range(33)).novelty).all()


def test_item_rows_may_arrive_late_and_replace_earlier_ones(any_block_size):
    rows, catalogue = random_log(1, users=9, items=30, events=160)
    items, wrong = item_frame(catalogue), item_frame(random_log(2, items=10)[1])
    model = CuriosityModel().fit(event_frame(rows[:60]))
    model.update(event_frame(rows[60:]), wrong).update(None, items[5:]).update(event_frame([]), items[:5])
    assert_same_model(model, CuriosityModel().fit(event_frame(rows), items), all_pairs(10, 33))


def test_new_ids_may_be_of_another_type():
    rows, _ = random_log(1)
    more = [("1", "3", LATER), ("zoe", "intro", LATER), ("zoe", "3", LATER + 1), ("-4", "77", LATER)]
    model = CuriosityModel().fit(event_frame(rows)).update(event_frame(more))
    assert model.profiles["user_id"].astype(str).tolist() == ["-4", "0", "1", "2", "3", "zoe"]
    whole = CuriosityModel().fit(event_frame(rows + more))
    candidates = event_frame(more + rows)
    pd.testing.assert_frame_equal(model.score(candidates), whole.score(candidates), check_exact=True)


def test_an_update_replays_only_the_blocks_that_it_touches(monkeypatch):
    monkeypatch.setattr(snapshot, "BLOCK_EVENTS", 500)
    events, items = simulate(users=200, events=20_000)
    model, replayed, build = CuriosityModel().fit(events, items), [], block.Fitter.block
    table = model.score_one("cautious-001", [1]).item_table
    monkeypatch.setattr(
        block.Fitter, "block", lambda self, run: replayed.append(len(run.item)) or build(self, run)
    )
    model.update(events.iloc[[0, 10_000]])
    assert len(replayed) == 2
    assert sum(replayed) <= 1002
    assert model.score_one("cautious-001", [1]).item_table is table


def test_a_failed_update_changes_nothing():
    rows, catalogue = random_log(1)
    model = CuriosityModel().fit(event_frame(rows), item_frame(catalogue))
    before = copy.deepcopy(model)
    with pytest.raises(InputError):
        model.update(event_frame([(4, 14, LATER)]), pd.DataFrame({"item_id": [2, 2], "artist": ["X", "Y"]}))
    assert_same_model(model, before, all_pairs())


def answer(model):
    live = model.score_one(0, range(20))
    return (*live.novelty, *live.curiousness, live.atp)


def test_threads_that_serve_see_only_whole_updates():
    rows, catalogue = random_log(5, items=20, events=400)
    batches = [event_frame(rows[start : start + 10]) for start in range(40, 400, 10)]
    model = CuriosityModel().fit(event_frame(rows[:40]), item_frame(catalogue))
    rehearsal, finished = copy.copy(model), threading.Event()
    legal = {answer(rehearsal)} | {answer(rehearsal.update(batch)) for batch in batches}

    def serve():
        served = {answer(model)}
        while not finished.wait(0.0001):
            served.add(answer(model))
        return served

    with ThreadPoolExecutor(3) as pool:
        servers = [pool.submit(serve) for _ in range(3)]
        try:
            for batch in batches:
                model.update(batch)
        finally:
            finished.set()
    served = set().union(*(server.result() for server in servers))
    assert len(served) > 1
    assert served <= legal


def test_updates_from_many_threads_all_count():
    rows, catalogue = random_log(5, events=400)
    model = CuriosityModel().fit(event_frame(rows[:40]), item_frame(catalogue))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.update, [event_frame(rows[start : start + 10]) for start in range(40, 400, 10)]))
    assert_same_model(model, CuriosityModel().fit(event_frame(rows), item_frame(catalogue)), all_pairs())


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_child_forked_in_the_middle_of_an_update_serves_and_updates():
    rows, _ = random_log(5)
    model, batch = CuriosityModel().fit(event_frame(rows[:40])), event_frame(rows[40:])
    expected = answer(copy.copy(model).update(batch))
    inside, leave = threading.Event(), threading.Event()

    def pause(name, total):
        inside.set()
        leave.wait()
        return contextlib.nullcontext(lambda steps: None)

    def update_slowly():
        with progress.listening(pause):
            model.update(batch)

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe()
    child = context.Process(target=lambda: sender.send(answer(model.update(batch))))
    threading.Thread(target=update_slowly, daemon=True).start()
    assert inside.wait(30)
    child.start()
    try:
        assert receiver.poll(60)
        assert receiver.recv() == expected
    finally:
        leave.set()
        child.kill()
        child.join()

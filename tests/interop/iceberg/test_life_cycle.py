"""PyIceberg writes the branch, and reads what the daemon made of it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from interop.iceberg.lake import Lake, ids
from support.daemon import BIN, ROOT, eventually


def test_a_first_load_and_an_append(lake):
    name = lake.create()
    lake.stage(name, ids(9))("rollback").expect(0)
    assert lake.load(name).current_snapshot() is None

    first = lake.stage(name, ids(1))
    assert first.audit("--min-rows", 1, "--expect", "id = 1") == [0, 0]
    assert lake.published(name) == []
    first("publish").expect(0)
    assert lake.published(name) == [1]

    second = lake.open(name).append(ids(2)).append(ids(3)).seal().append(ids(66))
    assert second.audit("--expect", "id IN (2, 3)", "--min-rows", 3, "--unique", "id") == [0, 1, 0]
    published = second("publish").expect(0).json
    table = lake.load(name)
    assert lake.published(name) == [1, 2, 3]
    assert list(table.refs()) == ["main"]
    assert published["published_ref"] == str(table.history()[-1].snapshot_id)

    table.append(ids(4))
    assert lake.published(name) == [1, 2, 3, 4]


def test_the_daemon_probes_its_storage_and_stops_cleanly(lake):
    probe = lake.daemon("backend", "test", "lake", "--json").expect(0).json["rules"][0]
    assert probe["passed"], probe
    lake.daemon.process.terminate()
    assert lake.daemon.process.wait(30) == 0


def test_an_empty_append_fails_and_leaves_no_branch(lake):
    name = lake.create(rows=ids(1))
    lake.stage(name, ids())("audit", "--min-rows", 1).expect(1)
    eventually(lambda: list(lake.load(name).refs()) == ["main"])
    lake.daemon("signal", "get", name).expect(1)


def test_a_writer_that_bypasses_the_gate_causes_a_conflict(lake):
    name = lake.create(rows=ids(1))
    session = lake.stage(name, ids(2)).passed()
    lake.load(name).append(ids(3))
    assert "changed while this session was open" in session("publish").expect(3).err
    assert lake.published(name) == [1, 3]


@pytest.mark.parametrize("lake", ["local", "postgres_s3"], indirect=True)
def test_two_appends_never_lose_a_row(lake):
    for _ in range(3):
        name = lake.create(rows=ids(1))
        sessions = [lake.stage(name, ids(n)).passed() for n in (2, 3)]
        with ThreadPoolExecutor() as pool:
            codes = list(pool.map(lambda session: session("publish").code, sessions))
        assert (codes, lake.published(name)) in [([0, 3], [1, 2]), ([3, 0], [1, 3])]
        lake.stage(name, ids(2 + codes.index(3))).passed()("publish").expect(0)
        assert lake.published(name) == [1, 2, 3]


@pytest.mark.parametrize("lake", ["local", "postgres_s3"], indirect=True)
def test_a_group_publishes_whole_or_not_at_all(lake):
    names = [lake.create(rows=ids(1)) for _ in range(2)]
    group = [lake.stage(name, ids(2)).passed().id for name in names]
    lake.load(names[1]).append(ids(3))
    lake.daemon("session", "publish", *group).expect(3)
    assert [lake.published(name) for name in names] == [[1], [1, 3]]

    group = [lake.stage(name, ids(2)).passed().id for name in names]
    lake.daemon("session", "publish", *group).expect(0)
    assert [lake.published(name) for name in names] == [[1, 2], [1, 2, 3]]


@pytest.mark.parametrize(("gap", "lands"), [("before", False), ("after", True)])
def test_a_killed_daemon_settles_its_publish(local, gap, lands):
    name = local.create(rows=ids(1))
    session = local.stage(name, ids(2)).passed()
    local.daemon.restart(f"iceberg.{gap}_commit=kill")
    client = local.daemon.spawn("session", "publish", session.id)
    local.daemon.process.wait(30)
    client.kill()
    local.daemon.restart()
    eventually(lambda: session("show").json["state"] != "STATE_PUBLISHING", 60)
    assert local.published(name) == ([1, 2] if lands else [1])
    local.daemon("signal", "get", name).expect(0 if lands else 1)


@pytest.mark.filterwarnings("ignore:Delete operation did not match")
def test_an_overwrite_withdraws_only_the_signals_of_what_it_removed(local):
    name = local.create(pa.schema([("id", pa.int64()), ("ds", pa.string())]))

    def load(day, **overwrite):
        session = local.open(name, "--ctx", f"ds={day}")
        rows = pa.table({"id": [1], "ds": [day]})
        local.load(name).overwrite(rows, branch=session.branch, **overwrite)
        session.seal().passed()("publish").expect(0)

    def ready(day):
        return local.daemon("signal", "get", name, "--ctx", f"ds={day}").code == 0

    for day in ("mon", "tue", "tue"):
        load(day, overwrite_filter=f"ds = '{day}'")
    assert local.published(name) == [1, 1]
    assert ready("mon") and ready("tue")
    load("wed")
    assert [ready(day) for day in ("mon", "tue", "wed")] == [False, False, True]

    late = local.open(name)
    local.load(name).overwrite(pa.table({"id": [1], "ds": ["thu"]}), branch=late.branch)
    late.seal()("audit", "--min-rows", 1, "--ctx", "ds=thu").expect(0)
    late("publish").expect(0)
    assert [ready(day) for day in ("wed", "thu")] == [False, True]


def test_an_orphaned_branch_is_swept(lake):
    name = lake.create(rows=ids(1))
    live = lake.open(name)
    table = lake.load(name)
    head = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_branch(head, "tollkeeper-" + "0" * 24).commit()
    lake.daemon("backend", "sweep", "lake", "--older-than", "1ms").expect(0)
    assert sorted(lake.load(name).refs()) == ["main", live.branch]


def test_a_scope_larger_than_the_cache_leaves_the_session_sealed(start_daemon, seaweed, tmp_path):
    uri = f"sqlite:///{tmp_path}/catalog.db"
    lake = Lake(start_daemon, uri, "s3://plain/small", seaweed.endpoint, cache_size="20KB")
    session = lake.stage(lake.create(), ids(*range(100_000)))
    assert "cache_size" in session("audit", "--expect", "id >= 0").expect(5).err
    assert session("show").json["state"] == "STATE_SEALED"
    session.passed()


def test_the_example_runs():
    demo = subprocess.run(
        [ROOT / "examples/iceberg/demo.sh", BIN, sys.executable], capture_output=True, text=True
    )
    assert demo.returncode == 0, demo.stderr
    assert demo.stdout.splitlines()[-1] == "main holds the ids [1, 2, 3]"

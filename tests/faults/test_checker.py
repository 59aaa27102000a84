"""The checker works: each guarantee is broken on purpose, against a real daemon, and is caught.

The saboteur changes production or the store behind the daemon's back, or alters what passes between
a client and the daemon. The daemon has no switch for any of it.
"""

import contextlib
import os
import sqlite3

import pytest
from faults.caller import Refused
from faults.cluster import Cluster
from faults.loads import JOURNAL, SALES, Load, Quality
from faults.storage import encode
from faults.trial import Trial
from support.daemon import eventually

HOUR = {"seconds": 3600}


@pytest.fixture
def start_trial(tmp_path, postgres):
    with contextlib.ExitStack() as stack:

        def start(**settings):
            cluster = stack.enter_context(Cluster(tmp_path, postgres, 1, 0, settings))
            trial = Trial(cluster, writers=0, targets=[SALES, JOURNAL])
            stack.callback(trial.workload.stop_listening)
            stack.callback(trial.workload.stop_working)
            return trial

        yield start


@pytest.fixture
def trial(start_trial):
    return start_trial()


def expect(trial, rule, words):
    found = [str(violation) for violation in trial.verdict()]
    assert any(line.startswith(f"{rule}: ") and words in line for line in found), found


def audited(trial, load):
    writer = trial.writer
    session = writer.seal(writer.open(load, lease=HOUR), load)
    return writer.call("Audit", session_id=session.id, **load.audit)


def production(trial):
    return trial.cluster.storage["files"].path(SALES)


def erase(trial, prefix):
    """Deletes the store's records whose keys start so."""
    store = trial.cluster.nodes[0].home / "tollkeeper.db"
    with contextlib.closing(sqlite3.connect(store, timeout=60)) as database, database:
        erased = database.execute(
            "DELETE FROM tollkeeper_records WHERE substr(key, 1, ?) = ?",
            [len(prefix), prefix.encode()],
        )
        assert erased.rowcount > 0


def keep_checks(trial, part):
    """From now on, an audit reaches the daemon with only a part of its checks."""
    send = trial.writer.send

    def tampering(api, method, request, *rest):
        if method == "Audit":
            request = type(request)(session_id=request.session_id, checks=request.checks[part])
        return send(api, method, request, *rest)

    trial.writer.send = tampering


def test_with_no_sabotage_nothing_is_found(trial):
    for target in (SALES, JOURNAL, SALES, JOURNAL):
        trial.publish(target)
    for quality in (Quality.BAD, Quality.UNCHECKABLE):
        with pytest.raises(Refused):
            trial.publish(SALES, quality=quality)
    trial.writer.withdraw(SALES)
    assert trial.verdict() == []


def test_g1_sealed_rows_change_after_their_audit(trial):
    load = Load("changed", JOURNAL, appends=True)
    session = audited(trial, load)
    table = session.sealed_ref
    trial.cluster.storage["warehouse"].sql(
        f"ALTER TABLE {table} DISABLE TRIGGER sealed; UPDATE {table} SET amount = 0"
    )
    trial.writer.call("Publish", session_id=session.id)
    expect(trial, "G1", "rows that no audit saw")


def test_g2_a_failing_check_is_left_out(trial):
    keep_checks(trial, slice(1, None))
    trial.publish(SALES, quality=Quality.BAD)
    expect(trial, "G2", "BAD load")


def test_g2_a_reader_sees_half_a_file(trial):
    trial.publish(SALES)
    whole = production(trial).read_bytes()
    os.truncate(production(trial), whole.rindex(b"steady"))
    trial.reader.read(SALES)
    production(trial).write_bytes(whole)
    expect(trial, "G2", "a part of the load")


def test_g3_a_signal_comes_before_its_data(trial):
    trial.publish(SALES)
    old = production(trial).read_bytes()
    trial.publish(SALES)
    new = production(trial).read_bytes()
    production(trial).write_bytes(old)
    trial.reader.read(SALES)
    production(trial).write_bytes(new)
    expect(trial, "G3", "already signalled")


def test_g3_data_lands_and_gets_no_signal(trial):
    trial.publish(SALES)
    load = Load("silent", SALES)
    trial.writer.call("Rollback", session_id=audited(trial, load).id)
    production(trial).write_bytes(encode(load.rows, ".csv"))
    expect(trial, "G3", "never got a signal")


def test_g3_the_store_loses_a_signal(trial):
    trial.publish(SALES)
    erase(trial, "signal/")
    expect(trial, "G3", "the log does not bear out")


def test_g4_the_daemon_forgets_a_rival(trial):
    overtaken = audited(trial, Load("overtaken", JOURNAL, appends=True))
    trial.publish(JOURNAL)
    erase(trial, "target/")
    trial.cluster.storage["warehouse"].sql("DELETE FROM tollkeeper.versions")
    trial.writer.call("Publish", session_id=overtaken.id)
    expect(trial, "G4", "ignored a change")


def test_g4_an_append_loses_the_one_before(trial):
    lost = trial.publish(JOURNAL)
    trial.publish(JOURNAL)
    trial.cluster.storage["warehouse"].sql("DELETE FROM journal WHERE load = %s", [lost.run_key])
    expect(trial, "G4", "no order of its publishes")


def test_g5_a_check_that_cannot_run_is_left_out(trial):
    keep_checks(trial, slice(2))
    trial.publish(SALES, quality=Quality.UNCHECKABLE)
    expect(trial, "G5", "UNCHECKABLE load")


def test_g6_the_store_forgets_a_request(trial):
    session = trial.writer.open(Load("twice", SALES))
    first = trial.history.answered("OpenSession")[0]
    erase(trial, "request/")
    assert trial.writer.until_sure(first.method, first.request).id != session.id
    expect(trial, "G6", "took effect 2 times")


def test_g7_the_stream_drops_a_revision(trial):
    watcher = trial.workload.watchers[0]
    take = watcher.take
    watcher.take = lambda response: response.cursor.revision == 2 or take(response)
    trial.publish(SALES)
    expect(trial, "G7", "parts from the log at revision 2")


def test_g7_a_waiter_is_never_woken(trial):
    eventually(lambda: trial.workload.waiters[0].target)
    trial.workload.stop_listening()
    for target in trial.targets:
        trial.publish(target)
    trial.patience = 0
    expect(trial, "G7", "waiter0 was never woken")


def test_what_is_left_behind_is_found(start_trial):
    trial = start_trial(**{"sweep.interval": "1h"})
    storage, orphan = trial.cluster.storage, "0" * 24
    (storage["files"].staging / f".tollkeeper-{orphan}").mkdir(parents=True)
    storage["warehouse"].sql(f"CREATE TABLE staged_{orphan} ()")
    lake = storage["lake"].catalog.load_table("shop.orders")
    lake.append(storage["lake"].arrow([]))
    lake.manage_snapshots().create_branch(
        lake.current_snapshot().snapshot_id, "tollkeeper-0"
    ).commit()
    api = trial.reader.apis[0]
    trial.workload.stop_listening()
    eventually(lambda: not api.parked())
    wait = api.wait("never", seconds=50)
    eventually(api.parked)
    trial.patience = 0
    found = " ".join(v.details for v in trial.verdict() if v.rule == "leftover")
    wait.cancel()
    for thing in ("staging file", "staging table", "ref tollkeeper-0", "waiter"):
        assert thing in found


def test_damage_to_the_archive_is_found(trial):
    trial.publish(SALES)
    next(p for p in (trial.cluster.archive / "objects").rglob("*") if p.is_file()).unlink()
    trial.patience = 0
    expect(trial, "archive", "damaged")

"""Two real daemons on one real PostgreSQL."""

import signal

import grpc
import pytest
from support.api import GOOD, NEWER, NOT_NULL, Api, Event, WaitResponse, reason_of, refused
from support.daemon import eventually
from support.postgres import Postgres


@pytest.fixture
def start_pair(start_daemon, tmp_path):
    settings = f"""
        [store]
        replica_timeout = "2s"
        [backends.files]
        staging = "{tmp_path}/staging"
        publish = "{tmp_path}/published"
    """
    return lambda url: [Api(start_daemon(settings, store=url)) for _ in range(2)]


@pytest.fixture
def pair(start_pair, postgres):
    return start_pair(postgres.new_database())


@pytest.fixture
def sales(tmp_path):
    return tmp_path / "published" / "sales.csv"


def test_a_session_moves_between_replicas_and_wakes_waiters_on_both(pair, sales):
    a, b = pair
    waits = [api.wait("sales") for api in pair]
    eventually(lambda: a.parked() == b.parked() == 1)
    session = a.OpenSession(table="sales")
    b.write(session, GOOD)
    a.audit(session, NOT_NULL)
    b.Publish(session_id=session.id)
    assert [wait.result().result for wait in waits] == [WaitResponse.RESULT_READY] * 2
    assert sales.read_bytes() == GOOD
    assert a.events() == b.events()


def test_of_publishers_on_two_replicas_one_wins(pair):
    sessions = [pair[0].audited() for _ in range(6)]
    calls = [pair[n % 2].later("Publish", session_id=s.id) for n, s in enumerate(sessions)]
    outcomes = [reason_of(call) if call.exception() else "won" for call in calls]
    assert sorted(outcomes) == ["CONFLICT"] * 5 + ["won"]


def test_storage_that_is_not_shared_is_explained(start_daemon, postgres):
    url = postgres.new_database()
    a, b = (Api(start_daemon(store=url)) for _ in range(2))
    session = a.sealed()
    with refused("STORAGE_NOT_SHARED"):
        b.audit(session, NOT_NULL)
    eventually(lambda: audit_succeeds(a, session))
    with refused("STORAGE_NOT_SHARED"):
        b.Publish(session_id=session.id)
    a.Publish(session_id=session.id)


def audit_succeeds(api, session):
    try:
        return api.audit(session, NOT_NULL)
    except grpc.RpcError as error:
        assert reason_of(error) == "BUSY"


def test_the_survivor_finishes_a_publish_and_expires_a_lease(pair, sales):
    a, b = pair
    session = a.audited()
    a.daemon.restart("publish.after_backend=kill")
    abandoned = a.OpenSession(table="other", lease={"seconds": 1})
    with pytest.raises(grpc.RpcError):
        a.Publish(session_id=session.id)
    assert b.wait("sales").result().signals[0].session_id == session.id
    assert sales.read_bytes() == GOOD
    eventually(lambda: b.state(abandoned) == "ROLLED_BACK")


@pytest.mark.parametrize(
    ("failpoint", "state"),
    [
        ("publish.after_intent", "ROLLED_BACK"),
        ("files.before_rename", "ROLLED_BACK"),
        ("files.after_rename", "PUBLISHED"),
    ],
)
def test_a_paused_daemon_that_wakes_cannot_publish_over_newer_data(pair, sales, failpoint, state):
    a, b = pair
    old = a.audited()
    a.daemon.restart(f"{failpoint}=stop")
    paused = a.later("Publish", session_id=old.id)
    eventually(lambda: b.state(old) == state)
    new = b.publish(data=NEWER)
    a.daemon.process.send_signal(signal.SIGCONT)
    assert (paused.exception() is None) == (state == "PUBLISHED")
    assert sales.read_bytes() == NEWER
    raised = [event.session_id for event in b.events() if event.kind == Event.KIND_RAISED]
    assert raised == ([old.id, new.id] if state == "PUBLISHED" else [new.id])


def test_a_client_fails_over(pair):
    a, b = pair
    both = f"{a.daemon.address},{b.daemon.address}"
    waiter = b.daemon.spawn("wait", "sales", "--server", both, "--timeout", "60s")
    eventually(lambda: a.parked() + b.parked() == 1)
    dying, survivor = (a, b) if a.parked() else (b, a)
    dying.daemon.kill()
    survivor.daemon("signal", "emit", "sales", "--server", both).expect(0)
    assert waiter.wait(30) == 0


def test_a_dropped_listen_connection_loses_nothing(start_pair, postgres):
    url = postgres.new_database()
    a, b = start_pair(url)
    wait = a.wait("sales")
    eventually(lambda: a.parked() == 1)
    drop = """SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
              WHERE datname = current_database() AND query ILIKE 'LISTEN%'"""
    eventually(lambda: postgres.sql(url, drop) != "0")
    b.EmitSignal(table="sales")
    assert wait.result(timeout=10).result == WaitResponse.RESULT_READY


def test_a_database_restart_loses_nothing_and_readyz_tells_the_truth(start_pair):
    with Postgres() as server:
        a, b = start_pair(server.new_database())
        session = a.audited()
        wait = b.wait("sales")
        eventually(lambda: b.parked() == 1)
        server.crash()
        assert (a.daemon.http("/readyz")[0], a.daemon.http("/healthz")[0]) == (503, 200)
        assert "tollkeeper_store_up 0" in a.daemon.http("/metrics")[1]
        with refused("STORE_UNAVAILABLE", "PostgreSQL"):
            a.Publish(session_id=session.id)
        with refused("STORE_UNAVAILABLE"):
            a.GetSignal(table="sales")
        server.start()
        assert a.daemon.http("/readyz")[0] == 200
        a.Publish(session_id=session.id)
        assert wait.result().result == WaitResponse.RESULT_READY

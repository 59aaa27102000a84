"""Past a limit the answer is quick, and other calls go on. SIGTERM drains."""

import contextlib
import signal
import threading
from pathlib import Path

import grpc
import pytest
from google.protobuf.duration_pb2 import Duration
from support.api import GOOD, NOT_NULL, Api, WaitResponse, reason_of, refused
from support.daemon import eventually
from tollkeeper.v1 import errors_pb2

# It runs until it is cancelled, or for the audit's timeout.
SLOW = {"query": {"sql": "SELECT * FROM range(1000000000000) t(n) WHERE hash(n) = 0 AND n > 0"}}


@contextlib.contextmanager
def overloaded(key):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    error = caught.value
    assert (error.code(), reason_of(error)) == (grpc.StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED")
    assert f"limits.{key}" in error.details()
    trailer = dict(error.trailing_metadata())["grpc-status-details-bin"]
    retry = errors_pb2.RpcStatus.FromString(trailer).details[1]
    assert retry.type_url == "type.googleapis.com/google.rpc.RetryInfo"
    # Its one field, and that field's length.
    assert retry.value[:2] == b"\x0a\x02" and Duration.FromString(retry.value[2:]).seconds == 1


def once_there_is_room(call):
    def attempt():
        try:
            return call()
        except grpc.RpcError as error:
            assert reason_of(error) == "OVERLOADED"
            return None

    return eventually(attempt)


def test_sessions(start_daemon, store):
    api = Api(start_daemon("limits.sessions = 2", store=store))
    first = api.audited("a")
    api.OpenSession(table="b")
    with overloaded("sessions"):
        api.OpenSession(table="c")
    api.daemon.restart()
    with overloaded("sessions"):
        api.OpenSession(table="c")
    api.Publish(session_id=first.id)
    once_there_is_room(lambda: api.OpenSession(table="c"))


def test_a_burst_of_opens_cannot_overshoot(start_daemon):
    api = Api(start_daemon("limits.sessions = 5"))
    opens = [api.later("OpenSession", table=f"t{n}") for n in range(50)]
    assert 1 <= sum(call.exception() is None for call in opens) <= 5
    assert {reason_of(call) for call in opens if call.exception()} == {"OVERLOADED"}


def test_waiters(start_daemon):
    api = Api(start_daemon("limits.waiters = 2"))
    session = api.OpenSession(table="other")
    waits = [api.wait("sales") for _ in range(2)]
    eventually(lambda: api.parked() == 2)
    with overloaded("waiters"):
        api.wait("sales").result()
    with overloaded("waiters"):
        api.AwaitTurn(session_id=session.id)
    assert api.wait("sales", seconds=0).result().result == WaitResponse.RESULT_TIMED_OUT
    api.publish()
    waits.append(once_there_is_room(lambda: (wait := api.wait("sales")).result() and wait))
    assert {wait.result().result for wait in waits} == {WaitResponse.RESULT_READY}


def test_streams(start_daemon):
    api = Api(start_daemon("limits.streams = 1"))
    sealed, session = api.sealed("a"), api.OpenSession(table="b")
    watch = api.Watch()
    next(watch)
    for call in (
        lambda: next(api.Watch()),
        lambda: next(api.ReadSealed(session_id=sealed.id)),
        lambda: api.write(session, GOOD),
    ):
        with overloaded("streams"):
            call()
    assert api.audit(sealed, NOT_NULL).report.passed
    watch.cancel()
    once_there_is_room(lambda: api.write(session, GOOD))


def test_queued_audits(start_daemon):
    settings = "audit = {concurrency = 1, threads = 1, timeout = '20s'}\nlimits.queued_audits = 1"
    api = Api(start_daemon(settings))
    audited = api.audited("c")
    audits = [api.Audit(session_id=api.sealed(table).id, checks=[SLOW]) for table in "ab"]
    for audit in audits:
        next(audit)
    with overloaded("queued_audits"):
        api.audit(audited, NOT_NULL)
    with overloaded("queued_audits"):
        api.DraftContract(session_id=audited.id)
    assert api.Publish(session_id=audited.id).revision
    for audit in audits:
        audit.cancel()
    sealed = api.sealed("d")
    assert once_there_is_room(lambda: api.audit(sealed, NOT_NULL)).report.passed


def test_calls(start_daemon):
    api = Api(start_daemon("limits.calls = 1"))
    api.GetSignal(table="sales")
    # Paused, so that the calls reach it together.
    api.daemon.process.send_signal(signal.SIGSTOP)
    emits = [api.later("EmitSignal", table=f"t{n}") for n in range(300)]
    api.daemon.process.send_signal(signal.SIGCONT)
    assert {reason_of(call) for call in emits if call.exception()} == {"OVERLOADED"}
    taken = {f"t{n}" for n, call in enumerate(emits) if not call.exception()}
    assert taken and {s.table for s in api.ListSignals(page_size=1000).signals} == taken


def test_staged_bytes(start_daemon):
    api = Api(start_daemon('limits.staged_bytes = "1KB"'))
    rows = b"id\n" + b"1\n" * 300
    first, second = api.sealed("a", rows), api.OpenSession(table="b")
    with overloaded("staged_bytes"):
        api.write(second, rows)
    assert api.state(second) == "OPEN"
    api.Rollback(session_id=first.id)
    sealed = once_there_is_room(lambda: api.write(second, rows))
    api.Rollback(session_id=sealed.id)

    third = api.OpenSession(table="c")
    with refused("NO_SPACE", "alone is more"):
        api.write(third, rows * 2)
    Path(third.ref).write_bytes(rows * 2)
    api.write(third)
    with overloaded("staged_bytes"):
        api.OpenSession(table="d")


def test_message_bytes(start_daemon):
    api = Api(start_daemon('limits.message_bytes = "2KB"'))
    with refused("RESOURCE_EXHAUSTED"):
        api.ExtractLineage(sql=b"SELECT * FROM t" + b" " * 3000)
    assert api.ExtractLineage(sql=b"SELECT * FROM t").sources == ["t"]


def test_readyz_fails_while_calls_are_still_served(start_daemon):
    daemon = start_daemon('drain_delay = "2s"')
    api = Api(daemon)
    wait = api.wait("never")
    eventually(lambda: api.parked() == 1)
    daemon.process.terminate()
    eventually(lambda: daemon.http("/readyz")[0] == 503)
    assert api.EmitSignal(table="sales").ready and not wait.done()
    with refused("SHUTTING_DOWN"):
        wait.result()
    assert daemon.process.wait(30) == 0


def test_a_publish_finishes_and_waiters_move_to_another_replica(start_daemon, postgres, tmp_path):
    shared = f"[backends.files]\nstaging = '{tmp_path}/staging'\npublish = '{tmp_path}/out'"
    database = postgres.new_database()
    leaving, staying = (start_daemon(shared, store=database) for _ in range(2))
    leaving.restart("publish.after_intent=stop")
    api, other = Api(leaving), Api(staying)
    servers = f"{leaving.address},{staying.address}"
    waiter = leaving.spawn("wait", "later", "--server", servers, "--timeout", "60s")
    eventually(lambda: api.parked() == 1)

    publish = api.later("Publish", session_id=api.audited().id)
    status = Path(f"/proc/{leaving.process.pid}/status")
    eventually(lambda: "(stopped)" in status.read_text())
    leaving.process.terminate()
    leaving.process.send_signal(signal.SIGCONT)
    assert publish.result().revision and leaving.process.wait(30) == 0
    assert other.why_not() is None

    eventually(lambda: other.parked() == 1)
    other.EmitSignal(table="later")
    assert waiter.wait(30) == 0


def test_a_stalled_upload_does_not_hold_up_the_stop(start_daemon):
    api = Api(start_daemon('drain_timeout = "200ms"'))
    session, over = api.OpenSession(table="sales"), threading.Event()
    request, write = api.stub("Write")

    def steps():
        yield request(start={"session_id": session.id})
        yield request(chunk=GOOD)
        over.wait(60)

    upload = write.future(steps())
    api.GetSession(session_id=session.id)
    api.daemon.process.terminate()
    assert api.daemon.process.wait(30) == 0 and upload.exception()
    over.set()
    api.daemon.restart()
    assert api.state(session) == "OPEN"

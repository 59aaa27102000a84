"""G3: wherever the daemon dies, data and signal agree once it is back."""

import os
import signal

import grpc
import pytest
from support.api import GOOD, NEWER, NOT_NULL, Api, Event, Session, refused
from support.daemon import eventually

# Each step of a publish, and the state that a session killed there is found in.
STEPS = {
    "files.after_prepare": "AUDITED",
    "publish.after_prepare": "AUDITED",
    "publish.after_intent": "ROLLED_BACK",
    "files.before_rename": "ROLLED_BACK",
    "files.after_rename": "PUBLISHED",
    "files.before_publish_sync": "PUBLISHED",
    "publish.after_backend": "PUBLISHED",
    "publish.after_commit": "PUBLISHED",
    "files.before_discard": "PUBLISHED",
}


def die_at(api, failpoint, call):
    api.daemon.restart(f"{failpoint}=kill")
    with pytest.raises(grpc.RpcError):
        call()
    assert api.daemon.process.wait(10) == -signal.SIGKILL
    assert f"failpoint {failpoint} fired" in api.daemon.log


def raised(api):
    return [event.session_id for event in api.events() if event.kind == Event.KIND_RAISED]


@pytest.mark.parametrize("failpoint", STEPS)
def test_a_kill_at_any_step_of_a_publish(api, failpoint):
    old, new = api.publish(), api.audited(data=NEWER)
    die_at(api, failpoint, lambda: api.Publish(session_id=new.id))
    api.daemon.restart()

    landed = STEPS[failpoint] == "PUBLISHED"
    assert api.state(new) == STEPS[failpoint]
    assert (api.daemon.published / "sales.csv").read_bytes() == (NEWER if landed else GOOD)
    assert api.GetSignal(table="sales").session_id == (new.id if landed else old.id)

    if STEPS[failpoint] == "ROLLED_BACK":
        new = api.audited(data=NEWER)
    api.Publish(session_id=new.id)
    assert raised(api) == [old.id, new.id]
    api.Sweep(older_than={})
    files = [p for d in ("staging", "published") for p in (api.daemon.home / d).rglob("*")]
    assert [path.name for path in files if path.is_file()] == ["sales.csv"]


@pytest.mark.parametrize("failpoint", ["recover.after_claim", "recover.after_backend"])
def test_a_second_kill_during_recovery(api, failpoint):
    session = api.audited()
    die_at(api, "publish.after_backend", lambda: api.Publish(session_id=session.id))
    with pytest.raises(AssertionError, match=f"{failpoint} fired"):
        api.daemon.restart(f"{failpoint}=kill")
    api.daemon.start()
    assert raised(api) == [session.id]
    assert (api.daemon.published / "sales.csv").read_bytes() == GOOD


def test_a_group_killed_between_its_renames_rolls_forward(api):
    group = [api.audited("orders"), api.audited("lines")]
    ids = [session.id for session in group]
    die_at(api, "files.after_rename", lambda: api.PublishGroup(session_ids=ids))
    api.daemon.restart()
    assert len({api.GetSignal(table=session.table).revision for session in group} - {0}) == 1
    assert sorted(p.name for p in api.daemon.published.glob("*.csv")) == ["lines.csv", "orders.csv"]
    assert raised(api) == ids


def test_an_outside_write_during_the_crash_is_not_overwritten(api):
    session = api.audited()
    die_at(api, "publish.after_intent", lambda: api.Publish(session_id=session.id))
    (api.daemon.published / "sales.csv").write_bytes(NEWER)
    api.daemon.restart()
    assert api.state(session) == "ROLLED_BACK"
    assert (api.daemon.published / "sales.csv").read_bytes() == NEWER
    assert api.why_not() == "WRITER_DIED"


def test_a_failed_step_is_settled_by_looking(api):
    session, fenced = api.audited(), api.audited("other")
    api.daemon.restart("publish.after_intent=error,publish.after_backend=error")
    with refused("WRONG_STATE", "the publish failed"):
        api.Publish(session_id=fenced.id)
    assert api.Publish(session_id=session.id).state == Session.STATE_PUBLISHED
    assert raised(api) == [session.id]


def test_a_kill_while_sealing_or_auditing_loses_only_that_step(api):
    session = api.OpenSession(table="sales")
    die_at(api, "write.after_seal", lambda: api.write(session, NEWER))
    api.daemon.restart()
    api.write(session, GOOD)
    die_at(api, "audit.before_commit", lambda: api.audit(session, NOT_NULL))
    api.daemon.restart()
    with refused("WRONG_STATE"):
        api.Publish(session_id=session.id)
    api.audit(session, NOT_NULL)
    api.Publish(session_id=session.id)
    assert (api.daemon.published / "sales.csv").read_bytes() == GOOD


def test_sigterm_ends_waits_and_exits_cleanly(daemon):
    api = Api(daemon)
    wait = api.wait("sales")
    eventually(lambda: api.parked() == 1)
    daemon.process.terminate()
    with refused("SHUTTING_DOWN"):
        wait.result()
    assert daemon.process.wait(20) == 0


def test_data_that_was_touched_after_it_landed_still_gets_its_signal(daemon):
    api = Api(daemon)
    session = api.audited()
    die_at(api, "publish.after_backend", lambda: api.Publish(session_id=session.id))
    os.utime(daemon.published / "sales.csv", (1, 1))
    daemon.restart()
    assert raised(api) == [session.id]

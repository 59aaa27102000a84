"""G7: the event feed, retention and webhooks."""

import contextlib
import hmac
import http.server
import json
import shutil
import threading

import pytest
from support.api import BAD, Api, Event, refused
from support.daemon import eventually


def test_a_session_tells_its_story_in_order(api):
    api.publish()
    api.audited(data=BAD)
    api.EmitSignal(table="other")
    assert [Event.Kind.Name(e.kind)[5:] for e in api.events() if e.table == "sales"] == [
        *["OPENED", "SEALED", "AUDITED", "PUBLISHED", "RAISED"],
        *["OPENED", "SEALED", "AUDITED", "ROLLED_BACK"],
    ]


def test_a_watch_resumes_across_a_restart_with_no_gap(api):
    watch = api.Watch(table_prefix="Sales.")
    heartbeat = next(watch)
    assert not heartbeat.events
    for table in ("sales.a", "other", "sales.b"):
        api.EmitSignal(table=table)
    seen = next(watch)
    api.daemon.restart()
    api.EmitSignal(table="sales.c")
    watch = api.Watch(table_prefix="sales.", after=seen.cursor)
    assert next(watch).cursor == seen.cursor
    tables = [response.events[0].table for response in (seen, next(watch), next(watch))]
    assert tables == ["sales.a", "sales.b", "sales.c"]


def test_a_reader_that_stalls_holds_up_no_writer_and_misses_nothing(api):
    watch = api.Watch()
    next(watch)
    padding = {str(n): "x" * 250 for n in range(4)}
    for start in range(0, 3000, 100):
        calls = [
            api.later("EmitSignal", table=f"t{start + n}", context=padding) for n in range(100)
        ]
        assert all(call.result().ready for call in calls)
    assert [next(watch).cursor.revision for _ in range(3000)] == list(range(1, 3001))


def test_retention_removes_the_past_but_not_signals_or_live_sessions(start_daemon, store):
    api = Api(start_daemon('[store]\nretention = "1s"', store=store))
    live, done = api.OpenSession(table="other"), api.publish(request_id="id", run_key="job")
    eventually(lambda: not api.ListSessions(table="sales").sessions)
    with refused("CURSOR_EXPIRED"):
        api.events()
    with refused("NOT_FOUND"):
        api.state(done)
    assert not api.ListAudits(table="sales").audits
    assert (api.state(live), api.why_not()) == ("OPEN", None)
    assert api.OpenSession(table="sales", request_id="id", run_key="job").id != done.id


def test_a_restored_backup_is_noticed(daemon, tmp_path):
    api = Api(daemon)
    api.EmitSignal(table="kept")
    daemon.kill()
    shutil.copytree(daemon.home, tmp_path / "backup")
    daemon.start()
    api.EmitSignal(table="lost")
    cursor = next(api.Watch()).cursor
    daemon.kill()
    shutil.rmtree(daemon.home)
    shutil.copytree(tmp_path / "backup", daemon.home)
    daemon.start()
    for _ in range(3):
        with refused("CURSOR_FOREIGN"):
            next(api.Watch(after=cursor))
        api.EmitSignal(table="new")


@pytest.fixture
def receiver():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            up = server.up
            (server.accepted if up else server.refused).append((self.headers, body))
            with contextlib.suppress(OSError):
                self.send_response(204 if up else 500)
                self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.up, server.accepted, server.refused = True, [], []
        server.settings = f'[webhooks.hook]\nurl = "http://127.0.0.1:{server.server_port}/"\n'
        server.tables = lambda: [json.loads(body)["table"] for _, body in server.accepted]
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def test_a_webhook_gets_every_event_in_order_through_an_outage_and_a_crash(
    start_daemon, store, receiver
):
    settings = '[store]\nretention = "2s"\nreplica_timeout = "1s"\n' + receiver.settings
    api = Api(start_daemon(settings + 'secret_env = "KEY"', store=store, env={"KEY": "hunter2"}))
    receiver.up = False
    for table in "abc":
        api.EmitSignal(table=table)
    eventually(lambda: len(receiver.refused) >= 5)
    api.daemon.kill()
    receiver.up = True
    api.daemon.start()
    api.EmitSignal(table="d")
    eventually(lambda: receiver.tables() == list("abcd"))
    for headers, body in receiver.accepted:
        signed = f"{headers['Tollkeeper-Id']}.{headers['Tollkeeper-Timestamp']}.".encode() + body
        digest = hmac.new(b"hunter2", signed, "sha256").hexdigest()
        assert headers["Tollkeeper-Signature"] == f"sha256={digest}"
    assert "hunter2" not in api.daemon.log


def test_of_two_replicas_one_sends(start_daemon, postgres, receiver):
    url = postgres.new_database()
    replicas = [Api(start_daemon(receiver.settings, store=url)) for _ in range(2)]
    for number in range(10):
        replicas[number % 2].EmitSignal(table=f"t{number}")
    eventually(lambda: len(receiver.accepted) >= 10)
    assert receiver.tables() == [f"t{number}" for number in range(10)]


def test_a_slack_message_keeps_text_as_text(start_daemon, receiver):
    api = Api(start_daemon(receiver.settings + 'format = "slack"\nevents = ["withdrawn"]'))
    api.EmitSignal(table="sales")
    api.WithdrawSignal(table="sales", details="<!channel> & co")
    ((_, body),) = eventually(lambda: receiver.accepted)
    assert json.loads(body)["text"].endswith("&lt;!channel&gt; &amp; co")

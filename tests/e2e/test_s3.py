"""The files backend on a real S3 server."""

import gzip
import hashlib
import re
import signal
import subprocess

import grpc
import pytest
from support.api import BAD, GOOD, MONDAY, NEWER, NOT_NULL, Api, Event, WaitResponse, refused
from support.daemon import BIN, eventually
from support.s3_proxy import S3Proxy

OUTSIDE = b"id,amount\n9,90\n"
# Two parts.
LARGE = b"id,amount\n" + (b"1," + b"x" * 997 + b"\n") * 17_000
CONDITIONS = {"if-match", "if-none-match"}
COPY_CONDITION = "x-amz-copy-source-if-match"


class Lake:
    """A bucket of its own, and daemons that stage and publish there."""

    def __init__(self, s3, start_daemon):
        self.s3, self.start_daemon = s3, start_daemon
        self.url = s3.new_bucket()
        self.sales = f"{self.url}/published/sales.csv"

    def start(self, more="", endpoint=None, read_only=False, **options):
        settings = f"""
            [store]
            replica_timeout = "2s"
            [backends.files]
            staging = "{self.url}/staging"
            publish = "{self.url}/published/"
            {self.s3.settings(endpoint)}
            {more}
        """
        return Api(self.start_daemon(settings, env=self.s3.credentials(read_only), **options))

    def published(self):
        folder = f"{self.url}/published"
        return {name: self.s3.get(f"{folder}/{name}") for name in self.s3.list(folder)}

    def leftovers(self):
        """What sessions have staged or half uploaded. Each start tries the server too."""
        keys = self.s3.list(f"{self.url}/staging") + self.s3.uploads(self.url)
        return [key for key in keys if not key.endswith("/trial")]


@pytest.fixture
def lake(s3, start_daemon):
    return Lake(s3, start_daemon)


@pytest.fixture
def api(lake):
    return lake.start()


@pytest.fixture
def proxy(s3):
    with S3Proxy(s3) as proxy:
        yield proxy


def publishes(method, target):
    return method == "POST" and "/published/" in target and "uploadId=" in target


def upload(api, session, data):
    return api.write(session, *(data[at : at + 2**20] for at in range(0, len(data), 2**20)))


def complete(api, session, **completion):
    return api.write(session, **completion)


def dies(api, failpoint, call):
    api.daemon.restart(f"{failpoint}=kill")
    with pytest.raises(grpc.RpcError):
        call()
    assert api.daemon.process.wait(30) == -signal.SIGKILL


def pause_publishing(api, failpoint, session):
    api.daemon.restart(f"{failpoint}=stop")
    call = api.later("Publish", session_id=session.id)
    eventually(lambda: f"failpoint {failpoint} fired" in api.daemon.log)
    return call


def raised(api):
    return [event.session_id for event in api.events() if event.kind == Event.KIND_RAISED]


def skipped_by_the_contract(api):
    response = api.TestBackend(backend="files")
    assert response.passed, [rule for rule in response.rules if not rule.passed]
    return {rule.name for rule in response.rules if rule.skipped}


def test_the_contract_holds(lake, api):
    skipped = skipped_by_the_contract(api)
    assert all(re.search("group|append|revert", rule) for rule in skipped), skipped
    assert lake.published() == {}
    assert lake.leftovers() == []
    [backend] = api.ListBackends().backends
    assert (backend.recovers, backend.reverts, backend.publishes_groups) == (True, True, False)
    assert api.Diagnose().healthy


def test_names_are_those_on_disk(lake, api):
    packed = gzip.compress(GOOD)
    api.publish("sales.eu")
    assert api.publish().published_ref == lake.sales
    api.publish(data=packed, context={**MONDAY, "region": "EU/West +é"})
    api.publish("events", b'{"id": 1}\n', format="FORMAT_JSONL")
    api.publish(data=NEWER)
    assert lake.published() == {
        "events.jsonl": b'{"id": 1}\n',
        "sales.csv": NEWER,
        "sales.eu.csv": GOOD,
        "sales/ds=2026-01-12/region=EU%2FWest%20%2Bé/data.csv.gz": packed,
    }
    assert lake.leftovers() == []
    with refused("INVALID_NAME", "1024 bytes"):
        api.OpenSession(table="sales", context={f"k{n}": ":" * 80 for n in range(6)})


def test_the_flat_layout_ignores_the_context(lake):
    lake.start('layout = "flat"').publish(context=MONDAY)
    assert lake.published() == {"sales.csv": GOOD}


def test_a_context_can_come_with_the_audit(lake, api):
    session = api.sealed()
    api.audit(session, NOT_NULL, context=MONDAY)
    api.Publish(session_id=session.id)
    assert lake.published() == {"sales/ds=2026-01-12/data.csv": GOOD}


def test_a_writer_writes_at_the_ref(s3, lake, api):
    session = api.OpenSession(table="sales")
    assert session.ref == f"{lake.url}/staging/sales.tollkeeper-{session.id}.csv"
    with refused("NOTHING_WRITTEN", session.ref):
        complete(api, session)
    s3.put(session.ref, GOOD)
    with refused("INVALID_DATA", "SHA-256"):
        complete(api, session, sha256="0" * 64)
    complete(api, session, sha256=hashlib.sha256(GOOD).hexdigest())
    s3.put(session.ref, BAD)
    assert b"".join(reply.chunk for reply in api.ReadSealed(session_id=session.id)) == GOOD
    api.audit(session, NOT_NULL)
    api.Publish(session_id=session.id)
    assert lake.published() == {"sales.csv": GOOD}
    assert lake.leftovers() == []


def test_failed_data_stays_out(lake, api):
    api.publish()
    assert api.state(api.audited(data=BAD)) == "ROLLED_BACK"
    assert lake.published() == {"sales.csv": GOOD}
    assert lake.leftovers() == []


def test_a_check_reads_what_is_published_now(s3, lake, api):
    def outcome():
        sql = "SELECT * FROM {table} WHERE id NOT IN (SELECT id FROM {published})"
        return api.state(api.audit(api.sealed(), {"query": {"sql": sql}}))

    api.publish()
    assert outcome() == "AUDITED"
    s3.put(lake.sales, GOOD.replace(b"\n2,", b"\n7,"))
    assert outcome() == "ROLLED_BACK"


def test_revert_and_pins_work_across_replicas(s3, lake, postgres):
    def pinned(pin):
        return b"".join(reply.chunk for reply in b.ReadData(pin=pin))

    url = postgres.new_database()
    archive = f'[archive]\nurl = "{lake.url}/archive?endpoint={s3.endpoint}&region=us-east-1"'
    a, b = lake.start(archive, store=url), lake.start(archive, store=url)
    a.publish()
    a.publish(data=NEWER)
    pin = a.CreatePin(read={"table": "sales"}, project="report")
    b.Revert(table="sales")
    assert lake.published() == {"sales.csv": GOOD}
    assert pinned(pin) == NEWER
    assert lake.leftovers() == []

    # A table that no session published is copied from production.
    s3.put(f"{lake.url}/published/theirs.csv", OUTSIDE)
    assert pinned(a.CreatePin(read={"table": "theirs"}, project="report")) == OUTSIDE


def test_sealed_data_that_was_changed_is_not_published(s3, lake, api):
    session = api.audited()
    s3.put(session.sealed_ref, GOOD.replace(b"10", b"66"))
    with refused("INVALID_DATA", "was changed or removed"):
        api.Publish(session_id=session.id)
    assert lake.published() == {}


def test_what_takes_two_steps_is_refused(s3, lake, api):
    session = api.OpenSession(table="sales")
    s3.put(f"{session.ref}/part-0.csv", GOOD)
    with refused("UNSUPPORTED", "folder of files"):
        complete(api, session)
    with refused("UNSUPPORTED", "folder of files"):
        api.stream([{"start": {"session_id": session.id}}, {"part": "a.csv"}, {"completion": {}}])
    api.Rollback(session_id=session.id)
    assert lake.leftovers() == []

    with refused("UNSUPPORTED", "group"):
        api.PublishGroup(session_ids=[api.audited("a").id, api.audited("b").id])
    api.publish()
    with refused("UNSUPPORTED", "sales.csv.gz in one step"):
        api.publish(data=gzip.compress(NEWER))
    s3.put(f"{lake.url}/published/parts.csv/part-0.csv", OUTSIDE)
    with refused("UNSUPPORTED", "parts.csv/ with"):
        api.publish("parts")
    assert lake.published() == {"parts.csv/part-0.csv": OUTSIDE, "sales.csv": GOOD}


def test_limits_are_explained(lake):
    api = lake.start("max_upload = 30\ncache_size = 16")
    with refused("LIMIT_EXCEEDED", "30 bytes"):
        api.sealed(data=GOOD * 2)
    session = api.sealed()
    with refused("NO_SPACE", "cache"):
        api.audit(session, NOT_NULL)
    assert api.state(session) == "SEALED"


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ('publish = "s3://lake/p"', "staging must be an s3:// URL too"),
        ('staging = "s3://lake/s"\npublish = "/srv/p"', "publish must be an s3:// URL too"),
        ('staging = "s3://lake/s?region=x"\npublish = "s3://lake/p"', "takes no query"),
        ('staging = "s3://lake//s"\npublish = "s3://lake/p"', "must be s3://BUCKET"),
    ],
)
def test_bad_settings_are_named(s3, tmp_path, lines, words):
    (tmp_path / "settings.toml").write_text(f"[backends.files]\n{s3.settings()}{lines}")
    env = {"TOLLKEEPER_HOME": str(tmp_path), "TOLLKEEPER_SYSTEM_SETTINGS": "/dev/null"}
    command = [BIN / "tollkeeperd", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    done = subprocess.run(
        command, env=env | s3.credentials(), capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 2
    assert words in done.stderr


@pytest.mark.parametrize("failpoint", ["s3.between_parts", "s3.before_complete"])
def test_an_upload_that_is_killed_seals_nothing_and_is_swept(s3, lake, api, failpoint):
    session = api.OpenSession(table="sales")
    dies(api, failpoint, lambda: upload(api, session, LARGE))
    api.daemon.restart()
    assert api.state(session) == "OPEN"
    [unfinished] = lake.leftovers()
    api.Sweep(older_than={})
    assert lake.leftovers() == [unfinished]

    api.audit(upload(api, session, LARGE), NOT_NULL)
    api.Publish(session_id=session.id)
    assert s3.get(lake.sales) == LARGE
    assert any(unfinished in what for what in api.Sweep(older_than={}).removed)
    assert lake.leftovers() == []


def test_a_sweep_spares_what_is_not_a_sessions(s3, lake, api):
    s3.put(f"{lake.url}/staging/notes.txt", b"mine")
    s3.request("POST", f"{lake.url.removeprefix('s3:/')}/published/theirs.csv?uploads=")
    api.Sweep(older_than={})
    assert lake.leftovers() == ["notes.txt", "published/theirs.csv"]


@pytest.mark.parametrize(
    "failpoint",
    [
        "publish.after_prepare",
        "publish.after_intent",
        "s3.before_publish",
        "publish.after_backend",
        "publish.after_commit",
        "files.before_discard",
    ],
)
def test_a_publish_that_is_killed_lands_once_with_its_signal(lake, api, failpoint):
    first, session = api.publish(), api.audited(data=NEWER)
    dies(api, failpoint, lambda: api.Publish(session_id=session.id))
    assert lake.published() in ({"sales.csv": GOOD}, {"sales.csv": NEWER})
    api.daemon.restart()
    if failpoint == "publish.after_prepare":
        assert lake.published() == {"sales.csv": GOOD}
        api.Publish(session_id=session.id)
    eventually(lambda: api.state(session) == "PUBLISHED")
    assert lake.published() == {"sales.csv": NEWER}
    assert raised(api) == [first.id, session.id]
    api.Sweep(older_than={})
    assert lake.leftovers() == []


@pytest.mark.parametrize("replaces", [False, True])
def test_an_outside_writer_is_a_conflict_up_to_the_last_instant(s3, lake, api, replaces):
    if replaces:
        api.publish()
    early, late = api.audited(data=NEWER), api.audited(data=NEWER)
    call = pause_publishing(api, "s3.before_publish", late)
    s3.put(lake.sales, OUTSIDE)
    api.daemon.process.send_signal(signal.SIGCONT)
    with refused("CONFLICT", "sales.csv changed"):
        call.result()
    with refused("CONFLICT", "sales.csv changed"):
        api.Publish(session_id=early.id)
    assert lake.published() == {"sales.csv": OUTSIDE}
    assert lake.leftovers() == []


def test_replicas_share_no_disk(lake, postgres):
    url = postgres.new_database()
    a, b = lake.start(store=url), lake.start(store=url)
    wait = a.wait("sales")
    session = a.OpenSession(table="sales")
    b.write(session, GOOD)
    a.audit(session, NOT_NULL)
    b.Publish(session_id=session.id)
    assert wait.result().result == WaitResponse.RESULT_READY
    assert lake.published() == {"sales.csv": GOOD}

    session = a.audited(data=NEWER)
    dies(a, "publish.after_intent", lambda: a.Publish(session_id=session.id))
    eventually(lambda: b.state(session) == "PUBLISHED")
    assert lake.published() == {"sales.csv": NEWER}

    stranger = Lake(lake.s3, lake.start_daemon).start(store=url)
    with refused("STORAGE_NOT_SHARED"):
        stranger.audit(b.sealed(), NOT_NULL)


@pytest.mark.parametrize("conditions", [True, False])
@pytest.mark.parametrize("overtaken", [False, True])
def test_a_paused_daemon_cannot_publish_later(s3, lake, proxy, postgres, conditions, overtaken):
    proxy.ignored_headers = set() if conditions else CONDITIONS
    url = postgres.new_database()
    a, b = (lake.start("require_conditions = false", proxy.endpoint, store=url) for _ in range(2))
    first, old = b.publish(), b.audited(data=NEWER)
    paused = pause_publishing(a, "s3.before_publish", old)
    if overtaken:
        s3.put(lake.sales, OUTSIDE)
    eventually(lambda: b.state(old) == ("ROLLED_BACK" if overtaken else "PUBLISHED"))
    # The base's very bytes, and so its ETag: the paused daemon's condition holds again.
    last = b.publish()
    a.daemon.process.send_signal(signal.SIGCONT)
    assert (paused.exception() is not None) == overtaken
    assert lake.published() == {"sales.csv": GOOD}
    assert raised(b) == [first.id, *([] if overtaken else [old.id]), last.id]


@pytest.mark.parametrize("header", sorted(CONDITIONS))
def test_a_server_that_ignores_a_condition_is_refused(lake, proxy, header):
    proxy.ignored_headers = {header}
    api = lake.start(endpoint=proxy.endpoint)
    eventually(lambda: "does not honour If-Match" in api.daemon.log)
    with refused("UNSUPPORTED", "does not honour If-Match"):
        api.OpenSession(table="sales")
    [finding] = [f for f in api.Diagnose().findings if f.part == "backend files"]
    assert "require_conditions = false" in finding.fix


def test_a_server_that_turns_out_to_reject_a_condition_is_refused_from_then_on(lake, proxy):
    api = lake.start(endpoint=proxy.endpoint)
    eventually(lambda: 'conditional_writes="yes"' in api.daemon.log)
    proxy.rejected_headers = {"if-none-match"}
    assert not api.Diagnose().healthy
    with refused("UNSUPPORTED", "does not honour If-Match"):
        api.OpenSession(table="sales")


@pytest.mark.parametrize("ignored", [set(), {"if-match"}])
def test_lost_replies_do_not_change_what_the_trial_finds(lake, proxy, ignored):
    completed = set()

    def lose_each_first_reply(method, target):
        if method == "POST" and "uploadId=" in target and target not in completed:
            completed.add(target)
            return "lose the reply"
        return None

    proxy.ignored_headers, proxy.fault = ignored, lose_each_first_reply
    api = lake.start("require_conditions = false", proxy.endpoint)
    eventually(lambda: "conditional_writes=" in api.daemon.log)
    assert ('conditional_writes="no"' in api.daemon.log) == bool(ignored)


def test_a_ref_that_the_cache_cannot_hold_is_not_fetched(s3, lake):
    api = lake.start('cache_size = "1KiB"')
    session = api.OpenSession(table="sales")
    s3.put(session.ref, GOOD * 100)
    with refused("NO_SPACE", "more than the backend's cache holds"):
        complete(api, session)


def test_a_server_without_conditions_can_be_accepted(s3, lake, proxy):
    proxy.ignored_headers = {*CONDITIONS, COPY_CONDITION}
    api = lake.start("require_conditions = false", proxy.endpoint)
    eventually(lambda: 'conditional_writes="no" conditional_copies="no"' in api.daemon.log)
    session = api.audit(upload(api, api.OpenSession(table="sales"), LARGE), NOT_NULL)
    assert "ignores conditions" in session.warnings[0]
    api.Publish(session_id=session.id)
    assert s3.get(lake.sales) == LARGE

    session = api.audited()
    s3.put(lake.sales, OUTSIDE)
    with refused("CONFLICT"):
        api.Publish(session_id=session.id)


def test_a_server_that_ignores_aborts_is_always_refused(lake, proxy):
    proxy.fault = lambda method, _: "pretend" if method == "DELETE" else None
    with refused("UNSUPPORTED", "completes aborted uploads"):
        lake.start("require_conditions = false", proxy.endpoint).OpenSession(table="sales")


def test_a_lost_reply_is_one_publish(lake, proxy):
    api = lake.start(endpoint=proxy.endpoint)
    proxy.fault = lambda *request: "lose the reply" if publishes(*request) else None
    session = api.publish()
    assert lake.published() == {"sales.csv": GOOD}
    assert raised(api) == [session.id]


def test_a_refused_publish_is_rolled_back(lake, proxy):
    api = lake.start(endpoint=proxy.endpoint)
    session = api.audited()
    proxy.fault = lambda *request: "refuse" if publishes(*request) else None
    with pytest.raises(grpc.RpcError, match="cannot write"):
        api.Publish(session_id=session.id)
    assert api.state(session) == "ROLLED_BACK"
    assert (lake.published(), lake.leftovers()) == ({}, [])


def test_the_daemon_outlasts_an_outage(lake, proxy):
    proxy.fault = lambda *_: "down"
    api = lake.start(endpoint=proxy.endpoint)
    with refused("BACKEND_UNAVAILABLE", lake.url):
        api.OpenSession(table="sales")

    proxy.fault = lambda *request: "down" if publishes(*request) else None
    session = api.audited()
    with refused("OUTCOME_UNKNOWN"):
        api.Publish(session_id=session.id)
    assert api.why_not() is not None
    proxy.fault = lambda *_: None
    eventually(lambda: api.why_not() is None)
    assert lake.published() == {"sales.csv": GOOD}


def test_a_read_only_bucket_is_explained(lake):
    api = lake.start(read_only=True)
    with refused("BACKEND_UNAVAILABLE", "AccessDenied"):
        api.OpenSession(table="sales")
    assert not api.Diagnose().healthy

"""The files backend, killed or paused in steps that a plain file on one device does not take."""

import signal
import tempfile
from pathlib import Path

import pytest
from support.daemon import eventually

KEY = ["--unique", "id"]
OLD, NEW, NEWER = "id\n1\n", "id\n2\n", "id\n3\n"


def written(daemon, parts, *flags):
    """An open session on `sales`. `parts` is a file's text, or a folder's texts by name."""
    session = daemon("session", "open", "sales", "--json", *flags).expect(0).json
    ref = Path(session["ref"])
    for name, text in ({"": parts} if isinstance(parts, str) else parts).items():
        (ref / name).parent.mkdir(exist_ok=True)
        (ref / name).write_text(text)
    return session["id"]


def audited(daemon, parts, *flags):
    id = written(daemon, parts, *flags)
    daemon("session", "complete", id).expect(0)
    daemon("session", "audit", id, *KEY).expect(0)
    return id


def load(daemon, parts, *flags):
    daemon("session", "publish", audited(daemon, parts, *flags)).expect(0)


def state(daemon, id):
    return daemon("session", "show", id, "--json").json["state"].removeprefix("STATE_")


def tree(folder, pattern="**/*"):
    files = [path for path in folder.glob(pattern) if path.is_file()]
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def die_at(daemon, failpoints, *words):
    daemon.restart(failpoints)
    client = daemon.spawn(*words)
    assert daemon.process.wait(30) == -signal.SIGKILL
    client.kill()
    daemon.restart()


def test_a_seal_that_is_killed_can_be_made_again(daemon):
    id = written(daemon, OLD)
    die_at(daemon, "files.before_seal_sync=kill", "session", "complete", id)
    assert state(daemon, id) == "OPEN"
    daemon("session", "complete", id).expect(0)
    daemon("session", "audit", id, *KEY).expect(0)
    daemon("session", "publish", id).expect(0)
    assert tree(daemon.published) == {"sales.csv": OLD}
    assert tree(daemon.home / "staging") == {}


@pytest.mark.parametrize("step", ["before_copy", "before_copy_sync"])
def test_a_copy_to_another_device_is_never_seen_in_part(start_daemon, step):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        published = Path(name)
        daemon = start_daemon(f'backends.files.publish = "{published}"')
        assert published.stat().st_dev != daemon.home.stat().st_dev
        load(daemon, OLD)
        id = audited(daemon, NEW)
        die_at(daemon, f"files.{step}=kill", "session", "publish", id)
        assert tree(published, "*") == {"sales.csv": OLD}
        daemon("session", "publish", id).expect(0)
        assert tree(published) == {"sales.csv": NEW}


def test_a_recovery_that_is_killed_gives_the_same_answer_again(daemon):
    load(daemon, {"a.csv": OLD})
    id = audited(daemon, {"b.csv": NEW})
    failpoints = "files.after_rename=error,files.after_fence=kill"
    die_at(daemon, failpoints, "session", "publish", id)
    eventually(lambda: state(daemon, id) == "PUBLISHED")
    eventually(lambda: tree(daemon.published) == {"sales.csv/b.csv": NEW})


@pytest.mark.parametrize(
    ("step", "outcome", "data", "flags"),
    [
        ("before_exchange", "ROLLED_BACK", {"b.csv": NEW}, []),
        ("before_removing_old_format", "PUBLISHED", '{"id": 2}\n', ["--format", "jsonl"]),
    ],
)
def test_a_paused_daemon_that_wakes_leaves_a_newer_folder_alone(
    start_daemon, postgres, tmp_path, step, outcome, data, flags
):
    settings = f"""
        store.replica_timeout = "1s"
        backends.files = {{staging = "{tmp_path}/staging", publish = "{tmp_path}/published"}}
    """
    store = postgres.new_database()
    paused, other = (start_daemon(settings, store) for _ in range(2))
    load(other, {"a.csv": OLD})
    id = audited(other, data, *flags)
    paused.restart(f"files.{step}=stop")
    client = paused.spawn("session", "publish", id)
    eventually(lambda: state(other, id) == outcome)
    assert f"failpoint files.{step} fired" in paused.log
    load(other, {"c.csv": NEWER})

    paused.process.send_signal(signal.SIGCONT)
    assert (client.wait(30) == 0) == (outcome == "PUBLISHED")
    assert tree(tmp_path / "published") == {"sales.csv/c.csv": NEWER}

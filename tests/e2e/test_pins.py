"""The commands for versions, pins and the archive, against the real daemon."""

import hashlib
import json
import os
from pathlib import Path

import pytest
from support.daemon import Daemon

ONE, TWO, THREE = (f"id,amount\n{n},{n}0\n" for n in (1, 2, 3))
MONDAY, TUESDAY = ("--ctx", "ds=2026-01-12"), ("--ctx", "ds=2026-01-13")
SALES = '[[reads]]\ntable = "sales"\n'
DAYS = SALES + "context = { ds = 2026-01-12 }\n" + SALES + 'context = { ds = "2026-01-13" }\n'
RATES = '[[reads]]\ntable = "rates"\n'
MANIFEST, LOCKFILE = Path("tollkeeper.toml"), Path("tollkeeper.lock")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    MANIFEST.write_text(SALES)


def publish(daemon, text, *flags, table="sales"):
    """Returns the new version."""
    daemon("publish", table, "-", "--min-rows", 1, *flags, stdin=text).expect(0)
    return daemon("history", table, "--json").expect(0).json["versions"][0]["version"]


def fetch(daemon, *flags, table="sales"):
    return Path(daemon("path", table, *flags).expect(0).out.removesuffix("\n"))


def states(daemon):
    reply = daemon("status", "--json")
    reply.expect(0 if reply.json["current"] else 1)
    return [read["state"].removeprefix("STATE_") for read in reply.json["reads"]]


def held(daemon):
    return daemon("pins", "--json").expect(0).json["pins"]


def archived(daemon, text):
    """The archive's object for this content, made writable."""
    digest = hashlib.sha256(text.encode()).hexdigest()
    (path,) = (path for path in daemon.home.glob("archive/**/*") if path.name.endswith(digest[4:]))
    path.chmod(0o644)
    return path


def test_history_lists_publishes_and_reverts(daemon):
    assert daemon("history", "sales").expect(0).out == "no versions of sales\n"
    first = publish(daemon, ONE)
    second = publish(daemon, TWO, "--expect", "id = 1", "--on-failure", "continue")
    assert f"reverted sales to version {first}" in daemon("revert", "sales").expect(0).out
    assert (daemon.published / "sales.csv").read_text() == ONE

    _, revert, note, degraded, why, oldest = daemon("history", "sales").expect(0).out.splitlines()
    assert revert.split()[-3:] == oldest.split()[-3:] == ["1", "passed", "kept"]
    assert note.strip() == f"a revert to {first}"
    assert degraded.startswith(second) and "degraded" in degraded and "id = 1" in why
    assert "there are more" in daemon("history", "sales", "--limit", 1).expect(0).err

    reply = daemon("revert", "sales", "--to", second, "--json").expect(0)
    assert reply.json["reverted_to"] == second and "degraded" in reply.err
    daemon("revert", "sales", "--to", "nope").expect(2)
    assert "--to: the value is empty" in daemon("revert", "sales", "--to", "").expect(2).err
    assert daemon("backend", "list").out.split()[-1] == "yes"


def test_a_revert_that_fails_a_newer_contract_exits_1_with_its_report(daemon):
    publish(daemon, ONE)
    publish(daemon, TWO)
    daemon("apply", "-", stdin='[tables.sales]\nchecks = [{ expect = "id > 1" }]').expect(0)
    lines = daemon("revert", "sales").expect(1).out.splitlines()
    assert any(line.startswith("FAILED") and "id > 1" in line for line in lines)
    assert lines[-1].startswith("rolled back sales")
    assert daemon("revert", "sales", "--json").expect(1).json["state"] == "STATE_ROLLED_BACK"
    assert (daemon.published / "sales.csv").read_text() == TWO


def test_a_pin_holds_still_until_it_is_updated(daemon):
    first = publish(daemon, ONE)
    assert states(daemon) == ["NOT_PINNED"]
    assert daemon("pin").expect(0).out.split() == ["pinned", "sales", first]
    assert states(daemon) == ["CURRENT"]
    publish(daemon, TWO)
    written = LOCKFILE.stat().st_ino
    assert daemon("pin").expect(0).out.split() == ["kept", "sales", first]
    assert LOCKFILE.stat().st_ino == written
    assert states(daemon) == ["BEHIND"]
    assert fetch(daemon, "--frozen", table="SALES").read_text() == ONE

    assert daemon("update", "--json").expect(0).json["pins"][0]["version"] != first
    assert (states(daemon), fetch(daemon).read_text()) == (["CURRENT"], TWO)
    daemon("pin", "sales", "--to", first).expect(0)
    assert fetch(daemon).read_text() == ONE
    assert sorted(os.listdir()) == ["tollkeeper.lock", "tollkeeper.toml"]


def test_old_pins_keep_their_data_until_they_are_let_go(daemon, tmp_path):
    publish(daemon, ONE)
    daemon("pin").expect(0)
    old = LOCKFILE.read_text()
    other = tmp_path / "other.toml"
    other.write_text(SALES)
    for text in (TWO, THREE, TWO + "4,40\n"):
        publish(daemon, text)
    theirs = daemon("pin", "--manifest", other, "--json").expect(0).json["pins"][0]
    daemon("update").expect(0)
    new = LOCKFILE.read_text()
    daemon("gc").expect(0)
    LOCKFILE.write_text(old)
    assert fetch(daemon, "--frozen").read_text() == ONE

    LOCKFILE.write_text(new)
    (gone,) = daemon("unpin", "--old", "--json").expect(0).json["pins"]
    assert gone["id"] == json.loads(old)["pins"][0]["id"]
    assert daemon("unpin", "--old").expect(0).out == "nothing to unpin\n"
    assert theirs["id"] in daemon("pins", "sales", "--project", theirs["project"]).expect(0).out
    daemon("unpin", "sales", "--id", theirs["id"]).expect(0)
    daemon("unpin", "sales", "--id", theirs["id"]).expect(2)
    assert [pin["id"] for pin in held(daemon)] == [json.loads(new)["pins"][0]["id"]]
    for words in ((), ("sales",), ("--id", "x"), ("sales", "--old", "--id", "x")):
        daemon("unpin", *words).expect(2)

    assert daemon("gc", "--dry-run").expect(0).out.startswith("would remove ")
    assert archived(daemon, ONE).exists()
    assert int(daemon("gc", "--json").expect(0).json["kept_count"]) > 0


def test_pin_follows_the_manifest_and_frozen_insists_on_it(daemon):
    publish(daemon, ONE)
    publish(daemon, TWO, table="rates")
    assert "there is no tollkeeper.lock" in daemon("path", "sales", "--frozen").expect(3).err
    daemon("pin", "--frozen").expect(3)
    assert not LOCKFILE.exists() and not held(daemon)
    daemon("pin").expect(0)
    daemon("pin", "--frozen").expect(0)
    assert "does not pin rates" in daemon("path", "rates", "--frozen").expect(3).err

    before = LOCKFILE.read_text()
    MANIFEST.write_text(RATES)
    assert states(daemon) == ["NOT_PINNED", "NOT_READ"]
    for words in (("path", "sales"), ("pin",), ("status",)):
        assert "does not match tollkeeper.toml" in daemon(*words, "--frozen").expect(3).err
    assert LOCKFILE.read_text() == before
    assert daemon("pin").expect(0).out.split()[::3] == ["pinned", "dropped"]
    assert states(daemon) == ["CURRENT"]
    assert "does not read sales" in daemon("update", "sales").expect(2).err


def test_a_lockfile_is_written_whole_or_not_at_all(daemon):
    publish(daemon, ONE, table="rates")
    MANIFEST.write_text(RATES + SALES)
    assert "sales" in daemon("pin").expect(2).err
    assert not LOCKFILE.exists() and not held(daemon)

    daemon("pin", "rates").expect(0)
    before = LOCKFILE.read_text()
    publish(daemon, TWO, table="rates")
    daemon("update").expect(2)
    assert LOCKFILE.read_text() == before


def test_commands_that_run_at_once_lose_no_pin(daemon):
    tables = [f"t{n}" for n in range(4)]
    MANIFEST.write_text("".join(f'[[reads]]\ntable = "{table}"\n' for table in tables))
    for table in tables:
        publish(daemon, ONE, table=table)
    for words in (("pin",), ("path", "--frozen")):
        clients = [daemon.spawn(*words, table) for table in tables]
        assert [client.wait(60) for client in clients] == [0] * len(tables)
    assert len({pin["project"] for pin in held(daemon)}) == 1
    assert len(os.listdir(daemon.home / "data-cache")) == 1


def test_each_context_has_its_own_pin(daemon):
    MANIFEST.write_text(DAYS)
    first = publish(daemon, ONE, *MONDAY)
    publish(daemon, TWO, *TUESDAY)
    daemon("pin").expect(0)
    publish(daemon, THREE, *MONDAY)
    publish(daemon, THREE, *TUESDAY)
    daemon("update", "sales", *TUESDAY).expect(0)
    assert [fetch(daemon, *day).read_text() for day in (MONDAY, TUESDAY)] == [ONE, THREE]
    for words in (("path", "sales"), ("pin", "sales", "--to", first)):
        assert "is read in 2 contexts" in daemon(*words).expect(2).err
    daemon("pin", "--to", first).expect(2)
    daemon("pin", "sales", *MONDAY, "--to", first, "--frozen").expect(2)


def test_with_no_pin_the_path_is_of_the_current_data(daemon, tmp_path):
    MANIFEST.unlink()
    daemon("path", "sales").expect(2)
    publish(daemon, ONE)
    reply = daemon("path", "sales", "--json", "--data-cache", tmp_path / "here").expect(0)
    path = Path(reply.json["path"])
    assert (path.parent, path.suffix, path.read_text()) == (tmp_path / "here", ".csv", ONE)
    assert "is not pinned" in reply.err and reply.json["pin"]["id"] == ""
    publish(daemon, TWO)
    assert (fetch(daemon).read_text(), path.read_text()) == (TWO, ONE)
    assert not os.listdir() and not held(daemon)
    daemon("path", "sales", "--manifest", "typo.toml").expect(2)
    assert (
        "cannot write to the cache" in daemon("path", "sales", "--data-cache", path).expect(2).err
    )


def test_a_damaged_cache_is_filled_again(daemon, tmp_path):
    parts = tmp_path / "parts"
    parts.mkdir()
    wanted = {"a.csv": ONE, "b é.csv": TWO}
    for name, text in wanted.items():
        (parts / name).write_text(text)
    daemon("publish", "sales", parts, "--min-rows", 2).expect(0)
    daemon("pin").expect(0)
    entry = fetch(daemon)
    assert (entry / "a.csv").stat().st_mode & 0o222 == 0

    def replace(make):
        (entry / "a.csv").unlink()
        make(entry / "a.csv")

    for damage in (
        lambda: replace(lambda path: path.write_text(THREE)),
        lambda: replace(lambda path: path.symlink_to(parts / "a.csv")),
        lambda: replace(lambda path: None),
        lambda: (entry / "stray.csv").write_text(THREE),
    ):
        damage()
        assert fetch(daemon) == entry
        assert {file.name: file.read_text() for file in entry.iterdir()} == wanted
        assert not (entry / "a.csv").is_symlink()
    assert os.listdir(entry.parent) == [entry.name]


def test_a_corrupt_object_is_named_and_never_served(daemon):
    publish(daemon, ONE)
    daemon("pin").expect(0)
    assert "is intact" in daemon("verify").expect(0).out
    archived(daemon, ONE).write_text(TWO)
    daemon("path", "sales").expect(3)
    assert not list(daemon.home.glob("data-cache/*"))
    out = daemon("verify").expect(1).out
    assert f"CORRUPT  {hashlib.sha256(ONE.encode()).hexdigest()}" in out and "sales" in out

    assert not daemon("verify", "--remove-corrupt", "--json").expect(1).json["intact"]
    assert states(daemon) == ["BROKEN"]
    assert "is broken" in daemon("pin", "--frozen").expect(3).err
    assert daemon("pin").expect(0).out.startswith("mended")
    assert fetch(daemon).read_text() == ONE
    daemon("verify").expect(0)


def test_a_broken_pin_never_moves_by_itself(daemon):
    publish(daemon, ONE)
    daemon("pin").expect(0)
    before = LOCKFILE.read_text()
    publish(daemon, TWO)
    archived(daemon, ONE).unlink()
    assert "MISSING" in daemon("verify").expect(1).out
    daemon("pin").expect(3)
    daemon("path", "sales").expect(3)
    assert LOCKFILE.read_text() == before
    daemon("update").expect(0)
    assert fetch(daemon).read_text() == TWO


def test_a_query_is_pinned_as_parquet(start_daemon, postgres):
    url = postgres.new_database()
    postgres.sql(url, "CREATE TABLE rates AS SELECT generate_series(1, 3) AS id")
    daemon = start_daemon(f'[connections.dw]\nurl = "{url}"')

    def rows():
        path = fetch(daemon, table="rates")
        return int(daemon("check", path, "--min-rows", 0, "--json").json["report"]["row_count"])

    MANIFEST.write_text(RATES + 'connection = "dw"\nquery = "SELECT * FROM rates"')
    assert rows() == 3
    daemon("pin").expect(0)
    postgres.sql(url, "INSERT INTO rates VALUES (4)")
    assert (rows(), states(daemon)) == (3, ["BEHIND"])

    # Its copy is lost, and the query now gives other rows.
    before = LOCKFILE.read_text()
    digest = daemon("path", "rates", "--json").json["files"]["files"][0]["sha256"]
    next(daemon.home.glob(f"archive/**/*{digest[4:]}")).unlink()
    assert "now holds other data" in daemon("pin").expect(3).err
    assert LOCKFILE.read_text() == before

    MANIFEST.write_text(RATES + 'connection = "dw"\nquery = "SELECT * FROM rates WHERE id > 2"')
    assert "has changed since it was pinned" in daemon("path", "rates").expect(3).err
    daemon("pin").expect(0)
    assert rows() == 2


def test_a_publish_that_was_not_archived_says_so(daemon):
    publish(daemon, ONE)
    (daemon.home / "archive").rename(daemon.home / "away")
    (daemon.home / "archive").touch()
    reply = daemon("publish", "sales", "-", "--min-rows", 1, "--json", stdin=TWO).expect(0)
    assert reply.json["warnings"]
    assert reply.err == "".join(f"warning: {text}\n" for text in reply.json["warnings"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SALES + '[[reads]]\ntable = "SALES"', "3: SALES is read twice"),
        ('[[reads]]\nconnection = "dw"', '1: "table" is missing'),
        ('[[reads]]\ntabel = "t"', '2: unknown key "tabel"; did you mean "table"?'),
        ('[[read]]\ntable = "t"', '1: unknown key "read"; did you mean "reads"?'),
        ('[reads]\ntable = "t"', '1: "reads" must be a list'),
        ('reads = ["t"]', "1: a read must be a table"),
        ('[[reads]]\ntable = "../t"', "2: "),
        (SALES + 'query = "SELECT 1"', '3: "query" needs a "connection"'),
        (SALES + 'connection = "dw"\nquery = " "', '4: "query" is empty'),
        (SALES + 'connection = "postgresql://db"', '3: "connection" must be a connection\'s name'),
        (SALES + "context = { v = 1.10 }", '3: "v" must be text, in quotes'),
        (SALES + 'context = { "a=b" = "c" }', "3: "),
        (SALES + 'context = "ds"', '3: "context" must hold keys and values'),
    ],
)
def test_a_faulty_read_is_refused_with_its_line(parser, text, message):
    MANIFEST.write_text(text)
    assert f"error: tollkeeper.toml:{message}" in parser("pin").expect(2).err
    assert not LOCKFILE.exists()


@pytest.fixture(scope="module")
def parser(tmp_path_factory):
    """One daemon for the tests that change nothing in it."""
    with Daemon(tmp_path_factory.mktemp("home")) as daemon:
        yield daemon


def test_a_manifest_with_only_reads_has_no_checks_to_offer(parser):
    assert "no contract to apply" in parser("apply").expect(2).err
    assert "only [[reads]]" in parser("check", "-", "--contract", MANIFEST).expect(2).err


def test_a_further_context_key_does_not_get_round_a_pin(daemon):
    MANIFEST.write_text(SALES + "[tables.sales]\ncontext_keys = []\n")
    daemon("apply", MANIFEST).expect(0)
    publish(daemon, ONE)
    daemon("pin").expect(0)
    publish(daemon, TWO)
    assert "is not pinned, but sales is" in daemon("path", "sales", *MONDAY).expect(3).err

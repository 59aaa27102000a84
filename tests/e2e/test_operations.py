"""The settings files of deploy/, and the backup and restore of docs/operations.md."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import tomllib

import pytest
from support.api import GOOD, Api, refused
from support.daemon import ROOT, Daemon, eventually

on_postgres = pytest.mark.parametrize("store", ["postgres"], indirect=True)


def shipped(kind):
    return ROOT / "deploy" / kind / "settings.toml"


def started_from(file, home, store=None, **env):
    """The file is the organisation's layer, as when deployed. Only locations are overridden."""
    return Daemon(home, store=store, env={"TOLLKEEPER_SYSTEM_SETTINGS": str(file), **env})


def publishes(daemon, table="sales"):
    return daemon("publish", table, "-", "--unique", "id", stdin=GOOD.decode()).code == 0


def test_the_systemd_settings(tmp_path):
    with started_from(shipped("systemd"), tmp_path) as daemon:
        assert publishes(daemon)


@on_postgres
def test_the_compose_settings(tmp_path, store):
    assert tomllib.loads(shipped("compose").read_text())["insecure"]
    with started_from(shipped("compose"), tmp_path, store, POSTGRES_PASSWORD="x") as daemon:
        assert publishes(daemon)
        assert daemon.http("/metrics", {"Host": "tollkeeper:7434"})[0] == 200


@on_postgres
def test_the_kubernetes_settings_on_two_replicas_with_a_secret_renewed(tmp_path, store, daemon):
    volume = tmp_path / "etc"

    def project(version):
        """Replaces the volume's files as the kubelet does, through one link. Returns a token."""
        folder = volume / f"..{version}"
        folder.mkdir(parents=True)
        shutil.copy(shipped("kubernetes"), folder)
        shutil.copytree(tmp_path / "tls", folder, dirs_exist_ok=True)
        (folder / "store.password").write_text("x")
        made = daemon("token", "create", "etl", "--file", folder / "access.toml", "--write", "*")
        (volume / "..new").symlink_to(folder.name)
        os.replace(volume / "..new", volume / "..data")
        for file in folder.iterdir():
            if not (volume / file.name).is_symlink():
                (volume / file.name).symlink_to(f"..data/{file.name}")
        return made.expect(0).out.strip()

    (tmp_path / "tls").mkdir()
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=tollkeeper"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt"
    subprocess.run(["openssl", *request.split(), *files.split()], cwd=tmp_path / "tls", check=True)
    env = {
        "TOLLKEEPER_TOKEN": project(1),
        "TOLLKEEPER_CA_FILE": str(volume / "tls.crt"),
        "TOLLKEEPER_RELOAD_INTERVAL": "50ms",
        "TOLLKEEPER_BACKENDS_FILES_STAGING": str(tmp_path / "srv/staging"),
        "TOLLKEEPER_BACKENDS_FILES_PUBLISH": str(tmp_path / "srv/published"),
    }
    one, two = (started_from(volume / "settings.toml", tmp_path / n, store, **env) for n in "12")
    with one, two:
        assert publishes(one)
        two("wait", "sales").expect(0)
        assert (tmp_path / "srv/published/sales.csv").read_bytes() == GOOD
        two.env["TOLLKEEPER_TOKEN"] = project(2)
        eventually(lambda: publishes(two))
        eventually(lambda: one("signal", "get", "sales").code == 6)


def test_a_backup_taken_while_serving_restores_and_old_cursors_are_refused(api, store, tmp_path):
    daemon, backup = api.daemon, tmp_path / "backup"
    database = daemon.home / "tollkeeper.db"
    api.publish("kept")
    if store:
        subprocess.run(["pg_dump", "--format=custom", "--file", backup, store], check=True)
    else:
        with contextlib.closing(sqlite3.connect(database)) as connection:
            connection.execute("VACUUM INTO ?", [str(backup)])
    api.publish("lost")
    api.WithdrawSignal(table="kept")
    newest = api.BatchGetSignals().revision
    watch = api.Watch(after={"revision": 0})
    cursor = next(reply.cursor for reply in watch if reply.cursor.revision == newest)
    watch.cancel()

    daemon.kill()
    if store:
        restore = ["pg_restore", "--clean", "--single-transaction", "--dbname", store, backup]
        subprocess.run(restore, check=True)
    else:
        for file in daemon.home.glob("tollkeeper.db-*"):
            file.unlink()
        shutil.copy(backup, database)
    daemon.start()

    api = Api(daemon)
    assert (api.why_not("kept"), api.why_not("lost")) == (None, "NEVER_STARTED")
    # Enough to pass the cursor's revision, so that only its epoch gives it away.
    for _ in range(3):
        api.publish("lost")
    with refused("CURSOR_FOREIGN"):
        next(api.Watch(after=cursor))

"""A private PostgreSQL server on loopback.

As a program, it runs a command with the server's URL in TOLLKEEPER_TEST_POSTGRES.
"""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def unprivileged():
    """What to put before a server's command, since PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return []
    mapped = ["unshare", "--map-user=1000", "--map-group=1000"]
    if subprocess.run([*mapped, "true"], capture_output=True).returncode == 0:
        return mapped
    return ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


class Postgres:
    """Use it in a `with` block. Tests need no durability, but benchmarks do."""

    def __init__(self, durable=False):
        self.durable = durable
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}"
        self._names = itertools.count()
        self._as_user = unprivileged()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="tollkeeper-postgres-"))
        if "setpriv" in self._as_user:
            os.chown(self.folder, 65534, 65534)
        options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [*self._as_user, "initdb", "-D", self.folder / "data", *options],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 200,
            "fsync": "on" if self.durable else "off",
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        with (self.folder / "log").open("a") as log:
            self._server = subprocess.Popen(
                [*self._as_user, "postgres", "-D", self.folder / "data", *flags], stderr=log
            )
        deadline = time.monotonic() + 60
        while subprocess.run(["pg_isready", "-q", "-d", f"{self.url}/postgres"]).returncode:
            if self._server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError((self.folder / "log").read_text())
            time.sleep(0.05)

    def crash(self):
        """Stops the server with no checkpoint, so that it starts again through recovery."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()

    def new_database(self):
        """Creates an empty database, and returns its URL."""
        name = f"test_{next(self._names)}"
        self.sql(f"{self.url}/postgres", f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"

    @staticmethod
    def sql(url, statement):
        """Runs SQL, and returns its rows as lines with `|` between the values."""
        command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-d", url, "-c", statement]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


if __name__ == "__main__":
    with Postgres() as server:
        environment = {**os.environ, "TOLLKEEPER_TEST_POSTGRES": server.url}
        code = subprocess.run(sys.argv[1:], env=environment).returncode
    sys.exit(code)

"""The daemons under test, their storage, and the proxies in between."""

import contextlib
import re
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

from faults.disk import Disk
from faults.proxy import Proxy
from faults.storage import Files, Lake, Warehouse
from support.api import Api
from support.daemon import Daemon, eventually

# In seconds. They are short, so that a pause can outlast them and sweeps race with the clients.
REPLICA_TIMEOUT = 1
SHORT_LEASE = 1
SETTINGS = {
    "store.replica_timeout": f"{REPLICA_TIMEOUT}s",
    "sweep.interval": "2s",
    "sweep.older_than": "2s",
    "archive.gc_interval": "2s",
    "archive.keep": 3,
}


class Node(Daemon):
    """A daemon with a disk that can fail, and a proxy on either side of it."""

    def __init__(self, cluster, name):
        self.name = name
        self.front = Proxy(f"{cluster.seed} {name} front", "grpc")
        self.back = Proxy(f"{cluster.seed} {name} back", "postgres")
        self.back.point_at(cluster.postgres.port)
        self.disk = Disk(cluster.folder / f"{name}.disk")
        url = cluster.url.replace(f":{cluster.postgres.port}/", f":{self.back.port}/")
        store = url if cluster.replicas > 1 else None
        super().__init__(cluster.folder / name, cluster.settings(url), store, self.disk.env)
        self._log_read, self._serving = 0, False

    def launch(self, failpoints=""):
        """Starts it on new ports, and does not wait: a failpoint may stop it on the way."""
        self.address = self.http_address = "127.0.0.1:0"
        env = {**self.env, "TOLLKEEPER_FAILPOINTS": failpoints}
        with (self.home / "daemon.log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=subprocess.PIPE, stderr=log, text=True, env=env
            )

    def start(self, failpoints=""):
        self.launch(failpoints)
        eventually(lambda: self.serving or not self.alive, 120)
        assert self.alive, f"{self.name} did not start:\n{self.log[-2000:]}"

    def kill(self):
        self._serving = False
        self.front.point_at(None)
        super().kill()

    @property
    def alive(self):
        return self.process.poll() is None

    @property
    def stopped(self):
        return Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(") ")[2][0] == "T"

    @property
    def serving(self):
        out = self.process.stdout
        unread = not self._serving and select.select([out], [], [], 0)[0]
        if unread and (ready := re.search(r"grpc=(\S+) http=(\S+)", out.readline())):
            self.address, self.http_address = ready.groups()
            self.front.point_at(int(self.address.rpartition(":")[2]))
            self._serving = True
        return self._serving

    def newly_fired(self):
        """The failpoints that have fired since the last call."""
        with (self.home / "daemon.log").open("rb") as log:
            log.seek(self._log_read)
            lines = b"".join(line for line in log if line.endswith(b"\n"))
        self._log_read += len(lines)
        return re.findall(r'msg="failpoint (\S+) fired"', lines.decode(errors="replace"))


class Cluster:
    """One daemon on SQLite, or several on PostgreSQL. Use it in a `with` block."""

    def __init__(self, folder, postgres, replicas, seed, settings=None):
        self.folder, self.postgres, self.replicas, self.seed = folder, postgres, replicas, seed
        self.archive = folder / "archive"
        self._settings = SETTINGS | (settings or {})

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.url = self.postgres.new_database() + "?sslmode=disable&gssencmode=disable"
            # Memory is a file system of its own, so a publish from there has to copy.
            far = Path(tempfile.mkdtemp(prefix="tollkeeper-faults-", dir="/dev/shm"))
            stack.callback(shutil.rmtree, far)
            self.storage = {
                "files": Files(self.folder / "staging", self.folder / "published"),
                "far": Files(far, self.folder / "published-far"),
                "warehouse": stack.enter_context(contextlib.closing(Warehouse(self.url))),
                "lake": stack.enter_context(contextlib.closing(Lake(self.url, self.folder))),
            }
            self.nodes = [Node(self, f"daemon-{n}") for n in range(self.replicas)]
            for node in self.nodes:
                stack.callback(node.front.close)
                stack.callback(node.back.close)
                stack.callback(node.kill)
                node.start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def apis(self):
        """A channel to each daemon, through its proxy, so it outlasts a restart."""
        apis = [Api(node.front) for node in self.nodes]
        for api, node in zip(apis, self.nodes, strict=True):
            api.daemon = node
        return apis

    def settings(self, url):
        """The text of a daemon's settings, if it reaches PostgreSQL at `url`."""
        values = self._settings | {"archive.url": self.archive, "connections.database.url": url}
        for name, storage in self.storage.items():
            values |= {f"backends.{name}.{k}": v for k, v in storage.settings(url).items()}
        return "".join(
            f"{key} = {value}\n" if isinstance(value, int) else f'{key} = "{value}"\n'
            for key, value in values.items()
        )

"""A private tollkeeperd on loopback, driven through the command line or the API."""

import json
import os
import re
import select
import subprocess
import sys
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("TOLLKEEPER_BUILD", "build")).resolve()
BIN = BUILD / "bin"
# A sanitizer has memory of its own, so bounds on memory do not hold under one.
SANITIZED = bool(os.environ.get("TOLLKEEPER_SANITIZED"))


def eventually(probe, seconds=20):
    """Calls `probe` until it returns something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {seconds} s"
        time.sleep(0.05)
    return value


@dataclass
class Reply:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def expect(self, code):
        assert self.code == code, f"exit {self.code}, wanted {code}:\n{self.err}{self.out}"
        return self


class Daemon:
    """Use it in a `with` block, which starts it. `settings` is the text of its settings.toml."""

    def __init__(self, home, settings="", store=None, env=None):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "settings.toml").write_text(settings)
        self.published = self.home / "published"
        self.store = store
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("TOLLKEEPER_")}
        self.env |= {
            "TOLLKEEPER_HOME": str(self.home),
            "TOLLKEEPER_SYSTEM_SETTINGS": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            **(env or {}),
        }
        self.address = self.http_address = "127.0.0.1:0"
        self.process = None
        self._clients = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, error, *_):
        for client in self._clients:
            client.kill()
            client.communicate()
        self.kill()
        if error:
            print(self.log[-4000:], file=sys.stderr)

    @property
    def command(self):
        flags = ["--listen", self.address, "--http", self.http_address]
        return [BIN / "tollkeeperd", *flags, *(["--store", self.store] if self.store else [])]

    @property
    def log(self):
        return (self.home / "daemon.log").read_text()

    def start(self, failpoints=""):
        """Starts it, on the same ports as before if it has run before."""
        env = {**self.env, "TOLLKEEPER_FAILPOINTS": failpoints}
        with (self.home / "daemon.log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=subprocess.PIPE, stderr=log, text=True, env=env
            )
        out = self.process.stdout
        line = out.readline() if select.select([out], [], [], 60)[0] else ""
        ready = re.match(r"tollkeeperd ready grpc=(\S+) http=(\S+)", line)
        if not ready:
            self.kill()
            raise AssertionError(f"the daemon did not start:\n{self.log[-2000:]}")
        self.address, self.http_address = ready.groups()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def restart(self, failpoints=""):
        self.kill()
        self.start(failpoints)

    def spawn(self, *words, **options):
        """Starts the command-line client against this daemon."""
        client = subprocess.Popen(
            [BIN / "tollkeeper", *map(str, words)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={"TOLLKEEPER_SERVER": self.address, **self.env},
            **options,
        )
        self._clients.append(client)
        return client

    def __call__(self, *words, stdin="", **options):
        """Runs the command-line client to its end."""
        client = self.spawn(*words, **options)
        out, err = client.communicate(stdin, timeout=120)
        self._clients.remove(client)
        return Reply(client.returncode, out, err)

    def http(self, path, headers=None):
        """GETs a path, and returns the status and the body."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        request = urllib.request.Request(f"http://{self.http_address}{path}", headers=headers or {})
        try:
            with direct.open(request, timeout=60) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

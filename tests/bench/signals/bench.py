"""Signals beside a single-node etcd, durable on both sides and interleaved in one run."""

import argparse
import contextlib
import json
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.daemon import BIN, Daemon, eventually
from support.postgres import Postgres, free_port

ROUNDS = 3
CLIENTS = 64
QUIET = '[log]\nlevel = "warning"'


class Etcd(contextlib.AbstractContextManager):
    def __init__(self, peers, folder):
        self.address = f"127.0.0.1:{free_port()}"
        client, peer = f"http://{self.address}", f"http://127.0.0.1:{free_port()}"
        flags = {
            "data-dir": folder,
            "listen-client-urls": client,
            "advertise-client-urls": client,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
        }
        command = [peers / "bin/etcd", *(f"--{name}={value}" for name, value in flags.items())]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def command(server, mode, count, width):
    kind = "etcd" if isinstance(server, Etcd) else "tollkeeper"
    return [BIN / "signals_load", kind, server.address, mode, str(count), str(width)]


def load(server, mode, count, width=CLIENTS, stdin=""):
    line = subprocess.check_output(command(server, mode, count, width), input=stdin, text=True)
    return json.loads(line)


def interleaved(servers, *arguments):
    """For each server, the median of each figure over the rounds."""
    rounds = [[load(server, *arguments) for server in servers] for _ in range(ROUNDS)]
    return [
        {name: statistics.median(run[name] for run in runs) for name in runs[0]}
        for runs in zip(*rounds, strict=True)
    ]


def row(name, ours, theirs=None, target=""):
    ratio = None if theirs is None else ours / theirs
    return {"name": name, "ours": ours, "theirs": theirs, "ratio": ratio, "target": target}


def beside_etcd(folder, peers):
    with (
        Postgres(durable=True) as postgres,
        Etcd(peers, folder / "etcd") as etcd,
        Daemon(folder / "sqlite", QUIET) as sqlite,
        Daemon(folder / "replica", QUIET, store=postgres.new_database()) as replica,
    ):
        ours, shared, theirs = interleaved([sqlite, replica, etcd], "put", 20_000)
        yield row("raised/s, SQLite", ours["per_second"], theirs["per_second"], ">= 1.3")
        yield row("raised/s, PostgreSQL", shared["per_second"], theirs["per_second"], ">= 0.7")
        ours, theirs = interleaved([sqlite, etcd], "get", 30_000)
        yield row("reads/s, SQLite", ours["per_second"], theirs["per_second"], ">= 1.5")
        ours, theirs = interleaved([sqlite, etcd], "wake", 600)
        for name in ("p50_ms", "p99_ms"):
            yield row(f"raise to wake, {name}", ours[name], theirs[name], "<= 1.5")


def status(daemon, field):
    text = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(text.split(f"{field}:")[1].split()[0])


def park(folder, count, tables):
    """The bytes that each wait costs, the threads meanwhile, and the MB still held afterwards."""
    with Daemon(folder / f"park-{count}-{tables}", QUIET) as daemon:

        def parked(number):
            return f"\ntollkeeper_waiters {number}\n" in daemon.http("/metrics")[1]

        load(daemon, "put", 2000)
        idle = status(daemon, "VmRSS")
        with subprocess.Popen(command(daemon, "park", count, tables), stdin=subprocess.PIPE):
            eventually(lambda: parked(count), 50)
            time.sleep(1)
            each = (status(daemon, "VmRSS") - idle) * 1024 / count
            threads = status(daemon, "Threads")
        eventually(lambda: parked(0), 50)
        time.sleep(3)
        return each, threads, (status(daemon, "VmRSS") - idle) / 1024


def memory(folder, _):
    each, threads, kept = park(folder, 100_000, 1)
    yield row("100,000 parked waits, KB each", each / 1000, target="<= 22")
    yield row("threads meanwhile", threads)
    yield row("MB still held afterwards", kept)
    narrow, wide = (park(folder, 2000, tables)[0] for tables in (1, 201))
    yield row("one more table in a wait, bytes", (wide - narrow) / 200, target="<= 500")


def million(folder, _):
    with Daemon(folder / "full", QUIET) as full, Daemon(folder / "empty", QUIET) as empty:
        load(full, "put", 1_000_000, 512)
        load(empty, "put", 2000)
        for mode, count in [("get", 5000), ("wake", 600)]:
            ours, theirs = interleaved([full, empty], mode, count, 1)
            name = f"{mode} p50_ms, a million signals against few"
            yield row(name, ours["p50_ms"], theirs["p50_ms"], "<= 1.5")


def sample(rows):
    return "id,name,amount\n" + "".join(f"{n},name {n % 977},{n % 1000}.25\n" for n in range(rows))


def cycles(folder, peers):
    (folder / "small.csv").write_text(sample(1000))
    peer = [peers / "bin/python", Path(__file__).with_name("peer.py"), folder, folder / "small.csv"]
    with Daemon(folder / "cycles", QUIET) as daemon:
        rounds = [
            (
                load(daemon, "cycles", 800, 16, sample(1000))["per_second"],
                float(subprocess.check_output([*peer, "800", "16"], env={})),
            )
            for _ in range(ROUNDS)
        ]
    medians = map(statistics.median, zip(*rounds, strict=True))
    yield row("open-to-publish/s, against Python tollkeeper", *medians)


def busy(folder, _):
    (folder / "large.csv").write_text(sample(5_000_000))
    with Daemon(folder / "busy", QUIET) as daemon, ThreadPoolExecutor() as pool:
        load(daemon, "put", 2000)
        quiet = load(daemon, "get", 10_000, 1)
        sessions = [daemon("session", "open", f"t{n}", "--json").json for n in range(2)]
        for session in sessions:
            Path(session["ref"]).hardlink_to(folder / "large.csv")
            daemon("session", "complete", session["id"]).expect(0)

        def audit_until(reads, session):
            for _ in range(200):
                checks = ["--unique", "id,name", "--expect", "md5(name) <> 'x'"]
                daemon("session", "audit", session["id"], *checks).expect(0)
                if reads.done():
                    return

        reads = pool.submit(lambda: time.sleep(0.5) or load(daemon, "get", 10_000, 1))
        list(pool.map(audit_until, [reads] * 2, sessions))
    yield row(
        "read p99_ms under two audits, against idle", reads.result()["p99_ms"], quiet["p99_ms"]
    )


def main():
    parts = {part.__name__: part for part in (beside_etcd, memory, million, cycles, busy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="the peers' environment")
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()

    rows = []
    for name in args.only or parts:
        with tempfile.TemporaryDirectory() as folder:
            rows += parts[name](Path(folder), args.peers)
    if args.json:
        print(json.dumps(rows, indent=2))
        return
    print(f"{'':48}{'ours':>11}{'peer':>11}{'ratio':>11}  target")
    for found in rows:
        cells = (found[name] for name in ("ours", "theirs", "ratio"))
        figures = "".join(" " * 11 if cell is None else f"{cell:11,.2f}" for cell in cells)
        print(f"{found['name']:48}{figures}  {found['target']}")


if __name__ == "__main__":
    main()

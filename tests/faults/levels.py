"""What a daemon uses, and whether that has stopped growing."""

import contextlib
import os
import sqlite3
from pathlib import Path
from statistics import median

# Growth that is put down to noise: this share of the earlier level, plus an amount by unit.
TOLERANCE = 0.05
SLACK = {"memory KiB": 2048, "descriptors": 4, "threads": 4, "store KiB": 256, "records": 50}
SLACK |= {"archive KiB": 128, "archive files": 20}


def measure(cluster):
    """Levels by (whose, unit)."""
    levels = {}
    for node in cluster.nodes:
        process = Path(f"/proc/{node.process.pid}")
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        # Mapped files are left out: the kernel takes those pages back when it likes.
        levels[node.name, "memory KiB"] = int(status["RssAnon"].split()[0])
        levels[node.name, "descriptors"] = len(os.listdir(process / "fd"))
        levels[node.name, "threads"] = int(status["Threads"])
    records, size = store_size(cluster)
    levels["store", "records"], levels["store", "store KiB"] = records, size // 1024
    sizes = file_sizes(cluster.archive)
    levels["archive", "archive files"] = len(sizes)
    levels["archive", "archive KiB"] = sum(sizes) // 1024
    return levels


def store_size(cluster):
    """The number of records, and their bytes on disk. Neither database's bounded log counts."""
    if cluster.replicas > 1:
        size = "pg_total_relation_size('tollkeeper_records')"
        return cluster.storage["warehouse"].sql(f"SELECT count(*), {size} FROM tollkeeper_records")[
            0
        ]
    size = "(SELECT page_count * page_size FROM pragma_page_count, pragma_page_size)"
    url = f"file:{cluster.nodes[0].home}/tollkeeper.db?mode=ro"
    with contextlib.closing(sqlite3.connect(url, uri=True)) as store:
        return store.execute(f"SELECT count(*), {size} FROM tollkeeper_records").fetchone()


def file_sizes(folder):
    sizes = []
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                sizes.append(os.path.getsize(os.path.join(parent, name)))
    return sizes


def quarters(samples):
    """The median of each quarter of a series."""
    return [median(samples[n * len(samples) // 4 : (n + 1) * len(samples) // 4]) for n in range(4)]


def levels_off(samples, unit):
    """The first half is for filling caches, and for retention to begin."""
    _, _, third, last = quarters(samples)
    return last <= third * (1 + TOLERANCE) + SLACK[unit]

"""Keeps a steady load on both kinds of cluster, and fails if what they use keeps growing."""

import argparse
import collections
import contextlib
import logging
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from faults.cluster import Cluster
from faults.history import History
from faults.levels import levels_off, measure, quarters
from faults.loads import DAILY, ORDERS, SALES, TUESDAY
from faults.storage import Unreachable
from faults.workload import Workload
from support.postgres import Postgres

SETTINGS = {
    "store.retention": "30s",
    "store.replica_timeout": "10s",
    "sweep.interval": "10s",
    "sweep.older_than": "20s",
    "archive.gc_interval": "10s",
}
# A table keeps its last 400 publishes. There are few tables, so that they get there in good time.
# Iceberg has a small share, since its writer is dear.
TARGETS = [t._replace(day=day) for t in (SALES, DAILY) for day in (t.day, TUESDAY)] * 4 + [ORDERS]
WRITERS = 2
WRITER_INTERVAL = 0.7
SAMPLE_INTERVAL = 5


class Soak:
    def __init__(self, name, cluster):
        self.name, self.cluster, self.history = name, cluster, History()
        self.series = collections.defaultdict(list)
        self.workload = Workload(cluster, self.history, TARGETS, WRITERS, WRITER_INTERVAL)

    def sample(self):
        for key, level in measure(self.cluster).items():
            self.series[key].append(level)
        # A table's metadata, which the daemon reads, grows until its owner expires snapshots.
        with contextlib.suppress(Unreachable):
            self.cluster.storage["lake"].expire(ORDERS, datetime.now(UTC) - timedelta(minutes=1))

    def finish(self):
        """Prints the levels, and returns whether all is well."""
        self.workload.stop_working()
        self.workload.stop_listening()
        history = self.history
        published = {call.reply.id for call in history.answered("Publish")}
        print(f"{self.name}: {len(history.calls)} calls, {len(published)} single publishes")
        level = {key: levels_off(samples, key[1]) for key, samples in self.series.items()}
        for (whose, unit), samples in self.series.items():
            medians = "".join(f"{value:10,.0f}" for value in quarters(samples))
            print(f"  {whose:9}{unit:14}{medians}  {'level' if level[whose, unit] else 'GROWING'}")
        for violation in history.violations:
            print(violation)
        return all(level.values()) and published and not history.violations


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    end = time.monotonic() + parser.parse_args().minutes * 60
    logging.disable(logging.ERROR)
    with contextlib.ExitStack() as stack:
        postgres, soaks = stack.enter_context(Postgres()), []
        for name, replicas in [("SQLite", 1), ("PostgreSQL", 2)]:
            folder = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="tollkeeper-soak-"))
            )
            cluster = stack.enter_context(Cluster(folder, postgres, replicas, name, SETTINGS))
            soaks.append(Soak(name, cluster))
        while time.monotonic() < end:
            time.sleep(SAMPLE_INTERVAL)
            for soak in soaks:
                soak.sample()
        print("The median of each quarter of the run:")
        outcomes = [soak.finish() for soak in soaks]
    print("passed" if all(outcomes) else "FAILED")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())

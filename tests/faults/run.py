"""Runs rounds of faults, by turns on two daemons with PostgreSQL and on one with SQLite."""

import argparse
import collections
import itertools
import logging
import math
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from faults.cluster import Cluster
from faults.failpoints import CHANCES, NAMES, Failpoints
from faults.loads import target_of
from faults.trial import Trial
from support.postgres import Postgres

# Short rounds keep the tables small, and a failure's history readable.
ROUND_SECONDS = 30
WRITERS = 5


class Run:
    def __init__(self, postgres):
        self.postgres = postgres
        self.failpoints = Failpoints()
        self.faults, self.work, self.errors = (collections.Counter() for _ in range(3))

    def round(self, seed, seconds, faults):
        """Returns whether every guarantee held. An even seed has two daemons."""
        folder = Path(tempfile.mkdtemp(prefix=f"tollkeeper-faults-{seed}-"))
        replicas = 2 - seed % 2
        print(f"seed {seed}, on {'PostgreSQL' if replicas > 1 else 'SQLite'}:", end=" ", flush=True)
        with Cluster(folder, self.postgres, replicas, seed) as cluster:
            trial = Trial(cluster, WRITERS)
            history, end = trial.history, time.monotonic() + seconds
            try:
                trial.torment(
                    self.failpoints, lambda: time.monotonic() > end or len(history.faults) >= faults
                )
                violations = trial.verdict()
            except BaseException:
                print(f"cut short. The history and logs are in {folder}", flush=True)
                raise
            finally:
                history.save(folder / "history.jsonl")
        self._count(trial)
        print(f"{len(history.faults)} faults, {len(trial.model.published())} publishes")
        if violations:
            print(*violations[:20], sep="\n")
            print(f"FAILED with {len(violations)} violations. The history and logs are in {folder}")
            print(f"To make the same choices again: make faults SEED={seed}", flush=True)
        else:
            shutil.rmtree(folder)
        return not violations

    def _count(self, trial):
        history = trial.history
        self.faults.update(fault.kind for fault in history.faults)
        self.errors.update(call.error for call in history.calls if call.error)
        self.work.update(calls=len(history.calls), reads=len(history.reads))
        self.work.update(waits=len(history.answered("Wait")), events=len(trial.model.events))
        for session in (version.session for version in trial.model.published()):
            kind = "reverts" if session.reverted_to else "publishes"
            self.work[f"{kind} on {target_of(session).backend}"] += 1

    def report(self):
        for title, counts in [("faults", self.faults), ("errors", self.errors)]:
            print(f"{counts.total()} {title}: {listed(counts)}")
        print(f"work: {listed(self.work)}")
        for action in CHANCES:
            missed = self.failpoints.without(action)
            fired = f"{len(NAMES) - len(missed)} of {len(NAMES)} failpoints"
            print(f"{action} fired at {fired}; never at: {', '.join(missed) or 'none'}")


def listed(counts):
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of round one")
    parser.add_argument("--faults", type=int, default=math.inf, help="stop after this many")
    parser.add_argument("--rounds", type=int, help="stop after this many")
    parser.add_argument("--round-seconds", type=float, default=ROUND_SECONDS)
    options = parser.parse_args()
    if options.faults == math.inf and not options.rounds:
        parser.error("give --faults or --rounds")
    logging.disable(logging.ERROR)

    start, passed = time.monotonic(), True
    with Postgres() as postgres:
        run = Run(postgres)
        for seed in itertools.islice(itertools.count(options.seed), options.rounds):
            wanted = options.faults - run.faults.total()
            if wanted <= 0 or not (passed := run.round(seed, options.round_seconds, wanted)):
                break
    run.report()
    print(f"{'passed' if passed else 'FAILED'} in {time.monotonic() - start:.0f} s")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())

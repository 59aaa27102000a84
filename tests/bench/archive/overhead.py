"""What archiving adds to open-to-publish, on the audit benchmark's file and ten checks."""

import argparse
import os
import statistics
from pathlib import Path

from bench import ROWS, TYPED, data, ours

SETTINGS = {"not archived": "archive.keep = 0", "archived": ""}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="the peers' environment")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()

    csv = data(args.peers, ROWS, "csv")
    times = {name: [] for name in SETTINGS}
    for _ in range(args.rounds):
        for name, settings in SETTINGS.items():
            # What an earlier round left for the disk to do must not count against this one.
            os.sync()
            times[name].append(ours(csv, TYPED, settings)["open_to_publish"])

    print(f"open to publish, {csv.stat().st_size / 1e6:.0f} MB, median of {args.rounds}")
    for name, found in times.items():
        print(f"{name:14}{statistics.median(found):6.2f} s  ({min(found):.2f} to {max(found):.2f})")
    plain, archived = map(statistics.median, times.values())
    print(f"archiving adds {archived / plain - 1:.0%}; the target is at most 40%")


if __name__ == "__main__":
    main()

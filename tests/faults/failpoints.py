"""Finds the daemon's failpoints in its source, and arms them so that each has its turn."""

import collections
import re

from support.daemon import ROOT

NAMES = sorted(
    {
        name
        for source in (ROOT / "server").rglob("*.cc")
        for name in re.findall(r'Failpoint\(\s*"([^"]+)"', source.read_text())
    }
)
# How likely each action is to be armed, at a failpoint that has had it once.
CHANCES = {"kill": 0.04, "stop": 0.01, "error": 0.06}
# With more, a daemon would seldom live to finish a publish.
MOST_ARMED = 5


class Failpoints:
    def __init__(self):
        self.fired = collections.Counter()

    def choose(self, random):
        """Actions by failpoint. One that has fired seldom is armed often."""
        plan = {}
        for name in NAMES:
            for action, chance in CHANCES.items():
                times = self.fired[name, action]
                if random.random() < (chance / times**0.5 if times else chance * 8):
                    plan.setdefault(name, action)
        return dict(random.sample(sorted(plan.items()), min(len(plan), MOST_ARMED)))

    def without(self, action):
        return [name for name in NAMES if not self.fired[name, action]]

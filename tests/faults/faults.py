"""Injects faults: one thread for each daemon, and one for the network and the database.

A fault is recorded only if it struck: a disk that was full while nobody wrote does not count.
"""

import errno
import random
import signal
import time

from faults.cluster import REPLICA_TIMEOUT, SHORT_LEASE
from faults.history import Fault, Violation
from faults.proxy import DELIVER_LATE, LOSE_REPLY

# After this many seconds, others have taken over a silent daemon's work and short leases are over.
TAKEN_FOR_DEAD = max(REPLICA_TIMEOUT, SHORT_LEASE) + 0.5
PUBLISHES_PER_FAULT = 1.5
DELAY = "delayed connections"


class Tormentor:
    """`step` injects at most one fault, and ends it. `heal` leaves everything working."""

    def __init__(self, name, cluster, history):
        self.cluster, self.history = cluster, history
        self.random = random.Random(f"{cluster.seed} faults of {name}")

    def record(self, kind, where):
        self.history.faults.append(Fault(time.monotonic(), kind, where))

    def has_earned_a_fault(self):
        """Faults keep pace with the work, so that on a slow machine they still strike some."""
        publishes = len(self.history.answered("Publish", "PublishGroup", "Revert"))
        # Only work makes a failpoint fire, so those keep pace by themselves.
        faults = sum(not fault.kind.startswith("failpoint") for fault in self.history.faults)
        return publishes >= PUBLISHES_PER_FAULT * faults

    def linger(self):
        time.sleep(self.random.uniform(0.1, 0.5))

    def one_of(self, weights):
        return self.random.choices(list(weights), weights.values())[0]

    def heal(self):
        pass


class DaemonFaults(Tormentor):
    def __init__(self, node, cluster, history, failpoints):
        super().__init__(node.name, cluster, history)
        self.node, self.failpoints = node, failpoints
        self._armed = {}
        self._due = 0

    def step(self):
        if not self.node.alive:
            self._bury()
            self._revive()
        elif self.node.stopped:
            self._resume_late()
        elif not self.node.serving:
            self._postpone()
        elif time.monotonic() > self._due and self.has_earned_a_fault():
            self.one_of({self.kill: 5, self.pause: 1, self.fill_disk: 3, self.fail_syncs: 4})()
            self._postpone()
        self._note_fired()

    def heal(self):
        if not self.node.alive:
            self._bury()
        # One with nothing left armed stays as it is, so that any harm that it took can show.
        if self._armed or not self.node.alive or self.node.stopped or not self.node.serving:
            self.node.kill()
            self.node.start()

    def kill(self):
        self.node.kill()
        self.record("kill -9", self.node.name)
        self._revive()

    def pause(self):
        self.node.process.send_signal(signal.SIGSTOP)
        self.record("pause", self.node.name)
        self._resume_late()

    def fill_disk(self):
        self._fail_disk("full disk", errno.ENOSPC)

    def fail_syncs(self):
        self._fail_disk("failing fsync", errno.EIO)

    def _fail_disk(self, kind, error):
        self.node.disk.fail(error, one_in=self.random.choice([1, 3, 7]))
        self.linger()
        if self.node.disk.heal():
            self.record(kind, self.node.name)

    def _postpone(self):
        self._due = time.monotonic() + self.random.uniform(0.3, 2)

    def _resume_late(self):
        time.sleep(TAKEN_FOR_DEAD)
        self.linger()
        self.node.process.send_signal(signal.SIGCONT)

    def _note_fired(self):
        for name in self.node.newly_fired():
            if action := self._armed.pop(name, None):
                self.failpoints.fired[name, action] += 1
                self.record(f"failpoint {action}", f"{self.node.name} {name}")

    def _bury(self):
        # It may refuse to start without its store, but once it serves only SIGKILL may end it.
        code = self.node.process.returncode
        if code != -signal.SIGKILL and (code != 1 or self.node.serving):
            details = f"{self.node.name} exited with {code}:\n{self.node.log[-1500:]}"
            self.history.violations.append(Violation("crash", details))
        self.node.kill()

    def _revive(self):
        self._note_fired()
        if len(self.cluster.nodes) > 1 and self.random.random() < 0.2:
            time.sleep(TAKEN_FOR_DEAD)
        self._armed = self.failpoints.choose(self.random)
        self.node.launch(",".join(f"{name}={action}" for name, action in self._armed.items()))
        self._postpone()


class NetworkFaults(Tormentor):
    def __init__(self, cluster, history):
        super().__init__("the network", cluster, history)

    def step(self):
        time.sleep(self.random.uniform(0.2, 1.2))
        if not self.has_earned_a_fault():
            return
        node = self.random.choice(self.cluster.nodes)
        proxy, where = self.random.choice(
            [(node.front, f"clients to {node.name}"), (node.back, f"{node.name} to PostgreSQL")]
        )
        kind = self.one_of({"crash": 1, "cut": 3, DELAY: 2, LOSE_REPLY: 4, DELIVER_LATE: 3})
        if kind == "crash":
            self.cluster.postgres.crash()
            self.record("PostgreSQL crash", "")
            self.cluster.postgres.start()
        elif kind == "cut":
            if proxy.cut():
                self.record("cut connections", where)
        else:
            self._disturb(proxy, kind, where)

    def _disturb(self, proxy, kind, where):
        if kind == DELAY:
            proxy.disturb(delay=self.random.uniform(0.02, 0.4))
        else:
            proxy.disturb(mishap=kind)
        self.linger()
        if proxy.disturb():
            self.record(kind, where)

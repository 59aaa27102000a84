"""One round on a fresh cluster: work, faults, calm, and the verdict."""

import time

from faults.caller import PATIENCE, Refused
from faults.checker import check
from faults.faults import DaemonFaults, NetworkFaults
from faults.history import History, Violation
from faults.leftovers import archive_damage, leftovers
from faults.loads import JOURNAL, TARGETS, Load
from faults.model import Model
from faults.observers import Reader
from faults.storage import Unreachable
from faults.workload import Loop, Workload
from faults.writer import Writer
from support.api import Signal


class Trial:
    """The listeners, and `writers` random writers, start at once. `verdict` ends them."""

    def __init__(self, cluster, writers, targets=TARGETS, interval=0.15):
        self.cluster, self.targets, self.history = cluster, targets, History()
        self.patience = PATIENCE
        self.writer = Writer("steady", cluster, self.history, targets)
        self.reader = Reader("inspector", cluster, self.history, targets)
        self.writer.restlessness = self.reader.restlessness = 0
        self.workload = Workload(cluster, self.history, targets, writers, interval)

    def torment(self, failpoints, is_enough):
        """Injects faults until `is_enough()`, and then mends everything."""
        cluster, history = self.cluster, self.history
        tormentors = [NetworkFaults(cluster, history)]
        tormentors += [DaemonFaults(node, cluster, history, failpoints) for node in cluster.nodes]
        loops = [Loop(tormentor.step, 0.03, history) for tormentor in tormentors]
        while not is_enough() and not history.violations:
            time.sleep(0.1)
        for loop in loops:
            loop.end()
        for loop, tormentor in zip(loops, tormentors, strict=True):
            loop.join()
            tormentor.heal()

    def publish(self, target, **fields):
        """Publishes a load that nothing should get in the way of."""
        load = Load(self.writer.new_id(), target, appends=target == JOURNAL, **fields)
        return self.writer.run(load, lease={"seconds": PATIENCE})

    def verdict(self):
        """Waits for the cluster to come to rest, and returns every violation."""
        self.workload.stop_working()
        found = self._lasting(self._live_sessions) + self._lasting(self._unreadable)
        found += self._lasting(self._unheard)
        self.workload.stop_listening()
        found += self._lasting(lambda: leftovers(self.cluster, self.reader.apis))
        found += self._lasting(lambda: archive_damage(self.reader))
        logs = [self._log(api) for api in self.reader.apis]
        if any(log != logs[0] for log in logs):
            found.append(Violation("G7", "the replicas have different logs"))
        self.model = Model(logs[0], self._sessions(), self.history.loads)
        found += check(self.history, self.model)
        # Last, since it would paper over what production showed.
        return self.history.violations + found + self._blocked_targets()

    def _lasting(self, find):
        """The violations that `find` still returns when patience runs out."""
        deadline = time.monotonic() + self.patience
        while (found := find()) and time.monotonic() < deadline:
            time.sleep(0.2)
        return found

    def _live_sessions(self):
        live = self.reader.call("ListSessions", live_only=True).sessions
        return [Violation("stuck", f"session {s.id} is {s.State.Name(s.state)}") for s in live]

    def _unreadable(self):
        self.reader.poll()
        try:
            for target in self.targets:
                self.reader.read(target)
        except Unreachable as error:
            return [Violation("stuck", f"production cannot be read: {error}")]
        return []

    def _unheard(self):
        now = self.reader.poll()
        ready = {
            target: signal.revision
            for target, signal in zip(self.targets, now.signals, strict=True)
            if signal.status == Signal.STATUS_READY
        }
        behind = [w for w in self.workload.watchers if w.revision < now.revision]
        behind += [w for w in self.workload.waiters if w.revision < ready.get(w.target, 0)]
        return [Violation("G7", f"{listener.name} was never woken") for listener in behind]

    def _blocked_targets(self):
        found = []
        for target in self.targets:
            try:
                self.publish(target)
            except (Refused, Unreachable) as error:
                found.append(Violation("stuck", f"{target} takes no more loads: {error}"))
        return found

    def _sessions(self):
        sessions, token = [], ""
        while True:
            page = self.reader.apis[0].ListSessions(page_size=1000, page_token=token)
            sessions += page.sessions
            if not (token := page.next_page_token):
                return sessions

    @staticmethod
    def _log(api):
        newest, log = api.BatchGetSignals().revision, []
        watch = api.Watch(after={"revision": 0})
        for response in watch:
            if response.cursor.revision > 0:
                log.append(response)
            if response.cursor.revision >= newest:
                break
        watch.cancel()
        return log

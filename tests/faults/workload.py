"""Runs the clients, each on a thread of its own."""

import threading
import time
import traceback

from faults.caller import PATIENCE
from faults.history import Violation
from faults.observers import Reader, Waiter, Watcher
from faults.writer import Writer


class Loop(threading.Thread):
    """Repeats `step`, at most once in `interval` seconds. It is running once it is made."""

    def __init__(self, step, interval, history):
        super().__init__(daemon=True)
        self._step, self._interval, self._history = step, interval, history
        self._ending = threading.Event()
        self.start()

    def run(self):
        try:
            while not self._ending.is_set():
                due = time.monotonic() + self._interval
                self._step()
                self._ending.wait(due - time.monotonic())
        except Exception:
            self._history.violations.append(Violation("crash", traceback.format_exc()))

    def end(self):
        """Lets the step that is under way finish, and does not wait for it."""
        self._ending.set()


class Workload:
    def __init__(self, cluster, history, targets, writers, interval):
        def clients(kind, count):
            names = (f"{kind.__name__.lower()}{n}" for n in range(count))
            return [kind(name, cluster, history, targets) for name in names]

        self._history = history
        self.waiters, self.watchers = clients(Waiter, 2), clients(Watcher, 2)
        self._listeners = {c: Loop(c.step, 0.1, history) for c in self.waiters + self.watchers}
        self._workers = [
            *(Loop(writer.step, interval, history) for writer in clients(Writer, writers)),
            *(Loop(reader.step, interval / 2, history) for reader in clients(Reader, 2)),
        ]

    def stop_working(self):
        for loop in self._workers:
            loop.end()
        deadline = time.monotonic() + PATIENCE
        for loop in self._workers:
            loop.join(deadline - time.monotonic())
            if loop.is_alive():
                self._history.violations.append(Violation("stuck", "a client cannot finish"))

    def stop_listening(self):
        for listener, loop in self._listeners.items():
            loop.end()
            while loop.is_alive():
                listener.hang_up()
                loop.join(0.1)

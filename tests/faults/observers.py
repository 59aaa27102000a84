"""Clients that only look: readers of production, waiters and watchers."""

import contextlib
import time

import grpc
from faults.caller import Caller, Refused, note_error
from faults.history import Call, Delivery, Read
from faults.loads import target_of
from faults.storage import Unreachable
from support.api import Event


class Reader(Caller):
    def __init__(self, name, cluster, history, targets):
        super().__init__(name, cluster, history)
        self.storage, self.targets = cluster.storage, targets

    def step(self):
        if self.random.random() < 0.1:
            with contextlib.suppress(Refused):
                self.poll()
        self.glance(self.random.choice(self.targets))

    def poll(self):
        return self.call("BatchGetSignals", keys=[target.key for target in self.targets])

    def read(self, target):
        start = time.monotonic()
        contents = self.storage[target.backend].read(target)
        self.history.reads.append(Read(start, time.monotonic(), target, contents))

    def glance(self, target):
        with contextlib.suppress(Unreachable):
            self.read(target)


class Listener(Reader):
    """It holds a long call open, and reads the data the moment that it hears of a signal."""

    # The last revision that it has heard of.
    revision = 0
    _pending = None

    def hang_up(self):
        if self._pending:
            self._pending.cancel()


class Waiter(Listener):
    # What it is waiting for: a signal of this target, newer than `revision`.
    target = None

    def step(self):
        self.target = self.random.choice(self.targets)
        api = self.random.choice(self.apis)
        request_type, stub = api.stub("Wait")
        request = request_type(
            keys=[self.target.key],
            requirement={"after_revision": self.revision},
            timeout={"seconds": 50},
        )
        call = Call(time.monotonic(), 0, self.name, api.daemon.name, "Wait", request, None)
        self._pending = stub.future(request)
        try:
            call.reply = self._pending.result()
            self.revision = call.reply.revision
        except grpc.RpcError as error:
            note_error(call, error)
        except grpc.FutureCancelledError:
            return
        call.end = time.monotonic()
        self.history.calls.append(call)
        self.glance(self.target)


class Watcher(Listener):
    _epoch = ""

    def step(self):
        request_type, stub = self.random.choice(self.apis).stub("Watch")
        self._pending = stub(request_type(after={"revision": self.revision, "epoch": self._epoch}))
        with contextlib.suppress(grpc.RpcError):
            for response in self._pending:
                self.take(response)

    def take(self, response):
        # A revision may have no events, but only a heartbeat repeats one.
        if response.events or response.cursor.revision != self.revision:
            self.history.deliveries.append(Delivery(time.monotonic(), self.name, response))
        for event in response.events:
            if event.kind == Event.KIND_RAISED:
                self.glance(target_of(event))
        self.revision, self._epoch = response.cursor.revision, response.cursor.epoch

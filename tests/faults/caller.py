"""Calls the daemons as a careful client does, and records every try."""

import itertools
import random
import time

import grpc
from faults.history import Call
from google.protobuf.message_factory import GetMessageClass
from support.api import LONG_CALLS, METHODS, reason_of
from tollkeeper.v1.sessions_service_pb2 import WriteRequest

# In seconds: how long anything may take that is bound to happen. Only a failure waits that long.
PATIENCE = 120


class Refused(Exception):
    pass


def is_unsure(error):
    """Whether the call may have taken effect, or may succeed if it is repeated."""
    code, reason = error.code().name, reason_of(error)
    from_transport = reason == code and "grpc-status-details-bin" not in dict(
        error.trailing_metadata()
    )
    return from_transport or code in ("UNAVAILABLE", "RESOURCE_EXHAUSTED", "CANCELLED")


class Caller:
    def __init__(self, name, cluster, history):
        self.name, self.history = name, history
        self.random = random.Random(f"{cluster.seed} {name}")
        self.apis = cluster.apis()
        # How often it repeats a call that succeeded, or gives up on a try at once.
        self.restlessness = 0.1
        self._numbers = itertools.count()

    def new_id(self):
        return f"{self.name}-{next(self._numbers)}"

    def call(self, method, **fields):
        """Makes a call with a new request id, if it takes one. Raises Refused."""
        request = GetMessageClass(METHODS[method].input_type)(**fields)
        if hasattr(request, "request_id") and not request.request_id:
            request.request_id = self.new_id()
        return self._restlessly(method, request)

    def write(self, session, steps):
        start = WriteRequest.Start(session_id=session.id, request_id=self.new_id())
        return self._restlessly("Write", start, steps)

    def _restlessly(self, method, request, steps=()):
        reply = self.until_sure(method, request, steps)
        if hasattr(request, "request_id") and self.random.random() < self.restlessness:
            self.until_sure(method, request, steps)
        return reply

    def until_sure(self, method, request, steps=()):
        give_up = time.monotonic() + PATIENCE
        # A deadline this short makes the next try race with the first.
        hasty = self.random.random() < self.restlessness / 2
        deadline = self.random.uniform(0.002, 0.03) if hasty else 0.5
        for tries in itertools.count(1):
            call = self._try(method, request, steps, deadline)
            if call.reply is not None:
                return call.reply
            # A publish that found the disk full may be rolled back, and then says so for good.
            hopeless = call.error == "NO_SPACE" and tries >= 5 and method != "DeletePin"
            if not call.unsure or hopeless or call.end > give_up:
                raise Refused(f"{method}: {call.error}: {call.details}")
            if call.error == "DEADLINE_EXCEEDED":
                deadline = max(0.5, deadline * 2)
            else:
                time.sleep(min(0.02 * tries, 0.2))

    def _try(self, method, request, steps, deadline):
        if self.random.random() < 0.15:
            self.random.shuffle(self.apis)
        api = self.apis[0]
        call = Call(time.monotonic(), 0, self.name, api.daemon.name, method, request, None)
        try:
            call.reply = self.send(api, method, request, steps, deadline)
        except grpc.RpcError as error:
            note_error(call, error)
            self.apis.append(self.apis.pop(0))
        call.end = time.monotonic()
        self.history.calls.append(call)
        return call

    def send(self, api, method, request, steps, deadline):
        stub = api.stub(method)[1]
        if method == "Write":
            steps = [{"start": request}, *steps, {"completion": {}}]
            return stub((WriteRequest(**step) for step in steps), timeout=deadline)
        reply = stub(request, timeout=deadline)
        if method in LONG_CALLS:
            return list(reply)[-1]
        return list(reply)[-1].session if method == "Audit" else reply


def note_error(call, error):
    call.error, call.details, call.unsure = reason_of(error), error.details(), is_unsure(error)

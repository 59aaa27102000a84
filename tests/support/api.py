"""Calls a daemon's API directly, with no client library's retries in between."""

import contextlib
import importlib
import pkgutil
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass
from tollkeeper import v1
from tollkeeper.v1 import errors_pb2
from tollkeeper.v1 import signals_service_pb2 as signals
from tollkeeper.v1.session_pb2 import Session
from tollkeeper.v1.signal_pb2 import Event, Signal

__all__ = ["Api", "Event", "Session", "Signal", "WaitResponse"]

WaitResponse = signals.WaitResponse
# Every RPC that the daemon serves. The plugin service is one that it calls.
METHODS = {
    method.name: method
    for module in pkgutil.iter_modules(v1.__path__, "tollkeeper.v1.")
    if module.name.endswith("_service_pb2") and "plugin" not in module.name
    for service in importlib.import_module(module.name).DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
# These stream empty messages, and then their answer.
LONG_CALLS = {"CreatePin", "CheckPin", "VerifyArchive", "CollectGarbage"}

GOOD = b"id,amount\n1,10\n2,20\n"
NEWER = b"id,amount\n3,30\n"
BAD = b"id,amount\n1,10\n,20\n"
NOT_NULL = {"not_null": {"column": "id"}}
MONDAY = {"ds": "2026-01-12"}
TUESDAY = {"ds": "2026-01-13"}


def reason_of(error):
    trailer = dict(error.trailing_metadata()).get("grpc-status-details-bin")
    if trailer is None:
        return error.code().name
    detail = errors_pb2.RpcStatus.FromString(trailer).details[0]
    assert detail.type_url == "type.googleapis.com/google.rpc.ErrorInfo"
    return errors_pb2.RpcErrorInfo.FromString(detail.value).reason


@contextlib.contextmanager
def refused(reason, words=""):
    """Expects an error with this reason, or with no reason this status code."""
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert reason_of(caught.value) == reason, caught.value.details()
    assert words in caught.value.details()


class Api:
    """`api.GetSignal(table="sales")` calls that RPC. Lower-case methods take several steps."""

    def __init__(self, daemon, token=None, tls=None):
        self.daemon = daemon
        self.options = {
            "timeout": 60,
            "wait_for_ready": True,
            "metadata": [("authorization", f"Bearer {token}")] if token else [],
        }
        options = {
            "grpc.enable_http_proxy": 0,
            "grpc.use_local_subchannel_pool": 1,
            "grpc.initial_reconnect_backoff_ms": 100,
            "grpc.max_reconnect_backoff_ms": 100,
        }
        if tls:
            self.channel = grpc.secure_channel(daemon.address, tls, list(options.items()))
        else:
            self.channel = grpc.insecure_channel(daemon.address, list(options.items()))

    def stub(self, name):
        method = METHODS[name]
        sides = (
            "stream" if on else "unary" for on in (method.client_streaming, method.server_streaming)
        )
        request = GetMessageClass(method.input_type)
        return request, getattr(self.channel, "_".join(sides))(
            f"/{method.containing_service.full_name}/{name}",
            request.SerializeToString,
            GetMessageClass(method.output_type).FromString,
        )

    def __getattr__(self, name):
        request, call = self.stub(name)
        if name in LONG_CALLS:
            return lambda **fields: list(call(request(**fields), **self.options))[-1]
        return lambda **fields: call(request(**fields), **self.options)

    def later(self, name, **fields):
        """Starts an RPC, and returns its future."""
        if name in LONG_CALLS:
            return ThreadPoolExecutor(1).submit(getattr(self, name), **fields)
        request, call = self.stub(name)
        return call.future(request(**fields), **self.options)

    def stream(self, steps):
        """A Write stream of these messages, each given as its fields."""
        request, call = self.stub("Write")
        return call((request(**step) for step in steps), **self.options)

    def write(self, session, *chunks, request_id="", **completion):
        start = {"start": {"session_id": session.id, "request_id": request_id}}
        return self.stream([start, *({"chunk": c} for c in chunks), {"completion": completion}])

    def audit(self, session, *checks, **fields):
        return list(self.Audit(session_id=session.id, checks=checks, **fields))[-1].session

    def sealed(self, table="sales", data=GOOD, **fields):
        return self.write(self.OpenSession(table=table, **fields), data)

    def audited(self, table="sales", data=GOOD, **fields):
        return self.audit(self.sealed(table, data, **fields), NOT_NULL)

    def publish(self, table="sales", data=GOOD, **fields):
        return self.Publish(session_id=self.audited(table, data, **fields).id)

    def state(self, session):
        return Session.State.Name(self.GetSession(session_id=session.id).state)[len("STATE_") :]

    def why_not(self, table="sales", context=None, **requirement):
        """The reason why a table is not ready, or None if it is."""
        signal = self.GetSignal(table=table, context=context, requirement=requirement)
        return None if signal.ready else Signal.Reason.Name(signal.reason)[len("REASON_") :]

    def parked(self):
        """How many calls are waiting."""
        lines = self.daemon.http("/metrics")[1].splitlines()
        return next(
            int(line.split()[1]) for line in lines if line.startswith("tollkeeper_waiters ")
        )

    def wait(self, *keys, seconds=30, **fields):
        """Starts a wait for tables, given by name or as (name, context), and returns its future."""
        keys = [
            {"table": k} if isinstance(k, str) else {"table": k[0], "context": k[1]} for k in keys
        ]
        return self.later("Wait", keys=keys, timeout={"seconds": seconds}, **fields)

    def events(self, after=0, **fields):
        """Every event so far."""
        newest = self.BatchGetSignals().revision
        found = []
        watch = self.Watch(after={"revision": after}, **fields)
        for response in watch:
            found += response.events
            if response.cursor.revision >= newest:
                break
        watch.cancel()
        return found

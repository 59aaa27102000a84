"""One gRPC channel, in bytes. With the plugin server, it is all that touches gRPC."""

import asyncio
import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import grpc

_ARGUMENTS = {
    "grpc.primary_user_agent": "tollkeeper-python",
    "grpc.max_receive_message_length": -1,
    "grpc.enable_retries": 0,
    "grpc.service_config_disable_resolution": 1,
    "grpc.use_local_subchannel_pool": 1,
    # This is how long connecting may take.
    "grpc.min_reconnect_backoff_ms": 4_000,
    # Pings during a call notice a daemon that froze.
    "grpc.keepalive_time_ms": 20_000,
    "grpc.keepalive_timeout_ms": 15_000,
    "grpc.http2.ping_timeout_ms": 15_000,
    "grpc.http2.max_pings_without_data": 0,
}

# The process in which gRPC's threads were started, if they were.
_grpc_pid: int | None = None


def claim_grpc() -> bool:
    """Says whether this process may use gRPC, which does not survive a fork."""
    global _grpc_pid
    _grpc_pid = _grpc_pid or os.getpid()
    return _grpc_pid == os.getpid()


@dataclass(frozen=True)
class Endpoint:
    address: str
    loopback: bool
    # The authorities, the client's key and its certificate, as PEM. None is plain text.
    tls: tuple[bytes | None, bytes | None, bytes | None] | None


class Route(NamedTuple):
    """All of a call but its messages."""

    endpoint: Endpoint
    path: str
    token: str
    timeout: float | None

    @property
    def keywords(self) -> dict[str, Any]:
        metadata = [("authorization", f"Bearer {self.token}")] if self.token else []
        return {"metadata": metadata, "timeout": self.timeout}


class CallError(Exception):
    """Its arguments are the status code's name, the message, and the encoded google.rpc.Status."""


class Replies(NamedTuple):
    """A call under way. Reading raises CallError. Any thread may cancel it."""

    messages: Iterator[bytes]
    cancel: Callable[[], object]


def _call_error(error: Any) -> CallError:
    trailers = dict(error.trailing_metadata() or ())
    details = trailers.get("grpc-status-details-bin", b"")
    return CallError(error.code().name, error.details() or "", details)


class Channels:
    """Keeps a channel to each endpoint. Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._current: dict[Endpoint, Any] = {}
        self._calls: dict[Any, int] = {}

    def start(self, route: Route, request: bytes | Iterator[bytes]) -> Replies:
        channel = self._borrow(route.endpoint)
        kind = channel.unary_stream if isinstance(request, bytes) else channel.stream_stream
        call = kind(route.path)(request, **route.keywords)
        call.add_done_callback(lambda _: self._give_back(channel))

        def messages() -> Iterator[bytes]:
            try:
                yield from call
            except grpc.RpcError as error:
                raise _call_error(error) from None

        return Replies(messages(), call.cancel)

    async def ask(self, route: Route, request: bytes) -> bytes:
        """A plain call that holds no thread of its own, and belongs to no event loop."""
        loop = asyncio.get_running_loop()
        done = asyncio.Event()
        channel = self._borrow(route.endpoint)

        def finish(_: object) -> None:
            self._give_back(channel)
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(done.set)

        call = channel.unary_unary(route.path).future(request, **route.keywords)
        call.add_done_callback(finish)
        try:
            await done.wait()
            reply: bytes = call.result()
            return reply
        except grpc.RpcError as error:
            raise _call_error(error) from None
        finally:
            call.cancel()

    def forget(self, endpoint: Endpoint) -> None:
        """The next call connects at once, where the old channel would sit out its back-off."""
        with self._lock:
            self._current.pop(endpoint, None)
        self._close_idle()

    def _borrow(self, endpoint: Endpoint) -> Any:
        self._close_idle()
        with self._lock:
            if endpoint not in self._current:
                self._current[endpoint] = _connect(endpoint)
            channel = self._current[endpoint]
            self._calls[channel] = self._calls.get(channel, 0) + 1
            return channel

    def _give_back(self, channel: Any) -> None:
        # It runs on the channel's own thread, which cannot close it.
        with self._lock:
            self._calls[channel] -= 1

    def _close_idle(self) -> None:
        with self._lock:
            current = self._current.values()
            idle = [each for each, calls in self._calls.items() if not (calls or each in current)]
            for channel in idle:
                del self._calls[channel]
        for channel in idle:
            channel.close()


def _connect(endpoint: Endpoint) -> Any:
    arguments = list(_ARGUMENTS.items())
    if endpoint.loopback:
        # A proxy would carry a loopback call, and its token, off the machine.
        arguments.append(("grpc.enable_http_proxy", 0))
    target = f"dns:///{endpoint.address}"
    if endpoint.tls is None:
        return grpc.insecure_channel(target, arguments)
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(*endpoint.tls), arguments)

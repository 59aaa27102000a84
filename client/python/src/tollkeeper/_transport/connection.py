"""Calls that are repeated, on one replica after another, while their trouble may pass."""

import asyncio
import contextlib
import copy
import math
import os
import random
import re
import secrets
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from google.protobuf.message import DecodeError

from tollkeeper import api, errors
from tollkeeper._transport import credentials
from tollkeeper._transport.channel import CallError, Channels, Replies, Route, claim_grpc
from tollkeeper._transport.relay import Relay
from tollkeeper.errors import TollkeeperError, UnavailableError
from tollkeeper.options import Options

T = TypeVar("T")

_FIRST_PAUSE = 0.025
_LONGEST_PAUSE = 0.5
_NEVER_SENT = re.compile("failed to connect|DNS resolution|errors resolving|resolver", re.I)
_BY_CODE: dict[str, type[TollkeeperError]] = {
    "INVALID_ARGUMENT": errors.InvalidArgumentError,
    "NOT_FOUND": errors.NotFoundError,
    "FAILED_PRECONDITION": errors.PreconditionError,
    "ABORTED": errors.ConflictError,
    "UNAVAILABLE": UnavailableError,
    "UNAUTHENTICATED": errors.UnauthenticatedError,
    "PERMISSION_DENIED": errors.PermissionDeniedError,
}
# Each of the daemon's methods has a request type of its own.
METHODS = {
    method.input_type.name: method
    for service in api.DESCRIPTOR.services_by_name.values()
    if service.name != "BackendPlugin"
    for method in service.methods
}

# By process id. All clients share the channels, and a fork must not so much as free its parent's.
_carriers: dict[int, Channels | Relay] = {}


def _carrier() -> Channels | Relay:
    if (pid := os.getpid()) not in _carriers:
        _carriers.setdefault(pid, Channels() if claim_grpc() else Relay())
    return _carriers[pid]


def new_request_id() -> str:
    # With the time first, in the C++ client's form, the store's index of ids grows at its end.
    return f"{time.time_ns() // 10**6:012x}{secrets.token_hex(16)}"


def with_request_id(request: Any) -> Any:
    if "request_id" in request.DESCRIPTOR.fields_by_name and not request.request_id:
        request = copy.deepcopy(request)
        request.request_id = new_request_id()
    return request


def _daemon_error(code: str, message: str, details: bytes) -> TollkeeperError | None:
    with contextlib.suppress(DecodeError):
        for detail in api.RpcStatus.FromString(details).details:
            if not detail.type_url.endswith("/google.rpc.ErrorInfo"):
                continue
            info = api.RpcErrorInfo.FromString(detail.value)
            if info.domain == "tollkeeper":
                # A newer daemon may know more reasons. Its status code still holds.
                kind = errors.for_reason(info.reason) or _BY_CODE.get(code, TollkeeperError)
                return kind(message, info.metadata.get("hint", ""))
    return None


class Connection:
    """Connects on its first call. Safe to share between threads, and to use after a fork."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.endpoints = credentials.endpoints(options)
        # The endpoint that answered last.
        self.preferred = 0
        self.reached = False

    def call(self, request: Any, timeout: float | None = None, retry_for: float = math.inf) -> Any:
        """Makes a plain call, with one request id through all its attempts."""
        request = with_request_id(request)
        read = last if METHODS[request.DESCRIPTOR.name].server_streaming else only
        return self.run(request, read, timeout=timeout, retry_for=retry_for)

    def pages(self, request: Any) -> Iterator[Any]:
        request = copy.deepcopy(request)
        while True:
            yield (page := self.call(request))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def run(
        self,
        request: Any,
        read: Callable[[Iterator[Any]], T],
        *,
        stream: Callable[[], Iterator[Any]] | None = None,
        timeout: float | None = None,
        retry_for: float = math.inf,
    ) -> T:
        """Makes any kind of call. Each attempt sends `stream()`, if given, in place of `request`,
        and starts `read` afresh on the replies. `timeout` is for one attempt."""
        attempts = Attempts(self, request, retry_for)
        while True:
            replies = attempts.start(stream() if stream else request, timeout)
            try:
                return read(attempts.decode(replies))
            except CallError as error:
                pause = attempts.failed(error)
            finally:
                replies.cancel()
            time.sleep(pause)

    async def call_async(self, request: Any, timeout: float, retry_for: float) -> Any:
        attempts = Attempts(self, request, retry_for)
        while True:
            try:
                reply = await _carrier().ask(attempts.route(timeout), request.SerializeToString())
            except CallError as error:
                await asyncio.sleep(attempts.failed(error))
            else:
                return attempts.answered(reply)


def only(replies: Iterator[T]) -> T:
    if len(messages := list(replies)) != 1:
        raise errors.InternalError(f"the daemon gave {len(messages)} replies in place of one")
    return messages[0]


def last(replies: Iterator[T]) -> T:
    """A long call sends empty messages before its answer."""
    return only(iter(list(replies)[-1:]))


class Attempts:
    """Says where one call goes next, and when it gives up."""

    def __init__(self, connection: Connection, request: Any, retry_for: float = math.inf) -> None:
        self._connection = connection
        self._method = METHODS[request.DESCRIPTOR.name]
        self._path = f"/{self._method.containing_service.full_name}/{self._method.name}"
        self._retry_for = min(retry_for, connection.options.retry_for)
        self._index = connection.preferred
        self.reset()

    def reset(self) -> None:
        """Starts a new round of retries."""
        self._failures = 0
        self._first_failure = math.inf
        self._pause = _FIRST_PAUSE

    def route(self, timeout: float | None) -> Route:
        token = credentials.token(self._connection.options)
        return Route(self._connection.endpoints[self._index], self._path, token, timeout)

    def start(self, request: Any, timeout: float | None) -> Replies:
        if isinstance(request, Iterator):
            encoded = (message.SerializeToString() for message in request)
            return _carrier().start(self.route(timeout), encoded)
        return _carrier().start(self.route(timeout), request.SerializeToString())

    def decode(self, replies: Replies) -> Iterator[Any]:
        return map(self.answered, replies.messages)

    def answered(self, reply: bytes) -> Any:
        self._connection.reached = True
        self._connection.preferred = self._index
        try:
            return getattr(api, self._method.output_type.name).FromString(reply)
        except DecodeError:
            raise errors.InternalError("the daemon's reply cannot be read") from None

    def failed(self, failure: CallError) -> float:
        """Returns the pause before the next attempt, or raises the call's error."""
        connection = self._connection
        error = self._explain(*failure.args)
        if not isinstance(error, UnavailableError):
            connection.preferred = self._index
            raise error from None
        self._failures += 1
        self._first_failure = min(self._first_failure, time.monotonic())
        self._index = (self._index + 1) % len(connection.endpoints)
        # Every replica gets its chance before any pause.
        if self._failures % len(connection.endpoints):
            return 0

        patience = self._retry_for
        if not connection.reached:
            patience = min(patience, connection.options.connect_for)
        if (left := self._first_failure + patience - time.monotonic()) <= 0:
            raise error from None
        # Jitter keeps the clients of a restarted daemon from coming back all at once.
        pause = self._pause * random.SystemRandom().uniform(0.5, 1)
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)
        return min(left, pause)

    def _explain(self, code: str, message: str, details: bytes) -> TollkeeperError:
        connection = self._connection
        endpoint = connection.endpoints[self._index]
        # A daemon that stops cancels its calls, and the only deadline is the attempt's own.
        if code != "CANCELLED" and (error := _daemon_error(code, message, details)):
            connection.reached = True
            return error
        if code == "RESOURCE_EXHAUSTED" and "larger than max" in message:
            return errors.LimitExceededError(f"the request is too large: {message}")
        if code not in ("CANCELLED", "UNAVAILABLE", "DEADLINE_EXCEEDED"):
            kind = _BY_CODE.get(code, TollkeeperError)
            return kind(f"{endpoint.address} answered {self._path} with {code} {message}")

        _carrier().forget(endpoint)
        cause = message.rpartition("last error: ")[2]
        if not _NEVER_SENT.search(message):
            connection.reached = True
            return UnavailableError(f"lost the daemon at {endpoint.address}: {cause}")
        hint = "start tollkeeperd, or check the address and whether it expects TLS"
        return UnavailableError(
            f"cannot reach a daemon at {' or '.join(connection.options.servers)}: {cause}",
            "" if connection.reached else hint,
        )

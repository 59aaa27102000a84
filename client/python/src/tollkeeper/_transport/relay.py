"""Makes a forked process's calls for it, in a fresh interpreter.

Once a process has used gRPC, its forks hang or crash when they use it too, depending on gRPC's
version and on what was in flight. So they never do: each call gets a socket to the relay, which
ends when the process that started it does.
"""

import asyncio
import contextlib
import json
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO

from tollkeeper._transport.channel import CallError, Channels, Endpoint, Replies, Route

_PROGRAM = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]);"
    "from tollkeeper._transport.relay import serve; serve()"
)


def _send(line: socket.socket, item: object) -> None:
    line.sendall(pickle.dumps(item))


def _hang_up(line: socket.socket) -> None:
    with contextlib.suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


class Relay:
    """Stands in for `Channels`."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, route: Route, request: bytes | Iterator[bytes]) -> Replies:
        line = self._dial()

        def messages() -> Iterator[bytes]:
            with line, line.makefile("rb") as reader:
                # A call that has failed takes no more messages, and its error is waiting.
                with contextlib.suppress(ConnectionError):
                    _send(line, (route, request if isinstance(request, bytes) else None))
                    if not isinstance(request, bytes):
                        for message in request:
                            _send(line, message)
                        _send(line, None)
                try:
                    while isinstance(item := pickle.load(reader), bytes):
                        yield item
                except (EOFError, OSError, pickle.UnpicklingError):
                    item = CallError("CANCELLED", "the relay process hung up", b"")
                if item is not None:
                    raise item

        return Replies(messages(), lambda: _hang_up(line))

    async def ask(self, route: Route, request: bytes) -> bytes:
        replies = self.start(route, request)
        try:
            return b"".join(await asyncio.to_thread(list, replies.messages))
        finally:
            replies.cancel()

    def forget(self, endpoint: Endpoint) -> None:
        with self._dial() as line, contextlib.suppress(ConnectionError):
            _send(line, (endpoint, None))
            line.recv(1)

    def _dial(self) -> socket.socket:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._control, theirs = socket.socketpair()
                command = [sys.executable, "-P", "-c", _PROGRAM, json.dumps(sys.path, default=str)]
                with theirs:
                    self._process = subprocess.Popen(
                        command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL
                    )
            ours, theirs = socket.socketpair()
            with theirs, contextlib.suppress(ConnectionError):
                socket.send_fds(self._control, [b"."], [theirs.fileno()])
            ours.setblocking(True)
            return ours


def serve() -> None:
    # A process that is told to stop still needs its relay, to roll back.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    channels = Channels()
    control = socket.socket(fileno=0)
    control.setblocking(True)
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        line = socket.socket(fileno=descriptors[0])
        line.setblocking(True)
        threading.Thread(target=_answer, args=(channels, line), daemon=True).start()


def _items(reader: BinaryIO) -> Iterator[Any]:
    with contextlib.suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
        while (item := pickle.load(reader)) is not None:
            yield item


def _answer(channels: Channels, line: socket.socket) -> None:
    with line, line.makefile("rb") as reader, contextlib.suppress(OSError, StopIteration):
        items = _items(reader)
        route, request = next(items)
        if isinstance(route, Endpoint):
            channels.forget(route)
            return
        replies = channels.start(route, items if request is None else request)

        def cancel_on_hang_up() -> None:
            with contextlib.suppress(OSError):
                line.recv(1)
            replies.cancel()

        if request is not None:
            threading.Thread(target=cancel_on_hang_up, daemon=True).start()
        try:
            for message in replies.messages:
                _send(line, message)
            _send(line, None)
        except CallError as error:
            _send(line, error)
        finally:
            _hang_up(line)

"""A loopback TCP proxy that can cut connections, delay them, and lose replies.

Each is a process of its own: behind the clients' interpreter lock, it would delay every message.
"""

import contextlib
import json
import random
import socket
import subprocess
import sys
import threading
import time

# What may befall a request. The sender sees its connection close, and cannot tell them apart.
LOSE_REPLY = "lost replies"
DELIVER_LATE = "late requests"
# By protocol: the messages whose fate is worth hiding from their sender.
IS_REQUEST = {"grpc": lambda data: len(data) > 60, "postgres": lambda data: b"COMMIT\0" in data}


class Proxy:
    """Controls a Relay."""

    def __init__(self, seed, protocol):
        self._relay = subprocess.Popen(
            [sys.executable, "-I", __file__, seed, protocol],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._lock = threading.Lock()
        self.port = int(self._relay.stdout.readline())
        self.address = f"127.0.0.1:{self.port}"

    def point_at(self, port):
        """With None, it closes each new connection."""
        self._tell("point_at", port)

    def cut(self):
        """Closes every connection, and returns how many there were."""
        return self._tell("cut")

    def disturb(self, delay=0, mishap=None):
        """Holds until the next call. Returns how many messages the previous call harmed."""
        return self._tell("disturb", delay, mishap)

    def close(self):
        self._relay.communicate()

    def _tell(self, *command):
        with self._lock:
            print(json.dumps(command), file=self._relay.stdin, flush=True)
            return json.loads(self._relay.stdout.readline())


class Relay:
    def __init__(self, seed, protocol):
        self._random, self._is_request = random.Random(seed), IS_REQUEST[protocol]
        self._upstream, self._links = None, set()
        self._delay, self._mishap, self._harmed = 0, None, 0
        self._listener = socket.create_server(("127.0.0.1", 0))

    def obey(self):
        print(self._listener.getsockname()[1], flush=True)
        threading.Thread(target=self._accept, daemon=True).start()
        for method, *arguments in map(json.loads, sys.stdin):
            print(json.dumps(getattr(self, method)(*arguments)), flush=True)

    def point_at(self, port):
        self._upstream = port

    def cut(self):
        links = list(self._links)
        for link in links:
            hang_up(link.near, link.far)
        return len(links)

    def disturb(self, delay, mishap):
        harmed = self._harmed
        self._delay, self._mishap, self._harmed = delay, mishap, 0
        return harmed

    def _accept(self):
        while True:
            near, _ = self._listener.accept()
            threading.Thread(target=self._serve, args=[near], daemon=True).start()

    def _serve(self, near):
        with near, socket.socket() as far:
            if not (port := self._upstream) or far.connect_ex(("127.0.0.1", port)):
                return
            link = Link(near, far)
            self._links.add(link)
            replies = threading.Thread(target=self._pass_replies, args=[link], daemon=True)
            replies.start()
            self._pass_requests(link)
            replies.join()
            self._links.remove(link)

    def _pass_requests(self, link):
        with link.until_closed():
            while data := self._receive(link.near):
                if (mishap := self._mishap) and self._is_request(data) and self._strikes():
                    link.deaf = True
                    if mishap == DELIVER_LATE:
                        hang_up(link.near)
                        time.sleep(self._random.uniform(0.1, 1.5))
                    link.far.sendall(data)
                    time.sleep(0.1)
                    return
                link.far.sendall(data)

    def _pass_replies(self, link):
        with link.until_closed():
            while data := self._receive(link.far):
                if not link.deaf:
                    link.near.sendall(data)

    def _strikes(self):
        strikes = self._random.random() < 0.3
        self._harmed += strikes
        return strikes

    def _receive(self, end):
        data = end.recv(1 << 16)
        if delay := self._delay:
            self._harmed += 1
            time.sleep(delay)
        return data


class Link:
    def __init__(self, near, far):
        self.near, self.far = near, far
        self.deaf = False
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    @contextlib.contextmanager
    def until_closed(self):
        with contextlib.suppress(OSError):
            yield
        hang_up(self.near, self.far)


def hang_up(*ends):
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    Relay(*sys.argv[1:]).obey()

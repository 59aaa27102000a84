"""Real servers on loopback, and a proxy that loses their replies."""

import contextlib
import http.client
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.daemon import ROOT, eventually
from support.s3 import SeaweedFs, free_ports


@contextlib.contextmanager
def running(command, folder, port):
    """Runs a server until the block ends, which starts once `port` accepts connections."""
    log = folder / "server.log"
    with log.open("w") as out:
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=out)

    def listening():
        assert process.poll() is None, log.read_text()[-2000:]
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(listening, 90)
        yield
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def seaweedfs():
    """With the bucket `plain`, and the table bucket `warehouse` that its catalog uses."""
    with SeaweedFs() as server:
        server.shell(
            "s3.bucket.create -name plain\ns3tables.bucket -create -name warehouse -account admin\n"
        )
        yield server


@contextlib.contextmanager
def reference_server(folder):
    """Gives its port. The warehouse is `folder`."""
    [port] = free_ports(1)
    source = Path(__file__).with_name("ReferenceServer.java")
    command = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", ROOT / "build-jars/rest/*"]
    with running([*command, source, str(port), "catalog.db", folder.as_uri()], folder, port):
        yield port


class LossyProxy(ThreadingHTTPServer):
    """Forwards to a catalog. Set `fault` to spoil the next commit that moves main."""

    def __init__(self, upstream_port):
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.upstream_port = upstream_port
        self.fault = None
        self.landed = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Forwarder(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        publishes = b'"ref-name":"main"' in body
        fault = None
        if publishes:
            fault, self.server.fault = self.server.fault, None
        if fault == "drop the request":
            return
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream_port, timeout=60)
        with contextlib.closing(upstream):
            upstream.request(self.command, self.path, body, {"Content-Type": "application/json"})
            response = upstream.getresponse()
            status, answer = response.status, response.read()
        self.server.landed += publishes and status < 300
        if fault == "drop the reply":
            return
        self.send_response(500 if fault == "answer 500" else status)
        self.send_header("Content-Length", len(answer))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST

    def log_message(self, *_):
        pass

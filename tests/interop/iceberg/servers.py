"""Real servers on loopback, and a proxy that loses their replies."""

import contextlib
import http.client
import json
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.daemon import ROOT, eventually

S3_KEY, S3_SECRET = "test-key", "test-secret"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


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


@dataclass
class SeaweedFs:
    s3: str
    # This catalog loses commits that race, so it is only for tests that commit in turn.
    catalog_port: int


@contextlib.contextmanager
def seaweedfs(folder):
    """With the bucket `plain`, and the table bucket `warehouse` that its catalog uses."""
    weed = Path(sys.prefix) / "bin/weed"
    identity = {
        "name": "admin",
        "credentials": [{"accessKey": S3_KEY, "secretKey": S3_SECRET}],
        "actions": ["Admin", "Read", "Write", "List", "Tagging"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    services = ("master", "volume", "filer", "s3")
    names = [f"{s}.port{kind}" for s in services for kind in ("", ".grpc")] + ["s3.port.iceberg"]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-filer", "-s3"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=100"]
    command += ["-s3.config=s3.json", *(f"-{name}={port}" for name, port in ports.items())]
    with running(command, folder, ports["s3.port"]):
        master = f"127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}"
        filer = f"127.0.0.1:{ports['filer.port']}.{ports['filer.port.grpc']}"
        subprocess.run(
            [weed, "shell", f"-master={master}", f"-filer={filer}"],
            input="s3.bucket.create -name plain\n"
            "s3tables.bucket -create -name warehouse -account admin\n",
            cwd=folder,
            text=True,
            check=True,
            timeout=60,
        )
        yield SeaweedFs(f"http://127.0.0.1:{ports['s3.port']}", ports["s3.port.iceberg"])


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

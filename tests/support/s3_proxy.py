"""Makes a real S3 server behave like a lesser one."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class S3Proxy(ThreadingHTTPServer):
    """Use it in a `with` block. It signs each request anew, so it can drop headers."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.upstream = upstream
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.ignored_headers, self.rejected_headers = set(), set()
        # Given the method and the target, it returns None, "down", "refuse", "pretend" (that it
        # succeeded) or "lose the reply".
        self.fault = lambda method, target: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def forward(self):
        self.close_connection = True
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault(self.command, self.path)
        if any(name in self.headers for name in self.server.rejected_headers):
            fault = "refuse"
        if fault == "down":
            return
        if fault in ("refuse", "pretend"):
            status, headers, answer = 403 if fault == "refuse" else 204, {}, b""
        else:
            kept = {
                name: value
                for name, value in ((name.lower(), value) for name, value in self.headers.items())
                if name.startswith(("if-", "x-amz-")) and name not in self.server.ignored_headers
            }
            upstream = self.server.upstream
            status, headers, answer = upstream.request(self.command, self.path, body, kept)
        if fault == "lose the reply":
            return
        self.send_response(status)
        for name, value in headers.items():
            if name.lower().startswith(("etag", "last-modified", "content-type", "x-amz-")):
                self.send_header(name, value)
        length = headers.get("Content-Length", 0) if self.command == "HEAD" else len(answer)
        self.send_header("Content-Length", length)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    def log_message(self, *_):
        pass

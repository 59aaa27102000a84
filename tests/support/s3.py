"""Real S3 servers on loopback, and a small client for them.

As a program, it runs a command with a server in TOLLKEEPER_TEST_S3 (its endpoint),
TOLLKEEPER_TEST_S3_BUCKET (an empty bucket), AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and
AWS_REGION.
"""

import contextlib
import functools
import hashlib
import hmac
import http.client
import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
REGION = "us-east-1"
S3_KEY, S3_SECRET = "test-key", "test-secret"
READER_KEY, READER_SECRET = "reader-key", "reader-secret"


@functools.cache
def programs():
    command = [ROOT / "tools/environment", Path(__file__).with_name("s3-environment.yml")]
    return Path(subprocess.check_output(command, text=True).strip()) / "bin"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def signed(method, target, headers):
    """`headers`, which are in lower case and include `host`, with a version 4 signature."""
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = {"x-amz-content-sha256": "UNSIGNED-PAYLOAD", **headers, "x-amz-date": now}
    names = sorted(headers)
    path, _, query = target.partition("?")
    pairs = sorted(pair.partition("=")[::2] for pair in query.split("&") if pair)
    request = [method, path, "&".join(map("=".join, pairs))]
    request += [f"{name}:{headers[name]}" for name in names]
    request += ["", ";".join(names), headers["x-amz-content-sha256"]]
    scope = f"{now[:8]}/{REGION}/s3/aws4_request"
    digest = hashlib.sha256("\n".join(request).encode()).hexdigest()
    key = f"AWS4{S3_SECRET}".encode()
    for step in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{digest}"]:
        key = hmac.digest(key, step.encode(), "sha256")
    fields = f"Credential={S3_KEY}/{scope}, SignedHeaders={';'.join(names)}, Signature={key.hex()}"
    return {**headers, "authorization": f"AWS4-HMAC-SHA256 {fields}"}


class S3Server:
    """Use one of its subclasses in a `with` block, which starts it."""

    def __init__(self):
        [self.port] = free_ports(1)
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self._names = itertools.count()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="tollkeeper-s3-"))
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        """Starts it, with the port and the data that it had before."""
        log = self.folder / "server.log"
        command, env = self._command()
        with log.open("a") as out:
            self._process = subprocess.Popen(
                command, cwd=self.folder, stdout=out, stderr=out, env=self._env(**env)
            )
        deadline = time.monotonic() + 90
        while not self._ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(log.read_text()[-2000:])
            time.sleep(0.05)

    def stop(self):
        self._process.kill()
        self._process.wait()

    @contextlib.contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def _env(self, **more):
        return {"PATH": os.environ["PATH"], "HOME": str(self.folder), **more}

    def _ready(self):
        try:
            return self.request("GET", "/")[0] == 200
        except OSError:
            return False

    def settings(self, endpoint=None):
        """The lines for a section of the settings. The keys come from credentials()."""
        return f's3_endpoint = "{endpoint or self.endpoint}"\ns3_region = "{REGION}"\n'

    def credentials(self, read_only=False):
        """The environment variables for a daemon."""
        key, secret = (READER_KEY, READER_SECRET) if read_only else (S3_KEY, S3_SECRET)
        return {
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def request(self, method, target, body=None, headers=None):
        """Returns the status, the headers and the body. `target` is percent-encoded."""
        headers = signed(method, target, {"host": f"127.0.0.1:{self.port}", **(headers or {})})
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        with contextlib.closing(connection):
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def _call(self, method, url, body=None, query=""):
        status, _, answer = self.request(method, quote(url.removeprefix("s3:/")) + query, body)
        if status == 404 and method == "GET" and not query:
            return None
        assert status < 300, answer
        return answer

    def new_bucket(self):
        """Creates an empty bucket, and returns its URL: s3://NAME."""
        url = f"s3://bucket-{next(self._names)}"
        self._call("PUT", url)
        return url

    def put(self, url, data):
        self._call("PUT", url, data)

    def get(self, url):
        """The object's bytes, or None."""
        return self._call("GET", url)

    def delete(self, url):
        self._call("DELETE", url)

    def list(self, url):
        """The sorted names of the objects below a bucket or folder, relative to it."""
        bucket, _, folder = url.removeprefix("s3://").partition("/")
        prefix = f"{folder.rstrip('/')}/" if folder else ""
        names, more = [], ""
        while True:
            query = f"?list-type=2&prefix={quote(prefix, safe='')}{more}"
            page = ElementTree.fromstring(self._call("GET", f"s3://{bucket}", query=query))
            names += [key.text.removeprefix(prefix) for key in page.findall("{*}Contents/{*}Key")]
            if page.findtext("{*}IsTruncated") != "true":
                return sorted(names)
            more = (
                f"&continuation-token={quote(page.findtext('{*}NextContinuationToken'), safe='')}"
            )

    def uploads(self, bucket):
        """The keys of the bucket's unfinished multipart uploads."""
        page = ElementTree.fromstring(self._call("GET", bucket, query="?uploads="))
        keys = []
        for upload in page.findall("{*}Upload"):
            key, id = upload.findtext("{*}Key"), quote(upload.findtext("{*}UploadId"), safe="")
            # MinIO lists those of every bucket.
            target = quote(f"{bucket.removeprefix('s3:/')}/{key}") + f"?uploadId={id}"
            if self.request("GET", target)[0] == 200:
                keys.append(key)
        return sorted(keys)


class Minio(S3Server):
    _has_reader = False

    def _command(self):
        env = {"MINIO_ROOT_USER": S3_KEY, "MINIO_ROOT_PASSWORD": S3_SECRET}
        env |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "MINIO_CALLHOME_ENABLE": "off"}
        # Without it, MinIO refuses a folder on the root file system.
        env |= {"MINIO_CI_CD": "on"}
        address = f"127.0.0.1:{self.port}"
        return [programs() / "minio", "server", "--quiet", "--address", address, "data"], env

    def credentials(self, read_only=False):
        if read_only and not self._has_reader:
            actions = ["s3:GetObject", "s3:ListBucket", "s3:ListBucketMultipartUploads"]
            rule = {"Effect": "Allow", "Action": actions, "Resource": ["arn:aws:s3:::*"]}
            policy = self.folder / "reader.json"
            policy.write_text(json.dumps({"Version": "2012-10-17", "Statement": [rule]}))
            self._admin("user", "add", "here", READER_KEY, READER_SECRET)
            self._admin("policy", "create", "here", "reader", policy)
            self._admin("policy", "attach", "here", "reader", "--user", READER_KEY)
            self._has_reader = True
        return super().credentials(read_only)

    def _admin(self, *words):
        env = self._env(MC_HOST_here=f"http://{S3_KEY}:{S3_SECRET}@127.0.0.1:{self.port}")
        command = [programs() / "mc", "admin", *words]
        subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL, timeout=60)


class SeaweedFs(S3Server):
    def __init__(self):
        super().__init__()
        services = ("master", "volume", "filer")
        names = [f"{s}.port{kind}" for s in services for kind in ("", ".grpc")]
        names += ["s3.port.grpc", "s3.port.iceberg"]
        with socket.create_server(("127.0.0.1", self.port)):
            self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        # This Iceberg catalog loses commits that race, so it is only for tests that commit in turn.
        self.catalog_port = self.ports["s3.port.iceberg"]

    def _command(self):
        users = [
            ("admin", S3_KEY, S3_SECRET, ["Admin", "Read", "Write", "List", "Tagging"]),
            ("reader", READER_KEY, READER_SECRET, ["Read", "List"]),
        ]
        identities = [
            {"name": name, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": may}
            for name, key, secret, may in users
        ]
        (self.folder / "s3.json").write_text(json.dumps({"identities": identities}))
        command = [programs() / "weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=1000"]
        command += ["-filer", "-s3", "-s3.config=s3.json", f"-s3.port={self.port}"]
        return [*command, *(f"-{name}={port}" for name, port in self.ports.items())], {}

    def shell(self, script):
        flags = [
            f"-{name}=127.0.0.1:{self.ports[f'{name}.port']}.{self.ports[f'{name}.port.grpc']}"
            for name in ("master", "filer")
        ]
        command = [programs() / "weed", "shell", *flags]
        subprocess.run(command, input=script, cwd=self.folder, text=True, check=True, timeout=60)


if __name__ == "__main__":
    with Minio() as server:
        environment = {**os.environ, **server.credentials(), "TOLLKEEPER_TEST_S3": server.endpoint}
        environment["TOLLKEEPER_TEST_S3_BUCKET"] = server.new_bucket().removeprefix("s3://")
        code = subprocess.run(sys.argv[1:], env=environment).returncode
    sys.exit(code)

"""A real Trino coordinator and one worker, on loopback."""

import contextlib
import json
import os
import urllib.request
from pathlib import Path

from interop.iceberg.servers import running
from support.daemon import eventually
from support.s3 import S3_KEY, S3_SECRET, free_ports


class TrinoError(Exception):
    pass


class Trino:
    def __init__(self, port):
        self.host = f"127.0.0.1:{port}"

    def sql(self, statement):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.addheaders = [
            ("X-Trino-User", "test"),
            ("X-Trino-Catalog", "memory"),
            ("X-Trino-Schema", "default"),
        ]
        url, body, rows = f"http://{self.host}/v1/statement", statement.encode(), []
        while url:
            with direct.open(url, body, timeout=60) as response:
                page = json.load(response)
            if "error" in page:
                raise TrinoError(page["error"]["message"])
            rows += page.get("data", [])
            url, body = page.get("nextUri"), None
        return rows

    def has_worker(self):
        with contextlib.suppress(OSError, TrinoError):
            return self.sql("SELECT count(*) FROM system.runtime.nodes") == [[2]]


def write_properties(path, properties):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))


def node(folder, port, coordinator_port, seaweed):
    """Lays out one node, and gives the command that runs it in `folder`."""
    prefix = Path(os.environ["TRINO_PREFIX"])
    server = prefix / "opt/trino-server"
    is_coordinator = port == coordinator_port
    config = {
        "coordinator": str(is_coordinator).lower(),
        "http-server.http.port": port,
        "discovery.uri": f"http://127.0.0.1:{coordinator_port}",
        "node.environment": "test",
        "node.id": folder.name,
        **{
            f"node.{key}": "127.0.0.1"
            for key in ("bind-ip", "internal-address", "external-address")
        },
    }
    if is_coordinator:
        config["node-scheduler.include-coordinator"] = "false"
    write_properties(folder / "etc/config.properties", config)
    write_properties(folder / "etc/catalog/memory.properties", {"connector.name": "memory"})
    lake = {
        "connector.name": "iceberg",
        "iceberg.catalog.type": "rest",
        "iceberg.rest-catalog.uri": f"http://127.0.0.1:{seaweed.catalog_port}",
        "fs.hadoop.enabled": "false",
        "fs.native-s3.enabled": "true",
        "s3.endpoint": seaweed.endpoint,
        "s3.region": "us-east-1",
        "s3.path-style-access": "true",
        "s3.aws-access-key": S3_KEY,
        "s3.aws-secret-key": S3_SECRET,
    }
    write_properties(folder / "etc/catalog/lake.properties", lake)
    (folder / "plugin").mkdir()
    for plugin in ("iceberg", "memory"):
        (folder / "plugin" / plugin).symlink_to(server / "plugin" / plugin)
    java = [prefix / "bin/java", "-Xmx1G", "-XX:TieredStopAtLevel=1", "-cp", server / "lib/*"]
    return [*java, "-Dconfig=etc/config.properties", "io.trino.server.TrinoServer"]


@contextlib.contextmanager
def cluster(folder, seaweed):
    """With the catalogs `memory`, and `lake` on SeaweedFS."""
    ports = free_ports(2)
    with contextlib.ExitStack() as stack:
        for name, port in zip(("coordinator", "worker"), ports, strict=True):
            command = node(folder / name, port, ports[0], seaweed)
            stack.enter_context(running(command, folder / name, port))
        trino = Trino(ports[0])
        eventually(trino.has_worker, 180)
        yield trino

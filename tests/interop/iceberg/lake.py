"""A catalog that both PyIceberg and a daemon use."""

import json
import secrets

import pyarrow as pa
from pyiceberg.catalog import load_catalog
from support.s3 import S3_KEY, S3_SECRET

IDS = pa.schema([("id", pa.int64())])


def ids(*values):
    return pa.table({"id": values}, IDS)


class Lake:
    """`s3` is an endpoint. `settings` are added to the backend's, or replace them."""

    def __init__(self, start_daemon, uri, warehouse, s3=None, **settings):
        properties = {"uri": uri, "warehouse": warehouse}
        settings = {"kind": "iceberg", "catalog": uri, "warehouse": warehouse} | settings
        env = {}
        if s3:
            properties |= {"s3.endpoint": s3, "s3.region": "us-east-1"}
            properties |= {"s3.access-key-id": S3_KEY, "s3.secret-access-key": S3_SECRET}
            settings |= {"s3_endpoint": s3, "s3_region": "us-east-1"}
            env = {"AWS_ACCESS_KEY_ID": S3_KEY, "AWS_SECRET_ACCESS_KEY": S3_SECRET}
        self.catalog = load_catalog("default", **properties)
        self.namespace = f"db_{secrets.token_hex(4)}"
        self.catalog.create_namespace(self.namespace)
        lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
        toml = "\n".join(['default_backend = "lake"', "[backends.lake]", *lines])
        self.daemon = start_daemon(toml, env=env)

    def create(self, schema=IDS, rows=None, namespace=None, **options):
        """Returns the new table's name."""
        name = f"{namespace or self.namespace}.t_{secrets.token_hex(4)}"
        table = self.catalog.create_table(name, schema, **options)
        if rows is not None:
            table.append(rows)
        return name

    def load(self, name):
        return self.catalog.load_table(name)

    def published(self, name):
        return sorted(self.load(name).scan().to_arrow()["id"].to_pylist())

    def signals_raised(self, name):
        events = self.daemon(
            "watch", "--prefix", name, "--after-revision", 0, "--timeout", "500ms", "--json"
        )
        return events.out.count("KIND_RAISED")

    def open(self, name, *flags):
        return Session(self, name, flags)

    def stage(self, name, rows, *flags):
        """A session that has appended `rows`, and is sealed."""
        return self.open(name, *flags).append(rows).seal()


class Session:
    def __init__(self, lake, name, flags):
        self.lake, self.name = lake, name
        opened = lake.daemon("session", "open", name, "--json", *flags).expect(0).json
        self.id, self.branch = opened["id"], opened["ref"]

    def __call__(self, step, *flags):
        return self.lake.daemon("session", step, self.id, "--json", *flags)

    def append(self, rows):
        self.lake.load(self.name).append(rows, branch=self.branch)
        return self

    def seal(self):
        self("complete").expect(0)
        return self

    def audit(self, *checks):
        """The violations of each check, or the details of one that could not run."""
        reply = self("audit", "--on-failure", "continue", *checks)
        assert reply.code in (0, 1), reply.err
        return [
            result["details"] if result["outcome"] == "OUTCOME_ERROR" else int(result["violations"])
            for result in reply.json["report"]["results"][-self._count(checks) :]
        ]

    def passed(self):
        self("audit", "--min-rows", 1).expect(0)
        return self

    @staticmethod
    def _count(flags):
        return sum(str(flag).startswith("--") and flag != "--scope" for flag in flags)

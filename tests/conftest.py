"""Fixtures for every test that runs the real daemon."""

import contextlib
import itertools
import os
import sys

import pytest
from support.daemon import BUILD, Daemon
from support.postgres import Postgres
from support.s3 import Minio, SeaweedFs

# The stubs that the build generates, as `tollkeeper.v1`.
sys.path.insert(0, str(BUILD / "python"))


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    """MinIO, unless TOLLKEEPER_S3_SERVER is `seaweedfs`."""
    with (
        SeaweedFs if os.environ.get("TOLLKEEPER_S3_SERVER") == "seaweedfs" else Minio
    )() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    """Runs a test on both stores. It is the value for a daemon's `store`."""
    if request.param == "sqlite":
        yield None
        return
    server = request.getfixturevalue("postgres")
    url = server.new_database()
    yield url
    # Files that are removed before they reach the disk cost nothing.
    server.sql(f"{server.url}/postgres", f"DROP DATABASE {url.rsplit('/', 1)[1]} WITH (FORCE)")


@pytest.fixture
def start_daemon(tmp_path):
    """Starts daemons, each in a home of its own, and stops them after the test."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(
            Daemon(tmp_path / f"home-{next(numbers)}", *args, **options)
        )


@pytest.fixture
def daemon(start_daemon):
    """A daemon with no settings."""
    return start_daemon()


@pytest.fixture
def api(start_daemon, store):
    """The API of a daemon with no settings, on each store."""
    from support.api import Api  # It needs the stubs, which only the path above leads to.

    return Api(start_daemon(store=store))

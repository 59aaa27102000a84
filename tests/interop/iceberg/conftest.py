import os

import pytest
from interop.iceberg.lake import Lake
from interop.iceberg.servers import seaweedfs

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def seaweed():
    with seaweedfs() as server:
        yield server


@pytest.fixture
def local(start_daemon, tmp_path):
    """A SQLite catalog, and a warehouse on disk."""
    (tmp_path / "lake").mkdir()
    return Lake(start_daemon, f"sqlite:///{tmp_path}/catalog.db", f"file://{tmp_path}/lake")


@pytest.fixture
def postgres_s3(start_daemon, postgres, seaweed):
    uri = postgres.new_database().replace("postgresql:", "postgresql+psycopg2:")
    return Lake(start_daemon, uri, "s3://plain/lake", seaweed.endpoint)


@pytest.fixture
def rest_s3(start_daemon, seaweed):
    uri = f"http://127.0.0.1:{seaweed.catalog_port}"
    return Lake(start_daemon, uri, "s3://warehouse", seaweed.endpoint)


@pytest.fixture(params=["local", "postgres_s3", "rest_s3"])
def lake(request):
    return request.getfixturevalue(request.param)

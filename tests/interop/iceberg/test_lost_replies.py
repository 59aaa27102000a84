"""Whatever becomes of a commit's reply, there is one publish and one signal."""

import pytest
from interop.iceberg.lake import Lake, ids
from interop.iceberg.servers import LossyProxy


def publish_through(proxy, lake, fault):
    name = lake.create(rows=ids(1))
    session = lake.stage(name, ids(2)).passed()
    proxy.fault = fault
    session("publish").expect(0)
    assert proxy.fault is None
    session("publish").expect(0)

    assert proxy.landed == 1
    assert lake.published(name) == [1, 2]
    assert list(lake.load(name).refs()) == ["main"]
    assert lake.signals_raised(name) == 1


@pytest.mark.parametrize("fault", ["drop the reply", "answer 500", "drop the request"])
def test_one_publish_and_one_signal(start_daemon, seaweed, fault):
    direct = f"http://127.0.0.1:{seaweed.catalog_port}"
    with LossyProxy(seaweed.catalog_port) as proxy:
        lossy = f"http://127.0.0.1:{proxy.server_port}"
        lake = Lake(start_daemon, direct, "s3://warehouse", seaweed.endpoint, catalog=lossy)
        publish_through(proxy, lake, fault)

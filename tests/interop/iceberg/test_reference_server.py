"""Racing commits, against Apache's own REST server."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from interop.iceberg import test_life_cycle as life_cycle
from interop.iceberg.lake import Lake, ids
from interop.iceberg.servers import LossyProxy, reference_server
from interop.iceberg.test_lost_replies import publish_through


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    with reference_server(folder) as port:
        yield port, folder.as_uri()


@pytest.fixture
def connect(start_daemon, server):
    """Each call starts a daemon with a store of its own, so only the catalog can arbitrate."""
    port, warehouse = server
    return lambda **more: Lake(start_daemon, f"http://127.0.0.1:{port}", warehouse, **more)


@pytest.mark.parametrize(
    "scenario",
    [
        life_cycle.test_a_first_load_and_an_append,
        life_cycle.test_a_writer_that_bypasses_the_gate_causes_a_conflict,
        life_cycle.test_a_group_publishes_whole_or_not_at_all,
        life_cycle.test_an_orphaned_branch_is_swept,
    ],
)
def test_life_cycle(connect, scenario):
    scenario(connect())


def test_nested_namespaces(connect):
    lake = connect()
    inner = f"{lake.namespace}.inner"
    lake.catalog.create_namespace(inner)
    lake.namespace = inner
    life_cycle.test_a_first_load_and_an_append(lake)
    life_cycle.test_an_orphaned_branch_is_swept(lake)


def test_of_racing_daemons_exactly_one_wins(connect):
    lakes = [connect() for _ in range(3)]
    name = lakes[0].create(rows=ids(0))
    expected = [0]
    for race in range(1, 21):
        rows = [10 * race + n for n in range(len(lakes))]
        sessions = [
            lake.stage(name, ids(row)).passed() for lake, row in zip(lakes, rows, strict=True)
        ]
        with ThreadPoolExecutor() as pool:
            codes = list(pool.map(lambda session: session("publish").code, sessions))
        assert sorted(codes) == [0, 3, 3]
        expected.append(rows[codes.index(0)])
        assert lakes[0].published(name) == expected


def test_a_racing_writer_loses_nothing(connect):
    lake = connect()
    name = lake.create(rows=ids(0))
    expected = [0]
    for race in range(1, 11):
        session = lake.stage(name, ids(race)).passed()
        table = lake.load(name)
        with ThreadPoolExecutor() as pool:
            direct = pool.submit(table.append, ids(-race))
            code = session("publish").code
        assert code in (0, 3)
        expected += [race] * (code == 0) + [-race] * (direct.exception() is None)
        assert lake.published(name) == sorted(expected)
    assert len(expected) > 10


@pytest.mark.parametrize("fault", ["drop the reply", "answer 500", "drop the request"])
def test_one_publish_and_one_signal(connect, server, fault):
    with LossyProxy(server[0]) as proxy:
        publish_through(proxy, connect(catalog=f"http://127.0.0.1:{proxy.server_port}"), fault)

"""Faults that once did harm, each staged on purpose."""

import signal

import pytest
from faults.cluster import Cluster
from faults.loads import ORDERS, SALES
from faults.trial import Trial
from support.api import Api, reason_of
from support.daemon import eventually


@pytest.fixture
def trial(tmp_path, postgres):
    with Cluster(tmp_path, postgres, replicas=2, seed=0) as cluster:
        yield Trial(cluster, writers=0, targets=[ORDERS, SALES])


def test_a_daemon_paused_inside_a_catalog_commit_does_not_lock_the_table(trial):
    paused = trial.cluster.nodes[0]
    paused.restart("iceberg.before_catalog_commit=stop")
    opening = Api(paused).later("OpenSession", table=ORDERS.table, backend="lake")
    eventually(lambda: paused.stopped)
    trial.writer.apis = [api for api in trial.writer.apis if api.daemon is not paused]
    trial.publish(ORDERS)
    paused.process.send_signal(signal.SIGCONT)
    assert opening.exception()
    assert trial.verdict() == []


def test_a_revert_that_its_own_retry_took_over_is_not_called_a_failure(trial):
    paused, other = trial.cluster.nodes
    trial.publish(SALES)
    trial.publish(SALES)
    paused.restart("revert.after_seal=stop")
    request = {**SALES.key, "request_id": "once"}
    first = Api(paused).later("Revert", **request)
    eventually(lambda: paused.stopped)
    reverted = Api(other).Revert(**request)
    paused.process.send_signal(signal.SIGCONT)
    assert reason_of(first.exception()) == "BUSY"
    assert trial.writer.call("Revert", **request) == reverted
    assert trial.verdict() == []

"""The alert rules and the dashboard, against promtool and a real Prometheus."""

import json
import re
import shutil
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest
from support.api import BAD, NOT_NULL, Api, refused
from support.daemon import ROOT, eventually
from support.postgres import free_port
from support.programs import require_programs

RULES = ROOT / "deploy/prometheus/alerts.yml"
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboards/tollkeeper.json").read_text())


def test_the_rules_fire_when_they_should_and_each_has_a_remedy():
    require_programs("promtool")
    cases = ROOT / "tests/interop/deploy/alerts_test.yml"
    subprocess.run(["promtool", "check", "config", RULES.with_name("prometheus.yml")], check=True)
    subprocess.run(["promtool", "test", "rules", cases], check=True)
    for alert in re.findall(r"alert: (\w+)", RULES.read_text()):
        assert alert in cases.read_text()
        assert alert in (ROOT / "docs/operations.md").read_text()


@pytest.fixture
def query(daemon, tmp_path):
    """Asks a Prometheus that has the shipped configuration, sped up and aimed at `daemon`."""
    config = RULES.with_name("prometheus.yml").read_text()
    config = config.replace("15s", "250ms").replace("tollkeeper:7434", daemon.http_address)
    (tmp_path / "prometheus.yml").write_text(config)
    shutil.copy(RULES, tmp_path)
    address = f"127.0.0.1:{free_port()}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(expression):
        parameters = urllib.parse.urlencode({"query": expression})
        try:
            with direct.open(f"http://{address}/api/v1/query?{parameters}", timeout=30) as reply:
                series = json.load(reply)["data"]["result"]
        except urllib.error.URLError as error:
            assert getattr(error, "code", 503) == 503, expression
            return []
        return [each for each in series if each["value"][1] != "NaN"]

    with subprocess.Popen(
        ["prometheus", f"--web.listen-address={address}"], cwd=tmp_path
    ) as server:
        try:
            eventually(lambda: ask("tollkeeper_store_up"), 90)
            yield ask
        finally:
            server.kill()


def test_every_query_of_the_dashboard_and_every_metric_of_the_rules_has_data(daemon, query):
    api = Api(daemon)
    freshness = {"freshness": {"column": "at", "max_age": {"nanos": 1}}}
    api.ApplyContracts(contracts=[{"table": "late", "checks": [freshness]}])
    # Twice, since a rate needs a counter to be scraped before it grows.
    for round_ in (1, 2):
        loser = api.audited()
        api.publish()
        with refused("CONFLICT"):
            api.Publish(session_id=loser.id)
        api.audit(api.sealed(data=BAD), NOT_NULL)
        eventually(lambda n=round_: query(f'tollkeeper_audits_total{{outcome="failed"}} == {n}'))

    targets = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]
    for target in targets:
        series = query(target["expr"].replace("$__rate_interval", "5m"))
        assert series, target["expr"]
        for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
            assert label in series[0]["metric"]
    for metric in re.findall(r"tollkeeper_\w+", RULES.read_text()):
        assert query(metric), metric
    eventually(lambda: query('ALERTS{alertname="TollkeeperTableOverdue", table="late"}'))

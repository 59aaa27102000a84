"""The deployment files, as their own tools read them. No container engine is needed."""

import json
import subprocess
from pathlib import Path

from support.daemon import BIN, ROOT
from support.programs import require_programs


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout


def test_compose_publishes_on_loopback_checks_health_and_mounts_what_exists():
    services = json.loads(output("docker-compose", "config", "--format", "json"))["services"]
    assert set(services) == {"tollkeeper", "postgres", "prometheus", "grafana"}
    for service in services.values():
        assert service["healthcheck"]["test"]
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert all(Path(v["source"]).exists() for v in service["volumes"] if v["type"] == "bind")
    assert (ROOT / services["tollkeeper"]["build"]["dockerfile"]).exists()


def test_kustomize_gives_two_replicas_of_this_version_their_settings():
    built = output("kustomize", "build", "deploy/kubernetes")
    version = output(BIN / "tollkeeperd", "--version").split()[-1]
    assert "replicas: 2\n" in built
    assert f"image: tollkeeper:{version}\n" in built
    # The generated name has a suffix, which the deployment must have been given too.
    assert built.count("name: tollkeeper-settings-") == 2


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    require_programs("systemd-analyze")
    unit = tmp_path / "tollkeeperd.service"
    text = (ROOT / "deploy/systemd" / unit.name).read_text()
    unit.write_text(text.replace("/usr/local/bin", str(BIN)))
    run = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")

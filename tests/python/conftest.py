import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import tollkeeper


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    """Keeps this machine's own settings out of the tests."""
    for name in [name for name in os.environ if name.startswith("TOLLKEEPER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TOLLKEEPER_HOME", str(tmp_path))
    monkeypatch.setenv("TOLLKEEPER_SYSTEM_SETTINGS", os.devnull)


@pytest.fixture
def tk(daemon):
    return tollkeeper.Tollkeeper(daemon.address)


@pytest.fixture
def script():
    """Runs Python text in a new interpreter, and returns what it printed."""

    def run(text, *arguments, code=0):
        environment = {**os.environ, "PYTHONPATH": str(Path(tollkeeper.__file__).parents[1])}
        command = [sys.executable, "-c", textwrap.dedent(text), *map(str, arguments)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=90)
        assert done.returncode == code, done.stderr
        return done.stdout.strip()

    return run

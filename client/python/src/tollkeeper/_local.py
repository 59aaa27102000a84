"""A private daemon on loopback, for scripts and tests."""

import atexit
import contextlib
import json
import os
import re
import secrets
import select
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tollkeeper.backends.base import Backend
from tollkeeper.backends.server import serve_backend
from tollkeeper.errors import NotFoundError, UnavailableError

PLUGIN = "custom"

# The shell stops the daemon when its input ends, so even a killed Python leaves none behind. The
# two are a process group of their own, so that Ctrl-C leaves the daemon time to roll back.
_KEEPER = '"$@" </dev/null & exec >&-; trap "" TERM; read -r _; kill 0; wait'


class Folders(NamedTuple):
    staging: str | Path | None
    publish: str | Path | None
    home: str | Path | None


def start(
    stack: contextlib.ExitStack,
    program: str | Path,
    folders: Folders,
    layout: str,
    backend: Backend | None,
    settings: str,
) -> str:
    """Returns the daemon's address. Closing `stack` stops it."""
    if not (found := shutil.which(program)):
        hint = "put the built tollkeeperd on PATH, or give its path as program="
        raise NotFoundError(f"there is no program {program}", hint)
    scratch = Path(tempfile.mkdtemp(prefix="tollkeeper-"))
    _on_close(stack, lambda: shutil.rmtree(scratch, ignore_errors=True))
    home = Path(folders.home or scratch / "home").absolute()
    staging = Path(folders.staging or home / "staging").absolute()
    publish = Path(folders.publish or home / "published").absolute()

    environment = {k: v for k, v in os.environ.items() if not k.startswith("TOLLKEEPER_")}
    environment["TOLLKEEPER_SYSTEM_SETTINGS"] = os.devnull
    if backend is None:
        settings += _section("files", kind="files", staging=staging, publish=publish, layout=layout)
    else:
        environment["PYTHON_BACKEND_TOKEN"] = token = secrets.token_hex()
        plugin = serve_backend(backend, "127.0.0.1:0", token=token)
        _on_close(stack, plugin.stop)
        settings += _section(
            PLUGIN,
            kind="plugin",
            address=plugin.address,
            token_env="PYTHON_BACKEND_TOKEN",
            folders=[staging] if folders.staging else [],
        )
    (scratch / "settings.toml").write_text(settings, "utf-8")

    flags = ["--home", str(home), "--settings", str(scratch / "settings.toml")]
    flags += ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    with (scratch / "log").open("wb") as log:
        keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "tollkeeper-local", found, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=environment,
            start_new_session=True,
        )
    # A line, since a forked process may be holding the pipe open.
    _on_close(stack, lambda: keeper.communicate(b"\n"))

    output = keeper.stdout
    line = output.readline() if output and select.select([output], [], [], 60)[0] else b""
    if not (ready := re.match(rb"tollkeeperd ready grpc=(\S+)", line)):
        said = (scratch / "log").read_text("utf-8", "replace")[-2000:].strip()
        raise UnavailableError(f"{found} did not start: {said}")
    return ready[1].decode()


def _section(name: str, **values: object) -> str:
    lines = [f"{k} = {json.dumps(v, default=str, ensure_ascii=False)}" for k, v in values.items()]
    return "\n".join(["", f"[backends.{name}]", *lines, ""])


def _on_close(stack: contextlib.ExitStack, action: Callable[[], object]) -> None:
    """Runs `action` when the stack closes or the interpreter exits, but never in a fork."""
    pid = os.getpid()

    def once() -> None:
        atexit.unregister(once)
        if os.getpid() == pid:
            action()

    atexit.register(once)
    stack.callback(once)

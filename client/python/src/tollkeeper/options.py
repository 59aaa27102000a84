"""Where the daemons are, and how to talk to them."""

import os
import tomllib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from tollkeeper._values import seconds
from tollkeeper.errors import InvalidArgumentError

KEYS = (
    "server",
    "token_file",
    "tls",
    "ca_file",
    "cert_file",
    "key_file",
    "retry_for",
    "data_cache",
)
_YES, _NO = {"true", "t", "yes", "y", "1"}, {"false", "f", "no", "n", "0"}


def _home() -> Path:
    return Path(os.environ.get("TOLLKEEPER_HOME") or os.path.expanduser("~/.tollkeeper"))


@dataclass(frozen=True)
class Options:
    """Built directly, it ignores every setting. `Options.load` reads them."""

    # Replicas that share one store, each as HOST:PORT.
    servers: tuple[str, ...] = ("127.0.0.1:7433",)
    token: str = field(default="", repr=False)
    # Read for each call, so that the token can be rotated.
    token_file: Path | None = None
    # By default, TLS is on if one of the three files below is named.
    tls: bool | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    # For how many seconds a call is repeated after it first fails in a way that may pass.
    retry_for: float = 20
    # The same while no daemon has been reached, when a wrong address is the likelier cause.
    connect_for: float = 2
    # Where fetched data is kept.
    data_cache: Path = field(default_factory=lambda: _home() / "data-cache")

    @classmethod
    def load(
        cls, *, settings_file: str | Path | None = None, token: str | None = None, **overrides: Any
    ) -> Self:
        """Layers the arguments over TOLLKEEPER_* variables, over `[client]` in the user's
        settings, over `[client]` in the organisation's."""
        options = cls()
        system = os.environ.get("TOLLKEEPER_SYSTEM_SETTINGS") or "/etc/tollkeeper/settings.toml"
        try:
            options = options._with_file(Path(system), required=False)
        except InvalidArgumentError as error:
            warnings.warn(f"{error}; that file is left out", stacklevel=2)

        user = Path(settings_file or _home() / "settings.toml")
        options = options._with_file(user, required=bool(settings_file))

        for key in KEYS:
            if value := os.environ.get(name := f"TOLLKEEPER_{key.upper()}"):
                options = options._with(key, value, name, Path())
        options = replace(options, token=os.environ.get("TOLLKEEPER_TOKEN", ""))

        for key, value in overrides.items():
            if value is not None:
                options = options._with(key, value, key, Path())
        return replace(options, token=token) if token else options

    def _with_file(self, file: Path, required: bool) -> Self:
        try:
            client = tomllib.loads(file.read_text("utf-8")).get("client", {})
        except (OSError, ValueError) as error:
            if isinstance(error, FileNotFoundError | NotADirectoryError) and not required:
                return self
            raise InvalidArgumentError(f"cannot read the settings in {file}: {error}") from None
        if not isinstance(client, Mapping):
            raise InvalidArgumentError(f"{file}: client must be a table")
        options = self
        for key, value in client.items():
            origin = f"{file}: client.{key}"
            if key == "retry_for" and not isinstance(value, str):
                raise InvalidArgumentError(f"{origin} must be text in quotes")
            options = options._with(key, value, origin, file.parent)
        return options

    def _with(self, key: str, value: Any, origin: str, folder: Path) -> Self:
        if key not in KEYS:
            known = f"the client's settings are {', '.join(KEYS)}"
            raise InvalidArgumentError(f"{origin} is not a known setting", known)
        if key == "server":
            names = value.split(",") if isinstance(value, str) else value
            if not isinstance(names, list | tuple) or not all(isinstance(n, str) for n in names):
                raise InvalidArgumentError(f"{origin} must be HOST:PORT, or a list of them")
            if not (servers := tuple(name.strip() for name in names if name.strip())):
                raise InvalidArgumentError(f"{origin} names no address")
            return replace(self, servers=servers)
        if key == "tls":
            if str(value).lower() not in _YES | _NO:
                raise InvalidArgumentError(f"{origin} must be true or false")
            return replace(self, tls=str(value).lower() in _YES)
        if key == "retry_for":
            try:
                return replace(self, retry_for=seconds(value))
            except (ValueError, TypeError):
                raise InvalidArgumentError(f"{origin} must be a duration, such as 30s") from None
        if not isinstance(value, str | os.PathLike):
            raise InvalidArgumentError(f"{origin} must be a path")
        if key == "data_cache" and not value:
            raise InvalidArgumentError(f"{origin} names no folder")
        changes: dict[str, Any] = {key: (folder / value).absolute() if value else None}
        return replace(self, **changes, token="" if key == "token_file" else self.token)

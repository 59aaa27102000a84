"""Serves a Backend as the plugin service of plugin_service.proto."""

import contextvars
import hmac
import logging
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import grpc

from tollkeeper import _values, api, errors
from tollkeeper._transport.channel import claim_grpc
from tollkeeper._transport.credentials import is_loopback, read_pem
from tollkeeper.backends.base import Backend

log = logging.getLogger("tollkeeper")

_CODES = {
    errors.ConflictError: grpc.StatusCode.ABORTED,
    errors.NothingWrittenError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.NoSpaceError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.InvalidArgumentError: grpc.StatusCode.INVALID_ARGUMENT,
}
_REMEMBERED = 10_000
_current: contextvars.ContextVar[api.PluginVersion] = contextvars.ContextVar("version")


def current_version() -> api.PluginVersion:
    """Inside a Backend's method: the version's `session_id`, `context`, `format` and `mode`."""
    return _current.get()


class _Plugin:
    """Has a method for each call of the service."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._guard = threading.Lock()
        self._locks: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        # Whether each recent version was published or rolled back. A call that the daemon gave up
        # on can arrive late, and must find its version's fate settled.
        self._fates: OrderedDict[str, bool] = OrderedDict()

    def lock(self, session_id: str) -> Any:
        with self._guard:
            return self._locks.setdefault(session_id, threading.RLock())

    def Describe(self, _: api.PluginDescribeRequest) -> api.PluginOffers:
        kind = type(self._backend)
        return api.PluginOffers(
            locate=True,
            seal=kind.seal_version is not Backend.seal_version,
            recover=kind.was_published is not Backend.was_published,
        )

    def Create(self, version: api.PluginVersion) -> api.PluginVersion:
        version.ref = str(self._backend.create_version(version.table))
        return version

    def Seal(self, request: api.PluginSealRequest) -> api.PluginVersion:
        if request.HasField("size_bytes") or request.sha256:
            raise errors.UnsupportedError("this backend verifies no size or SHA-256")
        version = request.version
        version.sealed_ref = str(self._backend.seal_version(version.table, version.ref))
        return version

    def Locate(self, request: api.PluginLocateRequest) -> api.PluginLocation:
        version = request.version
        files = version.ref and self._backend.locate_version(version.table, _latest(version))
        return api.PluginLocation(written={"files": list(map(str, files))} if files else None)

    def Publish(self, version: api.PluginVersion) -> api.PluginVersion:
        fate = self._fates.get(version.session_id)
        if fate is False:
            raise errors.ConflictError("the version has been rolled back")
        if fate is None:
            self._backend.publish_version(version.table, _latest(version))
            self._settle(version, published=True)
        version.published_ref = version.table
        return version

    def Recover(self, version: api.PluginVersion) -> api.PluginVersion:
        remembered = self._fates.get(version.session_id)
        if remembered or self._backend.was_published(version.table, _latest(version)):
            version.published_ref = version.table
        else:
            self.Rollback(version)
        return version

    def Rollback(self, version: api.PluginVersion) -> api.PluginRollbackResponse:
        if not self._fates.get(version.session_id):
            self._settle(version, published=False)
            for ref in dict.fromkeys(filter(None, (version.ref, version.sealed_ref))):
                self._backend.rollback_version(version.table, ref)
        return api.PluginRollbackResponse()

    def _settle(self, version: api.PluginVersion, published: bool) -> None:
        with self._guard:
            self._fates[version.session_id] = published
            if len(self._fates) > _REMEMBERED:
                self._fates.popitem(last=False)


def _latest(version: api.PluginVersion) -> str:
    return version.sealed_ref or version.ref


def _handler(plugin: _Plugin, method: Any, token: str | None) -> Any:
    step: Callable[[Any], Any] = getattr(plugin, method.name)

    def handle(request: Any, call: Any) -> Any:
        given = dict(call.invocation_metadata()).get("authorization", "")
        if token and not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
            call.abort(grpc.StatusCode.UNAUTHENTICATED, "the plugin's token is missing or wrong")
        version = getattr(request, "version", request)
        _current.set(version)
        try:
            if not getattr(version, "session_id", ""):
                return step(request)
            with plugin.lock(version.session_id):
                return step(request)
        except Exception as error:
            for kind, code in _CODES.items():
                if isinstance(error, kind):
                    call.abort(code, _values.sentence(error))
            log.exception("the backend's %s failed", method.name)
            # The daemon shows this to its callers, and a stray message may hold a credential.
            call.abort(grpc.StatusCode.INTERNAL, f"{type(error).__name__}; see the plugin's log")

    return grpc.unary_unary_rpc_method_handler(
        handle, getattr(api, method.input_type.name).FromString, lambda m: m.SerializeToString()
    )


class BackendServer:
    """A running plugin. `address` is what the daemon's settings must name."""

    def __init__(self, server: Any, address: str) -> None:
        self._server = server
        self.address = address

    def wait(self) -> None:
        """Blocks until the server stops."""
        self._server.wait_for_termination()

    def stop(self, grace: float = 5) -> None:
        self._server.stop(grace).wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def serve_backend(
    backend: Backend,
    address: str = "127.0.0.1:7500",
    *,
    token: str | None = None,
    cert_file: str | Path | None = None,
    key_file: str | Path | None = None,
    insecure: bool = False,
) -> BackendServer:
    """Starts serving in the background, at HOST:PORT (0 picks a port) or unix:/PATH.

    Whoever can call it can publish, so beyond this machine it needs TLS and a token.
    """
    on_socket = address.startswith("unix:")
    if not (on_socket or is_loopback(address) or (token and cert_file) or insecure):
        hint = "give token, cert_file and key_file, or insecure=True"
        raise errors.InvalidArgumentError(f"anyone who reaches {address} could publish", hint)
    if bool(cert_file) != bool(key_file):
        raise errors.InvalidArgumentError("TLS needs both cert_file and key_file")
    if not claim_grpc():
        hint = "start it before the first call, or in a spawned process"
        raise errors.UnsupportedError("gRPC cannot serve in a fork of a process that used it", hint)

    plugin = _Plugin(backend)
    service = api.DESCRIPTOR.services_by_name["BackendPlugin"]
    handlers = {
        m.name: _handler(plugin, m, token) for m in service.methods if hasattr(plugin, m.name)
    }
    server = grpc.server(
        ThreadPoolExecutor(32, "tollkeeper-backend"),
        [grpc.method_handlers_generic_handler(service.full_name, handlers)],
        options=[("grpc.so_reuseport", 0)],
    )
    try:
        if cert_file and key_file:
            pair = (read_pem(Path(key_file)), read_pem(Path(cert_file)))
            port = server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        else:
            port = server.add_insecure_port(address)
    except RuntimeError:
        raise errors.InvalidArgumentError(f"cannot listen on {address}") from None
    server.start()
    return BackendServer(server, address if on_socket else f"{address.rpartition(':')[0]}:{port}")

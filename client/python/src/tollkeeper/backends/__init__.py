"""Backends that are written in Python, and served to the daemon as plugins."""

from tollkeeper.backends.base import Backend
from tollkeeper.backends.server import BackendServer, current_version, serve_backend

__all__ = ["Backend", "BackendServer", "current_version", "serve_backend"]

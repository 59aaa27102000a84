"""Parts of the machine that some tests need, and that no environment of ours can install."""

import os
import shutil

import pytest


def require_programs(*names):
    """Skips the test if one is not on PATH, or in CI fails it."""
    if missing := [name for name in names if not shutil.which(name)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {', '.join(missing)}")

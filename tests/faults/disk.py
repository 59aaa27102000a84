"""Switches the failures of faulty_disk.cc on and off."""

import ctypes
import mmap

from support.daemon import BUILD


class Switch(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ("error", "one_in", "calls", "failures")]


class Disk:
    """A daemon that has `env` sees this disk."""

    def __init__(self, path):
        library = BUILD / "faulty_disk.so"
        assert library.exists(), f"`make faults` builds {library}"
        self.env = {"LD_PRELOAD": str(library), "FAULTY_DISK_SWITCH": str(path)}
        path.write_bytes(bytes(Switch(one_in=1)))
        with path.open("r+b") as file:
            self._switch = Switch.from_buffer(mmap.mmap(file.fileno(), 0))

    def fail(self, error, one_in=1):
        """ENOSPC fails writes and new folders. EIO fails syncs."""
        self._switch.failures = 0
        self._switch.one_in = one_in
        self._switch.error = error

    def heal(self):
        """Returns how many calls failed."""
        self._switch.error = 0
        return self._switch.failures

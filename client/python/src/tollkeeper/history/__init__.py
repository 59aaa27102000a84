"""Earlier versions, and reads that a lockfile holds still."""

from tollkeeper.history.data import Data
from tollkeeper.history.values import Pin, PinStatus, Version

__all__ = ["Data", "Pin", "PinStatus", "Version"]

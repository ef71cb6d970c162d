"""A decoder of brick streams that is written from `docs/formats/brick-*.md` alone, to show that those pages suffice.

It shares no code with the library, and is slow. Arrays are indexed [z, y, x], and hold integers as int64.
"""
from .basics import Damaged
from .stream import decode

__all__ = ["Damaged", "decode"]

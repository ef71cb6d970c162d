"""Communicators, progress, notices, and the interpreter's exit."""

import atexit
import itertools
import logging
import os
import sys
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from . import _core
from .errors import CodecWarning, UsageError


class Comm(Protocol):
    """An mpi4py communicator."""

    def py2f(self) -> int: ...


class Closable(Protocol):
    def _close_at_exit(self, has_failed: bool) -> None: ...


def ranks_of(comm: Comm | None, colour: int | None = None) -> _core.Ranks:
    """Collective. It starts MPI if that is not running."""
    if comm is None:
        return _core.Ranks(None, colour)
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm):
        raise TypeError(f"comm must be an mpi4py communicator of one group, not {comm!r}")
    theirs = mpi.Get_library_version().partition("\0")[0]
    ours = os.fsdecode(_core.mpi_library())
    if theirs != ours:
        raise UsageError(f"mpi4py was built with {theirs.splitlines()[0]}, but latkit with {ours.splitlines()[0]}")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise UsageError("comm cannot be used while MPI is not running")
    return _core.Ranks(comm.py2f(), colour)


def warn_of_notices(stacklevel: int) -> None:
    """Those of this thread's last call of _core."""
    for notice in _core.last_notices():
        warnings.warn(os.fsdecode(notice), CodecWarning, stacklevel=stacklevel + 1)


@contextmanager
def reported(label: str, is_root: bool = True, *, warns: bool = False) -> Iterator[None]:
    """Around one call of _core: shows its progress on a terminal, and logs its notices or `warns` of them.

    The callback is set everywhere, since running it is what lets Ctrl-C stop the call.
    """
    shows = is_root and sys.stderr is not None and sys.stderr.isatty()

    def show(done: int, total: int) -> None:
        if shows:
            print(f"\r\033[K{label}: {done / max(1, total):.0%}", end="", file=sys.stderr, flush=True)

    _core.set_progress(show)
    try:
        yield
        notices = _core.last_notices() if is_root else []
    finally:
        _core.set_progress(None)
        if shows:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
    if warns:
        # Past this generator, contextlib and the public function.
        warn_of_notices(stacklevel=4)
        return
    for notice in notices:
        logging.getLogger("latkit").warning("%s", os.fsdecode(notice))


# In the order of their opening, which is the same on all ranks.
_open_sets: weakref.WeakValueDictionary[int, Closable] = weakref.WeakValueDictionary()
_numbers = itertools.count()
_importing_process = os.getpid()


def close_at_exit(opened: Closable) -> None:
    _open_sets[next(_numbers)] = opened


@atexit.register
def _exit() -> None:
    if os.getpid() != _importing_process:
        return
    # Python sets this for an exception that nothing caught. At a prompt, the job goes on after one.
    has_failed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    for opened in list(_open_sets.values()):
        opened._close_at_exit(has_failed)
    _core.begin_exit(has_failed)

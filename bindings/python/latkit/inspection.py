"""Describing and checking files of any of latkit's formats."""

import json
from collections.abc import Iterable
from typing import Any

from . import _core
from ._arguments import PathLike, encoded, integer
from ._runtime import Comm, ranks_of, reported
from .errors import CorruptError, FormatError, IoError


def _run(command: str, path: PathLike, comm: Comm | None, dims: Iterable[int] | None, deep: bool) -> dict[str, Any]:
    ranks = ranks_of(comm)
    extents = [] if dims is None else [integer("dims", extent) for extent in dims]
    with reported("reading", ranks.rank == 0):
        facts: dict[str, Any] = json.loads(_core.inspect(ranks, command, encoded(path), extents, deep))
    return facts


def info(path: PathLike, *, comm: Comm | None = None, dims: Iterable[int] | None = None) -> dict[str, Any]:
    """What `latkit info --json` prints: the "format", and that format's geometry and contents. Collective.

    Args:
        path: An eigenvector set, a field set, a gauge file, or a stream or model of the codec.
        comm: By default all ranks.
        dims: The global lattice, where the files do not record it.
    """
    return _run("info", path, comm, dims, deep=False)


def verify(
    path: PathLike,
    *,
    comm: Comm | None = None,
    dims: Iterable[int] | None = None,
    deep: bool = False,
    check: bool = True,
) -> dict[str, Any]:
    """Checks every checksum, and returns what `latkit verify --json` prints. Collective.

    Args:
        path, comm, dims: As for `info`.
        deep: Also check that each block's basis of an eigenvector set is orthonormal.
        check: Raise an error that names each damaged file. Otherwise "ok" and "damaged" in the result tell.
    """
    facts = _run("verify", path, comm, dims, deep)
    if check and not facts["ok"]:
        kind = {"format": FormatError, "io": IoError}.get(facts["error"]["kind"], CorruptError)
        error = kind("\n".join(f"{damage['path']}: {damage['cause']}" for damage in facts["damaged"]))
        error.path = facts["error"]["path"]
        raise error
    return facts

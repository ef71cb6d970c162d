"""Writing stored data in another format, as `latkit convert` does."""

import json
import os
from collections.abc import Iterable
from typing import Any

from . import _core
from ._arguments import PathLike, encoded
from ._runtime import Comm, ranks_of, reported

Option = bool | int | PathLike | Iterable[int] | None

# Where the other Python calls have another name than the command's.
_COMMAND_NAMES = {"nbasis": "basis", "bits": "precision", "overwrite": "force", "buffer_mib": "buffer"}


def _words(name: str, value: Option) -> list[bytes]:
    option = os.fsencode("--" + _COMMAND_NAMES.get(name, name).replace("_", "-"))
    if value is None or isinstance(value, bool):
        return [option] if value else []
    if isinstance(value, str | bytes | os.PathLike):
        return [option + b"=" + encoded(value)]
    numbers = value if isinstance(value, Iterable) else [value]
    return [option + b"=" + ".".join(f"{number:d}" for number in numbers).encode()]


def convert(
    source: PathLike, destination: PathLike, *, to: str, comm: Comm | None = None, **options: Option
) -> dict[str, Any]:
    """Does what `latkit convert` does, and returns what its `--json` prints. Collective.

    For example, `convert("evec.bin", "set", to="cevec", block=[4, 4, 4, 4], nbasis=400)["errors"]`.

    Args:
        source: A file or a set of any format that the command takes.
        destination: The new one. What exists is replaced only with `overwrite=True`.
        to: Its format, such as "cevec", "hadrons-lc", "gpt" or "ildg".
        comm: By default all ranks.
        options: The command's, with "_" for "-": True for a flag, a list for extents, or else a value.
    """
    ranks = ranks_of(comm)
    words = [word for name, value in {"to": to, **options}.items() for word in _words(name, value)]
    with reported("converting", ranks.rank == 0):
        text = _core.run_words(ranks, [b"convert", *words, b"--", encoded(source), encoded(destination)])
    facts: dict[str, Any] = json.loads(text)
    return facts

"""Write the translation units for clang-tidy and the GPU compile checks.

Parsing Kokkos takes most of the time, so the sources of one program share a unit. Each NAME.cpp
gets a NAME.flags, one argument a line, taken from Meson's compile commands. The units' paths are
printed with the largest first, each ended by a NUL.

usage: write_units.py ROOT BUILD_FOLDER OUT_FOLDER
"""

import json
import os
import re
import shlex
import sys
from collections import defaultdict
from pathlib import Path

FOLDERS = ["tests", "bench", "examples", "tools"]
SHARED_UNITS = {
    "tests": r"tests/.*_test\.cpp",
    "bench": r"bench/[^/]*\.cpp",
    "cli": r"tools/cli/[^/]*\.cpp",
}


def unit_of(relative):
    for name, pattern in SHARED_UNITS.items():
        if re.fullmatch(pattern, relative):
            return name
    return relative.removesuffix(".cpp").replace("/", "-")


def flags_of(commands):
    """Merge the commands' include folders, macros and warnings; a macro keeps its first value."""
    flags = {}
    for command in commands:
        words = iter(shlex.split(command["command"]))
        for word in words:
            if match := re.fullmatch(r"(-I|-isystem)(.*)", word):
                folder = Path(command["directory"], match[2] or next(words)).resolve()
                flags.setdefault(folder, f"{match[1]}\n{folder}")
            elif word.startswith(("-D", "-W")) and word != "-Werror":
                flags.setdefault(word.split("=")[0], word)
    return flags.values()


def main():
    root, build, out = (Path(os.path.realpath(argument)) for argument in sys.argv[1:])
    commands = defaultdict(list)
    for command in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        commands[Path(command["directory"], command["file"]).resolve()].append(command)

    sources = sorted(path for folder in FOLDERS for path in (root / folder).rglob("*.cpp"))
    units = defaultdict(list)
    for source in sources:
        units[unit_of(source.relative_to(root).as_posix())].append(source)

    out.mkdir(parents=True, exist_ok=True)
    for name in sorted(units, key=lambda name: -sum(s.stat().st_size for s in units[name])):
        includes = (f'#include "{s}"  // NOLINT(bugprone-suspicious-include)\n' for s in units[name])
        (out / f"{name}.cpp").write_text("".join(includes), encoding="utf-8")
        # A file that Meson does not build, such as a sample project's, borrows everyone's flags.
        own = [c for s in units[name] for c in commands[s]]
        flags = flags_of(own or [c for s in sources for c in commands[s]])
        (out / f"{name}.flags").write_text("".join(f"{f}\n" for f in flags), encoding="utf-8")
        print(out / f"{name}.cpp", end="\0")


if __name__ == "__main__":
    main()

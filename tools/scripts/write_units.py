"""Write the translation units for clang-tidy and the GPU compile checks.

Parsing Kokkos takes most of the time, so there are just three units: the tests, the Python module,
and all other programs. Names at file scope must therefore differ within each. Each NAME.cpp gets a
NAME.flags, one argument a line, taken from Meson's compile commands. The units' paths are printed
with the largest first, each ended by a NUL.

usage: write_units.py ROOT BUILD_FOLDER OUT_FOLDER
"""

import json
import os
import re
import shlex
import sys
import sysconfig
from collections import defaultdict
from pathlib import Path

FOLDERS = ["tests", "bench", "examples", "tools", "bindings"]
# Between them, the units must show the tools both forms of each kernel, and the SIMD code.
LEFT_OUT = {"tests": {"-DLATKIT_NO_SIMD"}, "programs": {"-DLATKIT_NO_SIMD", "-DLATKIT_GPU_FORMS"}}


def unit_of(relative: str) -> str:
    # That file is the module's only one with Kokkos's headers, and has none of Python's.
    if relative.startswith("bindings/python/") and not relative.endswith("/ranks.cpp"):
        return "python"
    return "tests" if relative.endswith("_test.cpp") else "programs"


def include(number: int, source: Path) -> str:
    """Each program's main gets a name of its own."""
    return (
        f"#define main main_{number}  // NOLINT(readability-identifier-naming)\n"
        f'#include "{source}"  // NOLINT(bugprone-suspicious-include)\n'
        "#undef main\n"
    )


def sources_of(compiled: Path) -> list[Path]:
    """The files behind one that Meson compiles, which may be a unity file of its own making."""
    if "-unity" not in compiled.name:
        return [compiled]
    names = re.findall(r"#include<(.*)>", compiled.read_text(encoding="utf-8"))
    return [compiled.parent / name for name in names]


def flags_of(commands: list[dict[str, str]]) -> list[str]:
    """Merge the commands' include folders, macros and warnings; a macro keeps its first value."""
    flags: dict[Path | str, str] = {}
    for command in commands:
        words = iter(shlex.split(command["command"]))
        for word in words:
            if match := re.fullmatch(r"(-I|-isystem)(.*)", word):
                folder = Path(command["directory"], match[2] or next(words)).resolve()
                flags.setdefault(folder, f"{match[1]}\n{folder}")
            elif word.startswith(("-D", "-W")) and "error" not in word.split("=")[0]:
                flags.setdefault(word.split("=")[0], word)
    return list(flags.values())


def main() -> None:
    root, build, out = (Path(os.path.realpath(argument)) for argument in sys.argv[1:])
    commands = defaultdict(list)
    for command in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        for source in sources_of(Path(command["directory"], command["file"])):
            commands[source.resolve()].append(command)

    sources = sorted(path for folder in FOLDERS for path in (root / folder).rglob("*.cpp"))
    units = defaultdict(list)
    for source in sources:
        units[unit_of(source.relative_to(root).as_posix())].append(source)

    out.mkdir(parents=True, exist_ok=True)
    for name in sorted(units, key=lambda name: -sum(s.stat().st_size for s in units[name])):
        includes = (include(number, source) for number, source in enumerate(units[name]))
        (out / f"{name}.cpp").write_text("".join(includes), encoding="utf-8")
        # A file that Meson does not build, such as a sample project's, borrows everyone's flags.
        own = [c for s in units[name] for c in commands[s]]
        flags = flags_of(own or [c for s in sources for c in commands[s]])
        flags = [flag for flag in flags if flag not in LEFT_OUT.get(name, ())]
        if name == "python":
            folders = [sysconfig.get_path("include"), build / "python-tools/nanobind/include"]
            flags += [f"-isystem\n{folder}" for folder in folders]
        (out / f"{name}.flags").write_text("".join(f"{f}\n" for f in flags), encoding="utf-8")
        print(out / f"{name}.cpp", end="\0")


if __name__ == "__main__":
    main()

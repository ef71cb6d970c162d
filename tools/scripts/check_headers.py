"""Compile each header alone, and link two translation units that have them all.

A header that reaches Kokkos_Core.hpp anyway gets it precompiled, which halves the time.

usage: check_headers.py BUILD_FOLDER JOBS COMPILER...
"""

import functools
import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
SEPARATE = "-DLATKIT_SEPARATE_COMPILATION"


@functools.cache
def reaches_kokkos(header: Path) -> bool:
    text = header.read_text(encoding="utf-8")
    others = re.findall(r"^#include <(latkit/.*)>", text, re.MULTILINE)
    return "<Kokkos_Core.hpp>" in text or any(reaches_kokkos(INCLUDE / other) for other in others)


def check(compiler: str, build: Path, jobs: int, scratch: Path) -> bool:
    commands = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    words = shlex.split(next(c["command"] for c in commands if "/02_" in c["file"]))
    flags = [word for word in words[1 : words.index("-MD")] if not word.startswith(("-W", "-O"))]
    flags.remove(SEPARATE)

    def run(*arguments: str | Path, source: str = "") -> bool:
        command = [compiler, *flags, "-w", *arguments]
        return subprocess.run(command, input=source, text=True, cwd=build, check=False).returncode == 0

    kokkos = scratch / "kokkos.hpp"
    kokkos.write_text("#include <Kokkos_Core.hpp>\n", encoding="utf-8")
    speed_up = ["-fpch-instantiate-templates"] if "clang" in compiler else []
    run(*speed_up, "-x", "c++-header", kokkos, "-o", f"{kokkos}.gch")

    def stands_alone(header: Path) -> bool:
        first = ["-include", str(kokkos)] if reaches_kokkos(header) else []
        modes = [[SEPARATE]] if header.name == "source.hpp" else [[]] if "detail" in header.parts else [[], [SEPARATE]]
        source = f'#include "{header}"\n'
        return all(run(*first, *mode, "-fsyntax-only", "-x", "c++", "-", source=source) for mode in modes)

    headers = sorted(INCLUDE.rglob("*.hpp"))
    with ThreadPoolExecutor(jobs) as pool:
        failed = [h for h, good in zip(headers, pool.map(stands_alone, headers), strict=True) if not good]
    unit = scratch / "all.o"
    # Given twice, any definition that is not inline is a duplicate.
    links = run("-c", "-x", "c++", "-", "-o", unit, source="#include <latkit/latkit.hpp>\n")
    links = links and subprocess.run(["ld", "-r", unit, unit, "-o", scratch / "both.o"], check=False).returncode == 0
    print(f"{compiler}: {len(headers) - len(failed)} of {len(headers)} headers stand alone;",
          "two units link" if links else "two units do NOT link", *failed, flush=True)
    return links and not failed


def main() -> None:
    results = []
    for compiler in sys.argv[3:]:
        with tempfile.TemporaryDirectory() as scratch:
            results.append(check(compiler, Path(sys.argv[1]), int(sys.argv[2]), Path(scratch)))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()

"""List the lines of the GPU forms that the tests did not execute, and fail if there are any.

usage: check_coverage.py OBJECT_FOLDER

The folder holds gcov's files for the tests with the GPU forms. Every line with code counts, in each
header that has a kernel for GPUs or chooses a form, except those that uncovered.txt explains.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEADERS = HERE.parents[1] / "include/latkit"
HAS_GPU_FORM = re.compile(
    r"(CpuForms|LATKIT_DEVICE_PASS|on_device|on_host|using Bounds|Crew|Divisor|Pipeline|MatrixBatch)\b"
)
CONTINUES = re.compile(r"[,(&|=]$")


@dataclass
class Line:
    """Over all units and instantiations."""

    count: int = 0
    functions: set[str] = field(default_factory=set)


def read_lines(objects: Path) -> dict[Path, dict[int, Line]]:
    found: dict[Path, dict[int, Line]] = {}
    for data in objects.glob("*.gcda"):
        command = ["gcov", "--json-format", "--stdout", str(data)]
        report = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        for file in report["files"]:
            path = Path(report["current_working_directory"], file["file"]).resolve()
            names = {function["name"]: function["demangled_name"] for function in file["functions"]}
            for entry in file["lines"]:
                line = found.setdefault(path, {}).setdefault(entry["line_number"], Line())
                line.count += entry["count"]
                line.functions.add(names.get(entry.get("function_name"), ""))
    return found


def statement_lines(source: list[str], number: int) -> range:
    """The numbers of the lines of a statement that is wrapped, around line `number`."""
    first = last = number
    while first > 1 and CONTINUES.search(source[first - 2]):
        first -= 1
    while CONTINUES.search(source[last - 1]):
        last += 1
    return range(first, last + 1)


def read_exceptions() -> list[tuple[str, re.Pattern[str]]]:
    lines = (HERE / "uncovered.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split(maxsplit=1) for line in lines if line and not line.startswith("#")]
    return [(header, re.compile(pattern)) for header, pattern in rows]


def main() -> int:
    lines = read_lines(Path(sys.argv[1]))
    exceptions = read_exceptions()
    totals: Counter[str] = Counter()
    for header in sorted(HEADERS.rglob("*.hpp")):
        text = header.read_text(encoding="utf-8")
        if not HAS_GPU_FORM.search(text):
            continue
        name = header.relative_to(HEADERS).as_posix()
        source = text.splitlines()
        totals["headers"] += 1
        patterns = [pattern for where, pattern in exceptions if where in ("*", name)]
        own = lines.get(header, {})
        for number, line in sorted(own.items()):
            # gcov books a wrapped statement on any of its lines, and its unwinding on another.
            statement = statement_lines(source, number)
            code = " ".join(source[other - 1].strip() for other in statement)
            if any(other in own and own[other].count > 0 for other in statement):
                totals["executed"] += 1
            elif any(pattern.search(text) for pattern in patterns for text in (code, *line.functions)):
                totals["explained"] += 1
            else:
                totals["missed"] += 1
                print(f"{name}:{number}: {code}")
    print(
        f"{totals['executed']} lines of {totals['headers']} headers executed, "
        f"{totals['explained']} explained, {totals['missed']} missed"
    )
    return 0 if totals["executed"] > 0 and totals["missed"] == 0 else 1


if __name__ == "__main__":
    sys.exit(main())

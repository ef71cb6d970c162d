"""Run benchmark cases, and rewrite the table in docs/performance.md and its chart."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from figures import Row, read_rows, rewrite

Measurement = dict[str, Any]
HERE = Path(__file__).resolve().parent


def compile_times(build: Path) -> list[Measurement]:
    """With the flags of an example, at -O2, and the best of three."""
    commands = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    words = shlex.split(next(c["command"] for c in commands if "/02_" in c["file"]))
    compiler = [word for word in words[: words.index("-MD")] if word != "-Werror"] + ["-O2"]
    with tempfile.TemporaryDirectory() as scratch:

        def seconds(*arguments: str | Path, rounds: int = 3) -> float:
            times = []
            for _ in range(rounds):
                start = time.perf_counter()
                subprocess.run([*compiler, "-c", *arguments], cwd=build, check=True)
                times.append(time.perf_counter() - start)
            return min(times)

        header, output = Path(scratch, "all.hpp"), ["-o", f"{scratch}/out.o"]
        header.write_text("#include <latkit/latkit.hpp>\n", encoding="utf-8")
        minimal = [HERE / "compile/minimal.cpp", *output]
        bare = seconds(HERE / "compile/bare.cpp", *output)
        times = {"compile": seconds(*minimal)}
        times["compile/all-headers"] = seconds("-include", header, *minimal)
        seconds(header, rounds=1)
        times["compile/precompiled"] = seconds("-include", header, *minimal)
    limit = "a bare Kokkos program"
    return [
        {"case": name, "seconds": own, "limit_seconds": bare, "ratio": own / bare, "limit": limit,
         "bytes": 0, "ranks": 1, "threads": 1, "verified": True}
        for name, own in times.items()
    ]


def measure(case: str, ranks: int, options: argparse.Namespace) -> list[Measurement]:
    if case == "compile":
        return compile_times(options.build)
    threads = os.environ.get("OMP_NUM_THREADS", options.cores) if ranks == 1 else "1"
    launcher = [] if ranks == 1 else [shutil.which("mpirun") or "mpiexec", "-n", str(ranks)]
    done = subprocess.run(
        [*launcher, options.build / "latkit-bench", case, "--json"],
        env=dict(os.environ, OMP_NUM_THREADS=threads), stdout=subprocess.PIPE, text=True, check=False,
    )
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{case} failed on {ranks} ranks")
    return [json.loads(line) for line in done.stdout.splitlines()]


def jobs_for(cases: list[str], rows: list[Row]) -> list[tuple[str, int]]:
    known = list(dict.fromkeys((row.name.split("/")[0], row.ranks) for row in rows))
    if not cases:
        return known
    return [job for case in cases for job in [j for j in known if j[0] == case] or [(case, 1)]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev bench", description=__doc__)
    parser.add_argument("cases", nargs="*", help="by default, all that the table has")
    parser.add_argument("--json", action="store_true", help="print one object for each measurement")
    parser.add_argument("--record", action="store_true", help="rewrite the rows of the named cases")
    parser.add_argument("--runs", type=int, help="the median counts; 3 for the table, otherwise 1")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cores", required=True, help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    records = options.record or not options.cases
    rows = read_rows(HERE / "rows.txt")

    runs: dict[tuple[str, int], list[Measurement]] = {}
    # Whole passes, so that a noisy minute spoils only one run of a case.
    for number in range(options.runs or (3 if records else 1)):
        for case, ranks in jobs_for(options.cases, rows):
            for one in measure(case, ranks, options) if case != "compile" or number == 0 else []:
                runs.setdefault((one["case"], ranks), []).append(one)
                text = "{case:32} {ranks} x {threads} {seconds:8.4f} s {ratio:6.2f} x {limit}"
                print(json.dumps(one) if options.json else text.format(**one), flush=True)
    if records:
        medians = {key: sorted(m, key=lambda one: one["ratio"])[len(m) // 2] for key, m in runs.items()}
        rewrite(HERE.parent / "docs", rows, medians)


if __name__ == "__main__":
    main()

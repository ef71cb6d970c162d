"""Run benchmark cases, and rewrite the table in docs/reference/performance.md and its chart."""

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

from figures import Row, read_rows, rewrite, table

Measurement = dict[str, Any]
SEPARATE = "-DLATKIT_SEPARATE_COMPILATION"
HERE = Path(__file__).resolve().parent


def link_command(build: Path, program: Path, compiled: Path) -> list[str]:
    """That of an example, for another object file."""
    example = "examples/02_solver_memory"
    commands = subprocess.check_output(["ninja", "-t", "commands", example], cwd=build, text=True)
    names = {example: str(program), f"{example}.p/02_solver_memory.cpp.o": str(compiled)}
    return [names.get(word, word) for word in shlex.split(commands.splitlines()[-1])]


def compile_times(build: Path) -> list[Measurement]:
    """With the flags of an example, at -O2, and the best of three. Each program is then run."""
    commands = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    words = shlex.split(next(c["command"] for c in commands if "/02_" in c["file"]))
    compiler = [word for word in words[: words.index("-MD")] if word not in ("-Werror", SEPARATE)] + ["-O2", "-c"]
    with tempfile.TemporaryDirectory() as scratch:
        header, compiled, program = (Path(scratch, name) for name in ("all.hpp", "out.o", "out"))
        header.write_text("#include <latkit/latkit.hpp>\n", encoding="utf-8")

        def time_and_verdict(*arguments: str | Path) -> tuple[float, bool]:
            times = []
            for _ in range(3):
                start = time.perf_counter()
                subprocess.run([*compiler, *arguments, "-o", compiled], cwd=build, check=True)
                times.append(time.perf_counter() - start)
            subprocess.run(link_command(build, program, compiled), cwd=build, check=True)
            return min(times), subprocess.run([program], check=False).returncode == 0

        minimal = HERE / "compile/minimal.cpp"
        bare, bare_works = time_and_verdict(HERE / "compile/bare.cpp")
        results = {"compile": time_and_verdict(minimal)}
        results["compile/all-headers"] = time_and_verdict("-include", header, minimal)
        results["compile/all-headers-separate"] = time_and_verdict(SEPARATE, "-include", header, minimal)
        results["compile/stencils"] = time_and_verdict("-O3", HERE / "compile/stencils.cpp")
        subprocess.run([*compiler, header], cwd=build, check=True)
        results["compile/precompiled"] = time_and_verdict("-include", header, minimal)
    limit = "a bare Kokkos program"
    return [
        {"case": name, "seconds": own, "limit_seconds": bare, "ratio": own / bare, "limit": limit,
         "bytes": 0, "ranks": 1, "threads": 1, "verified": works and bare_works}
        for name, (own, works) in results.items()
    ]


def measure(case: str, ranks: int, options: argparse.Namespace) -> list[Measurement]:
    """Nothing if the case fails, or an output is wrong."""
    if case == "compile":
        measurements = compile_times(options.build)
        return measurements if all(one["verified"] for one in measurements) else []
    threads = os.environ.get("OMP_NUM_THREADS", options.cores) if ranks == 1 else "1"
    launcher = [] if ranks == 1 else [shutil.which("mpirun") or "mpiexec", "-n", str(ranks)]
    done = subprocess.run(
        [*launcher, options.build / "latkit-bench", case, "--json"],
        env=dict(os.environ, OMP_NUM_THREADS=threads), stdout=subprocess.PIPE, text=True, check=False,
    )
    if done.returncode != 0:
        print(done.stdout, end="", file=sys.stderr)
        return []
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
    parser.add_argument("--gpu-table", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    records = not options.gpu_table and (options.record or not options.cases)
    rows = read_rows(HERE / ("gpu_rows.txt" if options.gpu_table else "rows.txt"))

    runs: dict[tuple[str, int], list[Measurement]] = {}
    failures = []
    # Whole passes, so that a noisy minute spoils only one run of a case.
    for number in range(options.runs or (3 if records else 1)):
        for case, ranks in jobs_for(options.cases, rows):
            if case == "compile" and number > 0:
                continue
            measurements = measure(case, ranks, options)
            if not measurements:
                failures.append(f"{case} failed on {ranks} ranks")
            for one in measurements:
                runs.setdefault((one["case"], ranks), []).append(one)
                text = "{case:32} {ranks} x {threads} {seconds:8.4f} s {ratio:6.2f} x {limit}"
                print(json.dumps(one) if options.json else text.format(**one), flush=True)
    medians = {key: sorted(m, key=lambda one: one["ratio"])[len(m) // 2] for key, m in runs.items()}
    if options.gpu_table:
        failed = "".join(f"\n{failure}.\n" for failure in failures)
        options.gpu_table.write_text(table(rows, medians) + failed, encoding="utf-8")
    if failures:
        sys.exit("\n".join(failures))
    if records:
        rewrite(HERE.parent / "docs/reference", rows, medians)


if __name__ == "__main__":
    main()

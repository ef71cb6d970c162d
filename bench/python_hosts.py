#!/usr/bin/env python3
"""Times latkit.gpt or latkit.qlat against the host's own calls, and prints a Markdown table.

The two take turns in one run, each row has their best times, and every result is compared with the host's. Run it
alone or under mpirun; the ranks are placed along t. docs/guide/gpt-and-qlattice.md has the method.
"""

import argparse
import filecmp
import importlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import latkit
import numpy as np
from numpy.typing import NDArray

# Imported by name, as the hosts are, so that the type checker needs none of them.
MPI = importlib.import_module("mpi4py.MPI")
Call = Callable[..., Any]

WORLD = MPI.COMM_WORLD
RANDOM = np.random.default_rng(WORLD.rank)


def on_root(action: Call) -> Any:
    return WORLD.bcast(action() if WORLD.rank == 0 else None)


def report(line: str) -> None:
    if WORLD.rank == 0:
        print(line, flush=True)


def remove(path: Path) -> None:
    on_root(lambda: shutil.rmtree(path, ignore_errors=True))


def timed(call: Call) -> tuple[float, Any]:
    WORLD.Barrier()
    start = time.perf_counter()
    result = call()
    WORLD.Barrier()
    return time.perf_counter() - start, result


def compare(row: str, repeats: int, theirs: Call, ours: Call, agree: Call, prepare: Call = lambda: None) -> None:
    """`agree` gets both results. They are dropped before the next turn, so that an allocator can reuse them."""
    times = []
    for _ in range(repeats):
        prepare()
        their_time, their_result = timed(theirs)
        our_time, our_result = timed(ours)
        if not WORLD.allreduce(bool(agree(their_result, our_result)), MPI.LAND):
            sys.exit(f"{row}: the results differ")
        del their_result, our_result
        times.append((their_time, our_time))
    their_best, our_best = np.min(times, axis=0)
    report(f"| {row} | {their_best:.3f} | {our_best:.3f} | {their_best / our_best:.1f} |")


def compare_writes(row: str, repeats: int, folder: Path, theirs: Call, ours: Call, pattern: str) -> str:
    """Each writes to the path that it gets, and their files that match `pattern` must be equal."""
    their_path, our_path = folder / "theirs", folder / "ours"

    def same_files() -> bool:
        names = [file.relative_to(their_path) for file in their_path.glob(pattern)]
        equal, _, _ = filecmp.cmpfiles(their_path, our_path, names, shallow=False)
        return len(equal) == len(names) > 0

    def prepare() -> None:
        remove(their_path)
        remove(our_path)
        filecmp.clear_cache()

    calls = partial(theirs, str(their_path)), partial(ours, str(our_path))
    compare(row, repeats, *calls, lambda *_: on_root(same_files), prepare)
    remove(our_path)
    return str(their_path)


def pieces(lattices: list[Any]) -> list[NDArray[np.float32]]:
    return [np.frombuffer(view, np.float32) for lattice in lattices for view in lattice.mview()]


def randomised(lattices: list[Any]) -> list[Any]:
    for piece in pieces(lattices):
        RANDOM.standard_normal(dtype=np.float32, out=piece)
    return lattices


def same_sets(theirs: Any, ours: Any) -> bool:
    pairs = zip(pieces(theirs[0] + theirs[1]), pieces(ours[0] + ours[1]), strict=True)
    return theirs[2] == ours[2] and all(np.array_equal(*pair) for pair in pairs)


def close_vectors(theirs: list[Any], ours: list[Any]) -> bool:
    pairs = zip(pieces(theirs), pieces(ours), strict=True)
    return all(np.linalg.norm(mine - other) < 1e-4 * np.linalg.norm(other) for other, mine in pairs)


def time_gpt(folder: Path, repeats: int, space: int) -> None:
    sys.argv += ["--mpi", f"1.1.1.{WORLD.size}"]
    g = importlib.import_module("gpt")
    for topic in ("io", "modes"):
        g.default.set_verbose(topic, False)
    grid = g.grid([12, space // 2, space, space, 16], g.single, g.redblack)

    def spinors(count: int) -> list[Any]:
        return randomised([g.vspincolor(grid).checkerboard(g.odd) for _ in range(count)])

    def time_save() -> str:
        coarse = g.block.grid(grid, [12, 4, 4, 4, 4])
        eigen = spinors(60), randomised([g.vcomplex(coarse, 60) for _ in range(200)]), list(np.linspace(1, 2, 200))
        format = g.format.cevec({"nsingle": 20, "max_read_blocks": 16, "mpi": [1, 1, 1, 1, 2]})
        for row, sync in [("save, latkit waits for the disk", True), ("save", False)]:
            ours = partial(latkit.gpt.save, eigen=eigen, format=format, sync=sync)
            path = compare_writes(row, repeats, folder, lambda to: g.save(to, eigen, format), ours, "*/*.compressed")
        return path

    path = time_save()
    for row, nmax in [("load", None), ("load, `nmax=10`", 10)]:
        options = {"grids": grid, "nmax": nmax}
        compare(row, repeats, partial(g.load, path, **options), partial(latkit.gpt.load, path, **options), same_sets)

    basis, cevec, evals = g.load(path, grids=grid)
    their_operator = g.algorithms.inverter.coarse_deflate(cevec, basis, evals)(None)
    our_operator = latkit.gpt.coarse_deflate(path, grids=grid)(None)

    def deflated(operator: Call, results: list[Any], sources: list[Any]) -> list[Any]:
        operator(results, sources)
        return results

    for count in (1, 12):
        sources = spinors(count)
        theirs = partial(deflated, their_operator, spinors(count), sources)
        ours = partial(deflated, our_operator, spinors(count), sources)
        compare(f"deflate {count}", repeats, theirs, ours, close_vectors)


def time_field_set(
    q: Any, row: str, folder: Path, repeats: int, layout: list[int], count: int, new_field: Call, as_float: bool
) -> None:
    """Writes and reads `count` fields, with the opening and closing of the set."""
    names = [f"prop {number}" for number in range(count)]
    written, their_target, our_target = new_field(), new_field(), new_field()
    RANDOM.random(out=np.asarray(written).view(np.float64))

    def their_write(path: str) -> None:
        writer = q.open_fields(path, "w", q.Coordinate(layout))
        for name in names:
            written.save_float_from_double(writer, name) if as_float else writer.write(name, written)
        writer.close()

    def our_write(path: str) -> None:
        with latkit.qlat.open_fields(path, "w", layout, sync=False) as writer:
            for name in names:
                writer.write(name, written, as_float=as_float)

    def their_read() -> NDArray[Any]:
        reader = q.open_fields(path, "r")
        for name in names:
            their_target.load_double_from_float(reader, name) if as_float else reader.read(name, their_target)
        reader.close()
        return np.asarray(their_target)

    def our_read() -> NDArray[Any]:
        with latkit.qlat.open_fields(path, "r") as reader:
            for name in names:
                reader.read(name, our_target, as_float=as_float)
        return np.asarray(our_target)

    row = f"{row}, files {'.'.join(map(str, layout))}"
    path = compare_writes(f"write {row}", repeats, folder, their_write, our_write, "[0-9]*/*")
    compare(f"read {row}", repeats, their_read, our_read, np.array_equal, our_target.set_zero)


def time_qlat(folder: Path, repeats: int, space: int) -> None:
    q = importlib.import_module("qlat")
    q.begin_with_mpi([[1, 1, 1, WORLD.size]])
    geo = q.Geometry(q.Coordinate([space, space, space, 32]))
    fsel = q.FieldSelection(q.Geometry(q.Coordinate([2 * space, 2 * space, 2 * space, 32])))
    np.asarray(fsel)[RANDOM.random(fsel.geo.local_volume) < 1 / 16] = 0
    fsel.update()
    for layout in ([1, 1, 1, 2], [2, 2, 2, 4]):
        time_field_set(q, "dense", folder, repeats, layout, 2, lambda: q.Prop(geo), as_float=False)
        time_field_set(q, "dense as floats", folder, repeats, layout, 4, lambda: q.Prop(geo), as_float=True)
        time_field_set(q, "sparse as floats", folder, repeats, layout, 8, lambda: q.SelProp(fsel), as_float=True)
    q.end()


def main() -> None:
    hosts = {"gpt": time_gpt, "qlat": time_qlat}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", choices=hosts)
    parser.add_argument("--repeats", type=int, default=4, help="turns for each row (default: 4)")
    parser.add_argument("--space", type=int, default=16, help="the spatial extent, a multiple of 8 (default: 16)")
    parser.add_argument("--folder", help="where the files go (default: the temporary folder)")
    arguments = parser.parse_args()

    folder = Path(on_root(lambda: tempfile.mkdtemp(prefix="latkit-bench-", dir=arguments.folder)))
    allocator = "memory reused" if os.environ.get("MALLOC_MMAP_MAX_") == "0" else "default allocator"
    report(f"{WORLD.size} ranks, OMP_NUM_THREADS={os.environ.get('OMP_NUM_THREADS', 'unset')}, {allocator}\n")
    report(f"| operation | {arguments.host}, s | latkit, s | times faster |\n|---|---|---|---|")
    try:
        hosts[arguments.host](folder, arguments.repeats, arguments.space)
    finally:
        if WORLD.rank == 0:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()

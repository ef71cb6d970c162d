"""The pion correlator of domain-wall quarks on one configuration, with low-mode averaging.

    mpirun -n 3 python 08_measurement_job.py --gauge FILE --modes SET --points FILE --sinks FILE --mass M --out FOLDER

The low modes' part of the correlator is averaged over all source points, through meson fields. A few solved point
sources correct for the rest, so the result is unbiased however much the compression has changed the eigenvectors.
docs/guide/measurement-job.md describes the method, the inputs and the outputs.
"""

import argparse
from pathlib import Path

import latkit
import numpy as np
from domain_wall import WORLD, DomainWall, Fields, conjugate_gradients
from numpy.typing import NDArray

Correlator = NDArray[np.float64]

# Qlattice's order of a propagator's indices.
ORDER = "sink_outermost"
# The eigenvectors that are expanded at a time.
BATCH = 8


def say(text: str) -> None:
    if WORLD.rank == 0:
        print(text, flush=True)


def low_mode_average(eigen: latkit.Eigenvectors, dirac: DomainWall) -> Correlator:
    """The correlator of the low modes' propagator, the sum of v w†, averaged over all source points."""
    walls = latkit.wall_lattice(eigen.lattice)
    v, w = np.empty((2, len(eigen), walls.sites, 12), np.complex64)
    for first in range(0, len(eigen), BATCH):
        batch = slice(first, min(first + BATCH, len(eigen)))
        modes = eigen.vector(first, out=np.empty((batch.stop - first, eigen.sites, 12), np.complex128))
        at_sink = dirac.completed(modes) / eigen.eigenvalues[batch, None, None]
        at_source = dirac.completed(dirac.schur(modes), adjoint=True)
        latkit.from_walls(at_sink, eigen.lattice, out=v[batch])
        latkit.from_walls(at_source, eigen.lattice, swap_chiralities=True, out=w[batch])

    # The antiquark's propagator is gamma_5 S† gamma_5, which cancels the pion's own gamma_5 at both ends.
    sink, source = latkit.meson_fields(v, v, walls), latkit.meson_fields(w, w, walls)
    by_times = np.einsum("tij,uji->ut", sink, source).real
    average: Correlator = sum(np.roll(row, -start) for start, row in enumerate(by_times)) / np.prod(walls.extents)
    return average


def point_propagators(
    eigen: latkit.Eigenvectors, dirac: DomainWall, point: NDArray[np.int32], tolerance: float
) -> tuple[Fields, Fields]:
    """From one source point: the exact propagator, and its low modes' part, as (site, 12, 12)."""
    walls = latkit.wall_lattice(eigen.lattice)
    unit = np.zeros((walls.sites, 12, 12), np.complex128)
    unit[(walls.coordinates() == point).all(axis=1)] = np.eye(12)
    sources = latkit.to_walls(latkit.Columns(unit, ORDER), eigen.lattice)

    b = dirac.normal_source(sources)
    guess = eigen.deflate(b)
    odd, iterations = conjugate_gradients(dirac.normal, eigen.precondition, b, guess, tolerance)
    say(f"source at {point.tolist()}: {iterations} iterations")

    exact, low = np.empty_like(unit), np.empty_like(unit)
    latkit.from_walls(dirac.completed(odd) + dirac.even_part(sources), eigen.lattice, out=latkit.Columns(exact, ORDER))
    latkit.from_walls(dirac.completed(guess), eigen.lattice, out=latkit.Columns(low, ORDER))
    return exact, low


def pion(propagator: Fields, walls: latkit.Lattice, source_time: int) -> Correlator:
    """The sum of tr S S† over each time slice, by its distance from the source."""
    density = (np.abs(propagator) ** 2).sum(axis=(1, 2))
    return np.roll(latkit.slice_sums(density, walls).real, -source_time)


def measure(options: argparse.Namespace) -> None:
    points = latkit.load_points(options.points)
    extents, block = latkit.info(options.gauge)["dims"], latkit.info(options.modes)["block"]
    lattice = latkit.Lattice(
        [*extents, options.ls], checkerboard=[1, 1, 1, 1, 0], ranks=[1, 1, 1, WORLD.size, 1], granularity=block
    )
    walls = latkit.wall_lattice(lattice)
    dirac = DomainWall(lattice, latkit.load_gauge(options.gauge, walls), options.mass)
    eigen = latkit.load_cevec(options.modes, lattice, keep_16bit=True)
    sinks, _ = latkit.load_selection(options.sinks, walls)
    say(f"loaded {eigen}")

    options.out.mkdir(parents=True, exist_ok=True)
    corrections = []
    with (
        latkit.open_fields(options.out / "propagators", "w", lattice=walls) as propagators,
        latkit.TableArchiveWriter(options.out / "sources.qar") as tables,
    ):
        for point in points.points:
            exact, low = point_propagators(eigen, dirac, point, options.tolerance)
            parts = np.array([pion(exact, walls, point[3]), pion(low, walls, point[3])])
            corrections.append(parts[0] - parts[1])

            tag = "xg=({},{},{},{})".format(*point)
            propagators.write(tag, exact[sinks], sites=sinks, as_float=True)
            propagators.flush()
            tables.add(f"{tag} ; propagator.lat", latkit.values_at_points(exact, walls, points))
            tables.add(f"{tag} ; pion.lat", latkit.Table(parts, ["part", "t"], {"part": ["exact", "low"]}))

    average, correction = low_mode_average(eigen, dirac), np.mean(corrections, axis=0)
    result = latkit.Table(
        [average + correction, average, correction], ["part", "t"], {"part": ["total", "low", "correction"]}
    )
    latkit.save_table(options.out / "pion.lat", result)
    say("  t        total          low   correction")
    for time, row in enumerate(result.values.T):
        say(f"{time:3}" + "".join(f"{value:13.5e}" for value in row))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="The pion correlator with low-mode averaging.")
    parser.add_argument("--gauge", type=Path, required=True, help="the configuration")
    parser.add_argument("--modes", type=Path, required=True, help="compressed eigenvectors of M† M on the odd sites")
    parser.add_argument("--points", type=Path, required=True, help="Qlattice's list of the source points")
    parser.add_argument("--sinks", type=Path, required=True, help="Qlattice's selection of the sites to store")
    parser.add_argument("--mass", type=float, required=True, help="the quark mass")
    parser.add_argument("--ls", type=int, default=12, help="the fifth extent (default: %(default)s)")
    parser.add_argument("--tolerance", type=float, default=1e-8, help="the solves' residual (default: %(default)s)")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the results")
    return parser.parse_args()


if __name__ == "__main__":
    measure(parse_options())

"""Spack's recipe for latkit; docs/reference/building.md shows its use."""

# ruff: noqa: F403, F405
from pathlib import Path

from spack.package import *


class Latkit(MesonPackage):
    """Moves, computes on, compresses and stores distributed lattice fields."""

    # The checkout that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("BSD-3-Clause")
    version("main", branch="main")

    variant("cli", default=True, description="The latkit program")
    variant("liblatkit", default=True, description="The C library")
    variant("isal", default=True, description="CRC-32 through ISA-L")

    depends_on("cxx", type="build")
    depends_on("meson@1.0:", type="build")
    depends_on("pkgconfig", type="build")
    # Meson reads Kokkos's CMake package.
    depends_on("cmake@3.22:", type="build")
    depends_on("kokkos@4.4: cxxstd=20")
    depends_on("mpi")
    depends_on("xxhash@0.8:")
    depends_on("zlib-api")
    depends_on("isa-l", when="+isal")
    depends_on("cli11", type="build", when="+cli")
    depends_on("nlohmann-json", type="build", when="+cli")
    depends_on("kokkos+pic", when="+liblatkit")

    # The headers serve any Kokkos. Compiling for a GPU takes one of the native files.
    for part in ("+cli", "+liblatkit"):
        for backend in ("cuda", "rocm"):
            conflicts(f"^kokkos+{backend}", when=part, msg="with a GPU's Kokkos, take latkit~cli~liblatkit")
    conflicts("%gcc@:11")

    def meson_args(self) -> list[str]:
        # Spack's compiler wrapper names the processor.
        arguments = ["-Dkokkos=system", "-Dpython=disabled", "-Dtests=disabled", "-Davx2=disabled"]
        for feature in ("cli", "liblatkit", "isal"):
            arguments.append(f"-D{feature}={'enabled' if self.spec.satisfies(f'+{feature}') else 'disabled'}")
        return arguments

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
    variant("fftw", default=False, description="Fourier transforms through FFTW")
    variant("hdf5", default=False, description="The HDF5 filter plug-in")
    variant("fortran", default=False, when="+liblatkit", description="The Fortran module")
    variant("openmp", default=True, description="A Kokkos with threads, which Spack's lacks by default")

    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("meson@1.0:", type="build")
    depends_on("pkgconfig", type="build")
    # Meson reads Kokkos's CMake package.
    depends_on("cmake@3.22:", type="build")
    depends_on("kokkos@4.4: cxxstd=20")
    depends_on("kokkos+openmp", when="+openmp")
    depends_on("mpi")
    depends_on("xxhash@0.8:")
    depends_on("zlib-api")
    depends_on("isa-l", when="+isal")
    depends_on("cli11@2.1:", type="build", when="+cli")
    depends_on("nlohmann-json@3.11:", type="build", when="+cli")
    depends_on("fftw precision=float,double", when="+fftw")
    depends_on("kokkos+pic", when="+liblatkit")
    depends_on("kokkos+pic", when="+hdf5")

    # The headers serve any Kokkos. Compiling for a GPU takes one of the native files.
    for part in ("+cli", "+liblatkit"):
        for backend in ("cuda", "rocm"):
            conflicts(f"^kokkos+{backend}", when=part, msg="with a GPU's Kokkos, take latkit~cli~liblatkit")
    conflicts("%gcc@:11")
    conflicts("%clang@:15")

    # The annotation is in quotes because Spack runs on Python 3.6.
    def meson_args(self) -> "list[str]":
        # Nothing is built just because the machine has what it needs. That includes the flags for
        # AVX2, since Spack's compiler wrapper names the processor.
        arguments = ["-Dkokkos=system", "-Dauto_features=disabled"]
        for feature in ("cli", "liblatkit", "isal", "fftw", "hdf5", "fortran"):
            if self.spec.satisfies(f"+{feature}"):
                arguments.append(f"-D{feature}=enabled")

        # Left to itself, Meson prefers the machine's Open MPI to Spack's MPICH.
        mpi = self.spec["mpi"].name
        if mpi in ("openmpi", "mpich"):
            arguments.append(f"-Dmpi={mpi}")
        return arguments

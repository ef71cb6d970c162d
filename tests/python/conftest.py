"""Tests of the installed package. Run pytest alone or under mpirun; every rank runs every test."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from mpi4py import MPI


@pytest.fixture
def folder():
    """An empty folder that all ranks share."""
    world = MPI.COMM_WORLD
    path = world.bcast(tempfile.mkdtemp(prefix="latkit ") if world.rank == 0 else None)
    yield Path(path)
    world.Barrier()
    if world.rank == 0:
        shutil.rmtree(path)


@pytest.fixture
def fixtures():
    """Files that other programs wrote."""
    path = Path(os.environ.get("LATKIT_FIXTURES", ""), "cevec")
    if not path.is_dir():
        pytest.skip("LATKIT_FIXTURES does not name the folder of other programs' files")
    return path.parent


@pytest.fixture
def run_python(folder):
    """Runs a script as a job of its own, in `folder`."""
    if MPI.COMM_WORLD.size > 1 or "OMPI_COMM_WORLD_SIZE" in os.environ:
        pytest.skip("a job cannot start another; run pytest without mpirun")

    def run(script, ranks=1, **options):
        launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
        python = [sys.executable, "-c", "import _latkit_launch; _latkit_launch.python()"]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": os.environ} | options
        return subprocess.run([*launcher, *python, "-c", script], cwd=folder, text=True, timeout=120, **options)

    return run


@pytest.fixture(scope="session")
def g():
    """GPT takes its grid of ranks from the command line, when it is imported."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["pytest", "--mpi", f"1.1.1.{MPI.COMM_WORLD.size}"])
        module = pytest.importorskip("gpt", reason="GPT is not installed")
        module.default.set_verbose("io", False)
        yield module


@pytest.fixture(scope="session")
def q():
    module = pytest.importorskip("qlat", reason="Qlattice is not installed")
    module.begin_with_mpi([[1, 1, 1, MPI.COMM_WORLD.size]])
    yield module
    # `end_with_mpi` would finalise MPI, which GPT insists on doing itself.
    module.end()

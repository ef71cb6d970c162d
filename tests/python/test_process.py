"""What the package does to its process: MPI's start and end, threads, the terminal, and the exit."""

import inspect
import json
import os
import pty
import sys
import threading
from pathlib import Path

import latkit
import numpy as np
import pytest
from support import GOLDEN

WRITER = """
import latkit, numpy as np
lattice = latkit.Lattice([4, 4, 4, 4], checkerboard=[1, 1, 1, 1])
fields = latkit.open_fields("set", "a", lattice=lattice)
fields.write("flushed", np.ones(lattice.sites))
fields.flush()
fields.write("last", np.ones(lattice.sites))
"""


def assert_clean(job):
    assert (job.returncode, job.stderr) == (0, "")


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(
    "before", ["import sys; sys.modules['mpi4py'] = None", "from mpi4py import MPI", "import latkit, mpi4py.MPI"]
)
def test_an_open_set_is_closed_at_the_exit(run_python, folder, ranks, before):
    assert_clean(run_python(before + WRITER + "fields.cycle = [fields, lattice]", ranks))
    assert list(latkit.open_fields(folder / "set")) == ["flushed", "last"]


def test_the_callers_mpi_keeps_running(run_python):
    job = run_python(f"""
import atexit, mpi4py
mpi4py.rc.finalize = False
from mpi4py import MPI
@atexit.register
def last():
    print(MPI.COMM_WORLD.allreduce(1))
    MPI.Finalize()
{WRITER}""")
    assert_clean(job)
    assert job.stdout == "1\n"


def test_objects_may_outlive_mpi(run_python):
    job = run_python(f"""
from mpi4py import MPI
{WRITER}
MPI.Finalize()
try:
    fields.flush()
except latkit.UsageError as error:
    print(error)
del lattice""")
    assert_clean(job)
    assert "MPI" in job.stdout


def test_one_ranks_exception_ends_the_job(run_python, folder):
    job = run_python(WRITER + "assert lattice.rank == 0\nfields.close()", ranks=2)
    assert job.returncode != 0
    assert "AssertionError" in job.stderr
    assert "flushed" in latkit.open_fields(folder / "set")


def test_the_codec_starts_no_mpi(run_python):
    job = run_python("""
import mpi4py
mpi4py.rc.initialize = False
from mpi4py import MPI
import latkit
print(latkit.decompress(latkit.compress([1.0, 2.0], abs=0)), MPI.Is_initialized())""")
    assert_clean(job)
    assert job.stdout == "[1. 2.] False\n"


def test_the_exit_does_not_mind_a_busy_thread(run_python):
    assert_clean(run_python("""
import latkit, numpy as np, threading
began = threading.Event()
def work():
    while True:
        latkit.compress(np.random.rand(64, 64, 64), rel=1e-3)
        began.set()
threading.Thread(target=work, daemon=True).start()
began.wait()"""))


def test_other_threads_run_during_a_call():
    array = np.random.default_rng(1).random((96, 96, 96))
    began = threading.Event()
    streams = []

    def work():
        began.set()
        streams.append(latkit.compress(array, rel=1e-3, preset="best"))

    # No switch is forced, so this thread runs before the worker's end only if that lets go of the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        began.wait()
        was_running = not streams
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert was_running
    assert len(streams) == 1


def test_progress_is_shown_on_a_terminal_only(run_python):
    script = f"import latkit; latkit.verify({str(GOLDEN / 'cevec-index-v1')!r})"
    assert_clean(run_python(script))
    screen, terminal = pty.openpty()
    assert run_python(script, stderr=terminal).returncode == 0
    os.close(terminal)
    assert "reading: 100%" in os.read(screen, 4096).decode()


def test_the_command_gives_the_same_facts(run_python):
    path = GOLDEN / "fields-flushed-v1"
    command = [str(Path(sys.executable).with_name("latkit")), "info", "--json", str(path)]
    job = run_python(f"import os; os.execv({command[0]!r}, {command!r})")
    assert_clean(job)
    assert json.loads(job.stdout) == latkit.info(path)


def test_a_plain_python_imports_or_says_what_to_do(run_python):
    job = run_python("import os, sys; os.execv(sys.executable, [sys.executable, '-c', 'import latkit'])")
    assert job.returncode == 0 or "latkit-python" in job.stderr.splitlines()[-1]


def test_no_host_is_imported(run_python):
    job = run_python("import latkit, sys; print({'gpt', 'qlat', 'mpi4py'} & sys.modules.keys())")
    assert job.stdout == "set()\n"


def test_every_name_is_described():
    assert Path(latkit.__file__).with_name("py.typed").exists()
    for name in set(latkit.__all__) - {"backend"}:
        assert inspect.getdoc(getattr(latkit, name)), name

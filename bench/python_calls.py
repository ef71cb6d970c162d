"""Race the installed package's load and deflation with the C++ calls, in one process on a CPU.

usage: python_calls.py CPP_CALLS_LIBRARY
"""

import ctypes
import math
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable

import latkit
import numpy as np

# Those of cpu_set in standard_set.hpp.
EXTENTS = [8, 16, 16, 16, 12]
TURNS = 30


def seconds(call: Callable[[], object]) -> float:
    """What `call` returns is freed after the clock has stopped."""
    start = time.perf_counter()
    result = call()
    elapsed = time.perf_counter() - start
    del result
    return elapsed


def race(name: str, python: Callable[[], object], cpp: Callable[[], object], after_cpp: Callable[[], object]) -> None:
    own = limit = math.inf
    for _ in range(TURNS):
        own = min(own, seconds(python))
        limit = min(limit, seconds(cpp))
        after_cpp()
    print(f"{name:16} {own:8.4f} s {own / limit:6.3f} x the C++ call")


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    lattice = latkit.Lattice(EXTENTS, checkerboard=[1, 1, 1, 1, 0])
    cpp = ctypes.CDLL(sys.argv[1])
    b = np.random.default_rng(1).random((lattice.odd_sites, 24), np.float32).view(np.complex64)
    x, cpp_x = b.copy(), b.copy()

    def cpp_deflate() -> None:
        cpp.cpp_deflate(ctypes.c_void_p(cpp_x.ctypes.data), ctypes.c_void_p(b.ctypes.data))

    with tempfile.TemporaryDirectory() as scratch:
        path = os.fsencode(scratch) + b"/set"
        cpp.cpp_save_standard_set(path)
        cpp.cpp_load(path)
        cpp_deflate()
        cpp.cpp_unload()
        cpp_peak = peak_mib()
        latkit.load_cevec(path, lattice).deflate(b, out=x)
        print(f"peak memory: {peak_mib():.0f} MiB, and {cpp_peak:.0f} MiB in C++")

        race("python/load", lambda: latkit.load_cevec(path, lattice), lambda: cpp.cpp_load(path), cpp.cpp_unload)
        eigen = latkit.load_cevec(path, lattice)
        cpp.cpp_load(path)
        race("python/deflate", lambda: eigen.deflate(b, out=x), cpp_deflate, lambda: None)
    cpp.cpp_finish()
    np.testing.assert_allclose(x, cpp_x, rtol=0, atol=1e-5 * np.abs(cpp_x).max())


if __name__ == "__main__":
    main()

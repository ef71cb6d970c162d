"""The package's commands. They do not import latkit, since one is for when that fails.

A build with Debian's unpacked Kokkos may carry a newer C runtime, and programs must then be started
through that runtime's loader.
"""

import importlib.util
import os
import sys
from pathlib import Path
from typing import NoReturn


def package_folder() -> Path:
    spec = importlib.util.find_spec("latkit")
    if spec is None or spec.origin is None:
        sys.exit("the Python package latkit is not installed")
    return Path(spec.origin).parent


def run(program: Path) -> NoReturn:
    libraries = package_folder() / "_libraries"
    command = [str(program), *sys.argv[1:]]
    for loader in libraries.glob("ld-linux*"):
        command = [str(loader), "--library-path", library_path(libraries), *command]
    os.execv(command[0], command)


def library_path(libraries: Path) -> str:
    """The loader's option replaces the user's LD_LIBRARY_PATH, where MPI may be."""
    return os.pathsep.join(filter(None, [str(libraries), os.environ.get("LD_LIBRARY_PATH")]))


def command_line() -> NoReturn:
    """`latkit ARGUMENTS`"""
    run(package_folder() / "latkit-program")


def hdf5_plugin_path() -> None:
    """`latkit-hdf5-path`: prints the folder of the HDF5 filter, for HDF5_PLUGIN_PATH."""
    folder = package_folder() / "_hdf5_plugin"
    if not folder.is_dir():
        sys.exit("this latkit was built without its HDF5 filter")
    print(folder)


def python() -> NoReturn:
    """`latkit-python ARGUMENTS`: this Python, started so that it can import latkit."""
    run(Path(sys.executable))

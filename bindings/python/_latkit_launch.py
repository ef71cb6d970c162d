"""The package's two commands. They do not import latkit, since one is for when that fails.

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


def python() -> NoReturn:
    """`latkit-python ARGUMENTS`: this Python, started so that it can import latkit."""
    run(Path(sys.executable))

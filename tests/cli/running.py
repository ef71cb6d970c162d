"""What the tests of the programs share. Their first two arguments are MPIRUN and LATKIT."""
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MPIRUN, LATKIT = sys.argv[1:3]
FIXTURES = Path(os.environ.get("LATKIT_FIXTURES", "/nonexistent"))


def tree(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def pack_qar(folder):
    """Replace a folder by its archive, with padded lengths and a comment."""
    with open(f"{folder}.qar", "wb") as archive:
        archive.write(b"#!/usr/bin/env qar-glimpse\n\n")
        for name, data in sorted(tree(folder).items()):
            archive.write(b"QAR-FILE %d 2 %16d\n%s\nhi\n%s\n\n" % (len(name), len(data), name.encode(), data))
    shutil.rmtree(folder)


class Case(unittest.TestCase):
    def setUp(self):
        self.tmp = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.tmp)

    def run_program(self, program, *arguments, ranks=1, status=0, **options):
        launcher = [MPIRUN, "-n", str(ranks)] if ranks > 1 else []
        done = subprocess.run(launcher + [program, *map(str, arguments)], capture_output=True,
                              text=True, errors="replace", timeout=120, **options)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def latkit(self, *arguments, **options):
        return self.run_program(LATKIT, *arguments, **options)

    def facts(self, *arguments, **options):
        return json.loads(self.latkit(*arguments, "--json", **options).stdout)


def run_group():
    """Run the class that the last argument names; exit with 77 if it was skipped."""
    result = unittest.main(argv=sys.argv[:1] + sys.argv[-1:], exit=False).result
    sys.exit(1 if not result.wasSuccessful() or not result.testsRun else 77 if result.skipped else 0)

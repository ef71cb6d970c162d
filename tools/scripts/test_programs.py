"""Prints the files that a build's tests need, other than those which only the slow suite does."""

import json
import sys
from pathlib import Path

build = Path(sys.argv[1]).resolve()
tests = json.loads((build / "meson-info/intro-tests.json").read_text())
targets = json.loads((build / "meson-info/intro-targets.json").read_text())
needed = {target for test in tests if "latkit:slow" not in test["suite"] for target in test["depends"]}
for target in targets:
    if target["id"] in needed:
        print(Path(target["filename"][0]).resolve().relative_to(build))

"""Each folder of headers includes only those before it, and latkit.hpp reaches every header.

An area's own header, such as plan.hpp, includes all of its public ones.

The command line and the examples, with the headers of tools/ that they include, use only the public API.
"""
import re
import sys
from pathlib import Path

LEVEL = {"core": 0, "lattice": 1, "codec": 1, "plan": 2, "stencil": 3, "gauge": 4, "eigen": 4, "io": 5}


def area(header):
    return header.split("/")[0].removesuffix(".hpp")


root = Path(__file__).resolve().parents[1] / "include" / "latkit"
includes = {
    str(path.relative_to(root)): re.findall(r'#\s*include\s*[<"]latkit/(.*?)[>"]', path.read_text())
    for path in root.rglob("*.hpp")
}
problems = [
    f"{header} includes {other}"
    for header, others in includes.items()
    for other in others
    if header not in ("latkit.hpp", "source.hpp")
    and area(header) != area(other)
    and LEVEL[area(other)] >= LEVEL[area(header)]
]
current = [name for name in includes if not (root / name).read_text().startswith("// A released path")]
problems += [
    f"{area(header)}.hpp does not include {header}"
    for header in current
    if "/" in header and "/detail/" not in header and header not in includes[area(header) + ".hpp"]
]
problems += [f"{name} has a relative include" for name in includes if '#include "' in (root / name).read_text()]
reached = ["latkit.hpp", "source.hpp"]
for header in reached:
    reached += [other for other in includes[header] if other not in reached]
problems += [f"latkit.hpp does not reach {header}" for header in current if header not in reached]

project = root.parents[1]
clients = sorted(path for folder in ["tools/cli", "examples"] for path in (project / folder).rglob("*.[ch]pp"))
for client in clients:
    text = client.read_text()
    common = {project / "tools" / name for name in re.findall(r'#\s*include\s*[<"](common/.*?)[>"]', text)}
    clients += sorted(common.difference(clients))
    problems += [
        f"{client.relative_to(project)}:{number} uses latkit's internals"
        for number, line in enumerate(text.splitlines(), 1)
        if re.search(r"\bdetail\b", line.split("//")[0])
    ]
print("\n".join(problems) or f"{len(includes)} headers are in order")
sys.exit(bool(problems))

"""Print the C++ blocks of Markdown pages as one translation unit.

A block becomes the body of a function. A comment before it declares the names that it uses without
making them, as in <!-- given: Lattice<4> lattice, double beta -->. A block with a main stays whole.

usage: docs_code.py PAGE...
"""

import re
import sys
from pathlib import Path

PRELUDE = """#include <latkit/latkit.hpp>
namespace given {
using latkit::Lattice;
using Complex = Kokkos::complex<double>;
template <int N> using Reals = latkit::Field<double, N>;
template <int N> using Complexes = latkit::Field<Complex, N>;
using Spinor = latkit::Field<Kokkos::complex<float>, 5>;
using Rows = Kokkos::View<Kokkos::complex<float>**>;
using Eigenvectors = latkit::io::CevecSystem<>;
using Step = std::function<void()>;
"""
BLOCK = re.compile(r"(?:<!-- given: ([^\n]*) -->\n)?```cpp\n(.*?)```", re.DOTALL)

functions: list[str] = []
programs: list[str] = []
for page in sys.argv[1:]:
    text = Path(page).read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        name = f"block_{len(functions) + len(programs)}"
        line = text.count("\n", 0, block.start(2)) + 1
        code = f'#line {line} "{page}"\n{block[2]}'
        if "int main(" in code:
            programs.append(code.replace("int main(", f"int {name}("))
        else:
            parameters = ", ".join(filter(None, ["Kokkos::DefaultExecutionSpace exec", block[1]]))
            functions.append(f"void {name}({parameters}) {{\n{code}}}\n")
if not functions:
    sys.exit("the pages have no C++ blocks")
print(PRELUDE, *functions, "}\n", *programs, sep="")

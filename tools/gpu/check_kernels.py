"""Compare the code that nvcc makes of the main kernels with their budgets. No GPU is needed.

usage: check_kernels.py BUDGETS PTX PTXAS_LOG

The log is that of `ptxas -v`. Counts are of instructions in the code, not of those executed, and
include the functions that a kernel calls and Kokkos's own launch code.
"""

import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

MOST_DIVISIONS = 16

DEFINITION = re.compile(r"^(?:\.\w+ )*\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)[^;{]*\{", re.MULTILINE)
CALL = re.compile(r"\bcall(?:\.uni)?\s+(?:\([^)]*\),\s*)?([\w$]+)")
DIVISION = re.compile(r"\b(?:div|rem|rcp)\.[\w.]+\s")
# From global memory, or through a pointer whose space the compiler does not know.
LOAD = re.compile(r"\bld(?:\.global)?(?:\.nc)?(?:\.v(\d))?\.[usbf](\d+)\s")
USAGE = re.compile(
    r"Compiling entry function '(\S+)'.*?(\d+) bytes stack frame.*?Used (\d+) registers",
    re.DOTALL,
)
SPILL = re.compile(r"(\d+) bytes spill (?:stores|loads)")


@dataclass
class Kernel:
    name: str
    registers: int
    stack: int
    spills: int
    divisions: int
    loads: Counter[int]
    """How many loads there are of each size in bytes."""


@dataclass
class Budget:
    pattern: str
    registers: int
    stack: int
    widest_load: int
    """At least one load has this many bytes."""
    narrow_loads: int
    """Loads of two bytes."""
    spills: int = 0
    divisions: int = MOST_DIVISIONS
    byte_loads: int = 0


def read_budget(row: list[str]) -> Budget:
    """Four numbers, a pattern, and any allowances, as in `spills=100`."""
    allowances = {name: int(value) for name, value in (word.split("=") for word in row[5:])}
    registers, stack, widest_load, narrow_loads = map(int, row[:4])
    return Budget(row[4], registers, stack, widest_load, narrow_loads, **allowances)


def read_budgets(text: str) -> list[Budget]:
    rows = [line.split() for line in text.splitlines()]
    return [read_budget(row) for row in rows if row and not row[0].startswith("#")]


def code_with_callees(symbol: str, bodies: dict[str, str]) -> str:
    reached = [symbol]
    for name in reached:
        callees = dict.fromkeys(CALL.findall(bodies[name]))
        reached += [callee for callee in callees if callee in bodies and callee not in reached]
    return "".join(bodies[name] for name in reached)


def functor_of(symbol: str) -> str:
    """The functor's type, without Kokkos's launch and the namespaces."""
    name = subprocess.run(["c++filt", symbol], capture_output=True, text=True, check=True).stdout
    name = re.sub(r".*?Parallel(For|Reduce)<(Kokkos::Impl::CombinedFunctorReducer<)?", "", name, count=1)
    name = re.split(r", Kokkos::(?:TeamPolicy|RangePolicy|Impl::FunctorAnalysis)", name)[0]
    if name.startswith(("Kokkos::", "void Kokkos::", "desul::")):
        return ""
    name = re.sub(r"\b(latkit|detail|Kokkos|fp16|cevec|bricks|GpuThreads)::|\s", "", name)
    return re.sub(r"^ItemKernel<(.*),(true|false)>$", r"\1", name)


def read_kernels(ptx: str, log: str) -> list[Kernel]:
    parts = DEFINITION.split(ptx)
    bodies = dict(zip(parts[1::2], parts[2::2], strict=True))
    kernels = []
    # A kernel's part of the log goes on with the functions that it calls.
    for part in re.split(r"(?=Compiling entry function)", log)[1:]:
        symbol, stack, registers = USAGE.findall(part)[0]
        spills = sum(map(int, SPILL.findall(part)))
        code = code_with_callees(symbol, bodies)
        loads = Counter(int(count or 1) * int(bits) // 8 for count, bits in LOAD.findall(code))
        divisions = len(DIVISION.findall(code))
        if name := functor_of(symbol):
            kernels.append(Kernel(name, int(registers), int(stack), spills, divisions, loads))
    return sorted(kernels, key=lambda kernel: kernel.name)


def excesses(kernel: Kernel, budget: Budget) -> list[str]:
    limits = {
        "registers": (kernel.registers, budget.registers),
        "bytes of stack": (kernel.stack, budget.stack),
        "bytes of spills": (kernel.spills, budget.spills),
        "divisions": (kernel.divisions, budget.divisions),
        "loads of 1 byte": (kernel.loads[1], budget.byte_loads),
        "loads of 2 bytes": (kernel.loads[2], budget.narrow_loads),
    }
    found = [f"{has} {what}, not {most}" for what, (has, most) in limits.items() if has > most]
    if max(kernel.loads, default=0) < budget.widest_load:
        found.append(f"no load of {budget.widest_load} bytes")
    return found


def main() -> int:
    budget_text, ptx, log = (Path(path).read_text(encoding="utf-8") for path in sys.argv[1:])
    budgets = read_budgets(budget_text)
    unused = {budget.pattern for budget in budgets}
    problems = []
    print("registers stack spills divisions  loads by bytes           kernel")
    for kernel in read_kernels(ptx, log):
        loads = " ".join(f"{size}:{count}" for size, count in sorted(kernel.loads.items()))
        print(
            f"{kernel.registers:9} {kernel.stack:5} {kernel.spills:6} {kernel.divisions:9}  "
            f"{loads:24} {kernel.name[:90]}"
        )
        # A kernel that only builds a table, once, has no budget.
        budget = next((b for b in budgets if re.match(b.pattern, kernel.name)), None)
        if budget is not None:
            unused.discard(budget.pattern)
            problems += [f"{kernel.name}: {excess}" for excess in excesses(kernel, budget)]
    problems += [f"{pattern}: there is no such kernel" for pattern in sorted(unused)]
    for problem in problems:
        print("over budget:", problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())

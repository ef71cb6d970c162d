"""What GPU builds rely on and no kernel shows: the headers' guards, and the gate on budgets.

usage: gpu_tools_test.py COMPILER...
"""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMPILER = sys.argv[1:]


def compiler_output(header, stubs, *flags):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in stubs.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        command = [*COMPILER, "-std=c++20", "-I", folder, "-I", ROOT / "include", *flags, "-x", "c++", "-"]
        done = subprocess.run(command, input=f"#include <{header}>\n", capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr


class Headers(unittest.TestCase):
    def warning(self, version, *macros):
        flags = ["-fsyntax-only", "-Werror", f"-DKOKKOS_VERSION={version}", *(f"-D{m}" for m in macros)]
        status, text = compiler_output("latkit/core/detail/kokkos_versions.hpp", {"Kokkos_Macros.hpp": ""}, *flags)
        self.assertEqual(status, 0, text)
        return text

    def test_known_bad_kokkos_gets_a_warning_that_stops_no_build(self):
        cuda, hip, thirteen = "KOKKOS_ENABLE_CUDA", "KOKKOS_ENABLE_HIP", "__CUDACC_VER_MAJOR__=13"
        self.assertIn("cudaMallocAsync", self.warning(40400, cuda, "KOKKOS_ENABLE_IMPL_CUDA_MALLOC_ASYNC"))
        self.assertIn("GPU 0", self.warning(40501, hip))
        self.assertIn("4.7.01", self.warning(40700, cuda, thirteen))
        self.assertEqual(self.warning(40701, cuda, thirteen), "")
        self.assertEqual(self.warning(40600, hip), "")
        self.assertEqual(self.warning(40400, hip, "LATKIT_NO_VERSION_WARNINGS"), "")

    def test_nvcc_on_arm_never_sees_neon(self):
        def sees_neon(*flags):
            stubs = {"arm_neon.h": "neon_was_included\n"}
            arm = ["-E", "-P", "-U__SSE2__", "-D__aarch64__", "-D__ARM_NEON"]
            status, text = compiler_output("latkit/core/hash.hpp", stubs, *arm, *flags)
            self.assertEqual(status, 0, text[-2000:])
            return "neon_was_included" in text

        self.assertTrue(sees_neon())
        self.assertFalse(sees_neon("-D__CUDACC__"))


class Budgets(unittest.TestCase):
    def verdict(self, code="", helper="", registers=32, stack=0, spills=0, load="v4.f32", name="Copy"):
        ptx = (
            f".func helper()\n{{\n{helper}\n}}\n"
            f".entry {name}(\n.param .u64 p\n)\n.maxntid 256, 1, 1\n"
            f"{{\nld.global.{load} a, [p];\n{code}\ncall.uni helper, ();\n}}\n"
        )
        log = (
            f"Compiling entry function '{name}' for 'sm_90'\n"
            f"{stack} bytes stack frame, {spills} bytes spill stores\nUsed {registers} registers\n"
        )
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, part) for part in ("budgets", "ptx", "log")]
            for path, text in zip(paths, ("# A comment.\n32 0 16 0 Copy\n", ptx, log), strict=True):
                path.write_text(text, encoding="utf-8")
            gate = [sys.executable, ROOT / "tools/gpu/check_kernels.py", *paths]
            done = subprocess.run(gate, capture_output=True, text=True)
        return done.returncode, done.stdout

    def test_each_excess_fails_the_gate(self):
        division = "div.s32 a, b, c;\n"
        self.assertEqual(self.verdict(code=16 * division)[0], 0)
        for words, excess in {
            "33 registers": {"registers": 33},
            "8 bytes of stack": {"stack": 8},
            "4 bytes of spills": {"spills": 4},
            "17 divisions": {"code": 16 * division, "helper": division},
            "1 loads of 1 byte": {"code": "ld.global.nc.u8 a, [p];"},
            "1 loads of 2 bytes": {"code": "ld.u16 a, [p];"},
            "no load of 16 bytes": {"load": "f64"},
            "no such kernel": {"name": "Other"},
        }.items():
            status, text = self.verdict(**excess)
            self.assertEqual(status, 1, words)
            self.assertIn(words, text)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])

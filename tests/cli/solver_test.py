"""The domain-wall example, which checks itself. usage: solver_test.py MPIRUN LATKIT EXAMPLE TEST_CLASS"""
import re
import sys

from running import Case, run_group

EXAMPLE = sys.argv[3]


class Solver(Case):
    def test_modes_from_two_ranks_deflate_a_solve_on_three(self):
        print(self.run_program(EXAMPLE, "modes", self.tmp, ranks=2).stdout)
        self.latkit("verify", self.tmp / "modes", "--deep")
        said = self.run_program(
            EXAMPLE, "solve", self.tmp, "sources=1", f"gauge={self.tmp}/links.nersc", ranks=3
        ).stdout
        print(said)
        saved, by_exact = map(int, re.search(r"saves (\d+) of the (\d+)", said).groups())
        self.assertGreaterEqual(saved, 0.9 * by_exact)
        self.assertGreater(by_exact, 50)
        fields = self.facts("info", self.tmp / "propagators")["fields"]
        self.assertEqual([field["sparse"] for field in fields], [False, True])
        self.latkit("verify", self.tmp / "propagators")

    def test_wrong_options_are_named(self):
        self.assertIn("mass=x", self.run_program(EXAMPLE, "modes", self.tmp, "mass=x", status=1).stderr)
        self.assertIn("links.nersc", self.run_program(EXAMPLE, "solve", self.tmp, status=1).stderr)


if __name__ == "__main__":
    run_group()

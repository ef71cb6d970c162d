"""The GENE example. usage: gene_test.py MPIRUN LATKIT EXAMPLE TEST_CLASS"""
import re
import sys

from running import Case, run_group

EXAMPLE = sys.argv[3]
GRID = "24.4.6.8.3.2"


class Gene(Case):
    def last_step(self, *words, ranks):
        """The step, the time and the free energy at the end of a run, and all that it said."""
        said = self.run_program(EXAMPLE, GRID, "amplitude=10", *words, ranks=ranks).stdout
        step, time, energy = re.findall(r"step (\d+), time (\S+): free energy (\S+)", said)[-1]
        return int(step), float(time), float(energy), said

    def test_it_agrees_with_theory(self):
        for ranks in (1, 4):
            said = self.run_program(EXAMPLE, "check", ranks=ranks).stdout
            print(said)
            for check in ("Landau damping rate", "against J0", "under the E x B term"):
                self.assertIn(check, said)

    def test_it_restarts_on_another_number_of_ranks(self):
        whole = self.last_step("steps=6", ranks=1)
        half = self.last_step("steps=3", f"save={self.tmp}/f.npy", ranks=2)
        rest = self.last_step("steps=3", f"load={self.tmp}/f.npy", ranks=3)
        self.assertEqual(rest[:2], whole[:2])
        self.assertAlmostEqual(rest[2] / whole[2], 1, delta=1e-11)
        self.assertGreater(abs(half[2] / whole[2] - 1), 1e-3)
        self.assertRegex(rest[3], r"\nstep +3 .*\n  right-hand side +12 (.*\n)+      E x B ")

    def test_wrong_options_are_named(self):
        self.assertIn("steps=x", self.run_program(EXAMPLE, "steps=x", status=2).stderr)
        said = self.run_program(EXAMPLE, GRID, "dt=1e9", "steps=9", f"save={self.tmp}/f.npy", status=1).stdout
        self.assertIn("unstable", said)
        self.assertFalse((self.tmp / "f.npy").exists())


if __name__ == "__main__":
    run_group()

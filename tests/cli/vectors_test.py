"""`convert` on eigenvectors. usage: vectors_test.py MPIRUN LATKIT TEST_CLASS"""
import array
import json
import math
import shutil
import unittest
from pathlib import Path

from running import FIXTURES, Case, run_group, tree

# 3 eigenvectors in a basis of 6 that is not orthonormal, on 2.2.2.4.1 in four blocks.
GOLDEN = Path(__file__).resolve().parents[1] / "golden" / "cevec-index-v1"
SCIDAC = FIXTURES / "scidac"


def numbers(path):
    """Those of a .npy file of complex numbers."""
    data = Path(path).read_bytes()
    start = 10 + int.from_bytes(data[8:10], "little")
    reals = array.array("d" if b"c16" in data[:start] else "f", data[start:])
    return [complex(*pair) for pair in zip(reals[::2], reals[1::2], strict=True)]


def distance(found, expected):
    lost = sum(abs(a - b) ** 2 for a, b in zip(found, expected, strict=True))
    return math.sqrt(lost / sum(abs(b) ** 2 for b in expected))


class VectorCase(Case):
    def convert(self, source, name, to, *options, **run):
        return self.facts("convert", source, self.tmp / name, "--to", to, *options, **run)

    def record(self, path, number):
        self.latkit("dump", path, "--number", number, "-o", self.tmp / "record", "--force")
        return numbers(self.tmp / "record.npy")

    def mode(self, source, number, *options):
        """One eigenvector of a compressed set."""
        self.convert(source, "expanded", "grid", "--force", *options)
        return self.record(self.tmp / "expanded", number)

    def refused(self, source, name, to, *options, status=2):
        before = tree(self.tmp)
        cause = self.convert(source, name, to, *options, status=status)["error"]["cause"]
        self.assertEqual(tree(self.tmp), before)
        return cause


class Conversions(VectorCase):
    def setUp(self):
        super().setUp()
        self.set = shutil.copytree(GOLDEN, self.tmp / "set")

    def golden_modes(self):
        """From the set's arrays, by the definition. Each block is 48 consecutive elements."""
        self.latkit("dump", self.set, "-o", self.tmp / "arrays")
        basis, coarse = (numbers(self.tmp / "arrays" / name) for name in ("basis.npy", "coarse.npy"))
        return [[sum(coarse[24 * j + 6 * (k // 48) + i] * basis[192 * i + k] for i in range(6)) for k in range(192)]
                for j in range(3)]

    def test_a_set_is_expanded_and_compressed_again(self):
        modes = self.golden_modes()
        self.assertEqual(self.convert(self.set, "pack.bin", "hadrons", ranks=3)["vectors"], 3)
        self.assertLess(distance(self.record(self.tmp / "pack.bin", 2), modes[2]), 1e-6)
        facts = self.convert(self.tmp / "pack.bin", "again", "cevec", "--block", "2.2.2.2", "--basis", 2, ranks=2)
        self.assertLess(max(facts["errors"][:2]), 1e-6)
        self.assertAlmostEqual(facts["errors"][2], distance(self.mode(self.tmp / "again", 2), modes[2]), 5)
        self.assertIn("GPT cannot read", facts["notices"][0])
        self.assertEqual((self.tmp / "again/eigen-values.txt").read_bytes(), (GOLDEN / "eigen-values.txt").read_bytes())
        self.assertTrue(self.facts("verify", self.tmp / "again", "--deep")["ok"])

    def test_every_compressed_form_holds_the_same_vectors(self):
        expected = self.golden_modes()[1]
        self.convert(self.set, "container", "gpt-lc", "--precision", 64, ranks=2)
        facts = self.convert(self.tmp / "container", "packs.20", "hadrons-lc", ranks=3)
        self.assertEqual([Path(path).name for path in facts["paths"]], ["packs_fine.20.bin", "packs_coarse.20.bin"])
        self.assertEqual(facts["precision"], 64)
        self.assertIn("not orthonormal", facts["notices"][0])
        self.convert(self.tmp / "packs", "back", "cevec")
        self.assertLess(distance(self.mode(self.tmp / "back", 1), expected), 1e-5)

    def test_a_format_without_parity_gets_zeros_on_the_even_sites(self):
        self.assertIn("zeros beside the odd", self.convert(self.set, "qio", "scidac", ranks=2)["notices"][1])
        whole = self.record(self.tmp / "qio", 1)
        is_odd = [sum(site >> shift & 1 for shift in range(4)) % 2 == 1 for site in range(32)]
        self.assertEqual({z for k, z in enumerate(whole) if not is_odd[k // 12]}, {0})
        self.assertLess(distance([z for k, z in enumerate(whole) if is_odd[k // 12]], self.golden_modes()[1]), 1e-6)

    def test_the_first_vectors_keep_their_bits(self):
        self.convert(self.set, "first", "cevec", "--nmax", 2, "--layout", "1.1.1.2", ranks=2)
        for name, data in tree(self.tmp / "first").items():
            if name.endswith(".compressed"):
                self.assertTrue((GOLDEN / name).read_bytes().startswith(data))
        facts = self.facts("info", self.tmp / "first")
        self.assertEqual([facts[key] for key in ("nbasis", "neig", "eigenvalues")], [6, 2, 2])

    def test_eigenvalues_come_from_a_file_where_the_format_has_none(self):
        self.assertIn("no place", self.convert(self.set, "quda", "quda-vectors")["notices"][0])
        values = self.tmp / "values.txt"
        values.write_bytes(b"\xef\xbb\xbf0.5\r\n0.75\r\n")
        how = ["--block", "2.2.2.2", "--basis", 3, "--eigenvalues", values]
        self.assertIn("2 eigenvalues for 3", self.refused(self.tmp / "quda", "out", "cevec", *how))
        values.write_bytes(values.read_bytes() + b"1.5")
        text = self.latkit("convert", self.tmp / "quda", self.tmp / "out", "--to", "cevec", *how).stdout
        self.assertRegex(text, r"\n +2 +\d\.\d+e-0[78]\n")
        self.assertEqual([*map(float, (self.tmp / "out/eigen-values.txt").read_text().split())], [3, 0.5, 0.75, 1.5])

    def test_what_cannot_be_done_is_refused_and_changes_nothing(self):
        pack = self.tmp / "pack.bin"
        self.convert(self.set, pack.name, "hadrons")
        how = ["--block", "2.2.2.2", "--basis", 2]
        self.assertIn("give the block", self.refused(pack, "out", "cevec"))
        self.assertIn("do not divide", self.refused(pack, "out", "cevec", "--block", "2.2.2.3", "--basis", 2))
        self.assertIn("is an input", self.refused(self.set, "set", "cevec", "--nmax", 1, "--force"))
        self.assertIn("is an input", self.refused(self.set, "set/00/0000000000.compressed", "grid", "--force"))
        self.assertIn("compressed already", self.refused(self.set, "out", "gpt-lc", "--block", "2.2.2.4"))
        self.assertIn("hadrons-lc or gpt-lc", self.refused(self.set, "out", "cevec", "--precision", 64))
        data = bytearray(pack.read_bytes())
        data[-1000] ^= 1
        pack.write_bytes(data)
        # The output is looked at before the damage is met.
        self.assertIn("overwriting", self.refused(pack, "set", "cevec", *how))
        for to in ("cevec", "hadrons-lc", "gpt-lc"):
            self.assertIn("checksum", self.refused(pack, "out", to, *how, status=1))


@unittest.skipUnless(SCIDAC.is_dir(), "no fixtures")
class VectorFixtures(VectorCase):
    def test_hadrons_packs_become_a_cevec_set(self):
        facts = self.convert(SCIDAC / "hadrons-lc_fine.1000.bin", "set", "cevec", ranks=2)
        self.assertEqual([facts[key] for key in ("from", "dims", "block")], ["hadrons-lc", [6, 4, 4, 8, 4], [2] * 5])
        grids = self.record(SCIDAC / "hadrons-lc_mode3.1000.bin", 0)
        self.assertLess(distance(self.mode(self.tmp / "set", 3), grids), 3e-7)

    def test_milcs_vectors_go_to_a_format_that_holds_them(self):
        source = SCIDAC / "milc-eigenvectors-12.scidac"
        how = ["--block", "2.2.2.2", "--basis", 12]
        self.assertIn("hadrons-lc or gpt-lc", self.refused(source, "set", "cevec", *how))
        facts = self.convert(source, "set", "hadrons-lc", *how, ranks=3)
        self.assertEqual([facts[key] for key in ("parity", "components", "dims")], ["even", 3, [4] * 4])
        whole = self.record(source, 11)
        is_even = [sum(site >> shift & 1 for shift in (0, 2, 4, 6)) % 2 == 0 for site in range(256)]
        half = [z for k, z in enumerate(whole) if is_even[k // 3]]
        self.assertLess(distance(self.mode(self.tmp / "set", 11), half), 1e-6)

    def test_a_set_of_gpt_expands_to_gpts_own_figures(self):
        source = FIXTURES / "cevec" / "files_2112"
        self.assertIn("dims", self.refused(source, "out", "gpt"))
        promoted = json.loads((source / "case.json").read_text())["promoted"][-1]
        found = self.mode(source, promoted["vector"], "--dims", "8.4.4.8")
        for spot in promoted["spots"]:
            self.assertAlmostEqual(found[12 * spot["site"] + spot["component"]], complex(*spot["value"]), 4)


if __name__ == "__main__":
    run_group()

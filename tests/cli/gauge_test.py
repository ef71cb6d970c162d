"""The commands on gauge files. usage: gauge_test.py MPIRUN LATKIT EXAMPLE TEST_CLASS"""
import ast
import hashlib
import json
import re
import shutil
import struct
import sys
import unittest
import zlib
from pathlib import Path
from xml.etree import ElementTree

from running import FIXTURES, Case, run_group

EXAMPLE = sys.argv[3]
GOLDEN = Path(__file__).resolve().parents[1] / "golden" / "gauge"
REAL = FIXTURES / "gauge-files"
OWN_FORMATS = FIXTURES / "milc-openqcd"


def lime_records(path):
    """(type, flags, data) of each record."""
    rest, records = path.read_bytes(), []
    while rest:
        magic, version, flags, length, name = struct.unpack_from(">IHHQ128s", rest)
        assert (magic, version) == (0x456789AB, 1)
        records.append((name.rstrip(b"\0").decode(), flags, rest[144:144 + length]))
        rest = rest[144 + length + -length % 8:]
    return records


def scidac_sum(payload, site_bytes, modulus):
    total = 0
    for site in range(len(payload) // site_bytes):
        shifted = zlib.crc32(payload[site * site_bytes:][:site_bytes]) << site % modulus
        total ^= shifted & 0xFFFFFFFF | shifted >> 32
    return f"{total:8x}"


def read_npy(path):
    """The type, the shape and the data."""
    contents = path.read_bytes()
    end = 10 + struct.unpack_from("<H", contents, 8)[0]
    header = ast.literal_eval(contents[10:end].decode())
    assert not header["fortran_order"]
    return header["descr"], header["shape"], contents[end:]


class GaugeCommands(Case):
    def setUp(self):
        super().setUp()
        self.file = shutil.copy(GOLDEN / "2x1x1x2.nersc", self.tmp / 'a "file" ü')
        self.header, self.payload = self.file.read_bytes().split(b"END_HEADER\n")

    def test_info(self):
        facts = self.facts("info", self.file, ranks=3)
        self.assertEqual([facts[k] for k in ("format", "dims", "precision", "rows")], ["nersc", [2, 1, 1, 2], 32, 3])
        self.assertEqual(facts["checksum"], f"{sum(struct.unpack('>288I', self.payload)) % 2**32:08x}")
        self.assertAlmostEqual(facts["plaquette"], facts["stated_plaquette"], 12)
        self.assertIn(["NOTE", "a < b"], facts["entries"])

    def test_ildg_has_qios_records_and_well_formed_xml(self):
        self.latkit("convert", self.file, self.tmp / "ildg", "--to", "ildg", ranks=2)
        records = lime_records(self.tmp / "ildg")
        self.assertEqual([(name, flags) for name, flags, _ in records], [
            ("scidac-private-file-xml", 0x8000), ("scidac-file-xml", 0x4000),
            ("scidac-private-record-xml", 0x8000), ("scidac-record-xml", 0), ("ildg-format", 0),
            ("ildg-data-lfn", 0), ("ildg-binary-data", 0), ("scidac-checksum", 0x4000)])
        xml = [ElementTree.fromstring(records[i][2].rstrip(b"\0")) for i in (0, 1, 2, 3, 4, 7)]
        self.assertIn("a < b", xml[3].itertext())
        payload = records[6][2]
        self.assertEqual(struct.unpack(">288d", payload), struct.unpack(">288f", self.payload))
        self.assertEqual([xml[5].findtext(tag) for tag in ("suma", "sumb")],
                         [scidac_sum(payload, 576, modulus) for modulus in (29, 31)])
        self.latkit("convert", self.tmp / "ildg", self.tmp / "back", "--to", "nersc", "--precision", 32)
        self.assertEqual((self.tmp / "back").read_bytes(), self.file.read_bytes())

    def test_list_and_dump_take_each_configuration(self):
        self.latkit("convert", self.file, self.tmp / "two-rows", "--to", "ildg", "--two-rows")
        both, out = self.tmp / "both", self.tmp / "links.npy"
        both.write_bytes((GOLDEN / "2x1x1x2.ildg").read_bytes() + (self.tmp / "two-rows").read_bytes())
        self.assertEqual(self.latkit("list", both, ranks=2).stdout,
                         "0 ildg gauge field on 2.1.1.2, 3 rows, 32 bits, big-endian\n"
                         "1 ildg gauge field on 2.1.1.2, 2 rows, 64 bits, big-endian\n")
        self.assertEqual([entry["format"] for entry in self.facts("list", self.file)["configurations"]], ["nersc"])
        reals = struct.unpack(">288f", self.payload)
        self.latkit("dump", both, "-o", self.tmp / "links", ranks=3)
        self.assertEqual(read_npy(out), ("<c8", (2, 1, 1, 2, 4, 3, 3), struct.pack("<288f", *reals)))
        self.assertIn("--force", self.latkit("dump", both, "--number", 1, "-o", out, status=2).stderr)
        self.latkit("dump", both, "--number", 1, "-o", out, "--force")
        kind, _, data = read_npy(out)
        self.assertEqual(kind, "<c16")
        self.assertLess(max(abs(a - b) for a, b in zip(struct.unpack("<288d", data), reals, strict=True)), 1e-6)
        self.assertIn("no number 2", self.latkit("dump", both, "--number", 2, "-o", out, status=2).stderr)
        self.assertIn("--field", self.latkit("dump", both, "--field", "u", "-o", out, status=2).stderr)
        shutil.copy(both, out)
        self.latkit("dump", out, "-o", out, "--force", status=2)
        self.assertEqual(out.read_bytes(), both.read_bytes())

    def test_milc_and_openqcd_hold_what_they_can(self):
        wide, milc = self.tmp / "wide", self.tmp / "milc"
        self.latkit("convert", self.file, wide, "--to", "nersc")
        self.assertIn("rounded", self.latkit("convert", wide, milc, "--to", "MILC").stderr)
        self.assertEqual(milc.read_bytes()[96:], self.payload)
        self.assertIn("even", self.latkit("convert", milc, self.tmp / "out", "--to", "openqcd", status=2).stderr)
        milc.write_bytes(struct.pack("<i", 23209) + self.payload)
        self.assertIn("staggered propagator", self.latkit("verify", milc, status=2).stderr)

    def test_damage_and_wrong_usage(self):
        good, out = self.file.read_bytes(), self.tmp / "out"
        self.assertIn("--force", self.latkit("convert", self.file, self.file, "--to", "ildg", status=2).stderr)
        self.latkit("info", self.file, "--dims", "2.2.2.2", status=2)
        self.latkit("index", self.file, status=2)
        self.file.write_bytes(good[:-1])
        self.assertIn("truncated", self.latkit("verify", self.file, ranks=2, status=1).stderr)
        self.file.write_bytes(good[:-1] + bytes([good[-1] ^ 1]))
        self.assertIn("checksum", self.facts("verify", self.file, status=1)["damaged"][0]["cause"])
        self.latkit("convert", self.file, out, "--to", "nersc", status=1)
        self.latkit("dump", self.file, "-o", out, status=1)
        self.assertEqual(list(self.tmp.iterdir()), [self.file])
        self.assertIn("checksum", self.latkit("convert", self.file, out, "--to", "nersc", "--no-verify").stderr)


@unittest.skipUnless(REAL.is_dir() and OWN_FORMATS.is_dir(), "no gauge files among the fixtures")
class RealGaugeFiles(Case):
    def test_a_bare_file_needs_its_lattice(self):
        bare = REAL / "julia-4x4x2x2-bare.ildg"
        self.assertIn("--dims", self.latkit("info", bare, status=2).stderr)
        self.assertIn("4.4.2.2", self.latkit("list", bare, "--dims", "4.4.2.2").stdout)
        facts = self.facts("verify", bare, "--dims", "4.4.2.2")
        self.assertAlmostEqual(facts["plaquette"], 0.583296079127, 11)
        self.assertEqual(facts["verified_by"], "no")

    def test_a_wrong_plaquette_is_told_from_a_wrong_checksum(self):
        smeared = REAL / "simulateqcd-8x8x8x4-not-unitary.nersc"
        self.assertAlmostEqual(self.facts("info", smeared)["plaquette"], -0.407127281226, 11)
        self.assertIn("the checksum is right", self.latkit("verify", smeared, status=1).stderr)
        self.latkit("verify", smeared, "--no-plaquette")

    def test_links_pass_through_every_format(self):
        name = "milc-4x4x4x8-be.milc"
        known = json.loads((OWN_FORMATS / "expected.json").read_text())[name]
        path = OWN_FORMATS / name
        for step, form in enumerate(["openqcd", "ildg", "openqcd", "nersc", "milc"]):
            facts = self.facts("convert", path, self.tmp / str(step), "--to", form, ranks=1 + step % 3)
            self.assertEqual(facts["format"], form)
            path = self.tmp / str(step)
        self.assertEqual(self.facts("verify", path)["checksum"], known["sums"])
        self.latkit("dump", path, "-o", self.tmp / "links")
        _, shape, data = read_npy(self.tmp / "links.npy")
        self.assertEqual((shape, hashlib.sha256(data).hexdigest()), ((8, 4, 4, 4, 4, 3, 3), known["sha256"]))

    def test_openqcd_is_known_by_its_length_or_its_first_link(self):
        sound = OWN_FORMATS / "openqcd-4x4x4x4-open.cnfg"
        facts = self.facts("info", sound)
        self.assertEqual((facts["format"], facts["stated_checksum"]), ("openqcd", None))
        self.assertAlmostEqual(facts["plaquette"], facts["stated_plaquette"], 15)
        (self.tmp / "cut").write_bytes(sound.read_bytes()[:-100])
        self.assertIn("truncated", self.latkit("verify", self.tmp / "cut", status=1).stderr)

    def test_the_example(self):
        done = self.run_program(EXAMPLE, REAL / "toolbox-8x8x8x4-3x3-f64be.nersc", ranks=2)
        self.assertAlmostEqual(float(re.search(r"plaquette (\S+)", done.stdout)[1]), 0.503866446950, 11)


if __name__ == "__main__":
    run_group()

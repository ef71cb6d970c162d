"""The commands on field files. usage: field_files_test.py MPIRUN LATKIT TEST_CLASS"""
import hashlib
import json
import struct
import unittest
import zipfile
import zlib

from running import FIXTURES, Case, pack_qar, run_group, tree

VALUES = range(2 * 2 * 1 * 4 * 6)


def qlattice_field():
    """Three complex doubles on each site of 2.2.1.4."""
    data = struct.pack(f">{len(VALUES)}d", *VALUES)
    extents = "".join(f"total_site[{axis}] = {extent}\n" for axis, extent in enumerate([2, 2, 1, 4]))
    keys = f"{extents}multiplicity = 3\nsizeof(M) = 16\nfield_crc32 = {zlib.crc32(data):08X}\n"
    return f"BEGIN_FIELD_HEADER\nfield_version = 1.0\n{keys}END_HEADER\n".encode() + data


def dumped(path):
    header, _, data = path.read_bytes()[10:].partition(b"\n")
    return header.decode(), data


class FieldFileCommands(Case):
    def setUp(self):
        super().setUp()
        (self.tmp / "job").mkdir()
        self.file = self.tmp / "job" / "any name"
        self.file.write_bytes(qlattice_field())

    def check_dump(self, path, *options, ranks=1):
        self.latkit("dump", path, "--number", 0, "-o", self.tmp / "out", "--force", *options, ranks=ranks)
        header, data = dumped(self.tmp / "out.npy")
        self.assertIn("'<c16', 'fortran_order': False, 'shape': (4, 1, 2, 2, 3)", header)
        self.assertEqual(data, struct.pack(f"<{len(VALUES)}d", *VALUES))

    def test_type_is_asked_for_and_archives_are_searched(self):
        self.assertEqual(self.facts("info", self.file)["dims"], [2, 2, 1, 4])
        self.assertIn("--type", self.latkit("dump", self.file, "-o", self.tmp / "out", status=2).stderr)
        pack_qar(self.tmp / "job")
        self.assertEqual(self.latkit("list", self.file).stdout, "0\t3 x 16 bytes on 2.2.1.4\n")
        self.check_dump(self.file, "--type", "C128", ranks=3)
        onto_archive = ("convert", self.file, self.tmp / "job.qar", "--to", "grid", "--type", "f64", "--force")
        self.assertIn("is an input", self.latkit(*onto_archive, status=2).stderr)

    def test_conversions_come_back_to_the_same_bytes(self):
        gpt, back = self.tmp / "gpt", self.tmp / "back"
        self.latkit("convert", self.file, gpt, "--to", "gpt", "--type", "c128", "--layout", "1.2.1.2", ranks=2)
        self.assertIn("--force", self.latkit("convert", gpt, self.file, "--to", "grid", status=2).stderr)
        with zipfile.ZipFile(self.tmp / "packed.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in tree(gpt).items():
                archive.writestr("packed/" + name, data)
        (self.tmp / "gpt.zip").write_text("a real folder needs no archive")
        self.latkit("verify", gpt)
        self.latkit("convert", self.tmp / "packed.zip", self.tmp / "qio", "--to", "scidac", "--layout", "2.1.1.1")
        self.latkit("convert", self.tmp / "qio", back, "--to", "qlat-field")
        self.assertEqual(back.read_bytes(), qlattice_field())

    def test_damage_exits_1_and_other_kinds_2(self):
        self.file.write_bytes(qlattice_field()[:-1] + b"x")
        self.assertEqual(self.facts("verify", self.file, ranks=2, status=1)["damaged_records"], [0])
        self.assertIn("--deep is not for", self.latkit("verify", self.file, "--deep", status=2).stderr)
        self.file.write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(500))
        self.assertIn("any name: is an HDF5 file", self.latkit("verify", self.file, status=2).stderr)


@unittest.skipUnless((FIXTURES / "scidac").is_dir(), "the folder of other programs' files is absent")
class RealFieldFiles(Case):
    def test_each_family(self):
        pack = FIXTURES / "scidac" / "hadrons-pack.1000.bin"
        self.assertEqual(self.facts("info", pack)["eigenvalues"], [1 / 3000, 2 / 3000])
        self.latkit("dump", pack, "--number", 1, "-o", self.tmp / "v", ranks=2)
        header, data = dumped(self.tmp / "v.npy")
        self.assertIn("(2, 8, 4, 4, 3, 12)", header)
        stated = json.loads((FIXTURES / "scidac" / "expected.json").read_text())
        self.assertEqual(hashlib.sha256(data).hexdigest(), stated[pack.name][1]["sha256"])
        self.assertEqual(self.facts("verify", FIXTURES / "scidac" / "grid-three-fields.scidac")["good_records"], 3)
        self.assertIn("/[2, 0, 2, 2]/propagator\n", self.latkit("list", FIXTURES / "gpt-files" / "exact").stdout)

    def test_links_beside_other_fields(self):
        mixed = FIXTURES / "gauge-files" / "qio-8x4x4x4-three-fields.scidac"
        self.assertIn("plaquette", self.facts("info", mixed))
        self.assertEqual(len(self.facts("list", mixed)["records"]), 3)


if __name__ == "__main__":
    run_group()

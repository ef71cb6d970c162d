"""The commands on tables, point lists and their archives. usage: tables_test.py MPIRUN LATKIT TEST_CLASS"""
import hashlib
import json
import shutil
import struct
import unittest
import zlib
from pathlib import Path

from running import FIXTURES, Case, pack_qar, run_group

GOLDEN = Path(__file__).resolve().parents[1] / "golden"
REAL = FIXTURES / "qlattice-files"


def table_of(*numbers):
    data = struct.pack(f"<{len(numbers)}d", *numbers)
    header = '#!/usr/bin/env lat-io-glimpse\ndata_size\n%d\nndim: 1\n"t\\"[%d]: "ü"\ncrc32: %08x\nEND_HEADER\n'
    return (header % (len(data), len(numbers), zlib.crc32(data))).encode() + data


def npy_parts(path):
    header, _, data = path.read_bytes()[10:].partition(b"\n")
    return header.decode(), data


class TableCommands(Case):
    def archive(self):
        (self.tmp / "job").mkdir()
        for name, data in {"a.lat": table_of(1, 2), "a.txt": b"note", "b ; 1.lat": table_of(3)}.items():
            (self.tmp / "job" / name).write_bytes(data)
        pack_qar(self.tmp / "job")
        return self.tmp / "job.qar"

    def test_table(self):
        file = self.tmp / "any name"
        file.write_bytes(table_of(1, 2))
        self.assertEqual(self.facts("info", file)["axes"], [{"name": "t\\", "size": 2, "labels": ["ü"]}])
        self.assertEqual(self.facts("verify", file, ranks=2)["verified_by"], "crc")
        self.latkit("dump", file, "--number", 0, "-o", self.tmp / "out")
        self.assertEqual(npy_parts(self.tmp / "out.npy")[1], struct.pack("<2d", 1, 2))
        self.assertIn("--force", self.latkit("dump", file, "-o", self.tmp / "out.npy", status=2).stderr)
        self.latkit("dump", file, "--number", 1, "-o", self.tmp / "other", status=2)
        self.latkit("convert", file, self.tmp / "other", "--to", "txt", status=2)
        file.write_bytes(table_of(1, 2)[:-1] + b"!")
        self.assertIn("CRC", self.facts("verify", file, status=1)["error"]["cause"])
        self.latkit("dump", file, "-o", self.tmp / "out", "--force", status=1)
        self.latkit("dump", file, "-o", self.tmp / "out", "--force", "--no-verify")

    def test_points(self):
        typed, table, text = self.tmp / "typed", self.tmp / "p.lati", self.tmp / "p.txt"
        typed.write_bytes(b"2\r\n0 1 2 3 4\r\n\r\n1 1 2 3 4")
        self.assertIn("--dims", self.latkit("convert", typed, table, "--to", "lati", status=2).stderr)
        self.latkit("convert", typed, table, "--to", "lati", "--dims", "4.4.4.8")
        facts = self.facts("list", table)
        self.assertEqual((facts["dims"], facts["points"]), ([4, 4, 4, 8], [[1, 2, 3, 4]] * 2))
        self.latkit("convert", table, text, "--to", "txt", "--dims", "4.4.4.4", status=2)
        self.latkit("convert", table, text, "--to", "txt")
        self.assertEqual(text.read_text(), "2\n    0      1   2   3   4\n    1      1   2   3   4\n")
        typed.write_bytes(b"2\n0 1 2 3 4\n")
        self.latkit("verify", typed, status=1)

    def test_archive(self):
        archive, out = self.archive(), self.tmp / "out.lat"
        self.assertEqual(self.latkit("list", archive).stdout, "a.lat\na.txt\nb ; 1.lat\n")
        self.assertIn("--number", self.latkit("convert", archive, out, "--to", "lat", status=2).stderr)
        self.latkit("convert", archive, out, "--to", "lat", "--number", 1)
        self.assertTrue(out.read_bytes().endswith(b"END_HEADER\n" + struct.pack("<d", 3)))
        self.latkit("convert", self.tmp / "job" / "a.lat", archive, "--to", "lat", "--force", status=2)
        archive.write_bytes(archive.read_bytes().replace(struct.pack("<d", 2), struct.pack("<d", 4)))
        facts = self.facts("verify", archive, status=1, ranks=3)
        self.assertEqual([member["damaged"] for member in facts["members"]], [True, False, False])
        self.assertEqual(facts["error"]["path"], str(self.tmp / "job" / "a.lat"))
        self.latkit("dump", archive, "--field", "b ; 1.lat", "-o", self.tmp / "sound")

    def test_a_packed_set_stays_a_set(self):
        shutil.copytree(GOLDEN / "fields-flushed-v1", self.tmp / "set")
        (self.tmp / "set" / "extra.lat").write_bytes(table_of(1))
        pack_qar(self.tmp / "set")
        self.assertEqual(self.facts("info", self.tmp / "set.qar")["format"], "fields")


@unittest.skipUnless(REAL.is_dir(), "LATKIT_FIXTURES has no qlattice-files")
class RealTables(Case):
    def test_dumps(self):
        expected = json.loads((REAL / "expected.json").read_text())
        cases = [(name, 0, expected[name]) for name in expected if ".lat" in name or name == "psel.txt"]
        members = list(expected["psel-prop.qar"]["members"].values())
        cases += [("psel-prop.qar", number, members[number]) for number in (0, 1)]
        types = {"complex128": "c16", "complex64": "c8", "float64": "f8", "int32": "i4", "int64": "i8"}
        for name, number, facts in cases:
            self.latkit("dump", REAL / name, "--number", number, "-o", self.tmp / "out", "--force")
            header, data = npy_parts(self.tmp / "out.npy")
            self.assertIn(f"'<{types[facts['dtype']]}', 'fortran_order': False", header)
            self.assertIn(f"'shape': {tuple(facts['shape'])}", header)
            self.assertEqual(hashlib.sha256(data).hexdigest(), facts["sha256"])
        self.assertEqual(self.facts("verify", REAL / "psel-prop.qar")["notices"], [])


if __name__ == "__main__":
    run_group()

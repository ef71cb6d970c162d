"""The commands on checkpoints. usage: checkpoints_test.py MPIRUN LATKIT TEST_CLASS"""
from pathlib import Path

import numpy as np
from running import Case, run_group

GOLDEN = Path(__file__).resolve().parents[1] / "golden" / "npy"


class CheckpointCommands(Case):
    def test_info_shows_the_attributes_that_numpy_ignores(self):
        np.testing.assert_array_equal(np.load(GOLDEN / "odd-v2.npy"), np.load(GOLDEN / "odd-v1.npy"))
        facts = self.facts("info", GOLDEN / "odd-v2.npy")
        self.assertEqual((facts["type"], facts["shape"], facts["parity"]), ("<f8", [3, 2, 2], "odd"))
        self.assertEqual(facts["attributes"], {"step": 1200, "time": 0.1, "species": 'D² "ions"\n',
                                               "grid": [4, -2, 1 << 40], "weights": [0.5, -1e300]})
        text = self.latkit("info", GOLDEN / "odd-v2.npy").stdout
        self.assertIn("step = 1200\n", text)
        self.assertIn("time = 0.1\n", text)

    def test_verify_and_compress_check_the_crc(self):
        file = self.tmp / "f.npy"
        data = bytearray((GOLDEN / "odd-v2.npy").read_bytes())
        file.write_bytes(data)
        self.assertEqual(self.facts("verify", file, ranks=3)["verified_by"], "crc")
        self.latkit("compress", file, self.tmp / "good.lkb", "--abs", 0)
        data[150] ^= 1
        file.write_bytes(data)
        self.assertIn("CRC", self.latkit("verify", file, status=1).stderr)
        self.latkit("compress", file, self.tmp / "bad.lkb", "--abs", 0, status=1)

    def test_files_of_numpy(self):
        file = self.tmp / "f.npy"
        np.save(file, np.zeros((2, 3), ">i2", order="F"))
        facts = self.facts("verify", file)
        self.assertEqual((facts["bytes"], facts["fortran_order"], facts["verified_by"]), (12, True, "no"))
        file.write_bytes(file.read_bytes()[:-1])
        self.assertIn("truncated", self.latkit("info", file, status=1).stderr)
        np.save(file, np.array(["text"]))
        self.assertIn("<U4", self.latkit("info", file, status=2).stderr)


if __name__ == "__main__":
    run_group()

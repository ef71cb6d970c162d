"""The commands on brick streams, checked with NumPy. usage: bricks_test.py MPIRUN LATKIT TEST_CLASS"""
import unittest

import numpy as np
from running import FIXTURES, Case, run_group

VOLUMES = FIXTURES / "volumes"


def waves(*shape):
    return np.sin(sum(0.1 * (i + 1) * axis for i, axis in enumerate(np.indices(shape))))


class BrickCommands(Case):
    def setUp(self):
        super().setUp()
        self.values = waves(20, 45, 70).astype("<f4")
        self.raw, self.stream = self.tmp / 'a "field" ü.F32', self.tmp / "stream"
        self.values.tofile(self.raw)

    def compress(self, *options, **more):
        return self.latkit("compress", self.raw, self.stream, "--dims", "70x45x20", "--force", *options, **more)

    def test_raw_files_and_boxes_on_any_ranks(self):
        self.compress("--abs", "1e-3", "--brick", "16")
        alone = self.stream.read_bytes()
        self.compress("--abs", "1e-3", "--brick", "16", ranks=3)
        self.assertEqual(self.stream.read_bytes(), alone)
        self.latkit("decompress", self.stream, self.tmp / "out.f32", ranks=2)
        whole = np.fromfile(self.tmp / "out.f32", "<f4").reshape(self.values.shape)
        self.assertLessEqual(np.abs(whole.astype(float) - self.values).max(), 1e-3)
        facts = self.facts("decompress", self.stream, self.tmp / "box.npy", "--box", "30:50, 17:20,3:9", ranks=4)
        np.testing.assert_array_equal(np.load(self.tmp / "box.npy"), whole[3:9, 17:20, 30:50])
        self.assertEqual(facts["bricks_read"], 3)
        self.assertLess(facts["bytes_read"], len(alone) / 2)
        self.latkit("decompress", self.stream, self.tmp / "box.npy", "--box", "5:6", "--force")
        np.testing.assert_array_equal(np.load(self.tmp / "box.npy"), whole[:, :, 5:6])
        facts = self.facts("info", self.stream)
        self.assertEqual((facts["dims"], facts["type"], facts["bytes"]), ([70, 45, 20], "f32", len(alone)))
        self.assertTrue(self.facts("verify", self.stream, ranks=2)["ok"])

    def test_npy_files_come_back_as_they_were(self):
        cube = waves(3, 5, 9, 30)
        for values in [
            cube,
            np.asfortranarray(cube[0]),
            (cube + 1j / (2 + cube)).astype("c8"),
            cube.ravel(),
            cube[:, :0],
        ]:
            np.save(self.tmp / "in.npy", values)
            self.latkit("compress", self.tmp / "in.npy", self.stream, "--abs", 0, "--force")
            self.latkit("decompress", self.stream, self.tmp / "out.npy", "--force")
            self.assertEqual((self.tmp / "out.npy").read_bytes(), (self.tmp / "in.npy").read_bytes())
        np.save(self.tmp / "in.npy", cube.astype(">f8"))
        self.assertIn(
            "astype", self.latkit("compress", self.tmp / "in.npy", self.tmp / "s", "--rel", 0, status=2).stderr
        )

    def test_models(self):
        model = self.tmp / "model"
        name = self.facts("train", model, self.raw, self.raw, "--dims", "70x45x20", "--rel", "1e-3", "--psnr", 60)[
            "model"
        ]
        self.assertEqual(self.facts("verify", model)["model"], name)
        self.compress("--rel", "1e-3", "--model", model, "--fill", "-999")
        self.assertEqual([self.facts("info", self.stream)[key] for key in ("model", "fill")], [name, -999])
        self.assertIn(name, self.latkit("verify", self.stream, status=2).stderr)
        self.latkit("verify", self.stream, "--model", model)
        for options in [("--model", model, "--embed-model"), ("--model", "builtin"), ("--model", "fitted")]:
            self.compress("--rel", "1e-3", *options)
            self.latkit("verify", self.stream)

    def test_wrong_usage_and_damage_write_nothing(self):
        out = self.tmp / "out"
        message = self.latkit(
            "compress", self.raw, out, "--dims", "70x45x21", "--rel", "1e-3", status=2, ranks=2
        ).stderr
        self.assertRegex(message, "252000 .* 264600")
        self.assertIn("--dims", self.latkit("compress", self.raw, out, "--rel", "1e-3", status=2).stderr)
        for options in [
            (),
            ("--rel", "-1"),
            ("--rel", "0,001"),
            ("--psnr", "nan"),
            ("--rel", 1, "--abs", 1),
            ("--abs", 1, "--lanes", 7),
        ]:
            self.compress(*options, status=2)
        self.compress("--psnr", 60)
        self.assertIn("--force", self.latkit("decompress", self.stream, self.raw, status=2).stderr)
        for box in ["0:71,0:1,0:1", "3:3", "1-2", "0:1,0:1,0:1,0:2"]:
            self.latkit("decompress", self.stream, out, "--box", box, status=2)
        self.latkit("decompress", self.stream, self.tmp / "out.f64", status=2)
        self.stream.write_bytes(self.stream.read_bytes()[:-1])
        for command in [("info", self.stream), ("verify", self.stream), ("decompress", self.stream, out)]:
            self.assertIn("truncated", self.latkit(*command, status=1).stderr)
        self.assertEqual(sorted(self.tmp.iterdir()), [self.raw, self.stream])
        self.latkit("decompress", self.stream, out, "--box", "0:32,0:45,0:20")


@unittest.skipUnless(VOLUMES.is_dir(), "no volumes among the fixtures")
class RealVolumes(Case):
    def test_targets_hold_and_ratios_reach_their_goal(self):
        ratios = []
        for path in sorted(VOLUMES.glob("*.f[36][24]")):
            values = np.fromfile(path, "<f4" if path.suffix == ".f32" else "<f8")
            for option, target in [("--psnr", 60), ("--psnr", 80), ("--psnr", 100), ("--rel", 1e-3), ("--rel", 1e-4)]:
                self.latkit(
                    "compress", path, self.tmp / "s", "--dims", path.stem.split("_")[-1], option, target, "--force"
                )
                self.latkit("decompress", self.tmp / "s", self.tmp / "out", "--force")
                errors = (np.fromfile(self.tmp / "out", values.dtype) - values.astype(float)) / np.ptp(
                    values.astype(float)
                )
                if option == "--rel":
                    self.assertLessEqual(np.abs(errors).max(), target)
                else:
                    self.assertTrue(0 <= -10 * np.log10(np.mean(errors**2)) - target <= 0.1, path)
                ratios.append(values.nbytes / (self.tmp / "s").stat().st_size)
        self.assertGreater(np.exp(np.mean(np.log(ratios))), 14.4)


if __name__ == "__main__":
    run_group()

"""The commands on brick streams, checked with NumPy. usage: bricks_test.py MPIRUN LATKIT TEST_CLASS"""
import io
import json
import os
import signal
import subprocess
import unittest
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from running import FIXTURES, LATKIT, MPIRUN, Case, run_group

VOLUMES = FIXTURES / "volumes"
GOLDEN = Path(__file__).resolve().parents[1] / "golden" / "bricks"


def waves(*shape):
    return np.sin(sum(0.1 * (i + 1) * axis for i, axis in enumerate(np.indices(shape))))


def read_volume(path):
    extents = [int(extent) for extent in path.stem.split("_")[-1].split("x")]
    return np.fromfile(path, "<f4" if path.suffix == ".f32" else "<f8").reshape(extents[::-1])


class WithArrays(Case):
    def setUp(self):
        super().setUp()
        self.array, self.stream = self.tmp / "in.npy", self.tmp / "stream"

    def round_trip(self, values, *options):
        """Returns the report of compress, and the decoded array."""
        np.save(self.array, values)
        facts = self.facts("compress", self.array, self.stream, "--force", *options)
        self.latkit("decompress", self.stream, self.tmp / "out.npy", "--force")
        decoded = np.load(self.tmp / "out.npy")
        self.assertEqual(decoded.shape, values.shape)
        return facts, decoded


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


class BrickTargets(WithArrays):
    def test_every_report_gives_the_bound_and_the_error(self):
        values = waves(12, 30, 40)
        span = np.ptp(values)
        for options, bound in [(("--abs", 0.01), 0.01), (("--rel", 0.01), 0.01 * span), (("--psnr", 50), None),
                               (("--rel", 0.01, "--range", 5), 0.05), (("--ratio", 40), None)]:
            facts, decoded = self.round_trip(values, *options)
            errors = np.abs(decoded - values)
            self.assertAlmostEqual(facts["largest_error"] / errors.max(), 1, delta=0.01)
            self.assertAlmostEqual(facts["absolute_bound"] / (bound or errors.max()), 1, delta=0.01)
            self.assertLessEqual(errors.max(), facts["absolute_bound"])
            if options[0] == "--psnr":
                self.assertAlmostEqual(facts["reached"], 10 * np.log10(span**2 / np.mean(errors**2)), delta=0.05)
        self.assertTrue(40 <= values.nbytes / self.stream.stat().st_size < 44)
        keys = ["absolute_bound", "largest_error", "reached"]
        for command in ["info", "verify"]:
            again = self.facts(command, self.stream)
            self.assertEqual([again[key] for key in keys], [facts[key] for key in keys])
        self.assertRegex(self.latkit("info", self.stream).stdout, r"bound +\S+, absolute\nerror +largest \d")
        self.assertRegex(self.latkit("info", GOLDEN / "psnr-v1.lkb").stdout, "error +not recorded")

    def test_components_have_their_own_bounds(self):
        values = np.stack([waves(20, 30) * scale for scale in (1, 1e3, 1e-3)], axis=-1)
        facts, decoded = self.round_trip(values, "--components", "--abs", "1e-3, 10,0")
        self.assertEqual([facts[key] for key in ("dims", "components", "component_bounds")],
                         [[30, 20], 3, [1e-3, 10, 0]])
        errors = np.abs(decoded - values).max(axis=(0, 1))
        self.assertTrue(errors[0] <= 1e-3 and 1 < errors[1] <= 10 and errors[2] == 0, errors)
        for options, cause in [(("--abs", "1,2,3"), "--components"), (("--components", "--rel", "0,5"), "ambiguous"),
                               (("--components", "--abs", "0.1,0.2"), "2"), (("--abs", 1, "--axes", "w"), "axes")]:
            self.assertIn(cause, self.latkit("compress", self.array, self.tmp / "x", *options, status=2).stderr)
        # Only its last component is exact, so it must not replace its input.
        self.latkit("compress", self.array, self.array, "--components", "--abs", "1,1,0", "--force", status=2)

    def test_integers_and_halves(self):
        for code in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2"]:
            values = (60 + 60 * waves(20, 33) - (50 if code[0] == "i" else 0)).astype(code)
            facts, decoded = self.round_trip(values, "--abs", 2)
            self.assertEqual((facts["type"], decoded.dtype), (f"{code[0]}{8 * values.itemsize}", values.dtype))
            self.assertTrue(0 < np.abs(decoded.astype(float) - values).max() <= 2, code)
        for name, options in [("in.I16", ()), ("in.bin", ("--type", "int16")), ("in.f32", ("--type", "i16"))]:
            values.tofile(self.tmp / name)
            facts = self.facts("compress", self.tmp / name, self.stream, "--dims", "33x20", "--abs", 0, "--force",
                               *options)
            self.assertEqual(facts["type"], "i16")
        self.latkit("decompress", self.stream, self.tmp / "out.i16")
        self.assertEqual((self.tmp / "out.i16").read_bytes(), values.tobytes())
        self.latkit("decompress", self.stream, self.tmp / "out.f16", status=2)
        self.latkit("compress", self.array, self.tmp / "x", "--abs", 0, "--type", "i16", status=2)

    def test_presets_and_entropy_models(self):
        values = (waves(24, 40, 40) + np.random.default_rng(1).laplace(size=(24, 40, 40)) * waves(40) ** 4).astype("f4")
        model = self.tmp / "model"
        np.save(self.array, values)
        self.assertEqual(self.facts("train", model, self.array, "--neural", "--abs", 0.01)["entropy_model"], "neural")
        for options, kind in [(("--preset", "fast"), "none"), (("--ship-decoder",), "program"),
                              (("--model", "neural"), "neural"), (("--model", model, "--embed-model"), "neural")]:
            facts, decoded = self.round_trip(values, "--abs", 0.01, *options)
            self.assertEqual(facts["entropy_model"], kind)
            self.assertLessEqual(np.abs(decoded.astype(float) - values).max(), 0.01)

    def test_previews_and_steps(self):
        values = 3 + np.sin(np.indices((33, 50, 70)).sum(axis=0) / 40)
        facts, decoded = self.round_trip(values + 0.01 * waves(33, 50, 70) ** 9, "--abs", 1e-5)
        out = self.tmp / "preview.npy"
        coarse = self.facts("decompress", self.stream, out, "--level", 2, ranks=2)
        preview = np.load(out)
        self.assertEqual(coarse["output_dims"], [18, 13, 9])
        self.assertLess(coarse["bytes_read"], facts["bytes"] / 2)
        np.testing.assert_allclose(preview, values[::4, ::4, ::4], atol=0.1)
        self.latkit("decompress", self.stream, out, "--level", 2, "--box", "5:17,1:12:5", "--force")
        np.testing.assert_array_equal(np.load(out), preview[:, 1:12:5, 5:17])
        self.latkit("decompress", self.stream, out, "--box", "3:70:40,0:50,1:33:2", "--force", ranks=3)
        np.testing.assert_array_equal(np.load(out), decoded[1::2, :, 3::40])
        self.latkit("decompress", self.stream, self.stream, "--level", 1, "--force", status=2)

    def test_unit_axes_cost_nothing(self):
        shapes = [(90, 180), (90, 180, 1, 1), (90, 180, 1, 1, 1), (1, 90, 1, 180)]
        sizes = [self.round_trip(waves(90, 180).reshape(shape), "--rel", 1e-3)[0]["bytes"] for shape in shapes]
        self.assertLessEqual(max(sizes) - min(sizes), 4, sizes)

    def test_an_undeclared_fill_value_is_pointed_out(self):
        values = (waves(40, 50) / 2).astype("f4")
        values[3:9, 5:20] = 1e35
        facts, _ = self.round_trip(values, "--rel", 1e-3)
        self.assertAlmostEqual(facts["absolute_bound"] / 1e32, 1, delta=0.01)
        self.assertIn("--fill", facts["notices"][0])
        done = self.latkit("compress", self.array, self.stream, "--rel", 1e-3, "--force")
        self.assertRegex(done.stdout, r"bound +(1e\+32|9\.99+\d*e\+31)")
        self.assertIn("--fill", done.stderr)
        facts, decoded = self.round_trip(values, "--rel", 1e-3, "--fill", 1e35)
        self.assertEqual(facts["notices"], [])
        self.assertLessEqual(np.abs(decoded.astype(float) - values).max(), 1e-3)

    def test_a_complex_bound_is_for_each_part_or_for_the_modulus(self):
        values = np.random.default_rng(2).normal(size=(30, 80)).view(complex) * 1e-3
        errors = self.round_trip(values, "--abs", 1e-6)[1] - values
        self.assertTrue(np.abs(errors.view(float)).max() <= 1e-6 < np.abs(errors).max())
        facts, decoded = self.round_trip(values, "--abs", 1e-6, "--modulus")
        self.assertTrue(facts["bound_modulus"] and facts["complex"])
        self.assertLessEqual(np.abs(decoded - values).max(), 1e-6)
        self.assertIn("not complex", self.round_trip(values.view(float), "--abs", 1e-6, "--modulus")[0]["notices"][0])

    def test_a_pointwise_bound_keeps_tails_signs_and_zeros(self):
        values = np.exp(-np.linspace(-12, 12, 64)[:, None] ** 2) * (2 + waves(64, 40))
        values[:, 7], values[:, 8], values[:, 9] = 0.0, -0.0, -values[:, 9]
        facts, decoded = self.round_trip(values, "--pwrel", 1e-6)
        self.assertTrue((np.abs(decoded - values) <= 1e-6 * np.abs(values)).all())
        np.testing.assert_array_equal(np.signbit(decoded), np.signbit(values))
        self.assertTrue(0 < facts["reached"] <= 1e-6 and facts["ratio"] > 3, facts)

    def test_the_smooth_axes_are_found(self):
        random = np.random.default_rng(3)
        # The stations of a time series, and three axes of a distribution function, are unrelated.
        series = np.sin(np.arange(400)[:, None, None, None] * random.uniform(0.01, 0.1, (4, 5, 6)))
        f = np.multiply.outer(waves(16, 16, 16), random.normal(size=(3, 4, 4)))
        for values, smooth in [(series, [3]), (f, [3, 4, 5])]:
            facts, decoded = self.round_trip(values, "--rel", 1e-4)
            self.assertLessEqual(np.abs(decoded - values).max(), 1e-4 * np.ptp(values))
            reordered = np.moveaxis(values, range(len(smooth)), range(-len(smooth), 0)).copy()
            by_hand = self.round_trip(reordered, "--rel", 1e-4, "--axes", ",".join("xyz"[: len(smooth)]))[0]
            self.assertEqual(by_hand["brick_axes"], list(range(len(smooth))))
            self.assertGreater(facts["ratio"], 0.97 * by_hand["ratio"])


class BrickPipes(WithArrays):
    def setUp(self):
        super().setUp()
        # It is larger than --buffer 1.
        self.values = waves(70, 48, 96).astype("f4")
        np.save(self.array, self.values)

    def pipe(self, data, *arguments, status=0, ranks=1, spools=False):
        launcher = [MPIRUN, "-n", str(ranks)] if ranks > 1 else []
        # MPI has files of its own, so they go elsewhere.
        settings = {**os.environ, "OMPI_MCA_orte_tmpdir_base": str(self.tmp),
                    "TMPDIR": str(self.tmp if spools else self.tmp / "missing")}
        done = subprocess.run([*launcher, LATKIT, *map(str, arguments), "--buffer", "1"], input=data, env=settings,
                              capture_output=True, timeout=120)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def test_every_target_passes_through_pipes(self):
        npy = self.array.read_bytes()
        for options, bound in [(("--abs", 0.01), 0.01), (("--pwrel", 0.01), 0.01 * np.abs(self.values)),
                               (("--rel", 0.01, "--range", 1), 0.01), (("--abs", 0), 0)]:
            packed = self.pipe(npy, "compress", "-", "-", "--json", *options)
            self.assertEqual(json.loads(packed.stderr)["bytes"], len(packed.stdout))
            unpacked = self.pipe(packed.stdout, "decompress", "-", "-", "--to", "npy")
            self.assertIn(b"wrote standard output", unpacked.stderr)
            self.assertTrue((np.abs(np.load(io.BytesIO(unpacked.stdout)).astype(float) - self.values) <= bound).all())
        self.assertEqual(unpacked.stdout, npy)
        for options in [("--rel", 0.01), ("--psnr", 50), ("--ratio", 30)]:
            self.latkit("compress", self.array, self.stream, "--force", *options)
            packed = self.pipe(self.values.tobytes(), "compress", "/dev/stdin", "/dev/stdout", "--dims", "96x48x70",
                               "--type", "f32", *options, spools=True)
            self.assertEqual(packed.stdout, self.stream.read_bytes())
        self.assertIn(b"TMPDIR", self.pipe(npy, "compress", "-", "-", "--psnr", 50, status=1).stderr)
        self.assertEqual([path.name for path in self.tmp.glob("latkit-*")], [])

    def test_boxes_previews_fifos_and_ranks(self):
        self.pipe(self.array.read_bytes(), "compress", "-", self.stream, "--abs", 1e-3, ranks=2, spools=True)
        stream, out, fifo = self.stream.read_bytes(), self.tmp / "out.f32", self.tmp / "fifo.f32"
        for options in [("--box", "40:70,3:9,30:40"), ("--level", 1), ()]:
            self.latkit("decompress", self.stream, out, "--force", *options)
            self.assertEqual(self.pipe(stream, "decompress", "-", "-", *options).stdout, out.read_bytes())
        os.mkfifo(fifo)
        with ThreadPoolExecutor() as others:
            read = others.submit(fifo.read_bytes)
            self.assertTrue(self.facts("decompress", self.stream, fifo)["ok"])
            self.assertEqual(read.result(), out.read_bytes())
            others.submit(fifo.write_bytes, self.values.tobytes())
            self.latkit("compress", fifo, self.tmp / "piped", "--dims", "96x48x70", "--abs", 1e-3, "--buffer", 1)
        self.assertEqual((self.tmp / "piped").read_bytes(), stream)

    def test_a_pipe_that_ends_early_or_late_leaves_no_file(self):
        npy, raw = self.array.read_bytes(), ("--dims", "96x48x70", "--type", "f32")
        stream = self.pipe(npy, "compress", "-", "-", "--abs", 0.01).stdout
        out = self.tmp / "out"
        for data, options, status, cause in [
            (b"", (), 1, "is empty"), (npy[:40], (), 1, "is truncated"), (npy[:-1], (), 1, "is truncated"),
            (npy + b"?", (), 1, "goes on"), (npy[128:-5], raw, 1, "is truncated"), (npy[127:], raw, 2, "goes on"),
            (npy[128:], (), 2, "--type"),
        ]:
            done = self.pipe(data, "compress", "-", out, "--abs", 0.01, *options, status=status)
            self.assertRegex(done.stderr.decode(), f"standard input: .*{cause}")
        for data, cause in [(stream[:5], "truncated"), (stream[:30], "truncated"), (stream[:-1], "truncated"),
                            (stream + b"?", "too long"), (stream[:-9] + bytes(9), "checksum")]:
            self.assertRegex(self.pipe(data, "decompress", "-", out, status=1).stderr.decode(),
                             f"standard input: .*{cause}")
        self.assertEqual([path.name for path in self.tmp.glob("*out*")], [])
        done = self.pipe(b"", "compress", "-", "-", "--abs", "x", "--json", status=2)
        self.assertEqual(done.stdout, b"")
        self.latkit("compress", "-", out, "--abs", 0.01, preexec_fn=lambda: os.close(0), status=1)
        with open(self.array, "rb") as redirected:
            self.latkit("compress", "-", self.array, "--abs", 0.01, "--force", stdin=redirected, status=2)

    def test_a_stalled_pipe_can_be_stopped(self):
        with subprocess.Popen([LATKIT, "compress", "-", self.stream, "--abs", "0.01"], stdin=subprocess.PIPE,
                              stderr=subprocess.DEVNULL) as process:
            process.stdin.write(self.array.read_bytes()[:-4])
            process.stdin.flush()
            process.terminate()
            self.assertEqual(process.wait(timeout=60), -signal.SIGTERM)
        self.assertEqual(list(self.tmp.iterdir()), [self.array])


@unittest.skipUnless(VOLUMES.is_dir(), "no volumes among the fixtures")
class RealVolumes(WithArrays):
    def test_a_fill_value_costs_no_more_than_nan(self):
        values = read_volume(VOLUMES / "terrain_450x438x1.f32")
        sea = values == 0
        masked = self.round_trip(np.where(sea, np.float32("nan"), values), "--rel", 1e-2)[0]
        self.assertGreater(self.round_trip(values, "--rel", 1e-2, "--fill", 0)[0]["ratio"],
                           max(39, 0.97 * masked["ratio"]))
        values[0, :200][sea[0, :200]] = -0.0
        decoded = self.round_trip(values, "--rel", 1e-2, "--fill", 0)[1]
        np.testing.assert_array_equal(decoded == 0, sea)
        self.assertEqual(decoded[sea].tobytes(), values[sea].tobytes())

    def test_lossless_beats_shuffle_and_zlib(self):
        for path in sorted(VOLUMES.glob("*.f[36][24]")):
            values = read_volume(path)
            facts, decoded = self.round_trip(values, "--abs", 0)
            self.assertEqual(decoded.tobytes(), values.tobytes())
            shuffled = values.reshape(-1, 1).view("u1").T.tobytes()
            self.assertLess(facts["bytes"], len(zlib.compress(shuffled)), path)

    def test_a_pointwise_bound_on_turbulence(self):
        values = read_volume(VOLUMES / "turbulence_91x91x91.f32")
        facts, decoded = self.round_trip(values, "--pwrel", 1e-2)
        self.assertLessEqual(np.abs(decoded.astype(float) / values - 1).max(), 1e-2)
        self.assertGreaterEqual(facts["ratio"], 5.9)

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

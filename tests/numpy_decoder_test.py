"""The format pages suffice to decode brick streams. usage: numpy_decoder_test.py MPIRUN LATKIT TEST_CLASS"""
import re
from pathlib import Path

import numpy as np
from cli.running import Case, run_group
from numpy_decoder import Damaged, decode
from numpy_decoder.hashes import brick_hash

TESTS = Path(__file__).resolve().parent
GOLDEN = TESTS / "golden" / "bricks"


def waves(*shape, noise=0.02):
    smooth = np.sin(sum(0.2 * (i + 1) * axis for i, axis in enumerate(np.indices(shape))))
    return smooth + noise * np.random.default_rng(1).standard_normal(shape)


def with_holes(values, *markers):
    for i, marker in enumerate(markers):
        values.flat[i::37] = marker
    return values


class NumpyDecoder(Case):
    def assert_same(self, stream, level, model=None):
        """Both decoders give the same bits."""
        out = self.tmp / "out.npy"
        self.latkit("decompress", stream, out, "--force", "--level", level, *(["--model", model] if model else []))
        theirs = np.load(out)
        ours = decode(stream.read_bytes(), level, model and model.read_bytes())
        self.assertEqual(ours.dtype, theirs.dtype)
        self.assertEqual(ours.tobytes(), theirs.tobytes(order="A"))

    def check(self, values, options, level, model=None):
        """The hash in the stream vouches for the whole array, and the program for a preview."""
        with self.subTest(shape=values.shape, type=values.dtype, options=options):
            array, stream = self.tmp / "in.npy", self.tmp / "in.lkb"
            np.save(array, values)
            self.latkit("compress", array, stream, "--force", *options.split(), *(["--model", model] if model else []))
            self.assert_same(stream, level, model)
            if level:
                decode(stream.read_bytes(), 0, model and model.read_bytes())

    def test_examples_of_the_hash(self):
        page = (TESTS.parent / "docs/formats/brick-hashes.md").read_text(encoding="utf-8")
        examples = re.findall(r"\| (\d+) \| (\d+) \| `(\w+)` \|", page)
        self.assertTrue(examples)
        for size, seed, expected in examples:
            self.assertEqual(brick_hash(bytes(i % 251 for i in range(int(size))), int(seed)), int(expected, 16))

    def test_golden_streams_match_their_hashes(self):
        streams = sorted(GOLDEN.glob("*.lkb"))
        self.assertTrue(streams)
        for stream in streams:
            with self.subTest(stream.name):
                self.assertGreater(decode(stream.read_bytes()).size, 0)

    def test_damage_is_found(self):
        good = (GOLDEN / "halves-v2.lkb").read_bytes()
        for at in (20, len(good) - 20):
            with self.assertRaisesRegex(Damaged, "checksum"):
                decode(good[:at] + bytes([good[at] ^ 1]) + good[at + 1:])

    def test_a_preview_needs_only_the_listed_part(self):
        self.check(waves(10, 12, 14), "--rel 1e-5", 1)
        good = (self.tmp / "in.lkb").read_bytes()
        half = len(good) // 2
        np.testing.assert_array_equal(decode(good[:-half] + bytes(half), 1), decode(good, 1))

    def test_shapes_and_types(self):
        self.check(np.asfortranarray(waves(9, 2, 20, 3).astype("f4")), "--rel 1e-3 --axes 0,2 --brick 8", 0)
        self.check(waves(12, 17, 2).astype("c8") * (1 + 2j), "--components --abs 1e-2,1e-4 --modulus --lanes 8", 0)
        self.check((waves(1201) * 2**60).astype("i8"), "--abs 1e15 --lanes 32", 1)
        self.check((waves(30, 41) * 100 + 128).astype("u1"), "--abs 3 --fill 128", 0)
        self.check(waves(0, 5), "--abs 1", 0)

    def test_targets_and_presets(self):
        self.check(with_holes(waves(9, 14, 21), np.nan, 0, -np.inf), "--pwrel 1e-3", 1)
        self.check(waves(40, 50).astype("f4"), "--psnr 90 --preset best", 2)
        self.check(waves(10, 19, 35).astype("f4"), "--rel 1e-5 --preset fast", 2)
        self.check(with_holes(waves(1500), -9), "--rel 1e-10 --preset fast --fill -9", 1)
        self.check(waves(20, 21, 22), "--rel 1e-3 --preset best", 1)

    def test_exact_raw_and_constant_bricks(self):
        random = np.random.default_rng(2)
        self.check(np.tile(random.standard_normal(101), 11), "--abs 0", 0)
        noise = random.integers(0, 2**16, (16, 16), "u2").view("f2")
        self.check(np.vstack([noise, np.zeros_like(noise), waves(16, 16).astype("f2")]), "--abs 0 --brick 16", 0)

    def test_named_models(self):
        values = waves(9, 12, 17).astype("f4")
        self.check(values, "--rel 1e-4", 1, GOLDEN / "model-v1.lkm")
        self.check(values, "--rel 1e-4", 1, GOLDEN / "model-v2.lkm")


if __name__ == "__main__":
    run_group()

"""The programs as users run them. usage: cli_test.py MPIRUN LATKIT EXAMPLE LIFETIME TEST_CLASS"""
import hashlib
import json
import os
import random
import re
import resource
import shutil
import subprocess
import sys
import time
import unittest
import zipfile
from pathlib import Path
from unittest import mock

from running import FIXTURES, LATKIT, Case, pack_qar, run_group, tree

EXAMPLE, LIFETIME = sys.argv[3:5]
GOLDEN = Path(__file__).resolve().parents[1] / "golden" / "cevec-index-v1"
ORACLE = FIXTURES.parent / "formats" / "cevec_oracle.py"


def pack(folder, method):
    """Replace a numbered folder by its archive."""
    with zipfile.ZipFile(f"{folder}.zip", "w", method, compresslevel=1) as archive:
        archive.comment = b"PK\5\6 in a comment"
        archive.write(folder, folder.name)
        for file in folder.iterdir():
            archive.write(file, f"{folder.name}/{file.name}")
    shutil.rmtree(folder)


class Commands(Case):
    def setUp(self):
        super().setUp()
        self.set = shutil.copytree(GOLDEN, self.tmp / 'a "set" ü\\ $x')

    def test_info(self):
        facts = self.facts("info", self.set, ranks=2)
        self.assertEqual(facts["path"], str(self.set))
        self.assertEqual([facts[k] for k in ("dims", "layout", "nbasis", "neig", "index")],
                         [[2, 2, 2, 4, 1], [1, 1, 1, 2], 6, 3, "valid"])
        self.assertEqual(facts["bytes"], sum(p.stat().st_size for p in self.set.rglob("*.compressed")))
        self.assertIn("2.2.2.4.1", self.latkit("info", self.set).stdout)

    def test_a_set_in_qar_archives_reads_in_place(self):
        self.latkit("dump", self.set, "-o", self.tmp / "plain")
        pack_qar(self.set / "01")
        self.assertTrue(self.facts("verify", self.set)["ok"])
        pack_qar(self.set)
        self.assertTrue(self.facts("verify", f"{self.set}.qar", ranks=2)["ok"])
        self.latkit("dump", self.set, "-o", self.tmp / "packed", ranks=3)
        self.assertEqual(tree(self.tmp / "packed"), tree(self.tmp / "plain"))

    def test_verify_names_each_damaged_file(self):
        self.assertTrue(self.facts("verify", self.set)["ok"])
        first, second = sorted(self.set.rglob("*.compressed"))
        first.write_bytes(first.read_bytes()[::-1])
        second.unlink()
        done = self.latkit("verify", self.set, "--json", ranks=3, status=1)
        self.assertEqual([d["path"] for d in json.loads(done.stdout)["damaged"]], [str(first), str(second)])
        self.assertEqual(done.stderr.count(first.name), 1)

    def test_deep_verify_sees_what_the_checksums_cannot(self):
        self.assertIn("not orthonormal", self.latkit("verify", self.set, "--deep", status=1).stderr)

    def test_a_damaged_archive_is_named_or_harmless(self):
        pack(self.set / "00", zipfile.ZIP_DEFLATED)
        archive = self.set / "00.zip"
        good = archive.read_bytes()
        for at in [100, 140, 900, *range(len(good) - 130, len(good) - 20, 7)]:
            archive.write_bytes(good[:at] + bytes([good[at] ^ 0x81]) + good[at + 1:])
            done = subprocess.run([LATKIT, "verify", self.set], capture_output=True, timeout=60)
            self.assertIn(done.returncode, (1,) if at == 900 else (0, 1))
        archive.write_bytes(good[:-30])
        self.assertIn("00.zip", self.latkit("verify", self.set, ranks=2, status=1).stderr)
        archive.write_bytes(good.replace(good[800:900], bytes(100)))
        shutil.copytree(GOLDEN / "00", self.set / "00")
        self.latkit("verify", self.set)  # a plain file wins

    def test_wrong_usage(self):
        for arguments in ([], ["bogus"], ["info"], ["info", self.tmp], ["verify", self.tmp / "none"],
                          ["info", self.set, "--dims", "2.2.2"], ["info", self.set, "--dims", "2.2.4.2"],
                          ["dump", self.set, "-o", self.tmp / "out", "--nmax", "-1"],
                          ["repartition", self.set, self.tmp / "new", "--layout", "1.1.1.3"]):
            done = self.latkit(*arguments, "--json", status=2)
            self.assertEqual(json.loads(done.stdout)["error"]["kind"], "usage")
            self.assertIn("error", done.stderr)
        self.assertEqual(os.listdir(self.tmp), [self.set.name])

    def test_a_file_of_no_known_format_is_called_that(self):
        (self.tmp / "empty").touch()
        self.assertIn("nor anything else", self.latkit("verify", self.tmp / "empty", status=2).stderr)

    def test_dims_are_asked_for_and_never_guessed(self):
        bare = self.tmp / "bare"
        self.latkit("repartition", self.set, bare, "--layout", "1x1x1x4", "--no-gs", ranks=3)
        (bare / "latkit.index").unlink()
        self.assertIsNone(self.facts("info", bare)["dims"])
        self.assertIn("--dims", self.latkit("dump", bare, "-o", self.tmp / "out", status=2).stderr)
        self.latkit("index", bare)
        self.assertEqual(self.facts("dump", bare, "-o", self.tmp / "out", "--dims", "2.2.2.4")["verified_by"], "index")
        self.latkit("repartition", bare, self.tmp / "back", "--layout", "1.1.1.2", "--dims", "2.2.2.4.1")
        self.assertEqual(tree(self.tmp / "back"), tree(GOLDEN))

    def test_nothing_is_overwritten_without_force(self):
        self.latkit("dump", self.set, "-o", self.tmp / "out")
        for arguments in (["dump", self.set, "-o", self.tmp / "out", "--nmax", "1"],
                          ["repartition", self.set, self.set, "--layout", "1.1.1.1"]):
            before = tree(self.tmp)
            self.assertIn("--force", self.latkit(*arguments, status=2).stderr)
            self.assertEqual(tree(self.tmp), before)
            self.latkit(*arguments, "--force")
            self.assertNotEqual(tree(self.tmp), before)


class Programs(Case):
    def test_example_saves_on_two_ranks_and_loads_on_three(self):
        self.run_program(EXAMPLE, "save", self.tmp / "set", ranks=2)
        self.assertIn("3 ranks", self.run_program(EXAMPLE, "load", self.tmp / "set", ranks=3).stdout)

    def test_archives_read_like_their_folders(self):
        plain, packed = self.tmp / "plain", self.tmp / "packed"
        self.run_program(EXAMPLE, "save", plain)
        shutil.copytree(plain, packed)
        pack(packed / "00", zipfile.ZIP_STORED)
        pack(packed / "01", zipfile.ZIP_DEFLATED)
        with mock.patch("zipfile.ZIP64_LIMIT", 10):  # every zip64 record
            pack(packed / "02", zipfile.ZIP_STORED)
            pack(packed / "03", zipfile.ZIP_DEFLATED)
        self.run_program(EXAMPLE, "load", packed, ranks=3)
        for source in (plain, packed):
            self.latkit("repartition", source, source, "--layout", "2.1.3.1", "--force", "--buffer", 8, ranks=2)
        self.assertEqual(tree(packed), tree(plain))

    def test_the_manuals_name_every_command_and_option(self):
        root = Path(__file__).resolve().parents[2]
        commands = re.findall(r"^  ([a-z]+)  ", self.latkit("--help").stdout, re.MULTILINE)
        self.assertGreater(len(commands), 10)
        options = {o for c in commands for o in re.findall(r"--[a-z-]+", self.latkit(c, "--help").stdout)}
        page = (root / "tools/package/latkit.1").read_text().replace("\\-", "-")
        self.assertEqual([name for name in [*commands, *options] if name not in page], [])
        page = (root / "docs/reference/cli.md").read_text()
        self.assertEqual([name for name in [*commands, *options - {"--help", "--output"}] if name not in page], [])

    def test_objects_outlive_mpi_and_a_lone_exception_ends_the_job(self):
        self.run_program(LIFETIME, self.tmp, ranks=2)
        self.assertEqual([self.facts("info", self.tmp / name)["flushed"] for name in "012"], [1, 1, 1])
        self.run_program(LIFETIME, self.tmp / "other", "throw", ranks=2, status=3)

    def test_a_writer_that_is_killed_or_out_of_space_loses_nothing(self):
        path = self.tmp / "set"
        self.run_program(EXAMPLE, "save", path)
        def command(t):
            return ["repartition", str(path), str(path), "--force", "--layout", f"1.1.1.{t}"]
        before = tree(self.tmp)
        def limit():
            return resource.setrlimit(resource.RLIMIT_FSIZE, (30 << 20, 30 << 20))
        self.assertIn("too large", self.latkit(*command(1), status=1, preexec_fn=limit).stderr)
        self.assertEqual(tree(self.tmp), before)
        delays = random.Random(1)
        for attempt in range(8):
            writer = subprocess.Popen([LATKIT, *command(1 + attempt % 2)], stdout=subprocess.DEVNULL)
            while writer.poll() is None and not (self.tmp / "set.latkit-lock").exists():
                time.sleep(0.001)
            time.sleep(delays.uniform(0, 0.15))
            writer.kill()
            writer.wait()
            self.latkit("verify", path)
            self.latkit(*command(4))
            self.assertEqual(tree(self.tmp), before)


@unittest.skipUnless((FIXTURES / "cevec").is_dir(), "LATKIT_FIXTURES has no eigenvector sets")
class RealSets(Case):
    def test_dumps_have_gpt_s_hashes_before_and_after_repartition(self):
        cases = sorted(FIXTURES.glob("cevec/*/case.json"))
        self.assertGreaterEqual(len(cases), 13)
        for number, case_file in enumerate(cases):
            case = json.loads(case_file.read_text())
            dims = ".".join(map(str, case["dims"]))
            self.latkit(
                "repartition", case_file.parent, self.tmp / "new", "--dims", dims, "--layout", "1.1.2.1", "--force"
            )
            for source, ranks in ((case_file.parent, 1 + number % 4), (self.tmp / "new", 1)):
                self.latkit("dump", source, "-o", self.tmp, "--dims", dims, "--force", ranks=ranks)
                for name, expected in case["sha256"].items():
                    data = (self.tmp / f"{name}.npy").read_bytes()[128:]
                    self.assertEqual(hashlib.sha256(data).hexdigest(), expected, f"{source} {name}")

    def test_the_oracle_s_dumps_are_the_same_files(self):
        if not ORACLE.exists() or subprocess.run(["/usr/bin/python3", "-c", "import numpy"]).returncode:
            self.skipTest("the oracle needs NumPy")
        def oracle(*arguments):
            return self.run_program("/usr/bin/python3", ORACLE, *arguments)
        for dims, block, files in (("8.12.8.8.6", "4.3.4.4.6", "1.2.1.2"), ("3.6.5.4.2", "3.2.1.1.1", "1.3.1.2")):
            theirs, ours = self.tmp / dims, self.tmp / "ours"
            oracle(
                "make",
                theirs,
                "--dims",
                dims,
                "--block",
                block,
                "--files",
                files,
                "--nbasis",
                8,
                "--nsingle",
                3,
                "--neig",
                9,
            )
            self.latkit("repartition", theirs, ours, "--dims", dims, "--layout", "1.1.1.2", "--force", ranks=2)
            for nmax in ([], ["--nmax", 5], ["--nmax", 0], ["--legacy-order"], ["--legacy-order", "--nmax", 5]):
                oracle("dump", ours, self.tmp / "a", *nmax)
                self.latkit(
                    "dump", theirs, "-o", self.tmp / "b", "--dims", dims, "--force", "--buffer", 1, *nmax, ranks=3
                )
                self.assertEqual(tree(self.tmp / "a"), tree(self.tmp / "b"))


if __name__ == "__main__":
    run_group()

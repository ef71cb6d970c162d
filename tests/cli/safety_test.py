"""The commands lose no data. usage: safety_test.py MPIRUN LATKIT CLUSTER_FS TEST_CLASS"""
import fcntl
import functools
import os
import resource
import shutil
import signal
import struct
import subprocess
import sys
import time
import zlib
from pathlib import Path

from running import LATKIT, Case, run_group, tree

CLUSTER_FS = os.path.abspath(sys.argv[3])
GOLDEN = Path(__file__).resolve().parents[1] / "golden"


def write_field_set(folder, names, dims):
    """One part file, with 8 bytes a site."""
    (folder / "00").mkdir(parents=True)
    sizes = "".join(f"geon.size_node[{axis}] = 1\n" for axis in range(4))
    (folder / "geon-info.txt").write_text("geon.num_node = 1\n" + sizes)
    payload = os.urandom(8 * dims[0] * dims[1] * dims[2] * dims[3])
    tail = struct.pack("<I9iq", zlib.crc32(payload), 4, *dims, 1, 1, 1, 1, len(payload)) + payload
    records = (struct.pack("<i", len(name) + 1) + name + b"\0" + tail for name in names)
    (folder / "00" / "0000000000").write_bytes(b"".join(records))


class WithInputs(Case):
    def setUp(self):
        super().setUp()
        self.cevec = shutil.copytree(GOLDEN / "cevec-index-v1", self.tmp / "cevec")
        self.gauge = shutil.copy(GOLDEN / "gauge" / "2x1x1x2.nersc", self.tmp / "gauge")
        self.fields = self.tmp / "fields"
        write_field_set(self.fields, [b"a", b"caf\xe9", b"caf\xe8"], (4, 4, 4, 8))
        self.array = self.tmp / "array.f32"
        self.array.write_bytes(struct.pack("<40000f", *(i % 977 for i in range(40000))))
        self.bricks = self.tmp / "bricks"
        self.latkit("compress", self.array, self.bricks, "--dims", "40x40x25", "--abs", 0.5, "--brick", 16)
        self.out = self.tmp / "out"
        self.out.mkdir()
        target = self.out / "x"
        self.commands = [
            ["repartition", self.cevec, target, "--layout", "1.1.1.1", "--force"],
            ["repartition", self.fields, target, "--layout", "1.1.1.1", "--force"],
            ["dump", self.cevec, "-o", target, "--force"],
            ["dump", self.fields, "--field", "a", "-o", target, "--force"],
            ["convert", self.gauge, target, "--to", "ildg", "--force"],
            ["compress", self.array, target, "--dims", "40x40x25", "--abs", 0, "--brick", 16, "--force"],
            ["decompress", self.bricks, target, "--buffer", 1, "--force"],
        ]

    def take_output(self):
        files = tree(self.out)
        shutil.rmtree(self.out)
        self.out.mkdir()
        return files

    def cluster(self, fault="", **settings):
        return {**os.environ, "LD_PRELOAD": CLUSTER_FS, "CLUSTER_ROOT": str(self.tmp.resolve()),
                "CLUSTER_FAULT": fault, "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0", **settings}

    def start_and_hold(self, command, fault=""):
        """Returns the process at its first write, and the file whose removal lets it go on."""
        gate = self.tmp / "gate"
        process = subprocess.Popen([LATKIT, *map(str, command)], env=self.cluster(fault, CLUSTER_GATE=str(gate)),
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                                   preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.addCleanup(process.kill)
        while not gate.exists():
            self.assertIsNone(process.poll())
            time.sleep(0.01)
        return process, gate


class OnClusters(WithInputs):
    def test_every_command_writes_the_same_bytes(self):
        for command in self.commands:
            self.latkit(*command)
            expected = self.take_output()
            for fault in ["no-flock", "no-locks", "nfs-flock", "nfs-pages", "offline"]:
                with self.subTest(command=command, fault=fault):
                    done = self.latkit(*command, ranks=3 if fault == "nfs-pages" else 1, env=self.cluster(fault))
                    self.assertEqual("no locks" in done.stderr, fault == "no-locks")
                    self.assertEqual(self.take_output(), expected)

    def test_of_two_overlapping_commands_one_is_refused(self):
        for command in self.commands:
            self.latkit(*command)
            expected = tree(self.out)
            for fault in ["local-flock", "no-locks"]:
                with self.subTest(command=command, fault=fault):
                    first, gate = self.start_and_hold(command, fault)
                    second = subprocess.run([LATKIT, *map(str, command)], env=self.cluster(fault), capture_output=True)
                    gate.unlink()
                    self.assertEqual(sorted([first.wait(), second.returncode]), [0, 1])
                    self.assertTrue(fault == "no-locks" or b"another writer holds the lock" in second.stderr)
                    self.assertEqual(tree(self.out), expected)
            self.take_output()

    def test_the_flock_of_latkit_0_1_is_heeded(self):
        for lock, command in [(self.out / "x.latkit-lock", self.commands[0]),
                              (self.fields / "latkit.lock", ["index", self.fields])]:
            with open(lock, "w") as held:
                fcntl.flock(held, fcntl.LOCK_EX)
                self.assertIn("another writer", self.latkit(*command, status=1).stderr)

    def test_a_reader_waits_for_a_lease(self):
        with open(self.gauge, "rb+") as held:
            def give_up(*_):
                fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_UNLCK)

            self.addCleanup(signal.signal, signal.SIGIO, signal.signal(signal.SIGIO, give_up))
            fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            self.latkit("verify", self.gauge)


class CarelessCommands(WithInputs):
    def test_a_signal_leaves_no_draft(self):
        for index, command in enumerate(self.commands):
            with self.subTest(command=command):
                number = [signal.SIGINT, signal.SIGTERM][index % 2]
                process, gate = self.start_and_hold(command)
                process.send_signal(number)
                gate.unlink()
                # It may have been all but done.
                self.assertIn(process.wait(), [-number, 0])
                files = self.take_output()
                self.assertEqual(bool(files), process.returncode == 0)
                self.assertEqual([name for name in files if ".latkit-" in name], [])
        before = tree(self.fields)
        process, gate = self.start_and_hold(["truncate", self.fields, "--keep", 1])
        process.terminate()
        gate.unlink()
        self.assertEqual(process.wait(), -signal.SIGTERM)
        self.assertEqual(tree(self.fields), before)

    def test_an_input_is_not_replaced(self):
        model = shutil.copy(GOLDEN / "bricks" / "model-v1.lkm", self.tmp / "model")
        (self.tmp / "link").symlink_to(self.array)
        before, dims = tree(self.tmp), ["--dims", "40x40x25"]
        for command in [["compress", self.array, self.array, *dims, "--rel", 0.01],
                        ["compress", self.array, self.tmp / "link", *dims, "--rel", 0.01],
                        ["compress", self.array, model, *dims, "--rel", 0.01, "--model", model],
                        ["decompress", self.bricks, self.bricks, "--box", "0:1"],
                        ["decompress", self.bricks, self.out / "x.npz"],
                        ["train", self.tmp / "new" / ".." / "gauge", self.array, *dims],
                        ["convert", self.gauge, self.gauge, "--to", "nersc", "--two-rows", "--precision", 32]]:
            with self.subTest(command=command):
                self.latkit(*command, "--force", status=2)
                if command[0] != "convert":
                    self.assertNotIn("--force", self.latkit(*command, status=2).stderr)
        self.assertEqual(tree(self.tmp), before)

    def test_permissions_are_checked_before_any_data_is_written(self):
        user = {"user": "nobody", "cwd": self.tmp} if os.geteuid() == 0 else {}
        program = shutil.copy(LATKIT, self.tmp / "latkit")
        loaded = subprocess.run(["ldd", LATKIT], capture_output=True, text=True).stdout.split()
        for library in (word for word in loaded if "kokkos" in word and os.path.isfile(word)):
            shutil.copy(library, self.tmp)
        settings = {**os.environ, "HOME": str(self.tmp), "LD_LIBRARY_PATH": str(self.tmp)}
        run = functools.partial(self.run_program, program, env=settings, **user)
        self.addCleanup(subprocess.run, ["chmod", "-R", "u+w", self.tmp])
        subprocess.run(["chmod", "-R", "a+rwX", self.tmp], check=True)
        for command in self.commands[:2]:
            # The user's empty folder, in a parent that is not theirs.
            (self.out / "x").mkdir()
            (self.out / "x").chmod(0o777)
            self.out.chmod(0o555)
            run(*command)
            run("verify", self.out / "x")
            self.assertIn("cannot be replaced", run(*command, status=1).stderr)
            self.out.chmod(0o777)
            before = tree(self.out)
            for kind in "fd":
                subprocess.run(["find", self.out / "x", "-type", kind, "-exec", "chmod", "a-w", "{}", "+"], check=True)
                self.assertIn("write-protected", run(*command, status=1).stderr)
            self.assertEqual(tree(self.out), before)
            subprocess.run(["chmod", "-R", "u+w", self.out], check=True)
            self.take_output()

    def test_few_open_files_are_enough(self):
        limit = functools.partial(resource.setrlimit, resource.RLIMIT_NOFILE, (128, 128))
        self.latkit("repartition", self.fields, self.out / "a", "--layout", "4.4.4.4", preexec_fn=limit)
        self.latkit("repartition", self.out / "a", self.out / "b", "--layout", "2.4.4.8", preexec_fn=limit)
        self.latkit("verify", self.out / "b", preexec_fn=limit)

    def test_a_tail_is_saved_elsewhere_or_dropped(self):
        facts = self.facts("truncate", self.fields, "--keep", 2, "--save-to", self.out)
        self.assertEqual(sum(map(len, tree(self.out).values())), facts["cut_bytes"])
        with open(self.fields / "00" / "0000000000", "ab") as part:
            part.write(b"torn")
        self.assertEqual(self.facts("repair", self.fields, "--drop-tail")["cut_bytes"], 4)
        self.assertEqual(list(self.fields.glob("latkit-cut*")), [])
        full = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (0, 0))
        done = self.latkit("truncate", self.fields, "--keep", 1, "--drop-tail", preexec_fn=full)
        self.assertIn("cut and sound", done.stderr)
        self.assertEqual(self.facts("verify", self.fields)["good_fields"], 1)

    def test_verdicts_and_json(self):
        self.assertEqual([os.fsencode(name) for name in self.facts("list", self.fields)["names"]],
                         [b"a", b"caf\xe9", b"caf\xe8"])
        self.assertIn("is a folder", self.latkit("compress", self.out, self.tmp / "y", "--abs", 0, status=2).stderr)
        good = self.gauge.read_bytes()
        self.gauge.write_bytes(good[:-1] + bytes([good[-1] ^ 1]))
        self.assertEqual(self.facts("verify", self.gauge, status=1)["error"]["kind"], "corrupt")
        self.gauge.write_bytes(good.replace(b"SU3", b"SU2"))
        self.latkit("verify", self.gauge, status=2)
        self.gauge.write_bytes(good + b"\n")
        self.assertIn("1 byte after", self.latkit("verify", self.gauge).stderr)

    def test_gauge_commands_need_little_memory(self):
        header = "BEGIN_HEADER\nDATATYPE = 4D_SU3_GAUGE_3x3\nFLOATING_POINT = IEEE64BIG\n"
        header += "".join(f"DIMENSION_{axis} = 26\n" for axis in range(1, 5)) + "END_HEADER\n"
        self.gauge.write_text(header)
        os.truncate(self.gauge, len(header) + 576 * 26**4)
        for command in [["info", self.gauge], ["convert", self.gauge, self.out / "x", "--to", "ildg"]]:
            process = subprocess.Popen([LATKIT, *map(str, command), "--buffer", "8"],
                                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            self.assertEqual(process.returncode, 0)
            self.assertLess(usage.ru_maxrss << 10, self.gauge.stat().st_size / 2)


if __name__ == "__main__":
    run_group()

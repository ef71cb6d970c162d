"""Field sets as users meet them. usage: fields_test.py MPIRUN LATKIT TESTS TEST_CLASS"""
import hashlib
import json
import os
import random
import shutil
import signal
import struct
import subprocess
import sys
import time
import zlib
from pathlib import Path

from running import FIXTURES, MPIRUN, Case, pack_qar, run_group, tree

TESTS = sys.argv[3]
GOLDEN = Path(__file__).resolve().parents[1] / "golden" / "fields-flushed-v1"
ORACLE = FIXTURES.parent / "formats" / "fields_oracle.py"


def record(name, payload, dims=(1, 1, 1, 1)):
    return struct.pack(f"<i{len(name) + 1}sI9iq", len(name) + 1, name, zlib.crc32(payload), 4, *dims,
                       1, 1, 1, 1, len(payload)) + payload


def whole_records(part):
    """The (name, payload) pairs up to the first record that is torn or fails its CRC."""
    data, at, found = memoryview(part.read_bytes()), 0, []
    while at + 53 <= len(data) and (tag := struct.unpack_from("<i", data, at)[0]) > 0 and at + tag + 52 <= len(data):
        crc, *_, size = struct.unpack_from("<I9iq", data, at + 4 + tag)
        payload = data[at + tag + 52:][:size]
        if len(payload) < size or zlib.crc32(payload) != crc:
            break
        found.append((bytes(data[at + 4:at + 3 + tag]), payload))
        at += tag + 52 + size
    return found


class FieldCommands(Case):
    def setUp(self):
        super().setUp()
        self.set = shutil.copytree(GOLDEN, self.tmp / 'a "set" ü\\ $x')
        self.parts = sorted(self.set.glob("0?/*"))

    def test_info_list_and_verify_write_nothing(self):
        facts = self.facts("info", self.set / "geon-info.txt", ranks=2)
        self.assertEqual(
            [facts[k] for k in ("format", "layout", "flushed", "index")], ["fields", [1, 1, 2, 2], 3, "valid"]
        )
        self.assertEqual(
            [(f["name"], f["sparse"]) for f in facts["fields"]], [("alpha", False), ("beta", True), ("gamma", False)]
        )
        self.assertEqual(self.latkit("list", self.set, ranks=3).stdout, "alpha\nbeta\ngamma\n")
        self.assertEqual(self.facts("verify", self.set)["good_fields"], 3)
        self.assertEqual(self.facts("verify", self.set, "--last")["good_fields"], 1)
        self.assertEqual(tree(self.set), tree(GOLDEN))

    def test_verify_names_each_damaged_file(self):
        for part in self.parts[1::2]:
            part.write_bytes(part.read_bytes().replace(part.read_bytes()[99:107], b"damaged!"))
        facts = self.facts("verify", self.set, status=1, ranks=3)
        self.assertEqual([d["path"] for d in facts["damaged"]], list(map(str, self.parts[1::2])))
        self.assertEqual(facts["damaged_fields"], ["alpha"])
        self.latkit("dump", self.set, "--field", "alpha", "-o", self.tmp / "out" / "a", status=1)
        self.assertEqual(tree(self.tmp / "out"), {})
        self.assertEqual(self.facts("repair", self.set, "--all", status=1)["cut_bytes"], 0)

    def test_repair_and_truncate(self):
        self.parts[2].write_bytes(self.parts[2].read_bytes() + b"torn")
        before = tree(self.set)
        self.assertIn("torn tail", self.latkit("verify", self.set, status=1).stderr)
        self.assertEqual(self.facts("repair", self.set, "--dry-run")["cut_bytes"], 4)
        self.latkit("truncate", self.set, status=2)
        self.latkit("truncate", self.set, "beta", status=2)
        self.latkit("truncate", self.set, "--keep", 4, status=2)
        self.assertEqual(tree(self.set), before)
        saved = self.facts("repair", self.set, ranks=2)["saved_in"]
        self.assertEqual(list(tree(saved).values()), [b"torn"])
        self.assertEqual(self.facts("truncate", self.set, "alpha", "beta")["names"], ["alpha", "beta"])
        self.assertEqual(self.facts("truncate", self.set, "--keep", 0)["names"], [])
        self.latkit("verify", self.set)

    def test_names_stay_text(self):
        names = ["[a,b]", "", "list", "π \"q\" $x", "-n", "[a,b]"]
        (self.tmp / "odd" / "00").mkdir(parents=True)
        (self.tmp / "odd" / "00" / "0000000000").write_bytes(
            b"".join(record(name.encode(), b"%d" % k) for k, name in enumerate(names)))
        self.assertEqual(self.facts("list", self.tmp / "odd")["names"], names)
        self.assertEqual(self.latkit("list", self.tmp / "odd", "--duplicates").stdout, "[a,b]\n")
        for choice, value in (
            (["--field", "[a,b]"], b"5"),
            (["--field", ""], b"1"),
            (["--field=-n"], b"4"),
            (["--number", 0], b"0"),
        ):
            self.latkit("dump", self.tmp / "odd", *choice, "-o", self.tmp / "x.npy", "--force")
            self.assertEqual((self.tmp / "x.npy").read_bytes()[128:], value)
        self.latkit("truncate", self.tmp / "odd", "--", *names[:5])
        self.assertEqual(self.facts("list", self.tmp / "odd")["names"], names[:5])

    def test_repartition_there_and_back_from_an_archive(self):
        self.latkit("repartition", self.set, self.tmp / "new", "--layout", "2.4.1.8", ranks=3)
        pack_qar(self.tmp / "new")
        self.latkit("repartition", self.tmp / "new.qar", self.set, "--layout", "1.1.2.2", status=2)
        self.latkit("repartition", self.tmp / "new.qar", self.set, "--layout", "1.1.2.2", "--force")
        self.assertEqual(tree(self.set), tree(GOLDEN))
        self.assertIn("packed", self.latkit("index", self.tmp / "new", status=2).stderr)

    def test_wrong_usage(self):
        self.latkit("dump", self.set, "--field", "beta", "-o", self.tmp / "x")
        for arguments in (
            ("dump", self.set, "-o", self.tmp / "y"),
            ("dump", self.set, "--field", "beta", "-o", self.tmp / "x"),
            ("dump", self.set, "--field", "nope", "-o", self.tmp / "y"),
            ("list", self.tmp),
            ("repair", self.tmp / "no"),
            ("dump", self.set, "--field", "beta", "--nmax", 1, "-o", self.tmp / "y"),
        ):
            self.assertEqual(self.facts(*arguments, status=2)["error"]["kind"], "usage")
        self.assertEqual({p.name for p in self.tmp.iterdir()}, {self.set.name, "x.npy", "x.sites.npy"})


class KilledWriters(Case):
    def test_a_writer_killed_100_times_loses_nothing_that_it_flushed(self):
        dice, first_payloads, torn = random.Random(4), {}, 0
        for kill in range(1000):
            # How many kills land inside a record depends on the machine.
            if kill >= 100 and torn > 10:
                break
            if kill % 10 == 0:
                shutil.rmtree(self.tmp / "set", ignore_errors=True)
                flushed = 0
            ranks = 2 if kill % 5 == 4 else 1
            env = dict(os.environ, LATKIT_KILLED_SET=str(self.tmp / "set"), OMPI_MCA_odls_base_sigkill_timeout="0",
                       TMPDIR=str(self.tmp), OMPI_MCA_btl_vader_backing_directory=str(self.tmp))
            if kill % 3 == 0:
                env["LATKIT_KILLED_ASYNCHRONOUS"] = "1"
            command = [MPIRUN, "-n", "2"] * (ranks - 1) + [TESTS, "--no-skip", "--test-case=a writer to be killed"]
            with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as job:
                said = {"process": [], "found": [], "flushed": []}

                def listen(line, said=said):
                    if line.split(" ")[0] in said and line.endswith("\n"):
                        said[line.split(" ")[0]].append(int(line.split()[1]))

                heard = ""
                while not said["found"] or len(said["process"]) < ranks:
                    line = job.stdout.readline()
                    heard += line
                    self.assertTrue(line, f"the writer ended by itself: {heard[:2000]}")
                    listen(line)
                time.sleep(dice.uniform(0, 0.004))
                for process in said["process"]:
                    os.kill(process, signal.SIGKILL)
                for line in job.stdout:
                    listen(line)
            self.assertGreaterEqual(said["found"][0], flushed)
            flushed = max(said["found"] + said["flushed"])
            parts = sorted((self.tmp / "set").glob("0?/*"))
            held = [whole_records(part) for part in parts]
            for number, records in enumerate(held):
                for k, (name, payload) in enumerate(records):
                    self.assertEqual(name, b"%d" % (k % 7))
                    self.assertTrue(first_payloads.setdefault((number, name), bytes(payload)) == bytes(payload))
            facts = self.facts("info", self.tmp / "set")
            self.assertEqual(len(facts["fields"]), min(map(len, held)))
            self.assertGreaterEqual(len(facts["fields"]), flushed)
            torn += facts["tail_bytes"] > 0
        self.assertGreater(torn, 10)
        self.assertEqual([w["state"] for w in self.facts("writers", self.tmp)["writers"]], ["gone"])
        self.latkit("repair", self.tmp / "set")
        self.latkit("verify", self.tmp / "set")


class RealFieldSets(Case):
    def setUp(self):
        super().setUp()
        if not ORACLE.exists() or subprocess.run(["/usr/bin/python3", "-c", "import numpy"]).returncode:
            self.skipTest("the fixtures, or NumPy for their oracle, are absent")

    def oracle(self, *arguments):
        return self.run_program("/usr/bin/python3", ORACLE, *arguments).stdout

    def test_dumps_have_qlattice_s_hashes(self):
        cases = sorted(FIXTURES.glob("fields/*/expected.json"))
        self.assertGreaterEqual(len(cases), 24)
        for case_file in cases:
            case = json.loads(case_file.read_text())
            for number in list(case["should_read"].values())[:3]:
                self.latkit("dump", case_file.parent / case["set"], "--number", number, "-o", self.tmp / "f", "--force")
                for key, name in (("sha256", "f.npy"), ("sites_sha256", "f.sites.npy")):
                    found = (
                        hashlib.sha256((self.tmp / name).read_bytes()[128:]).hexdigest()
                        if (self.tmp / name).exists()
                        else None
                    )
                    self.assertEqual(found, case["records"][number].get(key), case_file)

    def test_the_oracle_reads_what_we_write_and_dumps_the_same_files(self):
        self.assertEqual(self.oracle("check", GOLDEN), "ok\n")
        fields = ["--lattice", "6,10,7,8", "a:f64:1152:1", "s:bytes:901:2:3:3", "none:bytes:4:2:1:1:0"]
        self.oracle("make", self.tmp / "theirs", "--layout", "3,1,1,2", *fields)
        self.oracle("make", self.tmp / "direct", "--layout", "2,5,7,1", *fields)
        self.latkit(
            "repartition", self.tmp / "theirs", self.tmp / "ours", "--layout", "2.5.7.1", "--buffer", 1, ranks=3
        )
        ours = tree(self.tmp / "ours")
        del ours["latkit.flushed"]
        self.assertTrue(ours == tree(self.tmp / "direct"))
        for name, ranks in (("a", 4), ("s", 2), ("none", 1)):
            (self.tmp / "a").mkdir(exist_ok=True)
            self.oracle("dump", self.tmp / "ours", name, self.tmp / "a" / name)
            self.latkit(
                "dump", self.tmp / "theirs", "--field", name, "-o", self.tmp / "b" / name, "--buffer", 1, ranks=ranks
            )
        self.assertTrue(tree(self.tmp / "a") == tree(self.tmp / "b"))


if __name__ == "__main__":
    run_group()

"""A store of version 1 migrates whole, or is left as it was.

tests/fixtures/1/fleet.mdb.zst is what 0.1.0 made of INPUTS. It had pruned an
older window, rolled its first day into one, and taken the last input as a
roll-up of another store. Never regenerate it.
"""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import unittest

import fleet
import mounts
import profiles
import support

HOUR, DAY = 3600, 24 * 3600
START = 20_800 * DAY


def drawn(seed):
    return profiles.random_profile(seed, contexts=250, functions=60)


# Each is a profile, its time, its build and its labels.
INPUTS = [
    (drawn(1), START + HOUR, 1, "zone=a"),
    (drawn(2), START + 5 * HOUR, 1, "zone=a"),
    (drawn(3), START + 20 * DAY, 1, "zone=a"),
    (drawn(4), START + 20 * DAY + HOUR, 1, "zone=a"),
    (drawn(5), START + 20 * DAY, 1, "zone=b"),
    (profiles.add([drawn(6)], [2**22]), START + 20 * DAY, 2, "zone=a"),
    (profiles.add([drawn(6)], [2**20]), START + 20 * DAY + HOUR, 2, "zone=a"),
    (drawn(7), START + 20 * DAY, 1, "zone=c"),
]


def raw(number):
    profile, when, build, labels = INPUTS[number]
    id = (when * 1000).to_bytes(6, "big") + b"\x70\0\x80" + bytes([number] * 7)
    return profiles.to_ctxraw(profile, id=id, when=when, labels=labels,
                              build=bytes([build]) * 20)


def weights(profile):
    """Of each context, the sum of all counters in its subtree."""
    found = dict.fromkeys(profile, 0)
    for path, counters in profile.items():
        for length in range(1, len(path) + 1):
            found[path[:length]] = min(found[path[:length]] + sum(counters),
                                       profiles.COUNT_MAX)
    return found


class Migration(fleet.TestCase):
    def setUp(self):
        super().setUp()
        if sys.byteorder != "little":
            self.skipTest("stores have a byte order")
        self.old = support.run(
            "zstd", "-dc", support.ROOT / "tests/fixtures/1/fleet.mdb.zst",
            text=False).stdout
        self.restore()

    def restore(self):
        shutil.rmtree(self.db, ignore_errors=True)
        self.db.mkdir()
        (self.db / "data.mdb").write_bytes(self.old)

    def is_old(self):
        return (self.db / "data.mdb").read_bytes() == self.old

    def selection(self, build, since=0):
        """The options that select some inputs, and their sum."""
        return (("--build", f"{build:02}" * 20, "--since", f"@{since or START}"),
                profiles.add(profile for profile, when, its, _ in INPUTS
                             if its == build and when >= since))

    def assert_whole(self):
        for build, since in itertools.product(
                (1, 2), (0, START + DAY, START + 20 * DAY + HOUR)):
            options, expected = self.selection(build, since)
            self.assertEqual(profiles.exported(self, *options), expected)
            tree = self.query_json("tree", *options, "--min-share", 0,
                                   "--by", "sum")
            self.assertEqual(
                sorted(int(row["weight"]) for row in tree["nodes"]),
                sorted(weights(expected).values()))
        self.ingest("verify")

    def assert_counts(self):
        options, expected = self.selection(1)
        self.assertEqual(profiles.exported(self, *options), expected)

    def test_a_reader_sees_all_and_leaves_nothing(self):
        scratch = self.dir / "scratch"
        scratch.mkdir()
        self.assertIn("format version 1",
                      self.query("list", env={"TMPDIR": scratch}).stderr)
        self.assert_whole()
        self.assertEqual(os.listdir(scratch) + os.listdir(self.db), ["data.mdb"])
        self.assertTrue(self.is_old())

    def test_a_writer_migrates_it_and_knows_its_ids(self):
        (self.db / "data.mdb").chmod(0o640)
        before = self.query_json("list", "--windows")["series"]
        self.ingest("add", *(profiles.publish(self.dir, raw(number))
                             for number in range(len(INPUTS) - 1)))
        self.assertLess((self.db / "data.mdb").stat().st_size, len(self.old))
        self.assertEqual((self.db / "data.mdb").stat().st_mode & 0o777, 0o640)
        self.assertEqual(self.query_json("list", "--windows")["series"], before)
        self.assertEqual([(series["contexts"], series["saturated"])
                          for series in before if series["labels"]["zone"] == "a"],
                         [(len(profiles.add(map(drawn, range(1, 5)))), False),
                          (len(drawn(6)), True)])
        self.assert_whole()

    def test_a_failure_at_any_step(self):
        outcomes = set()
        for call, fault in itertools.product(
                ("mkdir", "writev", "pwrite64", "fsync", "fdatasync", "renameat",
                 "unlinkat"), ("error=ENOSPC", "signal=KILL")):
            for nth in itertools.count(1):
                self.restore()
                done, hit = self.inject(call, fault, nth, support.INGEST, "--db",
                                        self.db, "prune")
                if not hit:
                    break
                self.assertIn(done.returncode, (0, 3, -signal.SIGKILL), done)
                outcomes.add(self.is_old())
                self.ingest("prune")
                self.assert_counts()
                self.assertNotIn("migrating", os.listdir(self.db))
        self.assertEqual(outcomes, {True, False})

    def test_a_full_disk(self):
        disk = mounts.small_disk(self, "2m")
        self.db = disk / "store"
        self.restore()
        for room in range(0, len(self.old), 32 << 10):
            mounts.fill(disk)
            os.truncate(disk / "filler", (disk / "filler").stat().st_size - room)
            done = self.ingest("compact", status=None)
            self.assert_counts()
            if not self.is_old():
                break
            self.assertRegex(done.stderr, "cannot migrate.*No space left")
            self.assertEqual(os.listdir(self.db), ["data.mdb"])
        self.assertGreater(room, 0)
        self.assertFalse(self.is_old())

    def test_writers_that_start_at_once(self):
        paths = [profiles.publish(self.dir, profiles.to_ctxraw(
            drawn(seed), service="new")) for seed in range(4)]
        adds = [self.start(support.INGEST, "--db", self.db, "add", path,
                           stderr=subprocess.DEVNULL)
                for path in paths]
        self.assertEqual([add.wait() for add in adds], [0] * len(adds))
        self.assertEqual(profiles.exported(self, "--service=new"),
                         profiles.add(map(drawn, range(4))))
        self.assert_counts()

    def test_it_is_not_taken_from_a_daemon_of_its_own_version(self):
        done = support.run("flock", "--shared", self.db, support.INGEST, "--db",
                           self.db, "prune", status=3)
        self.assertIn("stop its daemon", done.stderr)
        self.assertTrue(self.is_old())

    def test_damage_is_named_and_not_carried_over(self):
        count = max(map(max, drawn(5).values()))
        self.old = self.old.replace(count.to_bytes(6, "little"), bytes(6))
        self.restore()
        self.assertIn("fails its checksum", self.ingest("prune", status=3).stderr)
        self.assertTrue(self.is_old())


if __name__ == "__main__":
    unittest.main()

"""A store on a full disk, with damage, in containers, and among other users."""

import ctypes
import os
import random
import shutil
import struct
import time
import unittest

import fleet
import mounts
import profiles
import support

DAY = 24 * 3600
OWNER, OTHER, GROUP = 61001, 61002, 61001


def large(seed):
    return profiles.random_profile(seed, contexts=1500, functions=100)


class Function(ctypes.Structure):
    """The start of struct ctxprof_store_function."""
    _fields_ = [("guid", ctypes.c_uint64), ("hash", ctypes.c_uint64),
                ("counters", ctypes.POINTER(ctypes.c_uint64))]


class TestCase(fleet.TestCase):
    def add(self, profile, **options):
        path = profiles.publish(self.dir, profiles.to_ctxraw(profile))
        return self.ingest("add", path, **options)


class FullDisk(TestCase):
    # So many that the reserve cannot hold a second copy of their totals.
    SERIES = 120

    def setUp(self):
        super().setUp()
        self.disk = mounts.small_disk(self, "48m")
        self.db = self.disk / "store"
        self.profile = large(1)

    def fill_with_series(self):
        """Gives each an old and a new window, and leaves no page free."""
        body = profiles.to_yaml(self.profile).encode()
        server = self.serve()
        for age in 40, 0:
            for series in range(self.SERIES):
                self.assertEqual(server.post(
                    body, f"label=n={series}&time=@"
                    f"{int(time.time()) - age * DAY}").status, 200)
        server.stop()
        self.ingest("compact")
        mounts.fill(self.disk)

    def assert_holds(self, copies):
        self.assertEqual(profiles.exported(self),
                         profiles.add([self.profile], [copies]))
        self.ingest("verify")

    def test_prune_goes_in_parts_and_its_room_can_be_used(self):
        self.fill_with_series()
        self.assertIn("No space left", self.add(self.profile, status=3).stderr)
        self.assertIn(f"removed {self.SERIES} profiles",
                      self.ingest("prune", "--retain", "30d").stdout)
        self.assert_holds(self.SERIES)
        mounts.fill(self.disk)
        self.ingest("delete", "--all")
        mounts.fill(self.disk)
        self.add(self.profile)
        self.assert_holds(1)

    def test_hours_are_rolled_a_day_at_a_time(self):
        body, server = profiles.to_yaml(self.profile).encode(), self.serve()
        today = int(time.time()) // DAY * DAY
        for day in range(10, 10 + self.SERIES):
            for hour in 0, 3600:
                server.post(body, f"time=@{today - day * DAY + hour}")
        server.stop()
        self.ingest("compact")
        mounts.fill(self.disk)
        self.assertIn(f"rolled {2 * self.SERIES} hours", self.ingest("prune").stdout)
        self.assert_holds(2 * self.SERIES)

    def test_a_daemon_starts_and_prunes(self):
        self.fill_with_series()
        self.serve("--retain", "30d").wait_for(f"pruned: windows {self.SERIES},")
        self.assert_holds(self.SERIES)

    def test_compact_frees_space_without_room_for_a_copy(self):
        self.fill_with_series()
        self.ingest("prune", "--retain", "30d")
        mounts.fill(self.disk)
        self.ingest("compact")
        self.assertGreater(mounts.free_bytes(self.disk), 2 << 20)
        self.assert_holds(self.SERIES)
        mounts.fill(self.disk)
        self.ingest("delete", "--label", "n=0")
        self.assert_holds(self.SERIES - 1)

    def test_a_server_says_full_and_goes_on_after_a_delete(self):
        support.run("fallocate", "-l", "44m", self.disk / "other")
        server, merged = self.serve(), 0
        for _ in range(3):
            while (answer := server.post(profiles.to_ctxraw(
                    self.profile, labels=f"n={merged}"))).status == 200:
                merged += 1
            self.assertEqual(answer.problem, (503, "full"))
            self.assertGreater(merged, 10)
            mounts.fill(self.disk)
            self.assert_holds(merged)
            self.ingest("delete", "--all")
            merged = 0

    def test_a_store_that_finds_no_room_is_made_later(self):
        mounts.fill(self.disk)
        self.assertIn("No space left", self.add(self.profile, status=3).stderr)
        (self.disk / "filler").unlink()
        self.add(self.profile)
        self.assert_holds(1)


class Damage(TestCase):
    def setUp(self):
        super().setUp()
        self.profile = profiles.random_profile(1, contexts=300)
        self.add(self.profile)
        self.ingest("compact")  # so that every page is in use
        self.data = self.db / "data.mdb"
        self.good = self.data.read_bytes()

    def overwrite(self, content):
        with self.data.open("r+b") as data:
            data.write(content)
            data.truncate()

    def test_every_verb_refuses_a_file_that_is_cut_short(self):
        for size in 0, 100, 4096, 8192, len(self.good) // 2, len(self.good) - 1:
            self.overwrite(self.good[:size])
            for done in (self.ingest("verify", status=3),
                         self.ingest("compact", status=3),
                         self.ingest("backup", self.dir / "copy", status=3),
                         self.add(self.profile, status=3),
                         self.query("top", status=3)):
                self.assertIn("data.mdb is cut short", done.stderr)
            self.assertEqual(self.data.read_bytes(), self.good[:size])

    def test_a_header_that_gives_too_few_pages_costs_none(self):
        self.add(large(2))
        self.ingest("delete", "--all")
        for _ in range(3):
            self.add(self.profile)
        bad = bytearray(self.data.read_bytes())
        for last_page in 136, 4096 + 136:
            struct.pack_into("Q", bad, last_page, len(bad) // 4096 - 2)
        self.overwrite(bad)
        self.ingest("prune", "--dry-run", status=3)
        self.assertEqual(self.data.read_bytes(), bad)

    def test_a_server_outlives_any_damaged_page(self):
        rng, server = random.Random(1), self.serve()
        path, refused = "/v1/export?format=yaml", 0
        right = server.get(path).body
        for start in range(0, len(self.good), 4096):
            page = rng.choice([bytes(4096), rng.randbytes(4096)])
            self.overwrite(self.good[:start] + page + self.good[start + 4096:])
            self.assertIn("damaged", self.ingest("verify", status=3).stderr)
            if (answer := server.get(path)).status == 200:
                self.assertEqual(answer.body, right)
            else:
                self.assertEqual(answer.problem, (500, "store_damaged"))
                refused += 1
        self.assertGreater(refused, 5)
        self.overwrite(self.good[:len(self.good) // 2])
        for answer in server.get(path), server.post(profiles.to_ctxraw(self.profile)):
            self.assertEqual(answer.json["error"]["code"], "store_damaged")
        self.overwrite(self.good)
        self.assertEqual(server.get(path).body, right)

    def test_writers_and_copies_give_a_verdict(self):
        pristine = shutil.copytree(self.db, self.dir / "pristine")
        for start in range(0, len(self.good), 4096):
            shutil.rmtree(self.db)
            shutil.copytree(pristine, self.db)
            self.overwrite(self.good[:start + 12] + b"\xff" * 40 +
                           self.good[start + 52:])
            for done in (self.ingest("compact", status=None),
                         self.add(self.profile, status=None),
                         self.ingest("delete", "--all", status=None)):
                self.assertIn(done.returncode, (0, 3), (start, done.stderr))


class Sharing(TestCase):
    def setUp(self):
        super().setUp()
        self.profile = large(1)

    @unittest.skipIf(support.SANITIZED, "Python cannot load that library")
    def test_a_read_only_mount_has_a_snapshot(self):
        self.add(self.profile)
        view = mounts.mount(self, "view", "--bind", "-o", "ro", self.db)
        guid, counters = next(iter(profiles.totals(self.profile).items()))
        library = ctypes.CDLL(str(support.BUILD / "lib/libctxprof-store.so"))
        store, reader, found = (ctypes.c_void_p() for _ in range(3))
        count, err = ctypes.c_size_t(), ctypes.create_string_buffer(2048)
        self.assertEqual(library.ctxprof_store_open(
            ctypes.byref(store), bytes(view), 0, err), 0)
        self.addCleanup(library.ctxprof_store_close, store)
        self.assertEqual(library.ctxprof_store_reader_open(
            ctypes.byref(reader), store, None, err), 0)
        self.addCleanup(library.ctxprof_store_reader_close, reader)
        for seed in range(2, 8):
            self.add(large(seed))
        self.assertEqual(library.ctxprof_store_lookup(
            reader, ctypes.c_uint64(guid), None, ctypes.byref(found),
            ctypes.byref(count), err), 0, err.raw[4:100])
        self.assertEqual(Function.from_address(found.value).counters[:len(counters)],
                         counters)

    def test_each_user_may_be_a_pid_1(self):
        mounts.need_pid_namespaces(self)
        ingest = *mounts.OWN_PID_1, support.INGEST, "--db", self.db
        server = self.daemon(*ingest, "serve", "--listen", "127.0.0.1:0",
                             kind=fleet.Server)
        self.assertEqual(server.post(profiles.to_ctxraw(self.profile)).status, 200)
        support.run(*ingest, "add", self.file("a", profiles.to_ctxraw(self.profile)))
        support.run(*ingest, "backup", self.dir / "copy")
        self.assertEqual(
            profiles.from_yaml(support.run(
                *mounts.OWN_PID_1, support.QUERY, "--db", self.db, "export",
                "--format", "yaml").stdout),
            profiles.add([self.profile], [2]))

    def test_many_may_create_a_store_at_once(self):
        adders = [self.start(support.INGEST, "--db", self.db, "add",
                             self.file(str(n), profiles.to_ctxraw(self.profile)),
                             stderr=-1) for n in range(8)]
        self.assertEqual([adder.wait() for adder in adders], [0] * 8)
        self.assertEqual(profiles.exported(self), profiles.add([self.profile], [8]))

    def run_as(self, user, program, *args):
        self.dir.chmod(0o777)
        return support.run(shutil.copy(program, self.dir), "--db", self.db, *args,
                           user=user, group=GROUP, extra_groups=[], umask=0o027)

    def add_as_owner(self):
        path = profiles.publish(self.dir, profiles.to_ctxraw(self.profile))
        path.chmod(0o644)
        self.run_as(OWNER, support.INGEST, "add", path)

    @unittest.skipUnless(os.geteuid() == 0, "needs two other users")
    def test_a_member_of_the_owners_group_can_query(self):
        self.add_as_owner()
        done = self.run_as(OTHER, support.QUERY, "export", "--format", "yaml")
        self.assertEqual(profiles.from_yaml(done.stdout), self.profile)

    @unittest.skipUnless(os.geteuid() == 0, "needs a second user")
    def test_root_does_not_lock_the_owner_out(self):
        self.add_as_owner()
        self.ingest("backup", self.dir / "restored")
        self.db = self.dir / "restored"
        self.query("list")
        self.assertEqual(os.listdir(self.db), ["data.mdb"])
        self.ingest("compact")
        self.add(self.profile)
        self.add_as_owner()
        self.assertEqual(profiles.exported(self), profiles.add([self.profile], [3]))

    @unittest.skipIf(support.SANITIZED, "valgrind cannot run ASan")
    def test_a_store_opens_under_valgrind(self):
        valgrind = "valgrind", "--quiet", "--tool=none"
        support.run(*valgrind, support.INGEST, "--db", self.db, "add",
                    self.file("a", profiles.to_ctxraw(self.profile)))
        done = support.run(*valgrind, support.QUERY, "--db", self.db, "export",
                           "--format", "yaml")
        self.assertEqual(profiles.from_yaml(done.stdout), self.profile)


if __name__ == "__main__":
    unittest.main()

"""`watch`: finding files, putting them away, and sharing a spool."""

import os
import pathlib
import resource
import shutil
import signal
import socket
import tempfile
import time
import unittest

import profiles
import spools
import support

NOBODY = 65534
needs_root = unittest.skipUnless(os.geteuid() == 0, "needs a second user")


def raw(seed, **options):
    return profiles.to_ctxraw(profiles.random_profile(seed), **options)


class Watching(spools.TestCase):
    def test_merges_old_and_new_files_and_removes_them(self):
        before = self.publish(range(5))
        others = {"notes.txt", "a.ctxraw.tmp", "a.profdata"}
        for name in others:
            (self.spool / name).write_bytes(raw(0))
        daemon = self.watch()
        after = self.publish(range(5, 25))
        support.wait_until(lambda: self.left() == others, "all are merged")
        self.assertEqual(profiles.exported(self), profiles.add([before, after]))
        self.stop(daemon)

    def test_identity_is_the_id_and_not_the_name_or_content(self):
        data = raw(1)
        profiles.publish(self.spool, data)
        profiles.publish(self.spool, data, "copy.ctxraw")
        profiles.publish(self.spool, raw(1), "same.ctxraw")
        self.drain()
        profiles.publish(self.spool, data)
        profiles.publish(self.spool, raw(1), "same.ctxraw")
        self.assertIn("1 merged before", self.drain().stderr)
        self.assertEqual(self.left(), set())
        self.assertEqual(profiles.exported(self),
                         profiles.add([profiles.random_profile(1)], [3]))

    def test_a_bad_file_is_kept_with_its_reason(self):
        daemon = self.watch()
        for size in (200, 300):
            profiles.publish(self.spool, raw(1)[:size], "cut.ctxraw")
            self.await_empty()
        expected = self.publish([2])
        self.await_empty()
        self.stop(daemon)
        rejected = self.spool / "rejected"
        self.assertEqual(sorted(path.stat().st_size
                                for path in rejected.glob("*.ctxraw")),
                         [200, 300])
        self.assertRegex((rejected / "cut.ctxraw.reason").read_text(),
                         r"(?s)spool/cut.ctxraw\n.*code: corrupt\n"
                         r"reason: offset \d+: cut short: expected")
        self.assertEqual(profiles.exported(self), expected)
        self.assertIn("cut.ctxraw", self.query("rejects").stdout)
        self.assertRegex(self.query("export", "--format", "yaml").stderr,
                         r"2 (\w+ )*reject")

    def test_once_reports_a_reject_in_its_status(self):
        (self.spool / "junk.profraw").write_bytes(b"\1\2\3")
        self.assertIn("junk.profraw", self.drain(status=1).stderr)
        self.drain("--recursive")
        self.ingest("watch", "--once", self.dir / "mistyped", status=1)

    def test_a_copy_under_way_is_not_rejected(self):
        data, daemon = raw(1), self.watch()
        with open(self.spool / "slow.ctxraw", "wb", buffering=0) as copy:
            copy.write(data[:100])
            self.publish([2])
            self.await_log("merged 1")
            copy.write(data[100:])
        self.await_empty()
        self.stop(daemon)
        self.assertIn("2 merged, 0 merged before, 0 rejected",
                      self.log.read_text())

    def test_recursion_leaves_our_own_folders_alone(self):
        self.db, archive = self.spool / "store", self.spool / "done"
        (self.spool / "old").mkdir()
        first = self.publish([1], self.spool / "old")
        self.drain()
        self.assertEqual(len(os.listdir(self.spool / "old")), 1)
        (self.spool / "rejected").mkdir()
        self.publish([8], self.spool / "rejected")
        self.publish([9], self.db)
        daemon = self.watch("--recursive", "--archive", archive)
        (self.spool / "a/b/c").mkdir(parents=True)
        second = self.publish([2, 3], self.spool / "a/b/c")
        support.wait_until(lambda: len(os.listdir(archive)) == 3, "archived")
        self.stop(daemon)
        self.assertIn("0 merged", self.drain("-r", "--archive", archive).stderr)
        self.assertEqual(profiles.exported(self), profiles.add([first, second]))

    def check_archive(self, archive):
        contents = [raw(1), raw(2)]
        for data in contents:
            profiles.publish(self.spool, data, "same.ctxraw")
            self.drain("--archive", archive)
        self.assertCountEqual(map(pathlib.Path.read_bytes, archive.iterdir()),
                              contents)
        self.assertEqual(self.left(), set())

    def test_the_archive_overwrites_nothing(self):
        self.check_archive(self.dir / "archive")
        self.assertTrue((self.dir / "archive/same.ctxraw").exists())
        self.drain("--archive", self.spool, status=2)

    @unittest.skipUnless(os.access("/dev/shm", os.W_OK), "no second disk")
    def test_the_archive_may_be_on_another_file_system(self):
        with tempfile.TemporaryDirectory(dir="/dev/shm") as archive:
            self.check_archive(pathlib.Path(archive))

    def test_an_overflow_of_events_loses_nothing(self):
        limit = int(pathlib.Path(
            "/proc/sys/fs/inotify/max_queued_events").read_text())
        if limit > 100_000:
            self.skipTest("the event queue is too long to fill")
        daemon = self.watch()
        daemon.send_signal(signal.SIGSTOP)
        for index in range(limit + 5000):
            os.close(os.open(f"{self.spool}/noise{index % 2}",
                             os.O_WRONLY | os.O_CREAT))
        expected = self.publish(range(3))
        daemon.send_signal(signal.SIGCONT)
        self.await_log("merged 3")
        self.assertIn("overflowed", self.log.read_text())
        self.assertEqual(profiles.exported(self), expected)

    def test_follows_a_spool_that_is_made_anew(self):
        self.watch()
        shutil.rmtree(self.spool, ignore_errors=True)
        self.spool.mkdir(exist_ok=True)
        expected = self.publish([1])
        self.await_log("merged 1")
        self.assertEqual(profiles.exported(self), expected)

    def test_a_full_disk_keeps_the_inputs_until_there_is_room(self):
        first = self.publish([1])
        daemon = self.watch()
        self.await_empty()
        room = (self.db / "data.mdb").stat().st_size
        unlimited = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (room, unlimited[1]))
        second = profiles.random_profile(2, contexts=5000, functions=200)
        path = profiles.publish(self.spool, profiles.to_ctxraw(second))
        self.await_log("cannot commit")
        self.assertTrue(path.exists())
        self.assertEqual(profiles.exported(self), first)
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, unlimited)
        self.await_empty()
        self.assertEqual(profiles.exported(self), profiles.add([first, second]))

    def test_the_daemon_prunes(self):
        profiles.publish(self.spool, raw(1, when=time.time() - 3 * 86400))
        recent = self.publish([2])
        self.drain()
        self.watch("--retain", "1d")
        self.await_log("pruned: windows 1")
        self.assertEqual(profiles.exported(self), recent)


class Names(spools.TestCase):
    def test_other_names_are_passed_over_unless_asked_for(self):
        for name in "a.profclangr", "b.data", "._a.profraw", ".hidden", "c.tmp":
            self.run_job("clang", name)
        (self.spool / "below").mkdir()
        log = self.drain().stderr
        self.assertRegex(log, r"passed over 3 other files \(.*b\.data.*\); see --name")
        self.assertIn("passed over 1 folder (below); see --recursive", log)
        self.drain("--name", "*.profclangr", "--name", "none")
        self.assertEqual(self.runs(), 1)
        self.watch("--name", "*")
        self.run_job("clang", "later")
        others = {"._a.profraw", ".hidden", "c.tmp", "below"}
        support.wait_until(lambda: self.left() == others, "all are merged")
        self.assertEqual(self.runs(), 3)

    def test_a_pattern_cannot_reach_elsewhere_or_the_store(self):
        self.drain("--name", "a/*", status=2)
        self.drain("--name", "*", db=self.spool, status=2)

    def test_only_dead_temporary_files_are_removed(self):
        names = "dead.ctxraw.tmp", "open.ctxraw.tmp", "users.tmp", "new.ctxraw.tmp"
        for name in names:
            (self.spool / name).write_text("part")
        with (self.spool / "open.ctxraw.tmp").open("a"):
            for name in names[:3]:
                os.utime(self.spool / name, (time.time() - 7200,) * 2)
            self.assertIn("dead.ctxraw.tmp: removed", self.drain().stderr)
        self.assertEqual(self.left(), set(names[1:]))


class Sharing(spools.TestCase):
    def test_a_second_daemon_is_refused(self):
        self.watch()
        done = self.drain(db=self.dir / "other.db", status=3)
        self.assertIn("another ctxprof-ingest", done.stderr)

    def test_a_spool_within_a_spool_belongs_to_its_own_daemon(self):
        inner = self.watch()
        inner.send_signal(signal.SIGSTOP)
        self.publish([1])
        self.ingest("watch", "--once", "-r", self.dir, db=self.dir / "other.db")
        self.assertEqual(len(self.left()), 1)

    def test_two_daemons_share_a_store(self):
        second = self.dir / "second"
        self.watch()
        self.spool, first = second, self.spool
        self.watch()
        expected = []
        for seed in range(20):
            expected += [self.publish([seed], first), self.publish([-seed])]
        for self.spool in (first, second):
            self.await_empty()
        self.assertEqual(profiles.exported(self), profiles.add(expected))

    def test_nothing_outside_is_read_moved_or_removed(self):
        outside = self.dir / "outside"
        outside.mkdir()
        secret = profiles.publish(outside, raw(9), "secret.ctxraw")
        content = secret.read_bytes()
        (self.spool / "link.ctxraw").symlink_to(secret)
        for name in ("folder", "rejected", ".claimed"):
            (self.spool / name).symlink_to(outside)
        os.mkfifo(self.spool / "pipe.profraw")
        (self.spool / "directory.ctxraw").mkdir()
        with socket.socket(socket.AF_UNIX) as plug:
            plug.bind(str(self.spool / "socket.ctxraw"))
        profiles.publish(self.spool, raw(8)[:99], "bad.ctxraw")
        expected = self.publish([1])
        log = self.drain("--recursive", status=1).stderr
        self.assertEqual(log.count("not a regular file"), 3)
        (self.spool / "rejected/worse.ctxraw.reason").symlink_to(secret)
        profiles.publish(self.spool, raw(8)[:99], "worse.ctxraw")
        self.drain(status=1)
        self.assertEqual(profiles.exported(self), expected)
        self.assertEqual(os.listdir(outside), [secret.name])
        self.assertEqual(secret.read_bytes(), content)

    def test_a_directory_that_leaves_the_spool_is_let_go(self):
        (self.spool / "leaver").mkdir()
        self.publish([1], self.spool / "leaver")
        self.watch("--recursive")
        self.await_log("merged 1")
        outside = (self.spool / "leaver").rename(self.dir / "outside")
        self.publish([2], outside)
        self.publish([3])
        self.await_empty()
        self.assertEqual(len(os.listdir(outside)), 1)

    def test_odd_names_are_merged_and_stay_on_one_line(self):
        stems = ["", "-rf", "a b", "new\nline", "\x1b[2J", "\udcff", "%s%n",
                 "x" * 247]
        for stem in stems:
            profiles.publish(self.spool, raw(1), f"{stem}.ctxraw")
            profiles.publish(self.spool, raw(1)[:99], f"{stem}_.ctxraw")
        log = self.drain(status=1).stderr
        self.assertRegex(log, r"\A(\d{4}-[ -~]+\n)+\Z")
        self.assertEqual(len(os.listdir(self.spool / "rejected")), 2 * len(stems))
        self.assertEqual(
            profiles.exported(self),
            profiles.add([profiles.random_profile(1)], [len(stems)]))

    def drain_as_nobody(self, *args, **options):
        self.dir.chmod(0o777)
        program = shutil.copy(support.INGEST, self.dir)
        return support.run(program, "--db", self.db, "watch", "--once",
                           self.spool, *args, user=NOBODY, **options).stderr

    @needs_root
    def test_another_users_profraw_waits_for_settle(self):
        os.chown(self.spool, NOBODY, NOBODY)
        self.run_job("clang", "a.profraw")
        self.assertRegex(self.drain_as_nobody(status=3),
                         "a.profraw: cannot tell .*--settle.*CAP_LEASE")
        self.drain_as_nobody("--settle", "1h")
        self.assertEqual(self.left(), {"a.profraw"})
        os.utime(self.spool / "a.profraw", (time.time() - 7200,) * 2)
        self.drain_as_nobody("--settle", "1h")
        self.assertEqual((self.left(), self.runs()), (set(), 1))

    @needs_root
    def test_files_that_cannot_be_read_or_removed_stop_nothing(self):
        self.spool.chmod(0o1777)
        profiles.publish(self.spool, raw(9), "private.ctxraw").chmod(0o600)
        (self.spool / "copying.ctxraw").write_bytes(raw(9)[:100])
        expected = self.publish([1])
        for _ in range(2):
            log = self.drain_as_nobody(status=3)
            self.assertIn("private.ctxraw: cannot open: Permission", log)
            self.assertIn("copying.ctxraw: left for later", log)
            self.assertIn("merged, but cannot be removed", log)
        self.assertEqual(profiles.exported(self), expected)


class Producers(spools.TestCase):
    def test_an_empty_file_is_left_until_its_process_exits(self):
        process = self.hold_job("clang", "%p.profraw")
        self.assertIn("left 1 empty file", self.drain().stderr)
        self.watch()
        process.communicate()
        self.await_empty()
        self.assertEqual(self.runs(), 1)

    def test_a_file_that_stays_empty_is_removed_and_is_no_reject(self):
        process = self.hold_job("clang", "a.profraw")
        os.utime(self.spool / "a.profraw", (time.time() - 7200,) * 2)
        self.assertIn("removed, as it stayed empty", self.drain().stderr)
        self.assertEqual(self.left(), set())
        process.communicate()
        self.drain()
        self.assertEqual(self.runs(), 1)

    def test_a_pool_that_was_merged_is_not_counted_again(self):
        for kind, pattern in (("clang", "%m.profraw"), ("ours", "%m.ctxraw")):
            with self.subTest(kind):
                self.db = self.dir / kind
                for count in (3, 2):
                    for _ in range(count):
                        self.run_job(kind, pattern)
                    self.drain()
                self.assertEqual(self.runs(), 5)

    def test_a_process_stalled_inside_open_loses_no_run(self):
        self.run_job("clang", "%m.profraw")
        pool, = self.spool.iterdir()
        # Like such a process, O_PATH has found the file and has not opened it.
        with open(os.open(pool, os.O_PATH)) as stalled:
            self.watch()
            support.wait_until(lambda: not pool.exists(), "the pool is claimed")
            self.run_job("clang", "other.profraw")
            self.await_log("merged")
            (self.dir / pool.name).symlink_to(
                f"/proc/{os.getpid()}/fd/{stalled.fileno()}")
            self.run_job("clang", "../%m.profraw")
        self.await_empty()
        self.assertEqual(self.runs(), 3)

    def check_mapped(self, process):
        name, = os.listdir(self.spool)
        self.assertIn("still using it", self.drain().stderr)
        self.assertEqual(self.left(), {name})
        self.watch()
        process.kill()
        self.await_empty()
        self.assertEqual(self.runs(), 1)

    def test_clangs_mapped_file_is_merged_once_its_process_is_dead(self):
        self.check_mapped(self.hold_job("mapped", "%c%p.profraw"))

    def test_a_live_file_is_merged_once_its_process_is_dead(self):
        process = self.hold_job("ours", "a.ctxraw", {"CTXPROF_CONTINUOUS": 1})
        self.assertIn("still counting",
                      self.ingest("add", self.spool, status=3).stderr)
        self.check_mapped(process)


if __name__ == "__main__":
    unittest.main()

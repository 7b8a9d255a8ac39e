"""`watch` on overlayfs and NFS, where leases and locks see less."""

import os
import shutil
import unittest

import mounts
import spools
import support


class Overlay(spools.TestCase):
    def check_live(self, kind, pattern, extra=None, earlier=0):
        process = self.hold_job(kind, pattern, extra)
        name, = os.listdir(self.spool)
        self.assertIn("still using it", self.drain().stderr)
        self.assertEqual(self.left(), {name})
        process.communicate()
        self.drain()
        self.assertEqual((self.left(), self.runs()), (set(), earlier + 1))

    def test_clangs_mapped_file_waits_for_its_process(self):
        self.spool = mounts.overlay(self)
        self.check_live("mapped", "%c%p.profraw")

    def test_add_leaves_it_too(self):
        self.spool = mounts.overlay(self)
        process = self.hold_job("mapped", "%c%p.profraw")
        self.assertIn("not merged: a process is still",
                      self.ingest("add", self.spool, status=3).stderr)
        process.communicate()
        self.ingest("add", self.spool)
        self.assertEqual(self.runs(), 1)

    def test_a_live_file_waits_for_its_process(self):
        self.spool = mounts.overlay(self)
        self.check_live("ours", "a.ctxraw", {"CTXPROF_CONTINUOUS": 1})

    def test_so_does_a_pool_that_came_with_the_image(self):
        self.run_job("mapped", "%c%m.profraw")
        self.spool = mounts.overlay(self, lambda lower: shutil.copytree(
            self.spool, lower, dirs_exist_ok=True))
        self.check_live("mapped", "%c%m.profraw", earlier=1)

    def test_a_file_of_the_same_name_elsewhere_holds_nothing_up(self):
        self.hold_job("mapped", "%ca.profraw")
        self.spool = mounts.overlay(self)
        self.run_job("mapped", "%ca.profraw")
        self.drain()
        self.assertEqual((self.left(), self.runs()), (set(), 1))

    def test_a_process_that_proc_does_not_show_is_waited_for(self):
        mounts.need_pid_namespaces(self)
        self.spool = mounts.overlay(self)
        process = self.hold_job("mapped", "%c%p.profraw")
        with self.log.open("a") as log:
            self.start(*mounts.OWN_PID_1, support.INGEST, "--db", self.db,
                       "watch", self.spool, stderr=log)
        self.await_log("waiting for a process")
        process.communicate()
        self.await_empty()
        self.assertEqual(self.runs(), 1)


class Nfs(spools.TestCase):
    def test_a_second_machine_is_refused(self):
        self.watch(env=mounts.as_on_nfs())
        for env in mounts.as_on_nfs(), None:
            done = self.drain(db=self.dir / "other.db", status=3, env=env)
            self.assertIn("another ctxprof-ingest", done.stderr)

    def test_pools_and_live_files_are_taken(self):
        for _ in range(2):
            self.run_job("ours", "%m.ctxraw")
        process = self.hold_job("ours", "a.ctxraw", {"CTXPROF_CONTINUOUS": 1})
        self.assertIn("still using it", self.drain(env=mounts.as_on_nfs()).stderr)
        self.assertEqual(self.runs(), 2)
        process.kill()
        process.wait()
        self.drain(env=mounts.as_on_nfs())
        self.ingest("compact", env=mounts.as_on_nfs())
        self.assertEqual(self.runs(), 3)


if __name__ == "__main__":
    unittest.main()

"""A failure at any write, sync, rename or allocation: all or nothing."""

import itertools
import shutil
import signal
import time
import unittest

import profiles
import support

CALLS = ("write", "writev", "pwrite64", "fsync", "fdatasync", "linkat", "rename",
         "unlink", "fallocate")
FAULTS = ("error=ENOSPC", "error=EIO", "signal=KILL")
DAY = 24 * 3600


class Faults(support.TestCase):
    def setUp(self):
        super().setUp()
        self.old, self.recent, self.new = (
            profiles.random_profile(seed, contexts=150) for seed in range(3))
        self.before = profiles.add([self.old, self.recent])
        self.ingest("add", self.file("old", self.old, time.time() - 40 * DAY),
                    self.file("recent", self.recent))
        self.pristine = self.dir / "pristine"
        shutil.copytree(self.db, self.pristine)

    def file(self, name, profile, when=None):
        path = self.dir / name
        path.write_bytes(profiles.to_ctxraw(profile, when=when))
        return path

    def restore(self):
        shutil.rmtree(self.db, ignore_errors=True)
        shutil.rmtree(self.dir / "copy", ignore_errors=True)
        shutil.copytree(self.pristine, self.db)

    def each_fault(self, program, *args):
        """Yields the exit status after each possible fault in a command."""
        tried = 0
        for call, fault in itertools.product(CALLS, FAULTS):
            for nth in itertools.count(1):
                self.restore()
                done, hit = self.inject(call, fault, nth, program, "--db",
                                        self.db, *args)
                if not hit:
                    break
                self.assertIn(done.returncode, (0, 3, -signal.SIGKILL),
                              (call, fault, nth, done.stderr))
                tried += 1
                yield done.returncode
        self.assertGreater(tried, 5)

    def assert_store(self, status, after):
        """What succeeded is done, and what failed is done wholly or not."""
        self.assertIn(profiles.exported(self),
                      [after] if status == 0 else [self.before, after])
        self.ingest("verify")

    def test_add(self):
        path = self.file("new", self.new)
        after = profiles.add([self.before, self.new])
        for status in self.each_fault(support.INGEST, "add", path):
            self.assert_store(status, after)
            self.ingest("add", path)
            self.assert_store(0, after)

    def test_the_first_add(self):
        shutil.rmtree(self.pristine)
        self.pristine.mkdir()
        path = self.file("new", self.new)
        for _ in self.each_fault(support.INGEST, "add", path):
            self.ingest("add", path)
            self.assert_store(0, self.new)

    def test_prune(self):
        for status in self.each_fault(support.INGEST, "prune", "--retain",
                                      "30d"):
            self.assert_store(status, self.recent)

    def test_compact(self):
        for _ in self.each_fault(support.INGEST, "compact"):
            self.assert_store(0, self.before)

    def test_backup(self):
        copy = self.dir / "copy"
        for status in self.each_fault(support.INGEST, "backup", copy):
            if status == 0 or (copy / "data.mdb").exists():
                self.assertEqual(profiles.exported(self, db=copy), self.before)

    def test_export(self):
        folder = self.dir / "out"
        output = folder / "profile.yaml"
        whole = self.query("export", "--format", "yaml").stdout
        folder.mkdir()
        output.write_text("earlier")
        for status in self.each_fault(support.QUERY, "export", "--format",
                                      "yaml", "-o", output):
            self.assertIn(output.read_text(),
                          [whole] if status == 0 else ["earlier", whole])
            # Only a kill just before the rename can leave a whole spare copy.
            for path in set(folder.iterdir()) - {output}:
                self.assertEqual((status, path.read_text()),
                                 (-signal.SIGKILL, whole))
                path.unlink()
            output.write_text("earlier")

    @unittest.skipIf(support.SANITIZED, "the sanitizers replace malloc")
    def test_each_allocation_of_an_ingest(self):
        spool = self.dir / "spool"
        spool.mkdir()
        data = profiles.to_ctxraw(self.new, names={1: "one"})
        after = profiles.add([self.before, self.new])
        for nth in itertools.count(1):
            self.restore()
            profiles.publish(spool, data)
            done = self.ingest("watch", "--once", spool, status=None, env={
                "LD_PRELOAD": support.BUILD / "test" / "failing_malloc.so",
                "FAIL_ALLOCATION": nth})
            self.assertIn(done.returncode, (0, 3), (nth, done.stderr))
            if done.returncode:
                self.ingest("watch", "--once", spool)
            self.assertEqual(profiles.exported(self), after, nth)
            if "allocation failed" not in done.stderr:
                break
        self.assertGreater(nth, 50)


if __name__ == "__main__":
    unittest.main()

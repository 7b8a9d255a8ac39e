"""Exactly once: through kill -9, failing system calls and racing producers.

`make test-kill` runs 1,000 rounds of kill -9 instead of a few.
"""

import concurrent.futures
import itertools
import os
import random
import shutil
import signal
import time
import unittest

import profiles
import spools
import support

ROUNDS = int(os.environ.get("KILL_ROUNDS", 15))


class Crashes(spools.TestCase):
    SERIES = ("--service", "test", "--build", "one")

    def fill(self, count, made):
        """Drops files of each kind of claim, and returns the profiles."""
        for index in range(count):
            profile = made[index % len(made)]
            name = os.urandom(8).hex()
            if index % 3 == 2:  # has no id of its own
                (self.spool / f"{name}.profraw").write_text(
                    profiles.to_yaml(profile))
            else:
                data = profiles.to_ctxraw(profile)
                name = data[24:40].hex() if index % 3 else name
                (self.spool / f"{name}.ctxraw").write_bytes(data)
        return [made[index % len(made)] for index in range(count)]

    def test_totals_are_exact_after_kills_at_random_moments(self):
        rng = random.Random(1)
        made = [profiles.random_profile(seed, contexts=8) for seed in range(20)]
        expected, interrupted = {}, 0
        for first in range(0, ROUNDS, 15):
            expected = profiles.add([expected, *self.fill(2000, made)])
            for turn in range(first, min(first + 15, ROUNDS)):
                if turn > first and not self.left():
                    expected = profiles.add([expected, *self.fill(200, made)])
                before = len(os.listdir(self.spool))
                daemon = self.launch(*self.SERIES)
                # Aim at the work: it starts with the first file that goes.
                if rng.random() < 0.7:
                    limit = time.monotonic() + 0.3
                    while (len(os.listdir(self.spool)) >= before and
                           time.monotonic() < limit):
                        time.sleep(0.001)
                time.sleep(rng.choice((0.002, 0.01, 0.05)) * rng.random())
                daemon.kill()
                daemon.wait()
                interrupted += len(os.listdir(self.spool)) > 1 or any(
                    self.spool.glob(".claimed/*"))
            self.drain(*self.SERIES)
            self.assertEqual(self.left(), set())
            self.assertEqual(profiles.exported(self), expected)
        self.assertGreater(interrupted, 0)
        self.ingest("verify")

    def test_sigterm_finishes_the_batch(self):
        expected = self.fill(600, [profiles.random_profile(1)])
        daemon = self.watch(*self.SERIES)
        support.wait_until(lambda: len(os.listdir(self.spool)) < 600, "work")
        self.stop(daemon)
        self.assertNotRegex(self.drain(*self.SERIES).stderr,
                            r"[1-9]\d* merged before")
        self.assertEqual(profiles.exported(self), profiles.add(expected))

    def trace(self, call, fault, nth, *args):
        """Makes the nth such call of each thread fail; says if one did."""
        done, hit = self.inject(call, fault, nth, support.INGEST, "--db",
                                self.db, *args)
        self.assertIn(done.returncode, (0, 3, -signal.SIGKILL), done.stderr)
        return hit

    def test_a_fault_at_any_call_neither_loses_nor_doubles(self):
        made = [profiles.random_profile(1)]
        expected = self.fill(3, made)
        self.drain(*self.SERIES)
        archive = ("--archive", self.dir / "archive")
        for call, options in (("renameat", ()), ("renameat2", archive),
                              ("unlinkat", ()), ("fsync", ()),
                              ("fdatasync", ()), ("pwrite64", ())):
            for fault in ("error=EIO", "signal=KILL"):
                for nth in range(1, 4):
                    expected += self.fill(2, made)
                    # An id of zeros is none, and the file need not settle.
                    profiles.publish(self.spool, profiles.to_ctxraw(
                        made[0], id=bytes(16)), "anonymous.ctxraw")
                    expected += made
                    hit = self.trace(call, fault, nth, "watch", "--once",
                                     self.spool, *self.SERIES, *options)
                    self.assertTrue(hit or nth > 1, call)
                    self.drain(*self.SERIES, *options)
                    self.assertEqual(self.left(), set())
                    self.assertEqual(profiles.exported(self),
                                     profiles.add(expected), (call, fault, nth))
            shutil.rmtree(self.dir / "archive", ignore_errors=True)

    def test_a_fault_while_a_file_changes_names_neither_loses_nor_doubles(self):
        self.drain()
        for runs, ((call, nth), fault) in enumerate(itertools.product(
                (("mkdirat", 1), ("mkdirat", 2), ("inotify_add_watch", 2),
                 ("renameat", 2), ("linkat", 1), ("fsync", 1),
                 ("unlinkat", 1), ("unlinkat", 2), ("unlinkat", 3)),
                ("error=EIO", "signal=KILL")), 1):
            self.run_job("clang", "a.profraw")
            self.assertTrue(self.trace(call, fault, nth, "watch", "--once",
                                       self.spool), (call, nth))
            self.drain()
            self.assertEqual((self.left(), self.runs()), (set(), runs),
                             (call, fault, nth))


class Races(spools.TestCase):
    def race(self, kind, patterns, count):
        """Every tenth process is killed, and the daemon now and then."""
        spools.job(kind)

        def produce(task):
            index, pattern = task
            if index % 10:
                self.run_job(kind, pattern)
                return 1
            with self.hold_job(kind, pattern) as process:
                process.kill()
            return 0

        rng = random.Random(2)
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            tasks = [pool.submit(produce, task)
                     for task in itertools.product(range(count), patterns)]
            while not tasks[-1].done():
                daemon = self.launch()
                time.sleep(0.6 * rng.random())
                daemon.kill()
                daemon.wait()
        self.drain()
        self.assertEqual(self.runs(), sum(task.result() for task in tasks))

    def test_clangs_processes_race_the_daemon(self):
        self.race("clang", ("%p.profraw", "%m.profraw"), 500)

    def test_our_processes_race_the_daemon(self):
        self.race("ours", ("%m.ctxraw", "fixed.ctxraw"), 150)


if __name__ == "__main__":
    unittest.main()

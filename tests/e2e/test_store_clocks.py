"""No clock ruins or removes data: a host's or the store's, ahead or behind."""

import os
import time

import fleet
import profiles
import spools
from clocks import DAY, HOUR, YEAR, shifted

ROOT = ((profiles.ROOT, 5),)


class Clocks(fleet.TestCase):
    def raw(self, entries, ahead=0):
        return profiles.to_ctxraw({ROOT: [entries]}, when=time.time() + ahead)

    def add(self, data, *options, clock=0, **settings):
        return self.ingest("add", *options, self.file("raw", data),
                           env=shifted(clock), **settings)

    def entries(self, *selectors):
        return profiles.exported(self, *selectors)[ROOT][0]

    def test_an_impossible_date_gives_way_to_the_time_of_arrival(self):
        self.add(self.raw(1, YEAR))
        self.add(self.raw(20, 1000 - time.time()))
        for entries, written in (300, 1), (4000, time.time() + YEAR):
            path = self.file("yaml", profiles.to_yaml({ROOT: [entries]}).encode())
            os.utime(path, (written, written))
            self.ingest("add", "--service=test", f"--build={'b1' * 20}", path)
        self.ingest("prune", "--retain=1d")
        self.assertEqual(self.entries("--since=1h", "--until",
                                      f"@{int(time.time()) + HOUR}"), 4321)

    def test_a_window_in_the_future_ages_no_other(self):
        self.add(self.raw(1_000_000, -30 * DAY))
        self.add(self.raw(2, YEAR), clock=YEAR)
        self.assertEqual(self.entries("--half-life=7d"), 1_000_002)

    def test_a_server_does_not_acknowledge_what_it_would_prune(self):
        server = self.serve("--retain=90d")
        server.post(self.raw(1, -200 * DAY))
        server.post(self.raw(20, -80 * DAY))
        self.ingest("prune", "--retain=90d")
        self.assertEqual((self.entries(), self.entries("--since=1d")), (21, 1))

    def test_a_bad_start_removes_and_misdates_nothing(self):
        first = self.raw(1, -2 * DAY)
        self.add(first)
        for number, clock in enumerate((YEAR, -YEAR, 1000 - time.time(), YEAR)):
            profiles.publish(self.spool, self.raw(10))
            profiles.publish(self.spool, first)
            self.ingest("watch", "--once", "--retain=90d", self.spool,
                        env=shifted(clock))
            self.ingest("prune", "--retain=90d")
            self.assertEqual(self.entries("--since=1d"), 10 * number + 10)
        self.assertEqual(self.entries("--until=1d"), 1)

    def test_a_user_can_vouch_for_a_leap(self):
        self.add(self.raw(1, -YEAR), clock=-YEAR)
        self.add(self.raw(20))
        self.assertIn("--trust-clock", self.ingest("prune", "--retain=90d").stderr)
        self.assertEqual(self.entries(), 21)
        self.ingest("prune", "--retain=90d", "--trust-clock")
        self.assertEqual(self.entries(), 20)

    def test_a_first_start_in_the_future_misdates_no_later_profile(self):
        self.add(self.raw(1, -DAY), clock=YEAR)
        self.ingest("prune", "--retain=90d", env=shifted(YEAR))
        profiles.publish(self.spool, self.raw(20))
        self.ingest("watch", "--once", "--retain=90d", self.spool)
        self.ingest("prune", "--trust-clock")
        self.ingest("add", "--service=test", f"--build={'b1' * 20}", "-",
                    input=profiles.to_yaml({ROOT: [300]}))
        self.assertEqual(self.entries(f"--until=@{int(time.time()) + HOUR}"), 320)

    def test_only_what_may_have_been_forgotten_is_stale(self):
        unset = 1000 - time.time()
        old = self.raw(1, -35 * DAY)
        for data in old, self.raw(20, unset + 5):
            self.add(data, clock=-35 * DAY)
        self.assertIn("forgot 2 ids", self.ingest("prune", "--trust-clock").stdout)
        self.assertIn("stale", self.add(old, status=1).stderr)
        self.add(self.raw(300, unset))
        self.add(self.raw(4000, -YEAR))
        self.assertEqual(self.entries(), 4321)


class LongRuns(spools.TestCase):
    def test_a_process_counts_at_its_end_however_old_its_id(self):
        continuous = {"CTXPROF_CONTINUOUS": 1} | shifted(-40 * DAY)
        crashed = self.hold_job("ours", "%p.ctxraw", continuous)
        self.run_job("ours", "%p.ctxraw", shifted(-40 * DAY))
        self.drain(env=shifted(-40 * DAY))
        self.assertIn("forgot 1 id", self.ingest("prune", "--trust-clock").stdout)
        crashed.kill()
        crashed.wait()
        self.drain()
        series, = self.query_json("list", "--windows", "--since=1d")["series"]
        self.assertEqual((len(series["windows"]), self.runs()), (1, 2))

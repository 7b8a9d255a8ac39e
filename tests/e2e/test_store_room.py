"""What series and windows take, and pruning a store that has very many."""

import struct
import time
import unittest

import profiles
import support

HOUR, DAY = 3600, 24 * 3600


class Room(support.TestCase):
    def add(self, data, places):
        folder = self.dir / "inputs"
        folder.mkdir()
        for place in places:
            profiles.publish(folder, profiles.refiled(data, **place))
        self.ingest("add", folder)

    def commits(self):
        """The number in the later of LMDB's two heads."""
        with open(self.db / "data.mdb", "rb") as data:
            heads = data.read(2 * 65536)
        size, = struct.unpack_from("=I", heads, 40)
        return max(struct.unpack_from("=Q", heads, at + 144)[0] for at in (0, size))

    def bytes_a_context(self, places):
        """As in real programs, most counters are zero or repeat the entries."""
        profile = {path: [counters[0] % 1000 + 1] * 2 + [0] * 8 + [counters[-1] % 3]
                   for path, counters in
                   profiles.random_profile(1, contexts=4000, functions=200).items()}
        self.add(profiles.to_ctxraw(profile), places)
        return (self.db / "data.mdb").stat().st_size / len(places) / len(profile)

    def test_builds(self):
        self.assertLess(self.bytes_a_context(
            [{"build": bytes([n]) * 20} for n in range(100)]), 20)

    def test_series(self):
        self.assertLess(self.bytes_a_context(
            [{"labels": f"n={n}"} for n in range(100)]), 7)

    def test_hours(self):
        self.assertLess(self.bytes_a_context(
            [{"when": time.time() - n * HOUR} for n in range(100)]), 5)

    def test_a_long_prune_commits_in_parts_and_misses_nothing(self):
        profile, now = profiles.random_profile(2), time.time()
        old_day = now // DAY * DAY - 10 * DAY
        self.add(profiles.to_ctxraw(profile), [
            *({"labels": f"n={n}", "when": when} for n in range(700)
              for when in (now - 40 * DAY, old_day, old_day + HOUR)),
            *({"build": struct.pack("Q", n), "when": now - 40 * DAY}
              for n in range(1, 701))])
        before = self.commits()
        self.assertEqual(
            self.ingest("prune", "--retain=30d").stdout,
            "removed 1400 profiles in 1400 windows, 700 whole series and 0 "
            "rejects\nrolled 1400 hours into days\n")
        self.assertGreater(self.commits(), before + 4)
        self.assertEqual(profiles.exported(self), profiles.add([profile], [1400]))
        self.ingest("delete", "--all")
        self.assertRegex(self.ingest("verify").stdout, r"^\d\d? records")


if __name__ == "__main__":
    unittest.main()

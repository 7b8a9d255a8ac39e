"""Roll-ups, where they meet retention and profiles of several kinds."""

import time

import profiles
import support

HOUR, DAY = 3600, 86400
ROOT = ((profiles.ROOT, 5),)


class RollUps(support.TestCase):
    def setUp(self):
        super().setUp()
        self.bundle = self.dir / "all.ctxraw"

    def add(self, entries, *options, total=None):
        self.ingest("add", *options, "-", input=profiles.to_yaml(
            {ROOT: [entries]}, {5: total or entries}))

    def export(self, *options, **settings):
        return self.query("export", "--format", "ctxraw", "-o", self.bundle,
                          *options, **settings)

    def test_pruning_part_of_a_day_takes_nothing_from_the_centre(self):
        day, centre = (int(time.time()) // DAY - 30) * DAY, self.dir / "centre"
        for entries, hour in (1, 2), (20, 22), (300, 23), (4000, 25):
            self.add(entries, "--time", f"@{day + hour * HOUR}")
        for _ in range(2):
            self.export()
            self.ingest("add", self.bundle, db=centre)
            self.assertEqual(profiles.exported(self, db=centre), {ROOT: [4321]})
            self.ingest("prune", "--retain",
                        f"{int(time.time()) - day - 12 * HOUR}s")
        self.ingest("prune")
        series, = self.query_json("list", "--windows")["series"]
        self.assertEqual([window["seconds"] for window in series["windows"]],
                         [HOUR, HOUR, DAY])

    def test_a_late_profile_adds_to_what_only_the_centre_still_has(self):
        hour, centre = f"@{int(time.time()) - 30 * DAY}", self.dir / "centre"
        total = 0
        for round_of_entries in (1000,), (20, 30), (1,):
            for entries in round_of_entries:
                self.add(entries, "--time", hour)
                self.export()
                self.ingest("add", self.bundle, db=centre)
                total += entries
                self.assertEqual(profiles.exported(self, db=centre), {ROOT: [total]})
            self.assertIn("this very store",
                          self.ingest("add", self.bundle, status=1).stderr)
            self.ingest("prune", "--retain", "1w")
        self.ingest("verify")

    def test_sampled_and_full_counts_have_a_total_but_no_sum(self):
        self.add(30)
        self.add(10, total=1000)
        self.export()
        self.assertIn("cannot be added", self.query(
            "diff", self.bundle, self.bundle, status=2).stderr)
        self.export("--max-fall", 0)
        self.assertIn("from 40 to 30", self.export(
            "--kind", "contextual", "--max-fall", 0, status=1).stderr)

"""Selecting series and windows, and what an export checks before it is written."""

import time

import profiles
import support

HOUR = 3600
ROOT = ((profiles.ROOT, 1),)
ORDINARY = ":ir\nmain\n7\n1\n5\n"


class Case(support.TestCase):
    def add(self, count, **raw):
        path = profiles.publish(self.dir, profiles.to_ctxraw({ROOT: [count]}, **raw))
        self.ingest("add", path)

    def add_text(self, text, *options, status=0):
        path = self.dir / "input"
        path.write_text(text)
        self.ingest("add", path, *options, status=status)

    def entries(self, *selectors):
        rows = self.query_json("--guid", 1, *selectors)["functions"]
        return sum(row["entries"] for row in rows)


class Selectors(Case):
    def test_each_narrows(self):
        now = time.time()
        self.add(1, labels="zone=a", when=now - 30 * HOUR)
        self.add(10, labels="zone=a")
        self.add(100, labels="tier=x,zone=b")
        self.add(1000, service="other", build=b"\xb2" * 20)
        for selectors, entries in (
                ("", 1111), ("--service test", 111), ("--build b2b2", 1000),
                ("--label zone=a", 11), ("--label zone=b --label tier=x", 100),
                ("--since 1d", 1110), ("--until 1d", 1)):
            self.assertEqual(self.entries(*selectors.split()), entries, selectors)

        rows = self.query_json("list", "--label", "zone=a", "--windows")["series"]
        self.assertEqual(
            [(row["labels"], row["profiles"],
              [window["entries"] for window in row["windows"]]) for row in rows],
            [({"zone": "a"}, 2, [1, 10])])
        row, = self.query_json("list", "--until", "1d")["series"]
        self.assertEqual(row["profiles"], 1)
        self.assertIn("1 of 3 series", self.query("list", "--build", "b2b2").stdout)

    def test_nothing_selected_names_the_choices(self):
        self.assertIn(str(self.db), self.query("top", status=1).stderr)
        self.add(1)
        for selectors, hint in (("--service tset", "--service test"),
                                ("--kind ir", "--kind contextual"),
                                ("--until 2d", "in that period")):
            self.assertIn(hint, self.query("top", *selectors.split(), status=1).stderr)
        self.query("top", "--since", "1h", "--until", "2h", status=2)

    def test_kinds_that_cannot_be_added(self):
        self.add(3)
        self.add_text(ORDINARY)
        refusal = self.query("top", status=2).stderr
        self.assertIn("--kind contextual", refusal)
        self.assertIn("--kind ir", refusal)
        self.assertEqual(self.query_json("top", "--kind", "IR")["total"], 5)
        self.assertEqual(profiles.exported(self), {ROOT: [3]})

    def test_ctxp_never_mixes_builds(self):
        self.add(3)
        self.add_text(profiles.to_yaml({ROOT: [4]}), "--service", "test")
        refusal = self.query("export", "--format", "ctxp", status=2)
        self.assertIn("--build b1b1b1b1", refusal.stderr)
        self.assertEqual(refusal.stdout, "")
        self.assertEqual(profiles.exported(self, "--build", "unknown"), {ROOT: [4]})


class Exports(Case):
    def setUp(self):
        super().setUp()
        self.output = self.dir / "out.yaml"
        self.add(1000, when=time.time() - 48 * HOUR)
        self.add(100)

    def export(self, *options, **expected):
        return self.query("export", "--format", "yaml", "-o", self.output,
                          *options, **expected)

    def written(self):
        return profiles.from_yaml(self.output.read_text())[ROOT][0]

    def test_reports_coverage_and_rejects(self):
        self.add_text("no profile", status=1)
        self.add_text("nor this", "--service", "other", status=1)
        self.assertRegex(self.export().stderr,
                         r"2 profiles from 20\S+ to 20\S+; 2 rejected")
        report = self.query_json("export", "--format", "yaml", "-o", self.output,
                                 "--service", "test", "--since", "1d")
        self.assertEqual((report["profiles"], report["rejected"]), (1, 1))

        answer = self.query_json("rejects", "--limit", 1)
        self.assertEqual((answer["total"], answer["rejects"][0]["service"]),
                         (2, "other"))
        self.assertIn(answer["rejects"][0]["reason"], self.query("rejects").stdout)

    def test_a_failed_check_leaves_the_file(self):
        self.add_text("no profile", status=1)
        self.export("--min-profiles", 2, "--max-rejected", 1, "--max-fall", 0)
        for check, reason in (("--min-profiles 2", "too few profiles"),
                              ("--max-rejected 0", "too many rejected"),
                              ("--max-fall 90", "fell by 90.9%")):
            self.assertIn(reason, self.export("--since", "1d", *check.split(),
                                              status=1).stderr)
            self.assertEqual(self.written(), 1100)
        self.assertEqual(list(self.dir.glob("*.tmp")), [])
        self.export("--since", "1d", "--max-fall", 91)
        self.assertEqual(self.written(), 100)

    def test_half_life(self):
        self.export("--half-life", "1d")
        self.assertAlmostEqual(self.written(), 100 + 1000 / 4, delta=8)

    def test_roll_up_keeps_windows_and_replaces_itself(self):
        bundle, upper = self.dir / "all.ctxraw", self.dir / "upper.db"
        for total in 1100, 1107:
            self.query("export", "--format", "ctxraw", "-o", bundle)
            self.ingest("add", bundle, db=upper)
            self.assertEqual(profiles.exported(self, db=upper), {ROOT: [total]})
            self.add(7)
        self.assertEqual(profiles.exported(self, "--until", "1d", db=upper),
                         {ROOT: [1000]})

    def test_options_of_other_formats_are_refused(self):
        self.assertIn("--sparse does not apply to yaml",
                      self.export("--sparse", status=2).stderr)
        self.query("export", status=2)

    def test_a_full_disk_is_a_failure(self):
        self.query("export", "--format", "yaml", "-o", "/dev/full", status=3)
        support.run("sh", "-c", '"$0" --db "$1" top >/dev/full', support.QUERY,
                    self.db, status=3)

"""The options of ctxprof-query by which the page gets whole figures and orders."""

import stacks
import support
from page import NEW, OLD


class Options(support.TestCase):
    def test_highlight_counts_each_match_once_whatever_is_shown(self):
        profile = stacks.random_profile(3, 300)
        stacks.add(self.db, profile)
        expected = sum(sum(counters) for path, counters in profile.items()
                       if "f7" in map(stacks.name_of, path))
        self.assertGreater(expected, 0)
        for options in ("--depth", 1), ("--min-share", 0):
            tree = self.query_json("tree", "--highlight", "F7", *options)
            self.assertEqual(tree["matched"], expected)
        self.assertIn(f"{100 * expected / tree['total']:.2f}% is in or below",
                      self.query("tree", "--highlight", "f7").stdout)

    def test_reverse_starts_at_the_other_end(self):
        stacks.add(self.db, {("main",): [50]} | {
            ("main", ("f", site)): [site + 1, 99 - 2 * site] for site in range(30)})
        for words, rows in (
                (("top", "--contexts"), lambda answer: answer["contexts"]),
                (("function", "f"), lambda answer: answer["functions"][0]["contexts"])):
            answer = self.query_json(*words, "--by", "entries", "--reverse",
                                     "--limit", 3, "--offset", 1)
            self.assertEqual([row["entries"] for row in rows(answer)], [2, 3, 4])

    def test_a_series_id_leaves_out_those_with_more_labels(self):
        stacks.add(self.db, OLD)
        stacks.add(self.db, NEW, "--label", "zone=a")
        plain = next(series["id"] for series in self.query_json("list")["series"]
                     if not series["labels"])
        self.assertEqual(self.query_json("top", "--series", plain)["total"], 1000)
        diff = self.query_json("diff", "--series", plain, "--base-label", "zone=a")
        self.assertEqual((diff["base"]["profiles"], diff["shared_profiles"]), (1, 0))

    def test_a_diff_without_contexts_has_the_same_movers(self):
        stacks.add(self.db, OLD, "--build", "old")
        stacks.add(self.db, NEW, "--build", "new")
        sides = "diff", "--base-build", "old", "--build", "new"
        whole, quick = self.query_json(*sides), self.query_json(*sides, "--no-contexts")
        self.assertEqual((quick["overlap"], quick["movers"], quick["context_overlap"]),
                         (whole["overlap"], whole["movers"], None))
        self.query(*sides, "--no-contexts", "--max-rise", 5, status=2)

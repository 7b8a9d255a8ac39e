"""Answers about contexts equal a computation from the YAML export."""

import collections
import os

import pgo
import profiles
import support
from profiles import FLAT, ROOT, UNHANDLED


def step_of(step):
    where = step["callsite"] if step["kind"] == "call" else step["kind"]
    return where, int(step["guid"], 16)


def path_of(row):
    return tuple(map(step_of, row["path"]))


def address(path):
    return "/".join(f"{guid}@{where}" if isinstance(where, int) else
                    f"{guid}" if where == ROOT else f".../{guid}"
                    for where, guid in path)


def weights(profile):
    """The sum of all counters in each context's subtree."""
    total = collections.Counter()
    for path, counters in profile.items():
        for length in range(1, len(path) + 1):
            total[path[:length]] += sum(counters)
    return total


def divergence(profile, guid):
    total = profiles.totals(profile)[guid]
    kept = sum(min(count, whole * sum(counters) / sum(total))
               for path, counters in profile.items() if path[-1][1] == guid
               for count, whole in zip(counters, total))
    return 100 * (1 - kept / sum(total))


def overlap(base, test):
    """Of two maps to lists of counts."""
    sums = [sum(map(sum, side.values())) for side in (base, test)]
    return 100 * sum(min(a / sums[0], b / sums[1]) for key in base
                     for a, b in zip(base[key], test.get(key, ())))


def tree_of(answer):
    """Maps the path of each node of `tree` to that node."""
    nodes, path = {}, ()
    for node in answer["nodes"]:
        if node["depth"] == 0:
            path = path_of(node)
            above = len(path) - 1
        else:
            path = path[:above + node["depth"]] + (step_of(node),)
        nodes[path] = node
    return nodes


class Case(support.TestCase):
    def add(self, profile, *options, **raw):
        path = self.dir / f"{os.urandom(8).hex()}.ctxraw"
        path.write_bytes(profiles.to_ctxraw(profile, **raw))
        self.ingest("add", path, *options)


class RandomStores(Case):
    def stores(self):
        for seed in range(3):
            self.db = self.dir / f"{seed}.db"
            for part in range(3):
                self.add(profiles.random_profile(10 * seed + part, contexts=60),
                         labels=f"part={part}")
            yield profiles.exported(self)

    def test_functions(self):
        for profile in self.stores():
            totals, weighed = profiles.totals(profile), weights(profile)
            answer = self.query_json(
                "--guid", "-", input="".join(f"{guid}\n" for guid in totals))
            self.assertEqual({int(row["guid"], 16): row["counters"]
                              for row in answer["functions"]}, totals)
            found = {}
            for row in answer["functions"]:
                ranks = [context["weight"] for context in row["contexts"]]
                self.assertEqual(ranks, sorted(ranks, reverse=True))
                self.assertEqual(ranks, [weighed[path_of(context)]
                                         for context in row["contexts"]])
                self.assertEqual(row["entries"], row["counters"][0])
                self.assertAlmostEqual(row["divergence"], divergence(
                    profile, int(row["guid"], 16)), 5)
                found |= {path_of(context): context["counters"]
                          for context in row["contexts"]}
            self.assertEqual(found, profile)

    def test_top(self):
        for profile in self.stores():
            totals = profiles.totals(profile)
            for by, measure in ("sum", sum), ("entries", lambda counts: counts[0]):
                whole = sum(map(measure, totals.values()))
                rows = self.query_json("top", "--by", by, "-n", 5)["functions"]
                self.assertEqual(
                    [(row[by], int(row["guid"], 16)) for row in rows],
                    sorted(((measure(counts), guid)
                            for guid, counts in totals.items()), reverse=True)[:5])
                self.assertAlmostEqual(rows[0]["share"],
                                       100 * rows[0][by] / whole, 5)
                rows = self.query_json("top", "--contexts", "--by", by,
                                       "-n", 7)["contexts"]
                self.assertEqual(
                    [measure(profile[path_of(row)]) for row in rows],
                    sorted(map(measure, profile.values()), reverse=True)[:7])
            rows = self.query_json("top", "--by", "divergence",
                                   "--min-share", 0)["functions"]
            expected = sorted(divergence(profile, guid) for guid in totals)
            self.assertEqual(len(rows), len(expected))
            for row in rows:
                self.assertAlmostEqual(row["divergence"], expected.pop(), 5)

    def test_tree(self):
        for profile in self.stores():
            weight = weights(profile)
            inner = max((path for path in profile if len(path) == 2),
                        key=weight.get)
            for start, share, depth in ((), 0, 0), ((), 3, 0), (inner, 1, 2):
                answer = self.query_json(
                    "tree", *([address(start)] if start else []),
                    "--min-share", share, "--depth", depth)
                total = weight[start] if start else sum(map(sum, profile.values()))
                deepest = depth + max(len(start) - 1, 0) if depth else len(profile)
                self.assertEqual(answer["total"], total)
                self.assertEqual(
                    {path: node["weight"] for path, node in tree_of(answer).items()},
                    {path: weight[path] for path in profile
                     if path[:len(start)] == start and len(path) <= deepest
                     and 100 * weight[path] >= share * total})
                self.assertEqual(total, answer["omitted"] + sum(
                    node["sum"] + node["omitted"] for node in answer["nodes"]))

    def test_callers_and_callees(self):
        for profile in self.stores():
            edges, strays = collections.Counter(), collections.Counter()
            for path, counters in profile.items():
                where, guid = path[-1]
                if isinstance(where, int):
                    edges[path[-2][1], where, guid] += counters[0]
                else:
                    strays[guid, where == ROOT] += counters[0]
            up, down = {}, {}
            for guid in profiles.totals(profile):
                answer = self.query_json("callers", guid)
                self.assertEqual((answer["as_root"], answer["unknown"]),
                                 (strays[guid, True], strays[guid, False]))
                up |= {(int(row["guid"], 16), row["callsite"], guid): row["calls"]
                       for row in answer["callers"]}
                down |= {(guid, site["callsite"], int(row["guid"], 16)): row["calls"]
                         for site in self.query_json("callees", guid)["callsites"]
                         for row in site["targets"]}
            self.assertEqual(up, edges)
            self.assertEqual(down, edges)

    def test_diff(self):
        for _ in self.stores():
            base, test = (profiles.exported(self, "--label", f"part={part}")
                          for part in (0, 1))
            answer = self.query_json("diff", "--base-label", "part=0",
                                     "--label", "part=1", "--limit", 0)
            totals = profiles.totals(base), profiles.totals(test)
            self.assertAlmostEqual(answer["overlap"], overlap(*totals), 5)
            self.assertAlmostEqual(answer["context_overlap"], overlap(*(
                {path: [sum(counters)] for path, counters in side.items()}
                for side in (base, test))), 5)
            for name, has, lacks in ("came", test, base), ("went", base, test):
                self.assertEqual(
                    {path_of(row): row["weight"] for row in answer[name]},
                    {path: weight for path, weight in weights(has).items()
                     if path not in lacks and (len(path) == 1 or path[:-1] in lacks)})
            before, after = ({guid: 100 * sum(counts) / sum(map(sum, side.values()))
                              for guid, counts in side.items()} for side in totals)
            changes = {guid: after.get(guid, 0) - before.get(guid, 0)
                       for guid in {*before, *after}}
            for row in answer["movers"]:
                self.assertAlmostEqual(row["change"],
                                       changes[int(row["guid"], 16)], 5)
            losses = [row["lost"] for row in answer["movers"]]
            self.assertEqual(losses, sorted(losses, reverse=True))
            self.assertAlmostEqual(sum(losses), 100 - answer["overlap"], 5)


NAMES = "serve", "parse", "src/value.c;value", "_ZN4json5Arena5allocEm", "on_signal"
SERVE, PARSE, VALUE, ALLOC, SIGNAL = map(profiles.guid_of, NAMES)
TOP = ((ROOT, SERVE),)
IN_PARSE = TOP + ((1, PARSE),)
IN_VALUE = IN_PARSE + ((0, VALUE),)


class OneProgram(Case):
    """parse calls value, which calls parse again 30 times, and serve twice."""

    def setUp(self):
        super().setUp()
        self.add({TOP: [12], IN_PARSE: [40, 5], IN_VALUE: [100],
                  IN_PARSE + ((0, ALLOC),): [25], TOP + ((UNHANDLED, SIGNAL),): [3],
                  ((FLAT, ALLOC),): [7]},
                 links={IN_VALUE + ((2, PARSE),): 30, IN_VALUE + ((3, SERVE),): 2},
                 names={profiles.guid_of(name): name for name in NAMES})

    def test_folded_recursion_is_credited_to_its_caller(self):
        rows = self.query_json("callers", "parse", "--by", "calls")["callers"]
        self.assertEqual([(row["display"], row["calls"], row["linked"]) for row in rows],
                         [("value", 30, 30), ("serve", 10, 0)])
        site, = self.query_json("callees", "serve")["callsites"]
        self.assertEqual((site["callsite"], site["calls"]), (1, 10))
        answer = self.query_json("callers", "--name", "serve")
        self.assertEqual((answer["entries"], answer["as_root"]), (12, 10))

    def test_an_indirect_callsite_lists_its_targets(self):
        self.assertEqual(self.query("callees", "parse").stdout, """\
parse
 SHARE  WEIGHT  CALLS  SITE  OF SITE  CALLEE
58.82%     100    100     0   80.00%  value
14.71%      25     25         20.00%  json::Arena::alloc(unsigned long)
""")

    def test_tree_shows_links(self):
        self.assertEqual(self.query("tree").stdout, """\
 SHARE    SELF  ENTRIES  CONTEXT
96.35%   6.25%       12  serve*
88.54%  23.44%       40    parse@1*
52.08%  52.08%      100      value@0
                     30        -> parse@2 (link to ancestor)
                      2        -> serve@3 (link to ancestor)
13.02%  13.02%       25      json::Arena::alloc@0
 1.56%   1.56%        3    .../on_signal
 3.65%   3.65%        7  .../json::Arena::alloc
* also counts the recursive calls that came back to it
""")

    def test_paths_take_any_form_of_a_name(self):
        for path, total in (("serve/parse@1", 170), ("serve/parse/", 170),
                            ("serve/parse/value", 100),
                            ("serve/parse/src/value.c;value@0", 100),
                            (f"{SERVE:#x}/parse/json::Arena::alloc", 25),
                            ("serve/parse/alloc", 25), (".../alloc", 7),
                            ("serve/.../on_signal", 3)):
            self.assertEqual(self.query_json("tree", path)["total"], total, path)
        self.assertIn("no context 'parse@2/value' below 'serve'",
                      self.query("tree", "serve/parse@2/value", status=1).stderr)

    def test_an_address_leads_to_its_context(self):
        for row in self.query_json("top", "--contexts")["contexts"]:
            first = self.query_json("tree", row["address"])["nodes"][0]
            self.assertEqual(first["path"], row["path"])

    def test_a_tree_starts_anywhere_and_can_be_inverted(self):
        def rows(*args):
            return [(row["depth"], row["short"], row["weight"], row["entries"])
                    for row in self.query_json("tree", *args)["nodes"]]

        self.assertEqual(rows("alloc"), [(0, "json::Arena::alloc", 32, 32)])
        self.assertEqual(rows("parse*/value@0")[0], (0, "value", 100, 100))
        self.assertEqual(rows("alloc", "--invert"),
                         [(0, "json::Arena::alloc", 32, 32), (1, "parse", 25, 25),
                          (2, "serve", 25, 25)])
        self.assertEqual(rows("--invert", "--depth", 1)[:2],
                         [(0, "value", 100, 100), (0, "parse", 45, 40)])
        self.assertEqual(
            self.query("export", "--format", "folded", "--path", "value",
                       "--invert").stdout, "value;parse;serve 100\n")
        self.assertEqual(
            self.query("export", "--format", "folded", "--path", "parse").stdout,
            "parse 45\nparse;json::Arena::alloc(unsigned long) 25\n"
            "parse;value 100\n")

    def test_weight_counts_recursion_once(self):
        self.add({TOP: [0], IN_PARSE: [0, 0], IN_VALUE: [0],
                  IN_VALUE + ((4, PARSE),): [8, 0]})
        rows = self.query_json("top", "--by", "weight")["functions"]
        self.assertEqual([(row["short"], row["weight"]) for row in rows[:3]],
                         [("serve", 193), ("parse", 178), ("value", 108)])

    def test_filter(self):
        answer = self.query_json("top", "--filter", "arena::")
        self.assertEqual([row["sum"] for row in answer["functions"]], [32])
        self.assertEqual(answer["total"], 192)

    def test_gate(self):
        self.add({TOP: [1], IN_PARSE: [1, 99]}, build=b"\xb2" * 20)
        sides = "diff", "--base-build", "b1b1", "--build"
        failed = self.query(*sides, "b2b2", "--fail-below", 90, status=1)
        self.assertIn("CONTEXTS THAT WENT", failed.stdout)
        self.assertIn("is below 90%", failed.stderr)
        self.query(*sides, "b1b1", "--fail-below", 100)
        self.assertIn("<svg", self.query(*sides, "b2b2", "--format", "svg").stdout)


class SeveralBuilds(Case):
    def test_shapes_stand_side_by_side(self):
        self.add({TOP: [1, 2]})
        self.add({TOP: [4, 8]}, build=b"\xb2" * 20)
        self.assertCountEqual(
            [row["counters"] for row in self.query_json("--guid", SERVE)["functions"]],
            [[1, 2], [4, 8]])

    def test_shapes_with_equal_hashes_add_up(self):
        source, program = self.dir / "main.c", self.dir / "main"
        for body in "", "if (argc > 5) kept();":
            source.write_text(
                "volatile int n; __attribute__((noinline)) void kept(void) { n++; }\n"
                f"int main(int argc, char **argv) {{ {body} kept(); return 0; }}\n")
            support.run(pgo.CC, "-O2", source, "-o", program)
            pgo.collect(self.db, program)
        kept, = self.query_json("--name", "kept")["functions"]
        self.assertEqual((kept["entries"], kept["context_count"]), (2, 2))
        self.assertEqual(
            self.query_json("--name", "kept", "--hash", kept["hash"])["functions"], [kept])
        self.assertCountEqual(
            [(row["name"], row["entries"]) for row in self.query_json("top")["functions"]],
            [("kept", 2), ("main", 1), ("main", 1)])

    def test_a_subtree_that_is_light_in_one_build_is_whole(self):
        """The builds share a module, so their contexts add up."""
        for last, count in (b"\1", 1), (b"\2", 500):
            self.add({TOP: [1], IN_PARSE: [count, 0], IN_VALUE: [count]},
                     build=b"\xb1" * 19 + last)
        nodes = tree_of(self.query_json("tree", "--min-share", 10))
        self.assertEqual(nodes[IN_VALUE]["entries"], 501)

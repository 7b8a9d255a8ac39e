"""pprof, folded and svg exports, against sums made here and `go tool pprof`."""

import collections
import re
import xml.etree.ElementTree as ElementTree

import profiles
import stacks
import support

SVG = "{http://www.w3.org/2000/svg}"
BEFORE = {("main",): [10], ("main", "kept"): [40], ("main", "went"): [50]}
AFTER = {("main",): [20], ("main", "kept"): [160], ("main", "came"): [20]}
DIFFERENTIAL = ("--build", "new", "--base-build", "old")


def own_counts(profile, measure=sum):
    counts = collections.Counter()
    for path, counters in profile.items():
        counts[tuple(map(stacks.name_of, path))] += measure(counters)
    return +counts


class Pictures(support.TestCase):
    def export(self, kind, *options):
        path = self.dir / f"picture.{kind}"
        verb = "diff" if "--base-build" in options else "export"
        self.query(verb, "--format", kind, "-o", path, *options)
        return path

    def folded(self, *options):
        lines = self.export("folded", *options).read_text()
        pairs = [line.rsplit(" ", 1) for line in lines.splitlines()]
        counts = {tuple(stack.split(";")): int(count) for stack, count in pairs}
        self.assertEqual(len(counts), len(pairs), "a stack is repeated")
        return counts

    def pprof(self, path, *options):
        """The report, and {name: (flat, cumulative)} from it."""
        done = support.run("go", "tool", "pprof", "-top", "-nodefraction=0",
                           *options, path, env={"HOME": self.dir})
        self.assertEqual(done.stderr, "")
        rows = re.findall(r"^ *(-?\d+) +\S+% +\S+% +(-?\d+) +\S+%  (.*)$",
                          done.stdout, re.M)
        return done.stdout, {name: (int(flat), int(cumulative))
                             for flat, cumulative, name in rows}

    def frames(self, *options):
        """{stack: (attributes, tooltip)}; also checks that frames nest."""
        page = ElementTree.parse(self.export("svg", *options))
        self.assertIn("counts, not time", "".join(page.getroot().itertext()))
        frames, names, edges = {}, [], [[0, 100]]
        for frame in page.find(f"{SVG}svg"):
            depth = int(frame.get("y")) // (int(frame.get("height")) + 1)
            name, tooltip = frame.findtext(f"{SVG}title").split("\n")
            left, width = (float(frame.get(key)[:-1]) for key in ("x", "width"))
            self.assertGreater(left + 1e-5, edges[depth][0])
            self.assertLess(left + width - 1e-5, edges[depth][1])
            edges[depth][0] = left + width
            edges[depth + 1:] = [[left, left + width]]
            names[depth:] = [name]
            frames[tuple(names[1:])] = (frame.attrib, tooltip)
        return frames

    def test_folded_stacks_equal_the_profile(self):
        profile = stacks.random_profile(1, 400)
        stacks.add(self.db, profile)
        self.assertEqual(self.folded(), own_counts(profile))
        self.assertEqual(self.folded("--by", "entries"),
                         own_counts(profile, lambda counters: counters[0]))

    def test_go_tool_pprof_agrees_with_top(self):
        profile = stacks.random_profile(2, 400)
        stacks.add(self.db, profile)
        path = self.export("pprof")
        top = self.query_json("top")["functions"]
        report, counts = self.pprof(path)
        _, entries = self.pprof(path, "-sample_index=entries")
        self.assertIn("counts, not time", report)
        self.assertEqual(len(top), 12)
        for function in top:
            name = function["display"]
            below = sum(count for stack, count in own_counts(profile).items()
                        if name in stack)
            self.assertEqual(counts[name], (function["sum"], below))
            self.assertEqual(entries[name][0], function["entries"])

    def test_svg_frames_are_as_wide_as_their_subtrees(self):
        profile = stacks.random_profile(3, 300)
        stacks.add(self.db, profile)
        weights = collections.Counter()
        for stack, count in own_counts(profile).items():
            weights.update({stack[:i]: count for i in range(len(stack) + 1)})
        frames = self.frames()
        self.assertEqual(set(frames), {stack for stack in weights
                                       if weights[stack] >= weights[()] / 1e6})
        for stack, (attributes, tooltip) in frames.items():
            self.assertAlmostEqual(float(attributes["width"][:-1]),
                                   100 * weights[stack] / weights[()], places=5)
            self.assertEqual(tooltip.split()[0], f"{weights[stack]:,}")

    def test_differential_pictures_compare_shares(self):
        stacks.add(self.db, BEFORE, "--build", "old")
        stacks.add(self.db, AFTER, "--build", "new")
        self.assertEqual(
            self.export("folded", *DIFFERENTIAL).read_text(),
            "main 20 20\nmain;came 0 20\nmain;kept 80 160\nmain;went 100 0\n")
        _, changes = self.pprof(self.export("pprof", *DIFFERENTIAL))
        self.assertEqual([changes[name][0] for name in ("came", "kept", "went")],
                         [20, 80, -100])
        self.assertEqual(
            {stack[-1]: (frame["class"], float(frame["width"][:-1]), tooltip)
             for stack, (frame, tooltip) in self.frames(*DIFFERENTIAL).items()
             if stack},
            {"main": ("plain", 100, "100 (100%) → 200 (100%)"),
             "came": ("up4", 5, "0 (0%) → 20 (10%)"),
             "kept": ("up3", 60, "40 (40%) → 160 (80%)"),
             "went": ("down4", 25, "50 (50%) → 0 (0%)")})

    def test_names_stay_text(self):
        stacks.add(self.db, {(name,): [1] for name in stacks.AWKWARD})
        shown = set(stacks.AWKWARD.values())
        self.assertEqual(set(self.folded()),
                         {(name.replace(";", ":"),) for name in shown})
        self.assertEqual(set(self.pprof(self.export("pprof"))[1]), shown)
        self.assertEqual(set(self.frames()) - {()}, {(name,) for name in shown})

    def test_namesakes_stay_apart(self):
        stacks.add(self.db, {("a.c;helper",): [1], ("b.c;helper",): [2],
                             ("a.c;alone",): [3]})
        self.assertEqual(self.folded(), {
            ("helper [a.c]",): 1, ("helper [b.c]",): 2, ("alone",): 3})

    def test_namesakes_of_one_file_stay_apart(self):
        """A class has several destructors, which demangle alike."""
        deleting, base = (f"a.cc;_ZN1AD{kind}Ev" for kind in "02")
        stacks.add(self.db, {(deleting,): [1], (base,): [2], ("b.cc;_ZN1AD2Ev",): [3]})
        self.assertEqual(self.folded(), {
            (f"A::~A() [{stacks.guid(deleting):#018x}]",): 1,
            (f"A::~A() [{stacks.guid(base):#018x}]",): 2, ("A::~A() [b.cc]",): 3})

    def test_either_file_of_a_difference_may_have_the_names(self):
        root = ((profiles.ROOT, stacks.guid("main")),)
        named, bare = self.dir / "named", self.dir / "bare"
        named.write_bytes(profiles.to_ctxraw({root: [1]},
                                             names={stacks.guid("main"): "main"}))
        bare.write_text(profiles.to_yaml({root: [1]}))
        for files in (named, bare), (bare, named):
            self.assertEqual(self.query("diff", *files, "--format", "folded").stdout,
                             "main 1 1\n")

    def test_many_names_are_each_given_to_their_own_function(self):
        """Enough of them for several threads."""
        counts = {f"f{number}": number for number in range(1000, 3000)}
        self.ingest("add", "-", input=":ir\n" + "".join(
            f"_ZN1a5{name}IiEEvv\n1\n1\n{count}\n" for name, count in counts.items()))
        self.assertEqual(self.folded(), {(f"a::{name}<int>()",): count
                                         for name, count in counts.items()})
        frames = list(ElementTree.parse(self.export("svg")).find(f"{SVG}svg"))[1:]
        self.assertEqual([frame.findtext(f"{SVG}text") for frame in frames],
                         [f"a::{name}" for name in counts])
        rows = self.query_json("top", "--filter", "00<INT")["functions"]
        self.assertEqual([row["sum"] for row in rows], [*range(2900, 999, -100)])
        row, = self.query_json("--name", "a::f2345")["functions"]
        self.assertEqual(row["sum"], 2345)
        self.assertIn("mean 'a::f2345'",
                      self.query("--name", "a::g2345", status=1).stderr)

    def test_an_ordinary_profile_has_stacks_of_one_frame(self):
        self.ingest("add", "-",
                    input=":ir\nf\n1\n2\n3\n4\n\ng\n1\n1\n5\n\nidle\n1\n1\n0\n")
        self.assertEqual(self.folded(), {("f",): 7, ("g",): 5})
        self.assertEqual(self.pprof(self.export("pprof"))[1],
                         {"f": (7, 7), "g": (5, 5)})
        self.assertEqual(set(self.frames()), {(), ("f",), ("g",)})

    def test_counts_near_the_ceiling(self):
        huge = 2**64 - 5
        stacks.add(self.db, {("a",): [1], ("a", "b"): [huge], ("a", "c"): [huge]})
        self.assertEqual(self.folded()["a", "b"], huge)
        self.assertEqual(self.frames()["a", "c"][0]["width"], "50.0000000%")
        raw = support.run("go", "tool", "pprof", "-raw", self.export("pprof"),
                          env={"HOME": self.dir}).stdout
        self.assertEqual(raw.count(str(2**63 - 1)), 4)

    def test_a_profile_that_counted_nothing(self):
        self.ingest("add", "-", input=":ir\nidle\n1\n1\n0\n")
        self.assertEqual(self.folded(), {})
        self.assertEqual(self.pprof(self.export("pprof"))[1], {})
        self.assertEqual(self.frames(), {})

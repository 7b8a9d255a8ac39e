"""Questions across builds: matching, regressions, libraries and history."""

import time

import lines
import pgo
import profiles
import support

PROGRAM = """
#define NOINLINE __attribute__((noinline))
static volatile int sink;
NOINLINE void setup(void) { sink = 0; }
NOINLINE void leaf(int i) { sink += i; }
NOINLINE void work(int turns) {
    for (int i = 0; i < turns; i++)
        leaf(i);
}
NOINLINE void choose(int i) {
    if (i %% 10 < %(taken)d)
        sink = 1;
    else
        sink += 2;
}
int main(void) {
    %(first)s
    work(%(turns)d);
    work(100);
    for (int i = 0; i < 1000; i++)
        choose(i);
}
"""


class Versions(lines.TestCase):
    def version(self, name, *flags, before="", first="", turns=1000, taken=9):
        program = self.build("app.c", *flags, output=name, text=before + PROGRAM % locals())
        if name.startswith("stripped"):
            support.run("strip", "-R", ".ctxprof_source", program)
        pgo.collect(self.db, program, env={"CTXPROF_SERVICE": "app"})
        return program

    def test_a_new_call_shifts_no_context(self):
        for prefix in "v", "stripped":
            with self.subTest(prefix):
                self.db = self.dir / f"{prefix}.db"
                old = self.version(f"{prefix}1")
                new = self.version(f"{prefix}2", first="setup();")
                answer = self.query_json("diff", "--base-build", old, "--build", new)
                self.assertGreater(answer["context_overlap"], 99.9)
                self.assertEqual([row["path"][-1]["short"] for row in answer["came"]],
                                 ["setup"])
                self.assertEqual((answer["went"], answer["shared_profiles"]), ([], 0))

    def test_every_answer_matches_callsites(self):
        self.version("v1")
        self.version("v2", before="\n\n", first="setup();")
        call = lines.line_of("work(1000)", self.dir / "app.c")
        self.assertEqual(
            [(row["callsite"], row["callsite_line"], row["calls"])
             for row in self.query_json("callers", "work")["callers"]],
            [(1, call, 2), (2, call + 1, 2)])
        self.assertEqual([row["entries"] for row in self.query_json(
            "--name", "leaf")["functions"][0]["contexts"]], [2000, 200])
        self.assertEqual(self.query_json("tree", "main/work@1/leaf")["total"], 2000)
        self.assertEqual(self.query_json("top", "--contexts")["matched"], 7)
        self.assertEqual(self.query_json("source", "work")["outdated_count"], 1)

    def test_a_flipped_branch_moves_most_and_is_marked(self):
        old, new = self.version("v1"), self.version("v2", before="\n\n", taken=2)
        sides = "--base-build", old, "--build", new
        self.assertEqual(self.query_json("diff", *sides)["movers"][0]["short"], "choose")
        self.assertIn(">>> taken 20% (base 90%)",
                      self.query("source", "choose", *sides).stdout)

    def test_more_work_for_each_entry_fails_the_gate(self):
        old, new = self.version("v1"), self.version("v2", turns=20000)
        sides = "diff", "--base-build", old, "--build", new
        root, = self.query_json(*sides)["roots"]
        self.assertAlmostEqual(root["rise"], 100 * (
            root["test"]["weight"] / root["base"]["weight"] - 1), 5)
        self.assertGreater(root["rise"], 500)
        self.assertIn("each entry of main rose",
                      self.query(*sides, "--max-rise", 200, status=1).stderr)
        self.query(*sides, "--max-rise", 2000)
        self.query("diff", "--base-build", new, "--build", old, "--max-rise", 0)
        self.assertIn("both sides share 1 profile,",
                      self.query("diff", "--base-build", old).stdout)

    def test_two_versions_of_a_library(self):
        library = "volatile int sink; void work(void) { for (int i = 0; i < %d; i++) sink++; }"
        ids = []
        for turns in 100, 300:
            built = self.build("lib.c", "-fPIC", "-shared", output="libwork.so",
                               text=library % turns)
            program = self.build("app.c", built, text="void work(void); int main() { work(); }")
            pgo.collect(self.db, program)
            ids.append(support.run("readelf", "-n", built).stdout
                       .split("Build ID: ")[1].split()[0])
        answer = self.query_json("list")
        self.assertEqual(len(answer["series"]), 1)
        self.assertEqual({row["build"] for row in answer["builds"] if row["library_of"]},
                         {id[:16] for id in ids})
        self.assertEqual([self.query_json("--name", "work", "--build", build)
                          ["functions"][0]["sum"] for build in (ids[0][:6], built)],
                         [101, 301])
        root, = self.query_json("diff", "--base-build", ids[0], "--build", built)["roots"]
        self.assertEqual(root["short"], "work")
        self.assertAlmostEqual(root["rise"], 200, delta=5)

    def test_recursion_past_a_namesake_is_credited_rightly(self):
        """One static under one path, twice: the inner copy calls the outer."""
        text = """
            extern void (*volatile outer)(int), (*volatile inner)(int);
            static void step(int more) { %s }
            void (*volatile %s)(int) = step;"""
        objects = [self.build("step.c", "-c", output=f"{name}.o", text=text % (body, name))
                   for name, body in (
                       ("outer", "if (more) for (volatile int i = 0; i < 10; i++) inner(i % 2);"),
                       ("inner", "if (more) outer(0);"))]
        self.profile("app.c", *objects,
                     text="extern void (*volatile outer)(int); int main() { outer(1); }")
        self.assertCountEqual([(row["short"], row["calls"], row["linked"]) for row in
                               self.query_json("callers", "step")["callers"]
                               if row["short"] == "main"], [("main", 1, 0)])
        self.assertEqual(self.query_json("callers", "step")["entries"], 16)


class History(support.TestCase):
    def test_each_window_and_build(self):
        serve, parse = map(profiles.guid_of, ("serve", "parse"))
        top = ((profiles.ROOT, serve),)
        start = int(time.time()) // 3600 * 3600 - 5 * 3600
        for hour, build, requests, parses in (
                (0, 1, 10, 20), (1, 1, 5, 10), (1, 2, 4, 400), (3, 2, 1, 100)):
            self.ingest("add", profiles.publish(self.dir, profiles.to_ctxraw(
                {top: [requests], top + ((0, parse),): [parses, parses]},
                build=bytes([build]) * 20, when=start + 3600 * hour + 60,
                names={serve: "serve", parse: "parse"})))
        rows = self.query_json("history", "parse")["windows"]
        self.assertEqual([(row["build"][:2], row["entries"], row["entries_per_root"],
                           row["weight_per_root"]) for row in rows],
                         [("01", 20, 2, 4), ("01", 10, 2, 4), ("02", 400, 100, 200),
                          ("02", 100, 100, 200)])
        self.assertEqual(self.query_json("history", "parse", "-n", 1)["windows"], rows[-1:])
        builds = self.query_json("list")["builds"]
        self.assertEqual([(row["build"][:2], row["first_seen"][:13]) for row in builds],
                         [("01", rows[0]["start"][:13]), ("02", rows[2]["start"][:13])])

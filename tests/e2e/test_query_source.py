"""Source lines, cost and blame, from real programs and with real readers."""

import re
import shutil

import lines
import pgo
import support
from lines import line_of


class Compiling(lines.TestCase):
    def test_lines_come_with_any_flags_and_change_no_hash(self):
        hashes = set()
        for number, flags in enumerate((
                [], ["-g"], ["-g0", "-Werror", "-Wl,--gc-sections", "-s"],
                ["-flto=thin", "-fuse-ld=lld"])):
            with self.subTest(flags):
                self.db = self.dir / f"{number}.db"
                self.profile("lines.c", *flags)
                self.assert_has_lines()
                hashes.add(self.query_json("--name", "main")["functions"][0]["hash"])
                sections = support.run("readelf", "-SW", self.dir / "app").stdout
                self.assertIn(".ctxprof_source", sections)
        self.assertEqual(len(hashes), 1)

    def test_no_debug_information_is_added(self):
        sections = support.run("readelf", "-SW", self.build("lines.c", "-c")).stdout
        self.assertNotIn(".debug", sections)

    def test_clang_19(self):
        self.profile(env={"CTXPROF_CLANG": "clang-19"})
        self.assert_has_lines()

    def test_no_line_is_said_to_have_run_that_did_not(self):
        program = self.build("escapes.cpp")
        marks = {number for number, line in enumerate(
            (self.dir / "escapes.cpp").read_text().splitlines(), 1)
                 if line.endswith("MARK;")}
        for way in "return", "exit", "longjmp", "throw", "signal", "fork":
            with self.subTest(way):
                self.db = self.dir / f"{way}.db"
                ran = list(map(int, pgo.collect(self.db, program, way).stdout.split()))
                counts = self.counts("escapes.cpp")
                known = marks & counts.keys()
                self.assertEqual({line for line in known if counts[line]},
                                 set(ran) & known)
                self.assertLessEqual(set(ran[:2]), known)
                if way == "return":
                    self.assertEqual({line: counts[line] for line in marks},
                                     {line: ran.count(line) for line in marks})

    def test_what_follows_a_running_loop_has_not_run(self):
        self.profile("server.c", f"-I{support.BUILD}/include", text="""
            #include <ctxprof.h>
            #include <stdio.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            __attribute__((noinline)) void serve(void) {
                for (volatile int turn = 0; turn < 9; turn++) {
                    ctxprof_write();
                    syscall(turn == 2 ? SYS_exit_group : SYS_getpid, 0);
                }
                puts("stopping");
            }
            int main(void) {
                serve();
                puts("stopped");
            }""")
        counts, source = self.counts("server.c"), self.dir / "server.c"
        self.assertEqual([counts.get(line_of(text, source), 0) for text in
                          ("ctxprof_write", "stopping", "stopped")], [3, 0, 0])
        self.assertFalse(self.counts("serve").get(line_of("stopping", source)))


class OneRun(lines.TestCase):
    def setUp(self):
        super().setUp()
        self.profile()

    def test_a_function_in_one_context_and_beside_another(self):
        branch, large, small = map(line_of, ("if (large)", "spin(1000)", "spin(1)"))
        counts = self.counts("classify", "--path", "main/classify@1")
        self.assertEqual((counts[branch], counts[large], counts[small]), (10, 10, 0))
        self.assertNotIn(line_of("sink += value"), counts)
        self.assertEqual(self.counts("spin", "--path", "classify@0")[line_of("sink ^=")],
                         100)

        sides = "source", "classify", "--path", "classify@1", "--base-path", "classify@0"
        row, = (row for row in self.query_json(*sides)["lines"] if row["branches"])
        self.assertEqual((row["line"], row["count"], row["base_count"]),
                         (branch, 10, 100))
        self.assertEqual(row["branches"], [{
            "arms": [{"to": large, "count": 10, "base_count": 0},
                     {"to": small - 1, "count": 0, "base_count": 100}],
            "difference": 100, "marked": True}])
        self.assertRegex(self.query(*sides).stdout,
                         rf"100 +10 +\d+ +{branch} +if \(large\).*\n"
                         rf" +>>> taken 100% \(base 0%\) to line {large}\n")
        self.query("source", "classify", "--path", "main/print", status=1)

    def test_files_that_moved_changed_or_went(self):
        def state(*args):
            answer = self.query_json("source", "spin", *args)
            return answer["files"][0]["text"], answer["lines"][0]["text"]

        source, moved = self.dir / "lines.c", self.dir / "elsewhere"
        text = source.read_text()
        found = "found", text.splitlines()[line_of("void spin") - 1]
        self.assertEqual(state(), found)
        source.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
        self.assertEqual(state(), found)
        source.write_text("\n" + text)
        self.assertEqual(state()[0], "changed")
        self.assertIn("changed since", self.query("source", "spin").stdout)
        moved.mkdir()
        (moved / "lines.c").write_text(text)
        self.assertEqual(state("--source-dir", moved), found)
        source.unlink()
        self.assertEqual(state(), ("missing", None))
        self.assertRegex(self.query("source", "spin").stdout,
                         rf"10,100 +[\d,]+ +{line_of('sink ^=')}\n")
        self.assertIn("no code comes from", self.query("source", "ines.c", status=1).stderr)

    def test_divergence_names_its_branch(self):
        self.assertIn(f"lines.c:{line_of('if (large)')} taken 100% from classify@1, "
                      "0% from classify@0", self.query("--name", "classify").stdout)
        self.assertIn("taken 100% from classify@1", self.query("top", "--by", "divergence").stdout)
        rows = self.query_json("top", "--by", "divergence")["functions"]
        branch, = (row["branch"] for row in rows if row["short"] == "classify")
        self.assertEqual((branch["line"], branch["most"]["path"][-1]["callsite_line"]),
                         (line_of("if (large)"), line_of("classify(1)")))

    def test_blame_goes_by_weight(self):
        answer = self.query_json("callers", "classify")
        self.assertEqual([(row["callsite_line"], row["calls"]) for row in answer["callers"]],
                         [(line_of("classify(1)"), 10), (line_of("classify(0)"), 100)])
        self.assertGreater(answer["callers"][0]["weight_share"], 90)
        self.assertEqual(sum(row["weight"] for row in answer["callers"]), answer["weight"])

    def test_every_view_has_the_same_cost(self):
        top = self.query_json("top", "-n", 0)
        self.assertEqual((top["by"], top["functions"][0]["short"]), ("cost", "spin"))
        folded = self.query("export", "--format", "folded").stdout
        self.assertIn("main;classify;note ", folded)
        self.assertEqual({top["total"]}, {
            sum(row["cost"] for row in top["functions"]),
            sum(int(line.split()[-1]) for line in folded.splitlines()),
            self.query_json("tree", "--by", "cost")["total"],
            self.query_json("top", "--by", "weight")["functions"][0]["weight"],
            self.query_json("--name", "main")["functions"][0]["weight"]})

    def test_an_inlined_function_is_found(self):
        note, = self.query_json("--name", "note")["functions"]
        self.assertEqual((note["entries"], note["never_ran"], note["line"]),
                         (130, False, line_of("void note")))
        self.assertEqual({row["short"]: row["entries"] for row in note["inlined"]["hosts"]},
                         {"classify": 100, "print": 30})
        self.assertEqual(sum(self.counts("note", member="cost").values()), note["cost"])
        self.assertEqual(self.query_json("history", "note")["windows"][0]["cost"],
                         note["cost"])

    def test_calls_into_libc_and_through_pointers(self):
        self.assertEqual(
            {(row["short"], row["callsite_line"], row["calls"], row["instrumented"])
             for site in self.query_json("callees", "print")["callsites"]
             for row in site["targets"]},
            {("snprintf", line_of("snprintf("), 30, False),
             ("memset", line_of("memset("), 30, False)})
        self.assertEqual(
            [(site["indirect"], len(site["targets"])) for site in
             self.query_json("callees", "main", "--by", "callsite")["callsites"]],
            [(False, 1), (False, 1), (True, 1), (False, 1)])

    def test_what_never_ran(self):
        answer = self.query_json("unused")
        self.assertEqual([row["short"] for row in answer["functions"]], ["never_called"])
        self.assertEqual(answer["files"], [{"file": "lines.c", "functions": 7, "unused": 1}])
        self.assertIn("in this build; never ran\n", self.query("--name", "never_called").stdout)
        self.assertIn("unknown function", self.query("--name", "absent", status=1).stderr)

    def test_genhtml_reads_lcov(self):
        info = self.dir / "lcov.info"
        self.query("export", "--format", "lcov", "-o", info)
        self.assertEqual(lines.read_lcov(info.read_text()),
                         {str(self.dir / "lines.c"): self.counts("lines.c")})
        done = support.run("genhtml", "--branch-coverage", "-o", self.dir / "html", info)
        self.assertEqual(done.stderr, "")
        self.assertIn("(6 of 7 functions)", done.stdout)
        self.assertIn("(12 of 18 branches)", done.stdout)
        under, = lines.read_lcov(self.query("export", "--format", "lcov", "--path",
                                            "main/classify@1").stdout).values()
        self.assertEqual([under[line_of(text)] for text in ("sink ^=", "snprintf(")],
                         [10000, 0])

    def test_valgrind_reads_callgrind(self):
        out = self.dir / "callgrind.out"
        self.query("export", "--format", "callgrind", "-o", out)
        done = support.run("callgrind_annotate", "--inclusive=yes", "--auto=yes",
                           "--threshold=100", out)
        self.assertEqual(done.stderr, "")
        weight = self.query_json("callers", "classify")["weight"]
        self.assertRegex(done.stdout, rf"{weight:,} \(.*lines.c:classify\n")
        cost = self.counts("spin", member="cost")[line_of("sink ^=")]
        self.assertRegex(done.stdout, rf"{cost:,} \(.*sink \^= turns")
        self.assertIn("snprintf (30x)", done.stdout)

    def test_pprof_lists_lines(self):
        out = self.dir / "profile.pb.gz"
        self.query("export", "--format", "pprof", "-o", out)
        listing = support.run("go", "tool", "pprof", "-list", "^spin$", out).stdout
        self.assertEqual(
            {int(line): int(cost) for cost, line in
             re.findall(r"(?m)^ +(\d+) +\d+ +(\d+):", listing)},
            {line: cost for line, cost in self.counts("spin", member="cost").items() if cost})
        self.assertIn("sink ^= turns", listing)


class WithoutMaps(lines.TestCase):
    def test_a_stripped_map_comes_later(self):
        whole = self.build()
        shipped = shutil.copy(whole, self.dir / "shipped")
        support.run("strip", "-R", ".ctxprof_source", shipped)
        pgo.collect(self.db, shipped)
        self.assertIn("ctxprof-ingest symbols", self.query("source", "main", status=1).stderr)
        self.assertEqual(self.query_json("top")["by"], "sum")
        self.assertIn("1 of 6 functions never ran, unless inlined",
                      self.query("unused").stdout)
        self.assertEqual([site["indirect"] for site in self.query_json(
            "callees", "main", "--by", "callsite")["callsites"]], [False, False, True, False])
        self.assertIn("source lines", self.ingest("symbols", whole).stdout)
        self.assert_has_lines()

    def test_an_ordinary_profile_knows_what_never_ran(self):
        support.run("clang-22", "-O2", "-fprofile-instr-generate",
                    lines.SOURCES / "lines.c", "-o", self.dir / "app")
        support.run(self.dir / "app", cwd=self.dir)
        self.ingest("add", self.dir / "default.profraw")
        self.assertEqual([row["short"] for row in self.query_json("unused")["functions"]],
                         ["never_called"])
        self.assertTrue(self.query_json("--name", "never_called")["functions"][0]["never_ran"])

    def test_samples_cannot_tell_what_never_ran(self):
        self.build("lines.c", "--ctxprof-sample=2", "--ctxprof-root=classify")
        pgo.collect(self.db, self.dir / "app")
        for question in ["unused"], ["--name", "never_called"], ["source", "print"]:
            self.assertIn("may have run", self.query(*question).stdout)

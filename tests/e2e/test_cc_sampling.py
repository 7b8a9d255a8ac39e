"""Builds that run plain code, and count one entry in N of each root.

Estimates are random. Each bound lies at least six standard deviations out.
"""

import pgo
import rawprofile
import support
import twins

SAMPLE = "--ctxprof-sample=10 --ctxprof-root=request"

# The root calls within its file, across files, by pointer and back from libc.
LIBRARY = """
    NOINLINE static int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }
    NOINLINE void far(int i) { int pair[] = { i, 2 }; qsort(pair, 2, sizeof(int), compare); sink++; }
    int tiny(int i) { return i + sink; }"""
SERVER = """
    #include <ctxprof.h>
    void far(int); int tiny(int);
    NOINLINE static void even(void) { sink++; } NOINLINE static void odd(void) { sink--; }
    NOINLINE static void rare(void) { sink = 0; }
    void (*volatile ways[])(void) = { even, odd };
    NOINLINE void request(int i) { ways[i % 2](); far(i); sink = tiny(i); if (i < 0) rare(); }
    NOINLINE void between(void) { sink++; }
    int main(int count, char **words) {
        for (int w = 1; w < count; w += 2) {
            if (*words[w] != '-' && ctxprof_set_sample(atoi(words[w]))) return 1;
            for (int i = 0, n = atoi(words[w + 1]); i < n; i++) request(i), between();
        }
        return 0;
    }"""


class SamplingCase(twins.TestCase):
    def assert_near(self, estimate, truth, rate=10):
        self.assertAlmostEqual(estimate, truth, delta=6 * (truth * rate) ** 0.5)

    def samples(self):
        return sum(int(header["samples"]) for header in rawprofile.read(self.spool).headers)


class Drawing(SamplingCase):
    def setUp(self):
        super().setUp()
        self.write(main_c=SERVER, lib_c=LIBRARY)

    def assert_whole_requests(self):
        self.play("-", 100000)
        paths = self.paths()
        requests = paths["request"]
        self.assert_near(requests, 100000)
        self.assertEqual([paths["request/far"], paths["request/tiny"], paths["request/.../compare"],
                          paths["request/even"] + paths["request/odd"]], [requests] * 4)
        self.assert_near(paths["request/odd"], 50000)
        self.assertIn(paths.get("flat:between"), (None, 1000000))
        self.assertEqual(self.samples(), requests // 10 + ("flat:main" in paths))

    def test_a_sample_is_a_whole_request_however_it_is_linked(self):
        for flags in "", "-flto=thin", "-flto -ffat-lto-objects", "-fPIC", "-static":
            with self.subTest(flags):
                self.build(f"{SAMPLE} {flags} main.c lib.c")
                self.assert_whole_requests()
        self.build(f"{SAMPLE} -shared -fPIC lib.c -o libfar.so")
        self.build(f"{SAMPLE} main.c -L. -lfar")
        self.assert_whole_requests()
        self.build(f"{SAMPLE} -shared -fPIC -Dmain=serve main.c -L. -lfar -o libmain.so")
        self.write(start_c="int serve(int, char **); int main(int n, char **v) { return serve(n, v); }")
        self.build("start.c -L. -lmain -lfar", "clang-22")
        self.play("-", 100000)
        self.assertEqual(self.paths()["request/.../compare"], self.paths()["request"])
        self.assert_near(self.paths()["request"], 100000)

    def test_twins_lie_apart_from_the_plain_code(self):
        for flags in "", "-fuse-ld=lld -ffunction-sections":
            self.build(f"{SAMPLE} {flags} main.c lib.c")
            names = support.run("nm", "-nj", self.dir / "a.out").stdout.split()
            order = [name.endswith(".twin") for name in names if name.removesuffix(".twin")
                     in ("request", "even", "odd", "far", "tiny", "compare")]
            self.assertEqual(len(order), 12)
            self.assertIn(order, (sorted(order), sorted(order, reverse=True)))

    def test_clang_19(self):
        self.build(f"{SAMPLE} -flto=thin main.c lib.c", clang="clang-19")
        self.assert_whole_requests()

    def test_a_link_that_would_leave_out_the_tests_fails(self):
        self.build(f"{SAMPLE} -flto=thin -c main.c lib.c")
        for flags, cause in (("", "link_with_ctxprof_sample_and_lld"),
                             (f"{SAMPLE} -fuse-ld=gold", "must be linked by lld")):
            with self.assertRaisesRegex(AssertionError, cause):
                self.build(f"-flto=thin {flags} main.o lib.o")

    def test_the_rate_changes_while_it_runs_and_counts_add_up(self):
        self.build(f"{SAMPLE} main.c lib.c")
        self.play("-", 100, 0, 5000, 1, 200, env={"CTXPROF_SAMPLE": 1})
        self.assertEqual((self.paths()["request"], self.paths()["flat:between"]), (300, 5300))
        self.assertEqual(self.samples(), 0)
        self.play("-", 1000, 2, 20000, 50, 100000, env={"CTXPROF_SAMPLE": 1})
        self.assert_near(self.paths()["request"], 121000, 50)
        self.assertEqual(self.paths()["flat:between"], 121000)

    def test_a_process_that_took_no_sample_writes_nothing(self):
        self.build(f"{SAMPLE} main.c lib.c")
        for env in {}, {"CTXPROF_CONTINUOUS": 1}:
            self.play("-", 1000, env={"CTXPROF_SAMPLE": 0, **env})
            self.assertEqual(list(self.spool.glob("*")), [])

    def test_answers_say_that_they_are_estimates(self):
        self.build(f"{SAMPLE} main.c lib.c")
        self.play("-", 10000)
        records, samples = self.records(), self.samples()
        self.assertIn("request", records)
        self.assertNotIn("main.c;rare", records)
        series, = self.query_json("list")["series"]
        self.assertEqual((series["kind"], series["samples"]), ("contextual+estimated", samples))
        remark = f"estimates, from {samples:,} samples"
        self.assertIn(remark, pgo.export(self.db, self.dir / "p.profdata").stderr)
        for question in ["top"], ["tree"], ["--name", "request"], ["callers", "far"]:
            self.assertIn(remark, self.query(*question).stderr)
            self.assertEqual(self.query_json(*question)["samples"], samples)

        # Exact counts add to them, also through a roll-up.
        estimate = records["request"].counters[0]
        self.play("-", 7, env={"CTXPROF_SAMPLE": 1})
        self.ingest("add", self.spool)
        self.query("export", "--format", "ctxraw", "-o", self.dir / "all.ctxraw")
        self.ingest("add", self.dir / "all.ctxraw", db=self.dir / "centre")
        self.assertIn(remark, pgo.export(self.dir / "centre", self.dir / "p.profdata").stderr)
        self.assertEqual(pgo.records(self.dir / "p.profdata")["request"].counters[0], estimate + 7)

    def test_three_generations_have_the_same_hashes(self):
        self.build("main.c lib.c")
        self.play("-", 1000)
        expected = self.records()
        for _ in range(3):
            (self.dir / "ours.profdata").rename(self.dir / "last.profdata")
            self.build(f"{SAMPLE} -fprofile-use=last.profdata {' '.join(pgo.STRICT)} main.c lib.c")
            self.play("-", 1000, env={"CTXPROF_SAMPLE": 1})
            self.assertEqual(self.records(), expected)
            self.play("-", 1000)
            self.records()

    def test_a_path_that_is_spelt_otherwise_gets_a_warning(self):
        self.build("main.c lib.c")
        self.play("-", 10)
        self.records()
        for flags in "", SAMPLE:
            with self.assertRaisesRegex(AssertionError, r"\./lib\.c: its static .* as lib\.c"):
                self.build(f"{flags} -fprofile-use=ours.profdata -c ./lib.c")


class Modes(SamplingCase):
    def test_threads_and_children_draw_for_themselves(self):
        self.write(main_c="""
            #include <pthread.h>
            #include <sys/wait.h>
            #include <unistd.h>
            NOINLINE void work(void) { sink++; }
            NOINLINE void *worker(void *unused) { work(); return unused; }
            NOINLINE void request(void) { sink++; }
            int main(void) {
                for (int i = 0; i < 2000; i++) {
                    pthread_t thread; pthread_create(&thread, 0, worker, 0); pthread_join(thread, 0);
                }
                for (int i = 0; i < 200; i++) { if (!fork()) request(), exit(0); wait(0); }
            }""")
        self.build("--ctxprof-sample=2 --ctxprof-root=request main.c")
        self.play()
        self.assert_near(self.paths()["flat:worker->work"], 2000, 1)
        self.assert_near(self.paths()["request"], 200, 1)

    def test_exceptions_longjmp_and_nested_roots_restore_the_mode(self):
        self.write(main_cc="""
            #include <ctxprof.h>
            #include <setjmp.h>
            extern "C" {
            jmp_buf out;
            NOINLINE void leaf(void) { sink++; } void (*volatile call)(void) = leaf;
            NOINLINE void inner(int i) { call(); if (i % 3 == 1) throw i; if (i % 3 == 2) longjmp(out, 1); }
            NOINLINE void attempt(int i) { try { if (!setjmp(out)) inner(i); } catch (int) {} }
            NOINLINE void deep(int n) { volatile char pad[512]; pad[0] = 0; n ? deep(n - 1) : call(); sink += pad[0]; }
            NOINLINE void outer(int i) { attempt(i); deep(3); }
            }
            int main() { ctxprof_set_sample(3); for (int i = 0; i < 30000; i++) outer(i), attempt(i), deep(3); }""")
        self.build("--ctxprof-sample=0 --ctxprof-root=outer --ctxprof-root=inner main.cc")
        self.play()
        paths = self.paths()
        self.assert_near(paths["outer"], 30000, 3)
        self.assert_near(paths["inner"], 60000, 3)
        self.assertEqual(paths, {
            **dict.fromkeys(["outer", "outer/attempt", "outer/attempt->inner", "outer/deep/leaf"],
                            paths["outer"]),
            "outer/deep": 4 * paths["outer"], "outer/deep->deep": 3 * paths["outer"],
            "inner": paths["inner"], "inner/leaf": paths["inner"]})

    def test_a_virtual_function_is_counted_whichever_copy_the_linker_takes(self):
        shape = "struct Shape { NOINLINE virtual void draw() { sink++; } };"
        self.write(first_cc=shape + "void directly(Shape *shape) { shape->Shape::draw(); }",
                   main_cc=shape + """void directly(Shape *);
            extern "C" NOINLINE void request(Shape *shape) { shape->draw(); directly(shape); }
            int main() { Shape shape; for (int i = 0; i < 1000; i++) request(&shape); }""")
        self.build(f"{SAMPLE} first.cc main.cc")
        self.play()
        counts = rawprofile.read(self.spool)
        self.assertEqual(counts.entries("_ZN5Shape4drawEv"), 2 * counts.entries("request"))

"""The sizes of memory operations."""

import functools
import shutil
import signal

import pgo
import support

SOURCE = "copies.c"


class SizesCase(support.TestCase):
    def setUp(self):
        super().setUp()
        shutil.copy(support.PROGRAMS / SOURCE, self.dir)

    def build(self, compiler, *flags, source=SOURCE, **options):
        done = support.run(compiler, "-O2", *pgo.VERIFY, *flags, source, cwd=self.dir, **options)
        self.assertEqual(done.stderr, "")
        return self.dir / "a.out"

    def ours(self, program, *args, **options):
        shutil.rmtree(self.db, ignore_errors=True)
        pgo.collect(self.db, program, *args, **options)
        return self.exported(self.db)

    def exported(self, db):
        pgo.export(db, self.dir / "ours.profdata")
        return pgo.records(self.dir / "ours.profdata")

    def oracle(self, *flags, compiler="clang-22", source=SOURCE):
        shutil.rmtree(self.dir / "llvm.raw", ignore_errors=True)
        program = self.build(compiler, *pgo.ORACLE, *flags, source=source)
        return pgo.records(pgo.collect_ordinary(self.dir / "llvm.profdata", program,
                                                release=compiler[-2:]))


class Counting(SizesCase):
    def test_equals_ordinary_pgo_however_contexts_were_kept(self):
        expected = self.oracle()
        self.assertEqual([len(site) for site in expected["copies.c;shuffle"].sizes],
                         [22, 20, 9, 22])
        program = self.build(pgo.CC)
        for env in ({}, {"CTXPROF_ROOTS": "descend"}, {"CTXPROF_RECURSION": 3},
                    {"CTXPROF_MEMORY": "2K"}, {"CTXPROF_MEMORY": "0"},
                    {"CTXPROF_INTERVAL": "1ms"}):
            with self.subTest(env):
                self.assertEqual(self.ours(program, env=env), expected)

    def test_equals_ordinary_pgo_however_it_was_compiled(self):
        for flags in ("-g", "-Os -fPIC", "-O3 -g -gsplit-dwarf", "-x c++",
                      "-flto=thin -fuse-ld=lld", "-fno-integrated-cc1",
                      "-D_FORTIFY_SOURCE=2 -std=c11 -Wall -Werror"):
            with self.subTest(flags):
                self.assertEqual(self.ours(self.build(pgo.CC, *flags.split())),
                                 self.oracle(*flags.split()))

    def test_coroutines_and_exceptions(self):
        shutil.copy(support.PROGRAMS / "copies.cpp", self.dir)
        ours = self.ours(self.build(pgo.CXX, "-std=c++20", source="copies.cpp"))
        theirs = self.oracle("-std=c++20", compiler="clang++-22", source="copies.cpp")
        self.assertEqual(len(ours["_Z6piecesPKc"].sizes[0]), 10)
        self.assertEqual(ours, theirs)

    def test_clang_19(self):
        program = self.build(pgo.CC, env={"CTXPROF_CLANG": "clang-19"})
        self.assertEqual(self.ours(program), self.oracle(compiler="clang-19"))

    def test_a_shared_library_counts_its_own(self):
        self.build(pgo.CC, "-Dmain=start", "-shared", "-fPIC", "-o", "libcopies.so")
        (self.dir / "main.c").write_text(
            "int start(int, char **);\n"
            "int main(int n, char **v) { return start(n, v); }\n")
        program = self.build(pgo.CC, "-L.", "-Wl,-rpath,$ORIGIN,--no-as-needed",
                             "-lcopies", source="main.c")
        ours = self.ours(program)["copies.c;shuffle"]
        self.assertEqual(ours, self.oracle()["copies.c;shuffle"])

    def test_they_outlive_a_kill(self):
        ours = self.ours(self.build(pgo.CC), "die", status=-signal.SIGKILL,
                         env={"CTXPROF_CONTINUOUS": 1})
        self.assertEqual(ours, self.oracle())

    def test_a_roll_up_keeps_them_and_trees_leave_them_out(self):
        ours = self.ours(self.build(pgo.CC))
        self.query("export", "--format", "ctxraw", "-o", self.dir / "all.ctxraw")
        self.ingest("add", self.dir / "all.ctxraw", db=self.dir / "other")
        self.assertEqual(self.exported(self.dir / "other"), ours)
        nodes = self.query_json("tree", "--min-share", 0, "--depth", 9)["nodes"]
        self.assertEqual({node["kind"] for node in nodes},
                         {"root", "call", "link-ancestor"})

    def test_other_passes_warnings_and_standard_input_cost_nothing(self):
        for flags in ("-ftime-trace", "-save-temps", "-fsanitize=address", "--coverage",
                      "-Rpass=inline"):
            with self.subTest(flags):
                support.run(pgo.CC, "-O2", flags, SOURCE, "-o", "ours", cwd=self.dir)
                ours = self.ours(self.dir / "ours", env={"ASAN_OPTIONS": "detect_leaks=0"})
                self.assertEqual(ours["copies.c;shuffle"].sizes, self.sizes())
        self.build(pgo.CC, "-fprofile-instr-generate", "-fcoverage-mapping")
        ours = self.ours(self.dir / "a.out", env={"LLVM_PROFILE_FILE": self.dir / "c"})
        self.assertEqual(ours["copies.c;shuffle"].sizes, self.sizes())
        self.assertIn("Front-end", support.run("llvm-profdata-22", "show",
                                               self.dir / "c").stdout)
        self.build(pgo.CC, "-xc", source="-", input=(self.dir / SOURCE).read_text())
        self.assertEqual(self.ours(self.dir / "a.out")["-;shuffle"].sizes, self.sizes())

    @functools.cache
    def sizes(self):
        return self.oracle()["copies.c;shuffle"].sizes

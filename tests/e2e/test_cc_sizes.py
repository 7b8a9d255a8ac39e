"""The sizes of memory operations, and the second compile that counts them."""

import os
import pty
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
        done = support.run(compiler, "-O2", *flags, source, cwd=self.dir, **options)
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
        self.assertEqual(ours["_Z6piecesPKc"], theirs["_Z6piecesPKc"])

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

    def test_options_that_need_one_compile_cost_only_the_sizes(self):
        expected = {name: record._replace(sizes=[{}] * len(record.sizes))
                    for name, record in self.oracle().items()}
        self.assertEqual(self.ours(self.build(pgo.CC, "-ftime-trace")), expected)
        self.assertTrue((self.dir / "a-copies.json").exists())


class SecondCompile(SizesCase):
    def outcome(self, compiler, args):
        before = set(self.dir.iterdir())
        done = support.run(compiler, "-O2", *args.split(), SOURCE, cwd=self.dir,
                           env={"TMPDIR": self.dir}, status=None)
        made = {}
        for path in set(self.dir.iterdir()) - before:
            made[path.name] = path.suffix == ".d" and set(path.read_text().split())
            path.unlink()
        return done.returncode, done.stdout, done.stderr, made

    def test_messages_files_and_status_are_those_of_clang(self):
        # Only the code generator objects to these, after the IR is printed.
        (self.dir / "asm.h").write_text('void f(void) { __asm__("nonsense"); }\n')
        (self.dir / "warn.h").write_text(
            '__attribute__((warning("no"))) void g(void); void f(void) { g(); }\n')
        (self.dir / "pch.h").write_text("#include <stddef.h>\n")
        support.run("clang-22", "-O2", "pch.h", cwd=self.dir)
        for args in ("-c", "-S", "-c -emit-llvm", "-c -MD -MP", "-MMD -o x",
                     "-c -MD -MF y.d -MT z -o x.o", "-c -Wp,-MD,x.d",
                     "-c -MD -include-pch pch.h.pch", "-g -gsplit-dwarf",
                     "-c -g -gsplit-dwarf -o x.o", "-c -fno-integrated-cc1",
                     "-c -fno-integrated-as", "-c -MD -MF absent/x.d",
                     "-c -ffat-lto-objects -flto", "-c -include asm.h",
                     "-c -MD -include warn.h", "-c -Werror -include warn.h"):
            with self.subTest(args):
                self.assertEqual(self.outcome(pgo.CC, args),
                                 self.outcome("clang-22", args))

    def test_a_warning_is_given_once(self):
        done = support.run(pgo.CC, "-O2", "-Wnonsense", "-Wmissing-prototypes",
                           "-Dstatic=", SOURCE, cwd=self.dir)
        warnings = [line for line in done.stderr.splitlines() if "warning:" in line]
        self.assertGreater(len(warnings), 2)
        self.assertCountEqual(warnings, set(warnings))
        self.assertEqual(self.ours(self.dir / "a.out"), self.oracle("-Dstatic="))

    def test_messages_to_a_terminal_are_in_colour(self):
        for flags, coloured in (((), True), (("-fno-color-diagnostics",), False)):
            ours, theirs = pty.openpty()
            self.start(pgo.CC, "-O2", "-c", "-Wmissing-prototypes", "-Dstatic=",
                       *flags, SOURCE, cwd=self.dir, stderr=theirs,
                       env={"TERM": "xterm", "NO_COLOR": ""}).wait()
            self.assertEqual(b"\33[" in os.read(ours, 4096), coloured)
            os.close(ours)
            os.close(theirs)

    def test_the_same_source_gives_the_same_object(self):
        for flags in ("-g", "-flto=thin"):
            objects = {self.build(pgo.CC, flags, "-c", "-o", "a.out").read_bytes()
                       for _ in range(3)}
            self.assertEqual(len(objects), 1)

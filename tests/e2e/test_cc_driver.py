"""ctxprof-cc as a stand-in for the compiler."""

import os
import re
import shutil
import signal
import subprocess

import pgo
import support

SOURCES = ("src/shop.c", "lib/price.c")
NAMES = {"main", "handle_request", "price_of", "same_label", "src/shop.c;single",
         "src/shop.c;bundle", "lib/price.c;round_up"}


class DriverCase(support.TestCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(support.PROGRAMS / "shop", self.dir, dirs_exist_ok=True)
        self.scratch = self.dir / "scratch"
        self.scratch.mkdir()

    def tearDown(self):
        self.assertEqual(list(self.scratch.iterdir()), [])

    def tool(self, *command, env=None, **options):
        return support.run(*command, cwd=self.dir,
                           env={"TMPDIR": self.scratch, **(env or {})}, **options)

    def cc(self, *args, compiler=pgo.CC, **options):
        """Compiles, and expects no message."""
        done = self.tool(compiler, "-O2", *pgo.VERIFY, *args, **options)
        self.assertFalse(done.stderr)
        return done

    def complaint(self, *args, **options):
        return self.tool(pgo.CC, *args, **options).stderr

    def assert_profiled(self, program="a.out", names=NAMES):
        """The program's counts come out under their names, with no help."""
        shutil.rmtree(self.db, ignore_errors=True)
        pgo.collect(self.db, self.dir / program, cwd=self.dir)
        pgo.export(self.db, self.dir / "p.profdata")
        records = pgo.records(self.dir / "p.profdata")
        self.assertEqual({name for name in names if records[name].counters[0]},
                         names)
        self.assertEqual(records["handle_request"].counters[0], 300)


class Builds(DriverCase):
    def test_several_sources_at_once(self):
        self.cc(pgo.ROOT, *SOURCES)
        self.assert_profiled()
        self.cc("-g", "-c", *SOURCES)
        self.cc("shop.o", "price.o", "-oshop")
        self.assert_profiled("shop")

    def test_table_survives_archives_collection_and_strip(self):
        self.cc("-c", "-ffunction-sections", "-fdata-sections", *SOURCES)
        self.tool("ar", "rcs", "libprice.a", "price.o")
        for linker in ("bfd", "gold", "lld"):
            with self.subTest(linker):
                self.cc(f"-fuse-ld={linker}", "-Wl,--gc-sections", "shop.o",
                        "-L.", "-lprice")
                self.tool("strip", "a.out")
                self.assert_profiled()

    def test_link_time_optimisation(self):
        for flags in ("-flto=thin -g", "-flto -fwhole-program-vtables",
                      "-flto -ffat-lto-objects"):
            with self.subTest(flags):
                self.cc(*flags.split(), pgo.ROOT, "-c", *SOURCES)
                self.assertEqual((self.dir / "shop.o").read_bytes()[:2] == b"BC",
                                 "fat" not in flags)
                self.cc(*flags.split(), "-fuse-ld=lld", "-Wl,--gc-sections",
                        "shop.o", "price.o")
                self.assert_profiled()

    def test_shared_static_and_partial_links(self):
        self.cc("-fPIC", "-shared", "lib/price.c", "-o", "libprice.so")
        self.cc("src/shop.c", "-L.", "-lprice", "-Wl,-rpath,$ORIGIN")
        self.assert_profiled()
        self.cc("-r", *SOURCES, "-o", "all.o")
        self.cc("-static", "all.o")
        self.assert_profiled()

    def test_a_link_that_names_libc_itself(self):
        start, end = (self.tool("clang-22", f"-print-file-name=crt{name}S.o").stdout.strip()
                      for name in ("begin", "end"))
        self.cc("-fPIC", "-shared", "-nostdlib", start, "lib/price.c", "-lc", end,
                "-Wl,--no-undefined", "-o", "libprice.so")
        self.cc("src/shop.c", "-L.", "-lprice", "-Wl,-rpath,$ORIGIN")
        self.assert_profiled()

    def test_assembly_and_ir_carry_the_table(self):
        self.cc("-S", "src/shop.c")
        text = self.cc("-S", "-emit-llvm", "lib/price.c", "-o", "-").stdout
        (self.dir / "price.ll").write_text(text)
        self.tool(pgo.CC, "-c", "shop.s")
        self.cc("shop.o", "price.ll")
        self.assert_profiled()

    def test_language_option_and_standard_input(self):
        (self.dir / "src/shop.c").rename(self.dir / "src/shop.txt")
        self.cc("-Ilib", "-x", "c", "src/shop.txt", "-",
                input=(self.dir / "lib/price.c").read_text())
        self.assert_profiled(names={"src/shop.txt;single", "-;round_up"})

    def test_response_files(self):
        (self.dir / "lib/price.c").rename(self.dir / "lib/the price.c")
        (self.dir / "inner").write_text("'lib/the price.c' " + "-DX=\\'1\\' " * 9000)
        (self.dir / "outer").write_bytes(
            f"\ufeff{pgo.ROOT}\r\n\r\n\"src/shop.c\"\r\n@inner\r\n".encode())
        self.cc("@outer")
        self.assert_profiled(names={"lib/the price.c;round_up"})
        (self.dir / "wide").write_text("-c src/shop.c", encoding="utf-16")
        self.assertIn("UTF-16", self.complaint("@wide", status=1))
        (self.dir / "loop").write_text("@loop")
        self.assertIn("include each other", self.complaint("@loop", status=1))

    def test_cxx_and_clang_19(self):
        self.cc("-x", "c++", *SOURCES, compiler=pgo.CXX)
        self.assertIn("libstdc++", self.tool("readelf", "-d", "a.out").stdout)
        self.cc(pgo.ROOT, *SOURCES, env={"CTXPROF_CLANG": "clang-19"})
        self.assert_profiled()

    def test_cmake_with_lto_and_a_static_library(self):
        (self.dir / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.20)\nproject(shop C)\n"
            "add_library(price STATIC lib/price.c)\n"
            "add_executable(shop src/shop.c)\ntarget_link_libraries(shop price)\n")
        self.tool("cmake", "-B", "out", f"-DCMAKE_C_COMPILER={pgo.CC}",
                  "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON", "-DCMAKE_BUILD_TYPE=Release",
                  f"-DCMAKE_C_FLAGS={pgo.ROOT}")
        self.assertEqual(self.tool("cmake", "--build", "out", "-j2").stderr, "")
        self.assert_profiled("out/shop", {f"{self.dir}/lib/price.c;round_up"})

    def test_finds_the_runtime_beside_itself(self):
        (self.dir / "moved/bin").mkdir(parents=True)
        moved = shutil.copy(pgo.CC, self.dir / "moved/bin")
        done = self.tool(moved, "-O2", *SOURCES, status=1)
        self.assertIn("lib/libctxprof.a", done.stderr)
        self.assertIn("install llvm-22-dev",
                      self.tool(moved, "-c", *SOURCES, status=1).stderr)
        (self.dir / "moved/lib").symlink_to(support.RUNTIME.parent)
        (self.dir / "cc").symlink_to(moved)
        self.cc(*SOURCES, compiler="./cc")

    def test_same_source_gives_the_same_object(self):
        for flags in "-g -grecord-command-line", "-flto=thin -frecord-command-line":
            objects = set()
            for _ in range(2):
                self.cc(*flags.split(), pgo.ROOT, "-c", "src/shop.c")
                objects.add((self.dir / "shop.o").read_bytes())
            self.assertEqual(len(objects), 1)

    def test_ccache_hits_and_follows_the_choice_of_clang(self):
        env = {"CCACHE_DIR": self.dir / "cache"}

        def hits():
            text = self.tool("ccache", "--print-stats", env=env).stdout
            return sum(map(int, re.findall(r"(?m)^\w+_cache_hit\t(\d+)", text)))

        for release in 22, 19, 22:
            self.tool("ccache", pgo.CC, "-O2", "-Wall", "-Werror", "-pedantic", "-c",
                      "lib/price.c", env={**env, "CTXPROF_CLANG": f"clang-{release}"})
            self.assertIn(f"version {release}.",
                          self.tool("readelf", "-p", ".comment", "price.o").stdout)
        self.assertEqual(hits(), 1)

        (self.dir / "links").mkdir()
        (self.dir / "links/clang-22").symlink_to(shutil.which("ccache"))
        for _ in range(2):
            self.cc("-c", "src/shop.c",
                    env={**env, "PATH": f"{self.dir}/links:{os.environ['PATH']}"})
        self.assertEqual(hits(), 2)
        self.cc("shop.o", "price.o")
        self.assert_profiled()


class PassingThrough(DriverCase):
    def outcome(self, compiler, args):
        before = set(self.dir.rglob("*"))
        done = self.tool(compiler, *args.split(), status=None)
        made = {path.name: path.suffix == ".d" and path.read_text()
                for path in set(self.dir.rglob("*")) - before}
        for path in set(self.dir.rglob("*")) - before:
            path.unlink()
        return done.returncode, done.stdout, done.stderr, made

    def test_output_messages_files_and_status_are_those_of_clang(self):
        (self.dir / "bad.c").write_text("int f(void) { return oops; }\n")
        (self.dir / "odd.c").write_text("int main(void) { int unused; }\n")
        (self.dir / "empty.c").write_text("")
        for args in ("-E -P lib/price.c", "-MM src/shop.c", "-dumpversion", "",
                     "-fsyntax-only bad.c", "-O2 -c bad.c odd.c empty.c",
                     "-O2 -Wall -c odd.c -lm", "-O2 bad.c odd.c", "-O2 -c absent.c",
                     "-O2 -c odd.c empty.c -o x.o", "-O2 -c odd.c -o",
                     "-O2 -MD -MP -c lib/price.c", "-O2 -MMD odd.c -o lib/odd",
                     "-O2 -MD odd.c", "-O2 -MD -MF x.d -MT y -c odd.c -o z.o",
                     "-O2 -g -gsplit-dwarf odd.c -o odd",
                     "-O2 -flto=thin -MD -c odd.c", "-O2 -c odd.c -o /dev/null",
                     "-O2 -c -fno-integrated-as odd.c", "-O2 -c -x assembler empty.c",
                     "-O2 -c -- odd.c", "-O2 -- odd.c", "-O2 lib/price.h -o price.pch"):
            with self.subTest(args):
                self.assertEqual(self.outcome(pgo.CC, args),
                                 self.outcome("clang-22", args))

    def test_a_killed_compile_leaves_no_process_and_no_object(self):
        for step in ["-c"], []:
            process = self.start(pgo.CC, "-O2", "-x", "c", *step, "-", "-o", "out",
                                 cwd=self.dir, stdin=subprocess.PIPE,
                                 stdout=subprocess.PIPE)
            process.stdin.write(b"/**/" * 100000)  # more than a pipe holds
            process.kill()
            self.assertEqual(process.wait(30), -signal.SIGKILL)
            if step:
                self.assertEqual(process.stdout.read(), b"")
            self.assertFalse((self.dir / "out").exists())


class Lines(DriverCase):
    def test_they_leave_the_hashes_of_clang_19_alone(self):
        (self.dir / "loops.c").write_text("""
            volatile int turns;
            __attribute__((noinline)) int step(void) { return ++turns % 3; }
            int main(void) {
                for (;;) {
                    if (turns > 50) return 0;
                    do step(); while (step());
                }
            }""")
        found = []
        for flag in "-g0", "-g":
            words = "-O2", flag, "loops.c"
            support.run("clang-19", *pgo.ORACLE, *words, cwd=self.dir)
            theirs = pgo.records(pgo.collect_ordinary(
                self.dir / f"llvm{flag}.profdata", self.dir / "a.out", release=19))
            support.run(pgo.CC, *words, cwd=self.dir, env={"CTXPROF_CLANG": "clang-19"})
            pgo.collect(self.dir / f"db{flag}", self.dir / "a.out")
            pgo.export(self.dir / f"db{flag}", self.dir / "ours.profdata")
            self.assertEqual(pgo.records(self.dir / "ours.profdata"), theirs, flag)
            found.append(theirs["main"].hash)
        self.assertNotEqual(*found)  # It is a program on which lines matter.


class Mistakes(DriverCase):
    def test_options_that_turn_counting_off(self):
        self.assertRegex(self.complaint("-O2", "-fprofile-generate", "-c", "src/shop.c"),
                         "contexts will not be counted with -fprofile-generate")
        for undone in ("-fprofile-generate -fno-profile-generate",
                       "-fprofile-use=absent -fno-profile-use", "-O0",
                       "-femulated-tls", "-flto -fno-lto"):
            with self.subTest(undone):
                self.cc(*undone.split(), *SOURCES)
                self.assert_profiled()

    def test_autoconf_trials_get_no_warning(self):
        (self.dir / "conftest.c").write_text("int main(void) { return 0; }\n")
        self.assertEqual(self.complaint("conftest.c"), "")
        self.cc(pgo.ROOT, "conftest.c")

    def test_root_that_is_missing(self):
        self.cc("--ctxprof-root=handle_reqest", "-c", *SOURCES)
        self.assertIn("no object defines root handle_reqest",
                      self.complaint("shop.o", "price.o"))
        self.assertIn("src/shop.c was compiled without " + pgo.ROOT,
                      self.complaint(pgo.ROOT, "shop.o", "price.o"))
        self.assertIn("such as _Z14handle_requestj",
                      self.complaint("-O2", pgo.ROOT, "-x", "c++", *SOURCES))
        self.assertIn("expected --ctxprof-root=NAME",
                      self.complaint("--ctxprof-roots=a", status=1))

    def test_root_that_was_inlined(self):
        for linkage in ("static", ""):
            (self.dir / "small.c").write_text(
                f"{linkage} int twice(int n) {{ return 2 * n; }}\n"
                "int main(int n, char **v) { return twice(n); }\n")
            self.assertRegex(self.complaint("-O2", "--ctxprof-root=twice", "small.c"),
                             r"\A.*small.c: root twice was inlined.*noinline.*\n\Z")

    def test_small_root_that_is_only_inlined_later_is_fine(self):
        (self.dir / "small.c").write_text(
            "volatile int s; void step(void) { " + "s += 3; " * 12 + "}\n"
            "int main(void) { step(); step(); }\n")
        self.cc("-MD", "--ctxprof-root=step", "-c", "small.c")
        self.assertEqual((self.dir / "small.d").read_text(), "small.o: small.c\n")

    def test_unsuitable_compilers(self):
        for compiler, message in (("clang-14", "is clang 14"), ("gcc", "not clang"),
                                  ("./absent", "cannot find")):
            self.assertIn(message, self.complaint(
                "-O2", *SOURCES, env={"CTXPROF_CLANG": compiler}, status=1))
        self.assertIn("no clang", self.complaint("-v", env={"PATH": self.scratch},
                                                 status=1))

    def test_objects_of_two_releases_link(self):
        self.cc("-c", "lib/price.c", env={"CTXPROF_CLANG": "clang-19"})
        self.cc("src/shop.c", "price.o")
        self.assert_profiled()

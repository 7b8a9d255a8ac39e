"""Profiles that need their binary: correlated ones, and raw memory profiles."""

import re
import shutil

import llvm_support as llvm
import support
import test_llvm_memprof as memprof
import test_llvm_programs as programs

ID = "abcdef0123456789"
OPTIONS = {"debug-info": "--debug-info", "binary": "--binary-file"}


class BinaryTest(programs.ProgramTest):
    def merge(self, *args):
        path = self.path(".profdata")
        support.run(llvm.DROP_IN, "merge", *args, "-o", path, env={"PATH": ""})
        return path

    def failure(self, *args):
        return support.run(llvm.DROP_IN, "merge", *args, "-o", self.path(),
                           status=1).stderr


class Correlated(BinaryTest):
    def correlated(self, mode, *flags, **options):
        return self.build("-g", "-mllvm", f"-profile-correlate={mode}", "-mllvm",
                          "-disable-vp", *flags or [programs.IR], **options)

    def test_as_llvm_reads_them(self):
        coverage = programs.FRONT_END, "-fcoverage-mapping"
        for mode, flags, options in (
                ("debug-info", [], {}), ("binary", [], {}),
                ("debug-info", [], {"release": 19, "source": programs.HEAP}),
                ("binary", [*coverage, "-fuse-ld=lld"], {"source": programs.HEAP}),
                ("debug-info", [programs.IR, "-gdwarf-4", "-gz", "-ftemporal-profile",
                                "-mllvm", "-pgo-block-coverage"], {}),
                ("binary", [*coverage, "-Wl,--build-id=none"], {"release": 19})):
            with self.subTest(mode=mode, flags=flags):
                program = self.correlated(mode, *flags, **options)
                args = f"{OPTIONS[mode]}={program}", *self.runs(program, 9, 70)
                expected = llvm.merged(*args, release=options.get("release", 22))
                self.assertGreater(len(expected), 2)
                self.assertEqual(llvm.merged(self.merge(*args)), expected)

    def test_found_by_build_id(self):
        for mode, option in OPTIONS.items():
            program = self.correlated(mode, programs.IR, f"-Wl,--build-id=0x{ID}")
            profile, = self.runs(program, 9)
            self.assertRegex(self.failure(profile), f"correlated.*{ID}")
            debug = self.dir / mode / ".build-id" / ID[:2] / f"{ID[2:]}.debug"
            debug.parent.mkdir(parents=True)
            support.run("llvm-objcopy-22", "--only-keep-debug", program, debug)
            self.assertEqual(
                llvm.merged(self.merge(profile, f"--correlate={mode}",
                                       f"--debug-file-directory={self.dir / mode}")),
                llvm.merged(profile, f"{option}={program}"))

    def test_a_store_takes_the_binary_by_option_or_has_learnt_it(self):
        for mode, option in OPTIONS.items():
            program = self.correlated(mode, programs.IR, f"-Wl,--build-id=0x{ID}")
            first, second = self.runs(program, 9, 70)
            expected = llvm.merged(first, second, f"{option}={program}")
            self.db, copy = self.path(".db"), shutil.copy(program, self.path())
            self.assertRegex(self.ingest("add", first, status=1).stderr,
                             f"correlated.*{ID}.*symbols")
            self.ingest("check", "--binary", program, first)
            self.ingest("add", "--binary", program, first)
            self.ingest("symbols", copy)
            copy.unlink()
            spool = self.path()
            spool.mkdir()
            second.rename(spool / second.name)
            self.ingest("watch", "--once", spool)
            self.assertEqual(llvm.parse(self.text("--build", ID)), expected)
            self.ingest("verify")

    def test_a_store_forgets_a_binary_that_goes_unused(self):
        program = self.correlated("binary")
        for forget in ["prune", "--retain", "1ms"], ["delete", "--all"]:
            self.ingest("symbols", program)
            self.ingest("prune")
            self.ingest("add", *self.runs(program, 9))
            self.ingest(*forget)
            self.ingest("add", *self.runs(program, 9), status=1)

    def test_the_wrong_binary_is_refused(self):
        program = self.correlated("binary", programs.IR, "-Wl,--build-id=none")
        other = self.correlated("binary", source=programs.HEAP)
        profile, = self.runs(program, 9)
        self.assertIn("does not fit its binary",
                      self.failure(profile, "--binary-file", other))
        self.assertIn("not stripped", self.failure(
            profile, "--binary-file", shutil.which("true")))


class Memory(BinaryTest):
    def heap(self, *flags, release=22):
        program = self.build("-fmemory-profile", *memprof.FLAGS, *flags,
                             source=programs.HEAP, release=release)
        folder = self.path()
        folder.mkdir()
        support.run(program, 40, env={"MEMPROF_OPTIONS": f"log_path={folder}/heap"})
        return program, *folder.iterdir()

    def test_as_llvm_reads_them(self):
        for release, flags, schema in (
                (22, ["-no-pie"], []), (19, ["-no-pie"], []),
                (22, ["-fuse-ld=lld", "-mllvm", "-memprof-histogram"],
                 ["--memprof-full-schema"])):
            with self.subTest(release=release, flags=flags):
                program, profile = self.heap(*flags, release=release)
                args = (profile, "--profiled-binary", program, "--memprof-version=4",
                        *schema)
                theirs = self.path()
                llvm.profdata("merge", *args, "-o", theirs)
                self.assertEqual(*(
                    [[line for line in lines if "Histogram" not in line]
                     for lines in memprof.shown(path)]
                    for path in (self.merge(*args), theirs)))

    def test_a_store_that_has_learnt_the_binary(self):
        program, profile = self.heap("-no-pie")
        self.ingest("symbols", program)
        self.ingest("add", profile.parent)
        self.assertEqual(
            memprof.shown(self.export("--llvm", 22)),
            memprof.shown(self.merge(profile, "--profiled-binary", program,
                                     "--memprof-version=4", "--memprof-full-schema")))

    def test_a_run_without_allocations_needs_no_binary(self):
        program = self.path()
        support.run("clang-22", "-fmemory-profile", "-o", program,
                    self.file("int main(void) { return 0; }", ".c"))
        support.run(program, env={"MEMPROF_OPTIONS": f"log_path={self.dir}/heap"})
        self.assertIn("merged 1 file", self.ingest("add", *self.dir.glob("heap.*")).stderr)

    def test_dumps_in_one_file_add_up(self):
        program, profile = self.heap("-no-pie")

        def allocations(content):
            path = self.merge(self.file(content), "--profiled-binary", program)
            return sum(map(int, re.findall(r"AllocCount: +(\d+)", llvm.profdata(
                "show", "--memory", path).stdout)))

        content = profile.read_bytes()
        self.assertGreaterEqual(allocations(content), 40)
        self.assertEqual(allocations(content * 2), 2 * allocations(content))
        self.assertIn("cut short", self.failure(self.file(content[:-9]),
                                                "--profiled-binary", program))

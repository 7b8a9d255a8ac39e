"""Profiles of real programs, merged by us and by the compiler's own tool."""

import os
import shutil
import unittest

import llvm_support as llvm
import support
import workloads

KINDS = support.PROGRAMS / "llvm_kinds.c"
HEAP = support.PROGRAMS / "llvm_heap.cpp"
IR, FRONT_END = "-fprofile-generate", "-fprofile-instr-generate"
USE = {IR: "-fprofile-use", FRONT_END: "-fprofile-instr-use"}


class ProgramTest(llvm.TestCase):
    def build(self, *flags, source=KINDS, release=22):
        driver = "clang++" if source.suffix == ".cpp" else "clang"
        return workloads.cached(source.stem, [
            f"{driver}-{release}", "-O2", "-Wl,--build-id", *flags, source])

    def runs(self, program, *arguments, pattern=""):
        paths = [self.path(".profraw") for _ in arguments]
        for path, words in zip(paths, arguments):
            support.run(program, *str(words).split(),
                        env={"LLVM_PROFILE_FILE": f"{path}{pattern}"})
        return paths

    def optimised(self, compiler, use, profile, *words):
        """The object that a profile gives, which must fit the source."""
        path = self.path(".o")
        support.run(compiler, "-O2", "-Werror", f"{use}={profile}", "-c", *words,
                    "-o", path)
        return path.read_bytes()


class Clang(ProgramTest):
    def test_each_release_makes_the_same_object_from_our_export(self):
        for release in 14, 19, 22:
            for flag, use in USE.items():
                with self.subTest(release=release, flag=flag):
                    program = self.build(flag, release=release)
                    profiles = self.assert_merges_as_llvm(
                        *self.runs(program, 10, 3000, 50000), release=release)
                    ours, theirs = (
                        self.optimised(f"clang-{release}", use, path, KINDS)
                        for path in profiles)
                    self.assertEqual(ours, theirs)
                    self.store(*self.runs(program, 0))
                    self.assertNotEqual(ours, self.optimised(
                        f"clang-{release}", use,
                        self.export("--llvm", release), KINDS))

    def test_an_ir_profile_needs_no_release(self):
        for release, version in (14, 7), (19, 12), (22, 12):
            with self.subTest(release=release):
                _, theirs = self.assert_merges_as_llvm(
                    *self.runs(self.build(IR, release=release), 99, 5000),
                    release=release)
                ours = self.export()
                self.assertEqual(llvm.version_of(ours), version)
                self.assertEqual(*(
                    self.optimised(f"clang-{release}", USE[IR], path, KINDS)
                    for path in (ours, theirs)))

    def test_front_end_hashes_tell_the_release(self):
        """Clang 19 and 22 write one raw version, and need two indexed ones."""
        source = self.file("".join(
            f"int f{n}(int x) {{ {'if (x % 3) x++; ' * n} return x; }}\n"
            for n in range(5, 15)) + "int main(void) { return !f5(1); }", ".c")
        profiles = {}
        for release, version in (14, 7), (19, 12), (22, 13):
            program = self.path()
            support.run(f"clang-{release}", FRONT_END, source, "-o", program)
            profiles[release], = self.runs(program, 0)
            self.store(profiles[release])
            self.assertEqual(llvm.version_of(self.export()), version)
            self.optimised(f"clang-{release}", USE[FRONT_END], self.export(),
                           source)
        self.store(profiles[19], profiles[22])
        self.assertIn("--llvm", self.query("export", "--format", "profdata", "-o",
                                           self.path(), status=None).stderr)

    def test_a_small_program_needs_no_release(self):
        for release, version in (19, 12), (22, 13):
            self.store(*self.runs(self.build(FRONT_END, release=release), 10))
            path = self.export()
            self.assertEqual(llvm.version_of(path), version)
            self.optimised(f"clang-{release}", USE[FRONT_END], path, KINDS)

    def test_entry_coverage_has_no_time_stamps(self):
        """LLVM takes the counters for those, and indexes records without any."""
        flags = IR, "-mllvm", "-pgo-function-entry-coverage"
        profile, = self.runs(self.build(*flags, "-ftemporal-profile"), 5)
        indexed = self.path()
        llvm.merge(profile, "-o", indexed)
        self.ingest("check", indexed)
        self.store(profile)
        self.assertEqual(llvm.merged(self.export()),
                         llvm.merged(*self.runs(self.build(*flags), 5)))

    def test_llvm_cov_gives_the_same_report(self):
        program = self.build(FRONT_END, "-fcoverage-mapping", "-fcoverage-mcdc")
        profiles = self.assert_merges_as_llvm(*self.runs(program, 1, 4, 60))
        for verb in (["show", "--show-mcdc", "--show-branches=count"],
                     ["report", "--show-mcdc-summary"], ["export"]):
            ours, theirs = (
                support.run("llvm-cov-22", *verb, program,
                            f"--instr-profile={path}").stdout
                for path in profiles)
            self.assertEqual(ours, theirs)
            self.assertRegex(ours, "MC/DC|mcdc_records")

    def test_every_kind(self):
        for flags in (
                [IR, "-mllvm", "-pgo-instrument-entry"],
                [IR, "-mllvm", "-pgo-instrument-loop-entries"],
                [IR, "-mllvm", "-pgo-block-coverage"],
                [IR, "-mllvm", "-pgo-function-entry-coverage"],
                [IR, "-ftemporal-profile"],
                [IR, "-ftemporal-profile", "-mllvm", "-pgo-block-coverage"],
                [IR, "-mllvm", "-enable-name-compression=false"],
                [FRONT_END, "-mllvm", "-enable-single-byte-coverage"]):
            with self.subTest(flags=flags):
                self.assert_merges_as_llvm(
                    *self.runs(self.build(*flags), 0, 1, 500, 500))

    def test_context_sensitive_counts_join_the_first_ones(self):
        first = self.runs(self.build(IR), 900, 70)
        self.store(*first)
        program = self.path()
        support.run("clang-22", "-O2", f"-fprofile-use={self.export()}",
                    "-fcs-profile-generate", KINDS, "-o", program)
        profiles = self.assert_merges_as_llvm(*first, *self.runs(program, 5, 800))
        for tool in (lambda path: llvm.profdata("show", "--showcs",
                                                "--detailed-summary", path).stdout,
                     lambda path: self.optimised("clang-22", USE[IR], path, KINDS)):
            self.assertEqual(*map(tool, profiles))

    def test_vtables(self):
        program = self.build(IR, "-mllvm", "-enable-vtable-value-profiling",
                             source=HEAP)
        ours, _ = self.assert_merges_as_llvm(*self.runs(program, 8, 400))
        self.assertEqual(llvm.parse(self.text()), llvm.merged(ours))
        self.assertIn("_ZTV6Square:306", self.text())

    def test_continuous_mode(self):
        for flags in [IR, "-mllvm", "-disable-vp"], [FRONT_END]:
            program = self.build(*flags, "-fprofile-continuous")
            self.assert_merges_as_llvm(*self.runs(program, 7, 90, pattern="%c"))

    def test_continuous_mode_has_no_room_for_values(self):
        profile, = self.runs(self.build(IR, "-fprofile-continuous"), 7, pattern="%c")
        llvm.profdata("show", profile, status=1)
        self.assertIn("-disable-vp", self.refusal(profile.read_bytes()))

    def test_a_library_brings_its_own_profile_and_id(self):
        library, program = self.path(".so"), self.path()
        for flag in IR, FRONT_END:
            support.run("clang-22", flag, "-shared", "-fPIC", "-o", library,
                        "-Wl,--build-id=0x1111111111111111",
                        self.file("int half(int x) { return x / 2; }", ".c"))
            support.run("clang-22", IR, "-o", program, library,
                        "-Wl,--build-id=0xeeeeeeeeeeeeeeee", self.file(
                            "int half(int); int main() { return half(1); }", ".c"))
            profiles = self.runs(program, 0, 0)
            if flag == IR:
                ours, _ = self.assert_merges_as_llvm(*profiles)
                shown = llvm.profdata("show", "--binary-ids", ours).stdout
                self.assertIn("1" * 16, shown)
                self.assertIn("e" * 16, shown)
                self.assertIn("half\n", self.text("--build", "eeee"))
            else:
                self.store(*profiles)
                self.assertNotIn("half\n", self.text("--build", "eeee"))
                self.assertEqual(list(llvm.parse(self.text(
                    "--build", "1111")).values()), [{"counts": [2]}])

    def test_calls_into_a_library_get_their_names_on_request(self):
        library, program = self.path(".so"), self.path()
        support.run("clang-22", IR, "-shared", "-fPIC", "-o", library, self.file(
            "int half(int x) { return x / 2; } int (*step)(int) = half;", ".c"))
        support.run("clang-22", IR, "-o", program, library, self.file("""
            #include <stdlib.h>
            extern int (*step)(int);
            int main() {
                for (int i = 0; i < 5; i++)
                    (i < 3 ? step : abs)(i);
            }""", ".c"))
        self.assert_merges_as_llvm(*self.runs(program, *[0] * 6))
        self.assertIn("\n1\n** External Symbol **:30\n", self.text())
        self.assertIn("\n2\nhalf:18\n** External Symbol **:12\n",
                      self.text("--across-libraries"))

    def test_programs_that_share_a_file_name_are_separate_builds(self):
        for number in 1, 2:
            program = self.build(IR, f"-Wl,--build-id=0x{str(number) * 16}")
            profile, = self.runs(program, number)
            self.ingest("add", profile.rename(self.dir / "default_1_0.profraw"))
        self.assertNotEqual(self.text("--build", "1111"),
                            self.text("--build", "2222"))


def rust_llvm():
    """The release of LLVM inside rustc, or None."""
    if not shutil.which("rustc"):
        return None
    words = support.run("rustc", "-vV", status=None).stdout.split("LLVM version: ")
    return int(words[1].split(".")[0]) if words[1:] else None


@unittest.skipUnless(rust_llvm() in range(19, 23), "no rustc with LLVM 19 to 22")
class Rust(ProgramTest):
    SOURCE = """
        fn main() {
            let n: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
            let steps: [&dyn Fn(u32) -> u32; 2] = [&|x| x / 2, &|x| 3 * x + 1];
            let steps = std::hint::black_box(steps);
            let sum: u32 = (0..n).map(|x| steps[(x % 3 == 0) as usize](x)).sum();
            if sum == 1 { println!("{sum}") }
        }"""

    def test_a_generic_is_found_without_its_arguments(self):
        source, program = self.dir / "m.rs", self.path()
        source.write_text("fn widen<T: Into<u64>>(x: T) -> u64 { x.into() }\n"
                          "fn main() { widen(1u8); widen(2u32); }")
        support.run("rustc", "-Cinstrument-coverage", source, "-o", program)
        self.store(*self.runs(program, ""))
        for name, count in ("m::widen", 2), ("widen", 2), ("m::widen::<u8>", 1):
            self.assertEqual(len(self.query_json("--name", name)["functions"]), count)

    def test_coverage_and_pgo(self):
        source, program = self.dir / "steps.rs", self.path()
        source.write_text(self.SOURCE)
        for flag in "-Cinstrument-coverage", "-Cprofile-generate":
            support.run("rustc", "-O", flag, source, "-o", program)
            _, theirs = self.assert_merges_as_llvm(*self.runs(program, 5, 800))
            ours = self.export()
            if flag == "-Cinstrument-coverage":
                self.assertEqual(*(
                    support.run("llvm-cov-22", "export", program,
                                f"--instr-profile={path}").stdout
                    for path in (ours, theirs)))
        self.assertEqual("", support.run(
            "rustc", "-O", f"-Cprofile-use={ours}", "--emit=obj", source,
            "-Cllvm-args=-pgo-warn-missing-function", "-o", program).stderr)


@unittest.skipUnless(os.environ.get("LONG_TESTS"), "run by `make test-llvm`")
class LargePrograms(ProgramTest):
    def compare(self, name, release):
        compiler = f"{'clang++' if name == 'json' else 'clang'}-{release}"
        source, needs = next(iter(workloads.SOURCES[name].items()))
        for flag, use in USE.items():
            with self.subTest(flag=flag):
                program = workloads.program(name, [flag], [flag], compiler)
                _, theirs = self.assert_merges_as_llvm(
                    *self.runs(program, "1 3 1", "1 5 2", "1 2 3"),
                    release=release)
                # The front end skips system headers, and what is left of the
                # json program has too few hashes to tell the release by.
                ours, theirs = (
                    self.optimised(compiler, use, path, *needs, source) for path
                    in (self.export(), theirs))
                self.assertTrue(ours == theirs)

    def test_duktape_14(self):
        self.compare("duktape", 14)

    def test_duktape_19(self):
        self.compare("duktape", 19)

    def test_duktape_22(self):
        self.compare("duktape", 22)

    def test_json_14(self):
        self.compare("json", 14)

    def test_json_19(self):
        self.compare("json", 19)

    def test_json_22(self):
        self.compare("json", 22)

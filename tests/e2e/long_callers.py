"""ctxprof-profdata under the programs that call llvm-profdata: `make test-callers`."""

import os
import pathlib
import shutil
import unittest

import llvm_support as llvm
import support
import test_llvm_programs as programs

CPYTHON = os.environ.get("CPYTHON")


class Callers(programs.ProgramTest):
    def toolchain(self, profdata):
        """A folder with a rustc whose sysroot has these tools, as grcov seeks them."""
        folder = self.path()
        tools = folder / "lib" / "rustlib" / "here" / "bin"
        tools.mkdir(parents=True)
        (tools / "llvm-profdata").symlink_to(profdata)
        (tools / "llvm-cov").symlink_to(shutil.which("llvm-cov-22"))
        (folder / "rustc").write_text(
            f'#!/bin/sh\n[ "$1" = --print ] && echo {folder} && exit\n'
            "printf '%s\\n' 'rustc 1.95.0' 'binary: rustc' 'commit-hash: unknown' "
            "'commit-date: unknown' 'host: here' 'release: 1.95.0'\n")
        (folder / "rustc").chmod(0o755)
        return folder

    @unittest.skipUnless(shutil.which("grcov"), "no grcov")
    def test_grcov(self):
        program = self.build(programs.FRONT_END, "-fcoverage-mapping")
        self.runs(program, 1, 4, 60)
        ours, theirs = (
            support.run(shutil.which("grcov"), self.dir, "--binary-path", program,
                        "-t", "lcov", "--branch",
                        env={"PATH": self.toolchain(profdata)}).stdout.splitlines()
            for profdata in (llvm.DROP_IN, shutil.which("llvm-profdata-22")))
        self.assertEqual(sorted(ours), sorted(theirs))
        self.assertIn("FNDA:1,main", ours)

    @unittest.skipUnless(shutil.which("cargo-llvm-cov") and programs.rust_llvm(),
                         "no cargo-llvm-cov")
    def test_cargo_llvm_cov(self):
        (self.dir / "src").mkdir()
        (self.dir / "Cargo.toml").write_text(
            '[package]\nname = "steps"\nversion = "1.0.0"\nedition = "2021"\n')
        (self.dir / "src" / "main.rs").write_text(programs.Rust.SOURCE)
        ours, theirs = (
            support.run("cargo", "llvm-cov", "run", "--lcov", "--offline", "--", 800,
                        cwd=self.dir, env={"LLVM_PROFDATA": profdata,
                                           "LLVM_COV": "llvm-cov-22"}).stdout
            for profdata in (llvm.DROP_IN, "llvm-profdata-22"))
        self.assertEqual(ours, theirs)
        self.assertRegex(ours, r"DA:\d+,800")

    @unittest.skipUnless(CPYTHON, "CPYTHON does not name a source tree")
    def test_cpython(self):
        """Trains and merges by its own makefile, then compiles with the result."""
        def run(*command):
            return support.run(*command, cwd=self.dir, timeout=3000, env={
                "CC": "clang-22", "LLVM_PROFDATA": llvm.DROP_IN})

        run(pathlib.Path(CPYTHON).resolve() / "configure", "--enable-optimizations",
            "OPT=-O0 -DNDEBUG")
        done = run("make", f"-j{len(os.sched_getaffinity(0))}", "profile-run-stamp",
                   "PROFILE_TASK=-m test --pgo test_int test_json")
        self.assertIn(f"{llvm.DROP_IN} merge", done.stdout)
        profile = self.dir / "code.profclangd"
        self.assertGreater(len(llvm.merged(profile)), 5000)
        run("make", "Python/ceval.o", "Objects/longobject.o", "CFLAGS_NODIST="
            f"-fprofile-instr-use={profile} -Werror=profile-instr-out-of-date "
            "-Werror=profile-instr-unprofiled")

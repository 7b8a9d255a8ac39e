"""Small programs, written out by the tests and built with ctxprof-cc."""

import os
import shutil

import pgo
import rawprofile
import scenarios
import support

# `make test-conda` names another clang, whose tools lie beside it.
CLANG = os.environ.get("TEST_CLANG", "clang-22")
PROFDATA = "llvm-profdata".join(CLANG.rsplit("clang", 1))

PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
#define NOINLINE __attribute__((noinline))
static volatile int sink;
"""


class TestCase(support.TestCase):
    def write(self, **files):
        """`main_c="..."` writes main.c."""
        for name, text in files.items():
            (self.dir / ".".join(name.rsplit("_", 1))).write_text(PRELUDE + text)

    def build(self, words, compiler=None, clang=CLANG):
        """Compiles with no message, at -O2 unless `words` say otherwise."""
        compiler = compiler or (pgo.CXX if ".cc" in words else pgo.CC)
        done = support.run(compiler, "-O2", f"-I{scenarios.INCLUDE}", *pgo.VERIFY,
                           *words.split(), cwd=self.dir, env={"CTXPROF_CLANG": clang})
        self.assertEqual(done.stderr, "")

    def build_ordinary(self, words):
        self.build(f"{words} {' '.join(pgo.ORACLE)} -Qunused-arguments"
                   + " --driver-mode=g++" * (".cc" in words), CLANG)

    def play(self, *args, program="./a.out", env=None, **options):
        """Runs it, leaving its profile alone in `self.spool`; gives its output."""
        self.spool = self.dir / "spool"
        shutil.rmtree(self.spool, ignore_errors=True)
        done = support.run(program, *args, cwd=self.dir, **options, env={
            "CTXPROF_DIR": self.spool, "LD_LIBRARY_PATH": self.dir, **(env or {})})
        self.assertEqual(done.stderr, "")
        return done.stdout

    def paths(self):
        """Entries by context, as scenario.h spells those, without callsites."""
        sources = [*self.dir.glob("*.c"), *self.dir.glob("*.cc")]
        names = scenarios.names_in(*sources)
        for source in sources:
            names |= {rawprofile.guid(f"{source.name};{word}"): word
                      for word in set(names.values())}
        return dict(scenarios.without_callsites(rawprofile.read(self.spool).paths(names)))

    def records(self):
        shutil.rmtree(self.db, ignore_errors=True)
        self.ingest("add", self.spool)
        pgo.export(self.db, self.dir / "ours.profdata")
        return pgo.records(self.dir / "ours.profdata")

    def assert_as_ordinary_pgo(self, words, *args):
        """It prints the same and counts the same. Gives the records."""
        self.build_ordinary(words)
        output = self.play(*args, env={"LLVM_PROFILE_FILE": self.dir / "llvm.profraw"})
        expected = pgo.records(self.dir / "llvm.profraw", PROFDATA)
        self.build(words)
        self.assertEqual(self.play(*args), output)
        self.assertEqual(self.records(), expected)
        return expected

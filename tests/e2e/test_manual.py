"""The manual has every variable, and the examples of its pages work.

Those of ctxprof-ingest(1), ctxprof-store(3) and ctxprof-http(7) run beside the
other tests of what they describe.
"""

import os
import re
import shutil
import time
import unittest

import support

MAN = support.ROOT / "man"


def examples(page):
    """Each display of a page's EXAMPLES section."""
    section = re.search(r"^\.Sh EXAMPLES\n(.*?)^\.Sh ", (MAN / page).read_text(),
                        re.M | re.S)[1]
    found = re.findall(r"^\.Dl ([^\n]*)|^\.Bd -literal[^\n]*\n(.*?)^\.Ed",
                       section, re.M | re.S)
    return [re.sub(r"(?m)^\$ ", "", line or block).replace("\\e", "\\")
            for line, block in found]


class Manual(support.TestCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(support.ROOT / "docs" / "examples" / "server", self.dir,
                        dirs_exist_ok=True)

    def shell(self, script):
        return support.run("sh", "-ec", script, cwd=self.dir, env={
            "PATH": f"{support.INGEST.parent}:{os.environ['PATH']}"})

    def requests(self, *selectors):
        function, = self.query_json("--name", "handle_request",
                                    *selectors)["functions"]
        return function["entries"]

    def test_every_variable_is_described(self):
        manual = "".join(page.read_text() for page in MAN.glob("*.[137]"))
        variables = {name for folder in ("base", "runtime", "compiler",
                                          "store", "query", "ingest")
                     for source in (support.ROOT / folder).rglob("*.c")
                     for name in re.findall(r'"(CTXPROF_[A-Z]+)"',
                                            source.read_text())}
        self.assertGreater(len(variables), 10)
        for name in variables:
            self.assertTrue(f".It Ev {name}" in manual, name)

    def test_the_compiler(self):
        make, cmake = examples("ctxprof-cc.1")
        self.assertNotIn("warning", self.shell(make).stderr)
        self.assertEqual(self.requests(), 1000)
        (self.dir / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.13)\nproject(server C CXX)\n"
            "add_executable(server server.c)\n")
        self.shell(cmake + "make -C out && CTXPROF_DIR=spool out/server\n"
                   "ctxprof-ingest watch --once spool")
        self.assertEqual(self.requests(), 2000)

    def test_the_runtime(self):
        server, suite = examples("ctxprof.7")
        self.shell("make CC=ctxprof-cc; mkdir spool\n" + server.replace(
            "ctxprof-ingest watch", "wait; ctxprof-ingest watch --once"))
        self.assertEqual(self.requests(), 1000)
        with open(self.dir / "Makefile", "a") as makefile:
            makefile.write("check:\n\t./server; ./server; ./server\n")
        self.shell(suite)
        pool, = self.dir.glob("*.ctxraw")
        self.ingest("add", pool)
        self.assertEqual(self.requests(), 4000)

    def test_the_runtimes_interface(self):
        phases, = examples("ctxprof.3")
        (self.dir / "phases.c").write_text("""
            #include <ctxprof.h>
            __attribute__((noinline)) void handle_request(void) { asm(""); }
            #define SERVE(n) for (int i = 0; i < n; i++) handle_request()
            #define warm_up() SERVE(1)
            #define load() SERVE(20)
            #define serve() SERVE(300)
            int main(void) {""" + phases + "}")
        self.shell(f"ctxprof-cc -O2 -I{support.BUILD}/include phases.c\n"
                   "CTXPROF_DIR=spool ./a.out\n"
                   "ctxprof-ingest watch --once spool")
        self.assertEqual(self.requests("--label", "phase=load"), 20)
        self.assertEqual(self.requests("--label", "phase=serve"), 300)
        self.assertEqual(self.requests(), 320)

    def test_the_queries(self):
        self.shell("make CC=clang-22 CFLAGS='-O2 -fprofile-generate'\n"
                   "LLVM_PROFILE_FILE=today ./server; cp today earlier")
        week_ago = time.time() - 7.5 * 24 * 3600
        os.utime(self.dir / "earlier", (week_ago, week_ago))
        self.ingest("add", "--force", "--service", "api",
                    *["today", "earlier"] * 500, cwd=self.dir)
        self.shell("\n".join(examples("ctxprof-query.1")))
        self.assertIn("handle_request", support.run(
            "llvm-profdata-22", "show", "--all-functions",
            self.dir / "api.profdata").stdout)


if __name__ == "__main__":
    unittest.main()

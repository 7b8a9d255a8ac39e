"""The installed product, away from the checkout and without root."""

import os
import re
import shutil
import textwrap
import unittest

import support

NOBODY = {"user": 65534, "group": 65534} if os.getuid() == 0 else {}


def readme_loop():
    readme = (support.ROOT / "README.md").read_text()
    return textwrap.dedent(
        re.search(r"^    make CC=ctxprof-cc &&.*?\n\n", readme, re.M | re.S)[0])


@unittest.skipIf(support.SANITIZED, "nobody installs a sanitized build")
class Install(support.TestCase):
    def make(self, *args):
        build = os.path.relpath(support.BUILD, support.ROOT)
        support.run("make", "-C", support.ROOT, f"BUILD={build}", *args)

    def shell(self, prefix, script, **options):
        return support.run("bash", "-ec", script, env={
            "PATH": f"{prefix}/bin:/usr/bin:/bin",
            "PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig",
            "LD_LIBRARY_PATH": prefix / "lib"}, **options)

    def assert_loop_runs(self, prefix):
        project = self.dir / "project"
        shutil.copytree(support.ROOT / "docs" / "examples" / "server", project)
        self.dir.chmod(0o755)
        project.chmod(0o777)
        done = self.shell(prefix, readme_loop() + "./server", cwd=project,
                          **NOBODY)
        self.assertIn(">>> taken 100% (base 0%) to line 18", done.stdout)
        self.assertEqual(done.stdout.count("served 1000 requests"), 2)
        self.assertNotIn("warning", done.stderr)
        return project

    def test_make_install(self):
        prefix = self.dir / "prefix"
        self.make("install", f"PREFIX={prefix}")
        project = self.assert_loop_runs(prefix)
        done = self.shell(prefix, f"""
            cc {prefix}/share/doc/ctxprof/examples/contexts.c -o contexts \
                $(pkg-config --cflags --libs ctxprof-store)
            clang-22 -O2 -mllvm -profile-context-root=handle_request server.c \
                $(pkg-config --cflags --libs ctxprof)
            CTXPROF_FILE=plain.ctxraw ./a.out
            ctxprof-ingest check plain.ctxraw
            ctxprof-profdata merge -o copy.profdata server.profdata
            ctxprof-ingest serve --listen nonsense || echo "status $?"
            """, cwd=project)
        self.assertIn("plain.ctxraw: ctxraw", done.stdout)
        self.assertIn("status 2", done.stdout)

    def test_archives_export_only_public_symbols(self):
        def exported(name):
            return support.run("nm", "-gj", "--defined-only",
                               support.BUILD / "lib" / name).stdout.split()

        headers = "".join(path.read_text() for path
                          in support.ROOT.glob("*/include/*.h"))
        public = set(re.findall(r"\b(ctxprof_\w+)\(", headers))
        self.assertCountEqual(exported("libctxprof-store.a"), [
            name for name in public if name.startswith("ctxprof_store_")])
        # The rest are reserved names, or replace functions of libc.
        for name in "libctxprof.a", "libctxprof-clang19.a":
            self.assertLessEqual(
                {symbol for symbol in exported(name) if symbol[0] != "_"},
                public | {"sigaction", "signal", "prctl"})

    def test_the_debian_package(self):
        self.make("deb")
        package, = support.BUILD.glob("ctxprof_*.deb")
        support.run("dpkg-deb", "-x", package, self.dir / "root")
        self.assert_loop_runs(self.dir / "root" / "usr")
        self.assertIn("liblmdb0",
                      support.run("dpkg-deb", "-f", package, "Depends").stdout)

    def test_completion(self):
        def complete(*words):
            return self.shell(support.BUILD, f"""
                . {support.ROOT}/packaging/completion.bash
                COMP_WORDS=({" ".join(words)}) COMP_CWORD={len(words) - 1}
                _ctxprof {words[0]} {words[-1]} {words[-2]}
                echo "${{COMPREPLY[*]}}" """).stdout.split()

        self.assertEqual(complete("ctxprof-query", "call"),
                         ["callers", "callees"])
        self.assertEqual(complete("ctxprof-query", "--gu"), ["--guid"])
        self.assertEqual(complete("ctxprof-query", "export", "--format", "pro"),
                         ["profdata", "proftext"])
        self.assertEqual(complete("ctxprof-ingest", "watch", "--ret"), [
            "--retain", "--retain-hours", "--retain-ids"])


if __name__ == "__main__":
    unittest.main()

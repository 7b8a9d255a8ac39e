"""libctxprof-store as its users get it: installed, and found by pkg-config."""

import os
import re

import profiles
import support


class Library(support.TestCase):
    def setUp(self):
        super().setUp()
        self.lib = self.dir / "lib"
        build = os.environ.get("BUILD", "build")
        support.run("make", "-C", support.ROOT, "install-store",
                    f"PREFIX={self.dir}", f"BUILD={build}")

    def flags(self, *options):
        return support.run("pkg-config", "--cflags", "--libs", *options, "ctxprof-store",
                           env={"PKG_CONFIG_PATH": self.lib / "pkgconfig"}).stdout.split()

    def run_example(self, *flags):
        names = {profiles.guid_of(name): name for name in ("serve", "parse")}
        serve, parse = names
        root = ((profiles.ROOT, serve),)
        raw = profiles.publish(self.dir, profiles.to_ctxraw(
            {root: [2], root + ((0, parse),): [5], root + ((1, parse),): [6]},
            names=names))
        program = self.dir / "contexts"
        support.run("cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror",
                    *["-fsanitize=address,undefined"] * support.SANITIZED,
                    self.dir / "share/doc/ctxprof/examples/contexts.c", *flags,
                    "-o", program)
        self.assertEqual(support.run(program, self.db, "parse", raw, raw).stdout,
                         "parse: 11 entries\n  5 parse < serve\n  6 parse < serve\n")
        self.assertIn("unknown function",
                      support.run(program, self.db, "lex", status=1).stderr)

    def test_shared(self):
        self.run_example(*self.flags(), f"-Wl,-rpath,{self.lib}")

    def test_static(self):
        (self.lib / "libctxprof-store.so").unlink()
        self.run_example(*self.flags("--static"))

    def test_exports_just_what_the_header_and_manual_have(self):
        header = (self.dir / "include" / "ctxprof-store.h").read_text()
        declared = set(re.findall(r"\b(ctxprof_\w+)\(", header))
        manual = (support.ROOT / "man" / "ctxprof-store.3").read_text()
        self.assertEqual(set(re.findall(r"^\.F[on] (\w+)", manual, re.M)), declared)
        for library, option, version in (("libctxprof-store.so", "-D", r"@@\S+"),
                                         ("libctxprof-store.a", "-g", "")):
            symbols = support.run("nm", option, "--defined-only", self.lib / library).stdout
            self.assertEqual(
                {re.fullmatch(rf"(\w+){version}", symbol)[1]
                 for symbol in re.findall(r" [^A] (\S+)$", symbols, re.M)}, declared)

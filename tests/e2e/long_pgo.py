"""The loop on more programs, for `make test-pgo`. It downloads XZ Utils."""

import operator
import os
import pathlib
import random

import pgo
import sources
import support


class Workloads(pgo.WorkloadCase):
    def test_json_without_extern_templates(self):
        self.assert_same_records(*self.both_profiles(
            "json", 22, "-std=c++20"))

    def test_json_with_extern_templates(self):
        """Ordinary PGO counts their members only where it has inlined them."""
        ours, theirs = map(pgo.records, self.both_profiles("json", 22))
        library = support.run("clang++-22", "-print-file-name=libstdc++.so").stdout
        extern = set(support.run("nm", "-Dj", "--defined-only",
                                 "--without-symbol-versions", library.strip()).stdout.split())
        self.assertEqual(ours.keys(), theirs.keys())
        for name, record in theirs.items():
            if name in extern:
                self.assertEqual(ours[name].hash, record.hash, name)
                self.assertTrue(all(map(operator.ge, ours[name].counters,
                                        record.counters)), name)
            else:
                self.assertEqual(ours[name], record, name)

    def test_duktape_with_clang_19(self):
        self.assert_same_records(*self.both_profiles("duktape", 19))


class Package(pgo.WorkloadCase):
    """Autoconf and libtool, a dozen folders, a program and a shared library."""

    def build(self, name, compiler, flags):
        folder = self.dir / name
        folder.mkdir()
        support.run(sources.download("xz-utils") / "configure", f"CC={compiler}",
                    f"CFLAGS=-O2 {flags}", "--disable-static", "--disable-nls",
                    "--disable-doc", "--disable-scripts", "--disable-lzmadec",
                    "--disable-xzdec", "--disable-lzmainfo", cwd=folder,
                    timeout=600)
        log = support.run("make", "-s", f"-j{os.cpu_count()}", "-C", "src",
                          cwd=folder, timeout=600).stderr
        self.assertNotRegex(log, "profile|ctxprof")
        # Set up as libtool's script would, without profiling a relink.
        return ("env", f"LD_LIBRARY_PATH={folder}/src/liblzma/.libs", "sh", "-c",
                '"$0" -fk -T1 --delta --lzma2 "$1" && "$0" -t -T1 "$1.xz"',
                folder / "src/xz/.libs/xz", self.dir / "input")

    def test_xz_utils(self):
        text = pathlib.Path("/usr/share/duktape/duktape.c").read_bytes()
        (self.dir / "input").write_bytes(
            text + random.Random(1).randbytes(100_000))
        ours = self.dir / "ours.profdata"

        pgo.collect(self.db, *self.build("ours", pgo.CC, ""))
        pgo.export(self.db, ours)
        oracle = self.build("llvm", "clang-22", " ".join(pgo.ORACLE))
        self.assert_overlap(
            ours, pgo.collect_ordinary(self.dir / "llvm.profdata", *oracle))
        support.run(*self.build("optimised", "clang-22", f"-fprofile-use={ours}"))

"""The loop on more programs, for `make test-pgo`. It downloads XZ Utils."""

import os
import pathlib
import random

import pgo
import sources
import support

PUSH_BACK = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9push_backEc"


class Workloads(pgo.WorkloadCase):
    def test_json_as_cxx20(self):
        self.assert_overlap(*self.both_profiles("json", 22, "-std=c++20"))

    def test_json_as_cxx17(self):
        """Here std::string is an extern template, counted only where inlined.

        Ordinary PGO inlines its members in fewer places, and so misses calls
        that we count. That keeps the overlap of edges just under 99.9%.
        """
        profiles = self.both_profiles("json", 22)
        edges, *values = pgo.overlap(*profiles)
        self.assertGreater(edges, 99.7)
        self.assertEqual(values, [100, 100])

        ours, theirs = map(pgo.records, profiles)
        counted = [name for name in theirs if any(theirs[name].counters)]
        self.assertGreater(len(counted), 100)
        # The 22 calls of push_back from a site that only our build inlines.
        record = theirs[PUSH_BACK]
        theirs[PUSH_BACK] = record._replace(counters=[
            count + missed for count, missed in zip(record.counters, (22, 0, 22))])
        self.assertEqual({name: ours.get(name) for name in counted},
                         {name: theirs[name] for name in counted})

    def test_duktape_with_clang_19(self):
        self.assert_overlap(*self.both_profiles("duktape", 19))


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

"""CTXP, its YAML and raw profiles, against llvm-ctxprof-util and clang."""

import json
import re
import time
import unittest

import profiles
import spools
import support
import workloads
from profiles import FLAT, ROOT, UNHANDLED

UTIL = "llvm-ctxprof-util-22"

SMALL = """Contexts:
  - Guid: 1
    TotalRootEntryCount: 10
    Counters: [10, 20]
    Callsites:
      - []
      - - Guid: 2
          Counters: [3]
"""
SMALL_PROFILE = {((ROOT, 1),): [10, 20], ((ROOT, 1), (1, 2)): [3]}


class TestCase(support.TestCase):
    def add(self, content, *args, **options):
        data = content.encode() if isinstance(content, str) else content
        return self.ingest("add", "-", *args, input=data, text=False,
                           **options).stderr.decode()

    def export(self, form, *args, **options):
        return self.query("export", "--format", form, *args, text=False,
                          **options).stdout

    def to_ctxp(self, text):
        support.run(UTIL, "fromYAML", "--input=-",
                    f"--output={self.dir}/llvm.ctxp", input=text)
        return (self.dir / "llvm.ctxp").read_bytes()

    def to_yaml(self, ctxp):
        (self.dir / "ours.ctxp").write_bytes(ctxp)
        return support.run(UTIL, "toYAML",
                           f"--input={self.dir}/ours.ctxp").stdout

    def assert_all_refused(self, contents):
        paths = [self.dir / str(index) for index in range(len(contents))]
        for path, data in zip(paths, contents):
            path.write_bytes(data)
        done = self.ingest("check", *paths, status=1)
        self.assertEqual(done.stdout, "")
        self.assertEqual(len(done.stderr.splitlines()), len(contents))


class RoundTrips(TestCase):
    def check_both_ways(self, text):
        """Through us, LLVM's YAML and LLVM's CTXP come back as they were."""
        ctxp = self.to_ctxp(text)
        expected = self.to_yaml(ctxp)
        for source in (text, expected, ctxp):
            self.db = self.db.with_name(self.db.name + "+")
            self.add(source)
            ours = self.export("yaml", "--totals", "stored").decode()
            self.assertEqual(self.to_yaml(self.to_ctxp(ours)), expected)
            self.assertEqual(
                self.to_yaml(self.export("ctxp", "--totals", "stored")), expected)
        return expected

    def test_random_profiles(self):
        for seed in range(3):
            profile = profiles.random_profile(seed, contexts=200)
            text = self.check_both_ways(profiles.to_yaml(profile))
            self.assertEqual(profiles.from_yaml(text), profile)

    def test_numbers_of_every_length(self):
        counters = [1, *(2**bits - less for bits in range(64) for less in (0, 1)),
                    profiles.COUNT_MAX]
        self.check_both_ways(profiles.to_yaml({((ROOT, 2**64 - 1),): counters,
                                               ((FLAT, 0),): [1]}))

    @support.needs_samples
    def test_llvms_samples(self):
        for path in sorted((support.SAMPLES / "ctxprof-util").iterdir()):
            with self.subTest(path.name):
                if path.name.startswith("valid"):
                    self.check_both_ways(path.read_text())
                else:
                    self.assertIn(path.name,
                                  self.ingest("check", path, status=1).stderr)

    def test_export_add_export_changes_nothing(self):
        profile = profiles.random_profile(1)
        root = next(iter(profile))
        self.add(profiles.to_yaml(profile, {root[0][1]: 3 * profile[root][0] + 1}))
        for form in ("ctxp", "yaml"):
            for totals in ("true", "stored"):
                first = self.export(form, "--totals", totals)
                db = self.dir / (form + totals)
                self.add(first, db=db)
                self.assertEqual(self.export(form, "--totals", totals, db=db),
                                 first)

    def test_a_roll_up_loses_nothing_and_replaces_itself(self):
        profile = {((ROOT, 1),): [4], ((ROOT, 1), (UNHANDLED, 2)): [5, 6],
                   ((ROOT, 1), (UNHANDLED, 2), (3, 4)): [7]}
        for hours in (0, 5):
            self.add(profiles.to_ctxraw(
                profile, labels="zone=b", when=time.time() - 3600 * hours,
                names={1: "serve", 2: "compare"},
                links={((ROOT, 1), (0, 1)): 9, ((ROOT, 1), (1, 77)): 1}))
        self.add(SMALL.replace("Count: 10", "Count: 25"), "--build", "v1.2")
        bundle, other = self.export("ctxraw"), self.dir / "other"
        self.add(bundle, db=other)
        self.add(self.export("ctxraw"), db=other)
        for args in (("tree", "--label", "zone=b"),
                     ("tree", "--label", "zone=b", "--until", "2h"),
                     ("export", "--format", "yaml", "--build", "v1.2")):
            self.assertEqual(self.query(*args, db=other).stdout,
                             self.query(*args).stdout)

    def test_clang_takes_the_export_with_the_true_entry_count(self):
        for _ in range(3):
            support.run(spools.job("ours"), env={"CTXPROF_DIR": self.dir / "in"})
        self.ingest("watch", "--once", self.dir / "in")
        self.export("ctxp", "-o", self.dir / "p")
        common = ("clang-22", "-O2", "-flto=thin", "-fuse-ld=lld")
        support.run(*common, "-mllvm", f"-use-ctx-profile={self.dir}/p", "-c",
                    support.PROGRAMS / "spool_job.c", cwd=self.dir)
        support.run(*common, "spool_job.o", "-Wl,--save-temps", "-rdynamic",
                    "-Wl,-mllvm,-use-ctx-profile=p", cwd=self.dir)
        code = support.run("llvm-dis-22", "-o", "-",
                           *self.dir.glob("spool_job.o.4.opt.bc")).stdout
        tag, = re.findall(r"^define .*@work\(.*!prof (!\d+)", code, re.MULTILINE)
        self.assertIn(f'{tag} = !{{!"function_entry_count", i64 21}}', code)

    def test_a_real_programs_totals_hold_in_llvms_reader(self):
        support.run(workloads.program("json"), 1, 2,
                    env={"CTXPROF_DIR": self.dir / "in"})
        self.ingest("add", self.dir / "in")
        totals = profiles.totals(
            profiles.from_yaml(self.to_yaml(self.export("ctxp"))))
        found = self.query_json("--guid", "-", input="\n".join(map(str, totals)))
        self.assertGreater(len(totals), 50)
        self.assertEqual({int(function["guid"], 16): function["counters"]
                          for function in found["functions"]}, totals)


class Fitting(TestCase):
    def test_sampled_trees_are_scaled_and_flat_counts_are_not(self):
        profile = {((ROOT, 1),): [2, 3], ((ROOT, 1), (0, 2)): [1],
                   ((ROOT, 1), (UNHANDLED, 2)): [4], ((FLAT, 2),): [7],
                   ((ROOT, 3),): [0, 5]}
        self.add(profiles.to_yaml(profile, {1: 20, 3: 9}))
        root_totals = {}
        self.assertEqual(
            profiles.from_yaml(self.export("yaml").decode(), root_totals),
            profiles.add(({path: counts} for path, counts in profile.items()),
                         [10, 10, 10, 1, 1]))
        self.assertEqual(root_totals, {1: 1, 3: 1})
        self.assertEqual(profiles.exported(self, "--totals", "stored"), profile)

    def test_links_go_and_unhandled_subtrees_flatten(self):
        root = ((ROOT, 1),)
        self.add(profiles.to_ctxraw(
            {root: [1], root + ((UNHANDLED, 2),): [2],
             root + ((UNHANDLED, 2), (0, 3)): [4], root + ((UNHANDLED, 3),): [8],
             root + ((UNHANDLED, 2), (0, 3), (5, 2)): [16]},
            links={root + ((0, 1),): 9}))
        self.assertEqual(profiles.exported(self),
                         {root: [1], root + ((UNHANDLED, 2),): [18],
                          root + ((UNHANDLED, 3),): [12]})

    def test_what_is_too_deep_for_clang_keeps_its_totals(self):
        paths = [((ROOT, 1),) + ((0, 2),) * depth for depth in range(1200)]
        self.add(profiles.to_ctxraw(dict.fromkeys(paths, [1])))
        expected = {**dict.fromkeys(paths[:1000], [1]),
                    ((ROOT, 1), (UNHANDLED, 2)): [200]}
        done = self.query("export", "--format", "yaml")
        self.assertIn("200", done.stderr)
        self.assertTrue(profiles.from_yaml(done.stdout) == expected)
        self.add(done.stdout, db=self.dir / "again")
        ctxp = self.export("ctxp", db=self.dir / "again")
        self.assertTrue(profiles.from_yaml(self.to_yaml(ctxp)) == expected)

    def test_the_length_entered_most_wins_and_callees_stay(self):
        root = ((ROOT, 1),)
        self.add(profiles.to_ctxraw(
            {root: [1], root + ((0, 2),): [5], root + ((1, 2),): [4, 4],
             root + ((1, 2), (0, 3)): [6], ((FLAT, 2),): [0, 1, 1],
             ((FLAT, 3),): [7]}))
        done = self.query("export", "--format", "yaml")
        self.assertIn("0x0000000000000002", done.stderr)
        self.assertEqual(profiles.from_yaml(done.stdout),
                         {root: [1], root + ((0, 2),): [5],
                          root + ((UNHANDLED, 3),): [6], ((FLAT, 3),): [7]})

    def test_a_root_keeps_its_shape_against_a_busier_callee(self):
        self.add("Contexts:\n"
                 "  - {Guid: 5, TotalRootEntryCount: 2, Counters: [2]}\n"
                 "  - {Guid: 6, TotalRootEntryCount: 1, Counters: [1],\n"
                 "     Callsites: [[{Guid: 5, Counters: [9, 4]}]]}\n")
        self.assertEqual(profiles.from_yaml(self.to_yaml(self.export("ctxp"))),
                         {((ROOT, 5),): [2], ((ROOT, 6),): [1]})
        self.add("Contexts:\n"
                 "  - {Guid: 6, TotalRootEntryCount: 4, Counters: [4, 0]}\n"
                 "  - {Guid: 7, TotalRootEntryCount: 1, Counters: [1]}\n")
        self.add("Contexts:\n"
                 "  - {Guid: 6, TotalRootEntryCount: 1, Counters: [1],\n"
                 "     Callsites: [[{Guid: 8, Counters: [3]}]]}\n")
        self.assertEqual(profiles.from_yaml(self.export("yaml").decode()),
                         {((ROOT, 5),): [2], ((ROOT, 6),): [4, 0], ((ROOT, 7),): [1],
                          ((FLAT, 8),): [3]})

    def test_an_empty_export_is_refused_and_replaces_nothing(self):
        self.add("FlatProfiles: [{Guid: 1, Counters: [0]}]")
        (self.dir / "out").write_text("before")
        self.export("ctxp", "-o", self.dir / "out", status=1)
        self.assertEqual((self.dir / "out").read_text(), "before")


class BadInput(TestCase):
    def test_every_prefix_and_flipped_byte_of_a_raw_profile(self):
        data = profiles.to_ctxraw(SMALL_PROFILE, names={1: "serve"})
        self.assert_all_refused(
            [data + b"\0", *(data[:size] for size in range(len(data))),
             *(data[:at] + bytes([data[at] ^ mask]) + data[at + 1:]
               for at in range(len(data)) for mask in (1, 0xff))])

    def test_every_prefix_of_a_ctxp(self):
        data = self.to_ctxp(profiles.to_yaml(profiles.random_profile(1)))
        self.assert_all_refused(
            [data + data, *(data[:size] for size in range(len(data)))])

    def test_a_newer_raw_version_is_refused_by_name(self):
        self.assertRegex(
            self.add(profiles.to_ctxraw(SMALL_PROFILE, version=99), status=1),
            "unsupported.*newer ctxprof.*found 99")

    def test_yaml_as_people_save_it(self):
        as_json = {"Contexts": [{
            "Callsites": [[], [{"Counters": [3], "Guid": "0x2"}]], "Guid": 1,
            "Counters": [10, 20], "TotalRootEntryCount": 10}]}
        variants = (
            SMALL.replace("\n", "\r\n"), SMALL.replace("\n", "\r"),
            "\ufeff" + SMALL, SMALL.replace("\n", "  \n\n"), SMALL.strip(),
            SMALL.lower(), SMALL.upper(), json.dumps(as_json, indent=1),
            f"# note\n%YAML 1.1\n---\n{SMALL}FlatProfiles:\n...\n",
            SMALL.replace("t: 10", "t: &ten 10").replace("[10", "[*ten"))
        for count, text in enumerate(variants, 1):
            self.add(text)
            self.assertEqual(profiles.exported(self),
                             profiles.add([SMALL_PROFILE], [count]), text)

    def test_yaml_with_a_list_on_the_line_of_its_key(self):
        text = ("Contexts: - Guid: 7  # note: - this is none\n"
                "            TotalRootEntryCount: 3\n"
                "            Counters: [3]\n"
                "            Callsites: -\n"
                "                         - Guid: 8\n"
                "                           Counters: [3, 1]\n"
                "                       - []\n")
        self.add(text)
        self.assertEqual(self.to_yaml(self.export("ctxp", "--totals", "stored")),
                         self.to_yaml(self.to_ctxp(text)))
        for ending in "\n", "\r\n":
            bad = self.dir / "bad.yaml"
            bad.write_bytes(text.replace("3, 1", "x").replace("\n", ending).encode())
            self.assertIn("line 6", self.ingest("check", bad, status=1).stderr)

    def test_zstd_frames_of_every_kind(self):
        def packed(*command):
            return support.run(*command, input=SMALL.encode(), text=False).stdout

        path = self.dir / "packed"
        for data in packed("pzstd", "-c"), packed("zstd", "--long=31"):
            path.write_bytes(data)
            self.assertIn(": yaml", self.ingest("check", path).stdout)

    def test_yaml_errors_name_the_line_and_the_cause(self):
        for old, new, message in (
                ("[3]", "[-3]", "line 8: expected a whole number.*'-3'"),
                ("[3]", f"[{2**64}]", "line 8: expected a whole number"),
                ("[3]", "[1.5]", "line 8: expected a whole number"),
                ("[3]", "[010]", "line 8: .*leading zero"),
                ("[3]", "[]", "line 7: expected at least one counter"),
                ("[3]", "3", "line 8: expected a list"),
                ("[3]", "*none", r"line 8: the alias \*none"),
                ("Guid: 2", "Gid: 2", "line 7: expected Guid, Counters or"),
                ("TotalRootEntryCount", "Guid", "line 3: Guid is given twice"),
                ("    TotalRootEntryCount: 10\n", "", "line 2: .*no TotalRoot"),
                ("    Counters: [10", "\tCounters: [10", "line 4: .*tab")):
            self.assertRegex(self.add(SMALL.replace(old, new), status=1), message)
        self.assertIn("UTF-16", self.add(SMALL.encode("utf-16"), status=1))

    def test_yaml_past_the_limits_is_refused(self):
        deep = ("Contexts: [" +
                "{Guid: 1, Counters: [1], Callsites: [[" * 100_000)
        wide = "&a0 {Guid: 1, Counters: [1]}"
        for level in range(40):
            wide = (f"&a{level + 1} {{Guid: 1, Counters: [1], "
                    f"Callsites: [[{wide}], [*a{level}]]}}")
        self.assertRegex(self.add(deep, status=1), "over_limit.*levels")
        self.assertRegex(self.add(f"Contexts: [{{Callsites: [[{wide}]]}}]",
                                  status=1), "over_limit.*aliases")


if __name__ == "__main__":
    unittest.main()

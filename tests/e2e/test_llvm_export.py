"""The rules of merging and exporting, mostly on profiles written as text."""

import random

import llvm_support as llvm
from llvm_support import Function, raw


def record(name, *counts, hash=1, more=""):
    return "\n".join(map(str, [name, hash, len(counts), *counts, more, ""]))


def site(kind, values):
    """The value profile of a function with one site."""
    return "\n".join(map(str, [1, kind, 1, len(values), *(
        f"{value}:{count}" for value, count in values.items())]))


def trace(*names, weight=1):
    return f":ir\n:temporal_prof_traces\n1\n1\n{weight}\n{','.join(names)}\n"


def random_profile(chance):
    names = [f"f{n}" for n in range(12)]
    text = trace(*chance.sample(names, 4), weight=chance.randrange(1, 4))
    for name in names:
        hash = chance.randrange(3)
        text += record(
            name, *(chance.choice([0, 1, 900, 2**40]) for _ in range(hash + 1)),
            hash=hash, more=f"$2\n{chance.randrange(256)}\n1\n" + site(0, {
                callee: chance.randrange(1, 50)
                for callee in chance.sample(names, 3)}))
    return text


class Merging(llvm.TestCase):
    def test_random_profiles_merge_as_in_llvm(self):
        chance = random.Random(4)
        paths = [self.file(random_profile(chance)) for _ in range(30)]
        ours, _ = self.assert_merges_as_llvm(*paths)
        self.assertEqual(llvm.parse(self.text()), llvm.merged(ours))

    def test_order_and_batches_do_not_matter(self):
        chance = random.Random(5)
        paths = [self.file(random_profile(chance)) for _ in range(250)]
        self.store(*paths)
        expected = self.export().read_bytes()
        seen, traces = llvm.parse(self.text())[":temporal_prof_traces"]
        self.assertEqual((seen, len(traces)), (250, 100))
        chance.shuffle(paths)
        self.store(*paths[:7])
        self.ingest("add", *paths[7:180])
        self.ingest("add", *paths[180:])
        self.assertEqual(self.export().read_bytes(), expected)

    def test_every_indexed_version_reads_back(self):
        self.store(self.file(random_profile(random.Random(6))))
        whole = self.db
        for release in range(11, 24):
            with self.subTest(release=release):
                self.db = whole
                expected = self.text("--llvm", release)
                path = self.export("--llvm", release)
                if release < 23:
                    self.assertEqual(llvm.merged(path), llvm.parse(expected))
                self.store(path)
                self.assertEqual(self.text(), expected)
                self.assertEqual(self.export().read_bytes(), path.read_bytes())

    def test_weights(self):
        first = self.file(raw([Function("f", [1, 5, 7], values={1: [[(8, 2)]]},
                                        bitmap=b"\1")],
                              kind=llvm.IR | llvm.TEMPORAL))
        self.ingest("add", "--weight", 3, first)
        self.assertEqual(llvm.parse(self.text()),
                         llvm.merged(f"--weighted-input=3,{first}"))

    def test_sums_stop_below_the_marks_and_say_so(self):
        path = self.file(record("f", llvm.CEILING - 1, 2**63, 1))
        done = self.ingest("add", "--force", path, path)
        self.assertRegex(done.stderr, "saturat|ceiling")
        self.assertEqual(llvm.parse(self.text()), llvm.merged(path, path))
        self.assertIn(f"{llvm.CEILING}\n{llvm.CEILING}\n2\n", self.text())

    def test_hot_beats_warm(self):
        self.assert_merges_as_llvm(*(
            self.file(record("f", mark, 0) + record("g", 2**64 - 2) + record("h", 4))
            for mark in (2**64 - 2, 2**64 - 1)))

    def test_values_are_capped_only_at_export(self):
        many = self.file(record("f", 1, more=site(1, {n: 9 for n in range(255)})))
        rare = self.file(record("f", 1, more=site(1, {999: 5})))
        self.store(many, rare)
        self.assertNotIn("999:", self.text())
        self.assertIn("255 most frequent", self.notes)
        self.ingest("add", "--force", rare)
        values, = llvm.merged(self.export())["f", 1][1]
        self.assertEqual(values, {"999": 10} | {str(n): 9 for n in range(254)})

    def test_the_busiest_shape_wins_and_is_reported(self):
        paths = [self.file(text) for text in (
            record("f", 5, 5), record("f", 4, 4, 4), record("f", 11),
            record("f", 1, hash=2))]
        for order in paths, paths[::-1]:
            self.store(*order)
            self.assertEqual(llvm.merged(self.export()), {
                ("f", 1): {"counts": [4, 4, 4]}, ("f", 2): {"counts": [1]}})
            self.assertRegex(self.notes, "f has rival shapes.*total of 11")
        self.ingest("add", "--force", paths[0])
        self.assertEqual(llvm.parse(self.text())["f", 1], {"counts": [10, 10]})

    def test_many_rivals_make_few_lines(self):
        self.store(self.file("".join(record(f"f{n}", 1) + record(f"f{n}", 1, 1)
                                     for n in range(850))))
        self.export()
        self.assertIn("850 rival shapes", self.notes)
        self.assertLess(len(self.notes.splitlines()), 20)

    def test_kinds_that_cannot_be_added_stay_apart(self):
        counts = self.file(":ir\n" + record("f", 100))
        for header in ":fe", ":ir\n:single_byte_coverage", ":ir\n:entry_first":
            self.store(counts)
            self.ingest("add", "--label", "kind=other",
                        self.file(f"{header}\n" + record("f", 1)))
            done = self.query("export", "--format", "proftext", status=None)
            self.assertNotEqual(done.returncode, 0)
            self.assertEqual(done.stdout, "")
            self.assertEqual(llvm.parse(self.text("--label", "kind=other"))["f", 1],
                             {"counts": [1]})

    def test_a_wrong_hash_is_not_an_unknown_function(self):
        self.store(self.file(record("f", 1, hash=0xabc) + record("f", 2, hash=0xdef)))
        self.assertRegex(
            self.query("--guid", llvm.guid("f"), "--hash", 5, status=1).stderr,
            "(?s)mismatch.*abc.*def")
        self.assertNotIn("mismatch", self.query(
            "--guid", llvm.guid("g"), "--hash", 5, status=1).stderr)


class Options(llvm.TestCase):
    PROFILE = (":ir\n" + record("idle", 0, 0) + record("tested", 0, more="$1\n4")
               + record("caller", 3, more=site(0, {"old": 2, "new": 1}))
               + record("old", 2) + record("old", 0, 0, hash=2) + record("new", 1))

    def setUp(self):
        super().setUp()
        self.input = self.file(self.PROFILE)
        self.store(self.input)

    def test_text_is_llvms_to_the_byte(self):
        self.assertEqual(self.text(),
                         llvm.profdata("merge", "--text", self.input).stdout)

    def test_sparse(self):
        expected = llvm.merged("--sparse", self.input)
        self.assertNotIn(("idle", 1), expected)
        self.assertEqual(llvm.merged(self.export("--sparse")), expected)
        self.assertEqual(llvm.parse(self.text("--sparse")), expected)

    def test_function_filter(self):
        self.assertEqual(
            llvm.merged(self.export("--function", "ol*", "--function", "idle")),
            llvm.merged("--function=^(old|idle)$", self.input))

    def test_remap_adds_up_and_follows_calls(self):
        remap = self.file("\ufeff# renamed\r\n\r\nold \t new\r\nabsent other")
        profile = llvm.merged(self.export("--remap", remap))
        self.assertEqual(profile["new", 1], {"counts": [3]})
        self.assertEqual(profile["caller", 1][0], [{"new": 3}])
        self.assertEqual([key for key in profile if key[0] == "old"], [])

    def test_remap_follows_traces(self):
        self.store(self.file(trace("a", "b") + record("a", 1) + record("b", 2)))
        self.assertIn("\nb,a,\n", self.text("--remap", self.file("a b\nb a\n")))

    def test_a_bad_remap_names_its_line(self):
        for text in "a b\nc\n", "a b\nc d e\n", "a b\na c\n":
            remap = self.file(text)
            done = self.query("export", "--format", "proftext", "--remap", remap,
                              status=None)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(f"{remap}: line 2", done.stderr)

    def test_an_older_release_is_told_what_it_misses(self):
        profile = llvm.merged(self.export("--llvm", 14), release=14)
        self.assertIn("left out MC/DC bitmaps", self.notes)
        self.assertEqual(profile["tested", 1], {"counts": [0]})

    def test_a_release_that_would_misread_counts_is_refused(self):
        self.store(self.file(":ir\n:instrument_loop_entries\n" + record("f", 1)))
        for release, message in (19, "need LLVM 20"), (99, "23"):
            self.assertIn(message, self.query(
                "export", "--format", "profdata", "--llvm", release, "-o",
                self.path(), status=2).stderr)

    def test_a_digest_is_evidence_but_rusts_and_a_list_of_codes_are_none(self):
        ten_ifs = int("001010" * 10, 2)
        for name, hash, counters, version in (
                ("_ZN", 2**60 - 1, 1, 13), ("_RN", 2**60 - 1, 1, 12),
                ("f", ten_ifs, 11, 12), ("f", ten_ifs, 3, 13)):
            self.store(self.file(raw([Function(name, [1] * counters, hash)])))
            self.assertEqual(llvm.version_of(self.export()), version)

    def test_a_file_without_records_has_no_kind(self):
        blank = self.path()
        llvm.merge(self.file(b""), "-o", blank)
        expected = self.text()
        self.store(blank, self.file(":ir\n:entry_first\n"), self.file(raw([])),
                   self.input)
        self.assertEqual(self.text(), expected)

    def test_text_refuses_a_name_that_would_become_other_records(self):
        self.store(self.file(raw([Function("f\n1\n1\n99\ng", [1])])))
        done = self.query("export", "--format", "proftext", status=2)
        self.assertEqual(done.stdout, "")
        self.export()

    def test_text_as_people_save_it(self):
        expected = self.text()
        for text in ("\ufeff" + self.PROFILE.replace("\n", "\r\n"),
                     self.PROFILE.replace("\n", " \n\n").replace(":ir", ":IR"),
                     self.PROFILE.rstrip()):
            self.store(self.file(text))
            self.assertEqual(self.text(), expected)
        self.assertIn("UTF-16", self.refusal(self.PROFILE.encode("utf-16")))

    def test_bad_text_names_its_line(self):
        for text, message in (
                (":irr\n", 'line 1: expected a kind .* found ":irr"'),
                ("f\n1\n2\n3\n", "expected a count, found the end"),
                ("f\n1\n1\n-3\n", 'line 4: expected a count, found "-3"'),
                (record("f", 1, more=site(2, {"\1v": 3})), "line 9: .*the byte 1"),
                ("f\n1\n0\n", "line 3: expected at least 1 counter"),
                ("f\n1\n99999999\n", "line 3: .*limit"),
                ("f\n1\n1\n1\n$1\n256\n", "line 6: expected a byte")):
            self.assertRegex(self.refusal(text), message)

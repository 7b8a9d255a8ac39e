"""Raw profiles of every layout, and what is said about bad ones."""

import dataclasses
import itertools
import random
import struct

import llvm_support as llvm
from llvm_support import Function, raw
import support


def everything(version, base=0x10000):
    """Arguments of raw() that fill each section which the version has."""
    values = {0: [[(base + 0x20, 7), (base + 0x40, 5), (0x99, 2)], []],
              1: [[(8, 3), (64, 9)]]}
    options = {"ids": [b"\1\2\3\4\5"], "uniforms": 3 * (version >= 11)}
    if version >= 10:
        values[2] = [[(base + 0x910, 6), (base + 0x918, 1), (base + 0x950, 4)]]
        options["vtables"] = [("_ZTV1B", base + 0x940, 32),
                              ("_ZTV1A", base + 0x900, 24)]
    return options | {"version": version, "functions": [
        Function("main", [1, 2**40], 2**63 + 5, base, values=values),
        Function("a.c;one", [7], 2, base + 0x20, b"\x81\0\x10" * (version >= 9)),
        Function("two", [5, 0, 4], 3, base + 0x40, b"\x02" * (version >= 9))]}


def patched(data, offset, layout, *numbers):
    data = bytearray(data)
    struct.pack_into(layout, data, offset, *numbers)
    return data


class Layouts(llvm.TestCase):
    def test_every_version_byte_order_and_pointer_size(self):
        for version, order, bits in itertools.product(range(8, 12), "<>", (32, 64)):
            with self.subTest(version=version, order=order, bits=bits):
                options = everything(version) | {
                    "order": order, "bits": bits, "compress": bits == 32}
                path = self.file(raw(**options))
                release = 14 if version == 8 else 22
                # No tool here reads 9 or 11, and 14 loses swapped call targets.
                twin = raw(**options | {"version": 8, "order": "<"}
                           if version == 8 else
                           options | {"version": 10, "uniforms": 0})
                self.store(path)
                self.assertEqual(llvm.parse(self.text()),
                                 llvm.merged(self.file(twin), release=release))

    def test_one_store_takes_all_versions(self):
        self.store(*(self.file(raw([Function("f", [1, version])], version))
                     for version in range(8, 12)))
        self.assertEqual(llvm.parse(self.text()), {("f", 1): {"counts": [4, 38]}})

    def test_targets_are_found_wherever_a_run_was_loaded(self):
        runs = [everything(10, base) for base in (0x10000, 0x7f0000, 0x5000) * 3]
        runs[4]["functions"][2].address += 0x1000  # as if interposed
        self.assert_merges_as_llvm(*(self.file(raw(**run)) for run in runs))

    def test_files_that_differ_only_in_their_records(self):
        first = [Function("f", [1, 2]), Function("g", [3])]
        variants = [first, [dataclasses.replace(first[0], hash=2), first[1]],
                    [Function("f", [1], 3), Function("g", [2, 3], 3)]]
        self.assert_merges_as_llvm(*(self.file(raw(functions))
                                     for functions in variants * 5))

    def test_more_programs_than_a_reader_remembers(self):
        paths = [self.file(raw([Function("shared", [n]), Function(f"f{n}", [1])]))
                 for n in range(150)]
        chance = random.Random(1)
        self.assert_merges_as_llvm(*(self.file(chance.choice(paths).read_bytes())
                                     for _ in range(900)))

    def test_segments_with_padding_repeats_and_nothing(self):
        one = raw(**everything(10))
        other = raw([Function("two", [1, 1, 1], 3, bitmap=b"\x40")], ids=[b"\xaa"])
        content = one + bytes(4096) + raw([]) + other + one + bytes(8)
        self.assert_merges_as_llvm(self.file(content), self.file(content))

    def test_segments_of_different_kinds_are_never_added(self):
        program = raw([Function("f", [1, 2])], kind=llvm.IR)
        both = self.file(program + raw([Function("f", [30, 40])]))
        self.store(both)
        for kind, counts in ("ir", [1, 2]), ("front-end", [30, 40]):
            self.assertEqual(llvm.parse(self.text("--kind", kind))["f", 1],
                             {"counts": counts})
        self.assertIn("front-end and ir counters, which cannot be added",
                      self.query("diff", self.file(program), both, status=2).stderr)

    def test_a_trace_belongs_to_its_own_run(self):
        self.assert_merges_as_llvm(*(
            self.file(raw([Function("f", [f, 1]), Function("g", [g, 2])],
                          kind=llvm.IR | llvm.TEMPORAL))
            for f, g in [(1, 2), (0, 0), (2, 1), (0, 1)] * 3))

    def test_zstd(self):
        plain = self.file(raw(**everything(10)))
        self.store(plain)
        text = self.text()
        for path in plain, self.export("--llvm", 22), self.file(text):
            self.store(self.file(support.run("zstd", "-c", path, text=False).stdout))
            self.assertEqual(self.text(), text)


class Refusals(llvm.TestCase):
    # Offsets in a file of version 10 without ids.
    NAMES_SIZE, RECORD = 72, 128
    GOOD = raw([Function("f", [1, 2]), Function("g", [3])])

    def test_other_versions_say_what_to_do(self):
        for version, advice in (7, "llvm-profdata"), (12, "newer ctxprof"):
            self.assertRegex(
                self.refusal(patched(self.GOOD, 8, "<Q", version)),
                f"offset 8: header: expected raw version 8 to 11, found "
                f"{version}.*{advice}")

    def test_an_unknown_version_stays_for_a_retry(self):
        content = patched(self.GOOD, 8, "<Q", 12)
        spool = self.dir / "spool"
        spool.mkdir()
        (spool / "new.profraw").write_bytes(content)
        self.ingest("watch", "--once", spool, status=1)
        self.assertIn(content, [path.read_bytes() for path in
                                (spool / "rejected").rglob("*") if path.is_file()])

    def test_a_wrong_version_field_suggests_mixed_toolchains(self):
        functions = [Function(f"f{n}", [n] * 8) for n in range(6)]
        old, new = raw(functions, 8), raw(functions, 10)
        self.assertIn("different releases of LLVM",
                      self.refusal(new[:128] + old[88:] + bytes(96)))

    def test_records_are_checked(self):
        for offset, layout, number, message in (
                (0, "<Q", 5, "expected a name for the GUID"),
                (16, "<q", 0, "expected counters within 24 bytes"),
                (48, "<I", 0, "expected at least 1 counter, found 0"),
                (48, "<I", 4, "found 32 bytes at 0"),
                (60, "<I", 1, "expected bitmaps within 0 bytes")):
            self.assertRegex(
                self.refusal(patched(self.GOOD, self.RECORD + offset, layout, number)),
                f"offset 128: records: record 0: .*{message}")

    def test_a_count_past_2_56_is_corruption(self):
        good, bad = (self.file(raw([Function("f", [1, count])]))
                     for count in (2**56, 2**56 + 1))
        done = self.ingest("add", "--force", good, bad, good, status=1)
        self.assertRegex(done.stderr, rf"{bad.name}.*offset 200: counters: "
                         rf"expected .* 2\^56, found {2**56 + 1}")
        self.assertEqual(llvm.parse(self.text()), {("f", 1): {"counts": [2, 2**57]}})

    def test_names_cannot_ask_for_memory(self):
        def with_names(block):
            return patched(self.GOOD[:-8] + llvm.padded(block), self.NAMES_SIZE,
                           "<Q", len(block))

        for size, message in (2**62, "limit"), (2**31, "zlib"), (3, "zlib"):
            self.assertRegex(self.refusal(with_names(llvm.leb128(size) + b"\2xx")),
                             f"names: .*{message}")
        self.assertIn("cut short", self.refusal(with_names(b"\x7f\0f")))

    def test_check_gives_the_place_and_the_cause(self):
        path = self.file(self.GOOD[:200])
        done = self.ingest("check", path, status=1)
        for part in (path.name, "corrupt",
                     "offset 128: records: expected 128 bytes, found 72"):
            self.assertIn(part, done.stdout + done.stderr)

    def test_every_cut_is_refused_and_nothing_of_it_counts(self):
        whole = self.file(raw(**everything(11), kind=llvm.IR))
        self.store(whole)
        expected = self.text()
        for content in whole.read_bytes(), self.export().read_bytes():
            folder = self.path()
            folder.mkdir()
            for size in range(1, len(content)):
                (folder / f"{size}.profraw").write_bytes(content[:size])
            self.ingest("add", folder, status=1)
            self.assertEqual(self.text(), expected)

    def test_damage_to_a_known_layout_is_seen(self):
        good = raw([Function("first", [1]), Function("second", [2])], compress=True)
        paths = [self.file(content)
                 for content in [good, patched(good, 280, "B", 0x55)] * 4]
        self.ingest("add", *paths, status=1)
        self.assertEqual(llvm.parse(self.text())["second", 1], {"counts": [8]})

    def test_sample_profiles(self):
        text = self.file("main:300:10\n 1: 10\n 2: 290 helper:290\n")
        for encoding in "--text", "--binary", "--extbinary":
            path = self.path()
            llvm.profdata("merge", "--sample", encoding, text, "-o", path)
            self.assertRegex(self.refusal(path.read_bytes()),
                             "sample profile.*llvm-profdata merge --sample")

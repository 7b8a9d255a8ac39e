"""Questions about ordinary profiles, with llvm-profdata as the oracle."""

import random
import re

import profiles
import support

PROFDATA = "llvm-profdata-22"
DISPATCH = profiles.guid_of("dispatch")

# dispatch has two shapes; the first calls through a pointer and copies memory.
PROGRAM = """\
:ir
:entry_first
dispatch
16
2
100
7
2
0
1
2
_Z5alphai:70
a.c;beta:30
1
1
1
8:55

dispatch
32
1
9

_Z5alphai
1
1
70

a.c;beta
2
1
30

unused
3
1
0
"""

MEMORY = """\
---
HeapProfileRecords:
  - GUID: 0x1111
    AllocSites:
      - Callstack:
          - {Function: 0x1111, LineOffset: 4, Column: 9, IsInlineFrame: false}
          - {Function: %#x, LineOffset: 2, Column: 3, IsInlineFrame: true}
        MemInfoBlock: {AllocCount: 5, TotalSize: 4096}
    CallSites:
      - Frames:
          - {Function: 0x1111, LineOffset: 7, Column: 1, IsInlineFrame: false}
...
""" % DISPATCH


def random_text(seed):
    """Some functions are missing or changed, and some have value profiles."""
    rng = random.Random(seed)
    lines = [":ir"]
    for number in rng.sample(range(60), 50):
        counts = [rng.getrandbits(rng.randrange(20)) for _ in range(1 + number % 6)]
        lines += [f"f{number}", number + 100 * (rng.random() < 0.1), len(counts),
                  *counts]
        if number % 4 == 0:
            lines += [2, 0, 1, 2, *(f"f{target}:{rng.randrange(1, 999)}"
                                    for target in rng.sample(range(4), 2)),
                      1, 1, 2, *(f"{size}:{rng.randrange(1, 999)}"
                                 for size in rng.sample(range(4), 2))]
        lines.append("")
    return "".join(f"{line}\n" for line in lines)


def two_passes(plain, sensitive):
    """The counters of f before and after inlining; either may be empty."""
    return ":csir\n:entry_first\n" + "".join(
        f"f\n{shape}\n2\n{counts[0]}\n{counts[1]}\n\n"
        for shape, counts in ((1, plain), (1 << 60 | 1, sensitive)) if counts)


class Ordinary(support.TestCase):
    def add(self, text, *options, name="in.proftext"):
        path = self.dir / name
        path.write_text(text)
        self.ingest("add", path, *options)
        return path

    def test_unknown_function_and_hash_mismatch_differ(self):
        self.add(PROGRAM)
        self.assertEqual(len(self.query_json("--guid", DISPATCH)["functions"]), 2)
        row, = self.query_json("--guid", DISPATCH, "--hash", "0x20")["functions"]
        self.assertEqual(row["counters"], [9])
        self.assertRegex(self.query("--guid", DISPATCH, "--hash", 5, status=1).stderr,
                         "hash mismatch.*has 0x0+(10, 0x0+20|20, 0x0+10)")
        unknown = self.query("--guid", 5, "--hash", 16, "--json", status=1)
        self.assertIn("unknown function", unknown.stderr)
        self.assertEqual(unknown.stdout, "")

    def test_a_list_goes_on_after_an_unknown_function(self):
        self.add(PROGRAM)
        done = self.query("--guid", "-", status=1,
                          input=f"\ufeff5\r\n\r\n# hot\r\n {DISPATCH:#X} \r\n")
        self.assertIn("dispatch", done.stdout)
        self.assertIn("0x0000000000000005", done.stderr)
        self.assertIn("line 2", self.query("--guid", "-", input="5\nmain\n",
                                           status=2).stderr)

    def test_values_and_indirect_calls(self):
        self.add(PROGRAM)
        self.assertEqual(self.query("--name", "dispatch", "--hash", 16).stdout, f"""\
dispatch
  guid        {DISPATCH:#018x} ({DISPATCH})
  hash        0x0000000000000010
  entries     100
  sum         107
  counters    100 7

  SITE             COUNT  VALUE
  indirect-call 0     70  alpha(int)
  indirect-call 0     30  beta
  size 0              55  8
""")
        row, = self.query_json("callers", "beta")["callers"]
        self.assertEqual((row["name"], row["calls"]), ("dispatch", 30))
        site, = self.query_json("callees", "dispatch")["callsites"]
        self.assertEqual([row["share"] for row in site["targets"]], [70, 30])
        nodes = self.query_json("tree", "--min-share", 40)["nodes"]
        self.assertEqual([node["kind"] for node in nodes], ["flat", "indirect-call"])

    def test_counter_0_is_not_always_the_entry_count(self):
        self.add(PROGRAM.replace(":entry_first\n", ""))
        self.assertIsNone(self.query_json("top")["functions"][0]["entries"])
        self.assertIn("do not count entries",
                      self.query("top", "--by", "entries", status=2).stderr)

    def test_counts_are_exact(self):
        self.add(f":ir\nbig\n1\n1\n{2**64 - 5}\n")
        row, = self.query_json("--name", "big")["functions"]
        self.assertEqual(row["counters"], [2**64 - 5])

    def test_memory_profile(self):
        program, memory = self.add(PROGRAM), self.dir / "memory.yaml"
        memory.write_text(MEMORY)
        both = self.dir / "both.profdata"
        support.run(PROFDATA, "merge", "--memprof-version=4", program, memory,
                    "-o", both)
        self.ingest("add", both)
        row, = self.query_json("--guid", "0x1111")["functions"]
        site, = row["allocations"]
        self.assertEqual([(frame["name"], frame["line"], frame["inlined"])
                          for frame in site["frames"]],
                         [(None, 4, False), ("dispatch", 2, True)])
        self.assertEqual(site["fields"]["TotalSize"], 4096)
        self.assertEqual(row["call_sites"][0]["frames"][0]["line"], 7)
        self.assertIn("from dispatch, line +2, column 3, inlined",
                      self.query("--guid", "0x1111").stdout)

    def test_export_flags(self):
        self.add(PROGRAM)
        remap = self.dir / "remap"
        remap.write_text("unused renamed\n")
        output = self.dir / "out.profdata"
        for options, names in (
                ((), "_Z5alphai a.c;beta dispatch dispatch unused"),
                (("--sparse",), "_Z5alphai a.c;beta dispatch dispatch"),
                (("--function", "alpha", "--function", "b*"), "_Z5alphai a.c;beta"),
                (("--no-function", "*a*", "--remap", remap), ""),
                (("--no-function", "[abd]*", "--remap", remap), "renamed")):
            done = self.query("export", "--format", "profdata", "--llvm", 22, "-o",
                              output, *options, status=0 if names else 1)
            if not done.returncode:
                shown = support.run(PROFDATA, "show", "--all-functions", output).stdout
                self.assertCountEqual(re.findall(r"^  (\S+):$", shown, re.M),
                                      names.split())

    def test_diff_agrees_with_overlap(self):
        for seed in range(0, 6, 2):
            base, test = (self.add(random_text(n), "--build", f"v{n}", name=f"{n}")
                          for n in (seed, seed + 1))
            report = support.run(PROFDATA, "overlap", base, test).stdout
            stored = self.query_json("diff", "--base-build", f"v{seed}",
                                     "--build", f"v{seed + 1}")
            files = self.query_json("diff", base, test, db=self.dir / "none")
            for ours, theirs in (("overlap", "Edge"), ("call_overlap", "IndirectCall"),
                                 ("size_overlap", "MemOP")):
                score = float(re.search(f"{theirs} profile overlap: (.*)%", report)[1])
                self.assertAlmostEqual(stored[ours], score, delta=0.001)
                self.assertAlmostEqual(files[ours], score, delta=0.001)

    def test_diff_compares_one_pass_of_a_csir_profile(self):
        base = self.add(two_passes((10, 90), (500, 500)), "--build", "a", name="a")
        test = self.add(two_passes((30, 70), (450, 550)), "--build", "b", name="b")
        for sides in (base, test), ("--base-build", "a", "--build", "b"):
            for options, expected in ((), (80, 100)), (("--cs",), (95, 1000)):
                answer = self.query_json("diff", *sides, *options)
                self.assertEqual((answer["overlap"], answer["base"]["sum"]), expected)
        self.assertEqual(self.query("diff", base, test, "--format", "folded").stdout,
                         "f 100 100\n")

        late = self.add(two_passes((), (450, 550)), name="late")
        self.assertEqual(self.query_json("diff", late, late)["overlap"], 100)
        self.assertIn("the test has only context-sensitive",
                      self.query("diff", base, late, status=2).stderr)
        self.assertEqual(self.query_json("diff", base, late, "--cs")["overlap"], 95)

    def test_totals_count_one_pass_of_a_csir_profile(self):
        self.add(two_passes((10, 90), ()).replace(":csir", ":ir"))
        self.add(two_passes((), (5, 50)))
        for options, total in ((), 100), (("--cs",), 55):
            for verb in "top", "tree":
                self.assertEqual(self.query_json(verb, *options)["total"], total)
            self.assertEqual(self.query("export", "--format", "folded", *options).stdout,
                             f"f {total}\n")
        self.assertEqual(self.query_json("callers", "f")["entries"], 10)
        self.assertEqual(len(self.query_json("--name", "f")["functions"]), 2)
        self.query("export", "--format", "proftext", "--cs", status=2)

    def test_an_order_goes_by_the_first_pass_of_a_csir_profile(self):
        self.add(two_passes((10, 90), (5000, 5000)) + "\ng\n1\n2\n20\n180\n")
        self.assertEqual(self.query("export", "--format", "order").stdout, "g\nf\n")

    def test_diff_refuses_options_that_it_would_ignore(self):
        file = self.add(PROGRAM)
        for options in (("--base-build", "a"), ("--since", "1d"), ("-o", self.dir / "out"),
                        ("--format", "yaml")):
            self.query("diff", file, file, *options, status=2)

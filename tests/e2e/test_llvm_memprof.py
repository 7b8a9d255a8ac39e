"""Memory profiles, as LLVM 19 and 22 index them."""

import re
import struct

import llvm_support as llvm
import support
import test_llvm_programs as programs

FLAGS = ("-g", "-fdebug-info-for-profiling", "-fno-omit-frame-pointer",
         "-fno-optimize-sibling-calls")

YAML = """---
HeapProfileRecords:
  - GUID: allocate
    AllocSites:
      - Callstack:
          - {{ Function: allocate, LineOffset: 3, Column: 9, IsInlineFrame: true }}
          - {{ Function: main, LineOffset: 7, Column: 2, IsInlineFrame: false }}
        MemInfoBlock: {{ AllocCount: 2, TotalSize: {total}, MinSize: {least},
                        MaxSize: {most}, TotalLifetime: 900000,
                        TotalLifetimeAccessDensity: 1 }}
  - GUID: main
    CallSites:
      - Frames:
          - {{ Function: main, LineOffset: 7, Column: 2, IsInlineFrame: false }}
        CalleeGuids: [ {callee:#x} ]
DataAccessProfiles:
  SampledRecords:
    - {{ Symbol: table, AccessCount: 5,
        Locations: [ {{ FileName: table.c, Line: {least} }} ] }}
    - {{ Hash: 77, AccessCount: 1 }}
  KnownColdSymbols: [ spare ]
  KnownColdStrHashes: [ 88 ]
...
"""


def shown(path, release=22):
    """What LLVM prints of a memory profile, as records in no order."""
    text = llvm.profdata("show", "--memory", path, release=release).stdout
    return sorted(sorted(part.replace("- ", "  ").replace("[", ",").replace(
        "]", ",").replace(",", "\n").split("\n")) for part in
        re.split(r"\n  - GUID|\nDataAccess|\n\.\.\.", text))


class Memprof(programs.ProgramTest):
    def indexed(self, *options, total=48, least=16, most=32, callee=0x100):
        path = self.path(".profdata")
        source = self.file(YAML.format(total=total, least=least, most=most,
                                       callee=callee))
        llvm.profdata("merge", "--memprof-version=4", *options, source, "-o", path)
        return path

    def test_everything_comes_back(self):
        for schema in [], ["--memprof-full-schema"]:
            path = self.indexed(*schema)
            self.store(path)
            self.assertEqual(shown(self.export()), shown(path))

    def test_sites_combine_by_call_stack(self):
        first = self.indexed("--memprof-full-schema")
        second = self.indexed("--memprof-full-schema", total=28, least=8, most=20,
                              callee=0x200)
        self.store(first, second)
        path = self.export()
        text = " ".join(llvm.profdata("show", "--memory", path).stdout.split())
        for part in ("AllocCount: 4", "TotalSize: 76 MinSize: 8 MaxSize: 32",
                     "[ 0x100, 0x200 ]", "table AccessCount: 10", "Line: 8",
                     "Line: 16", "Total cold contexts: 1"):
            self.assertEqual(text.count(part), 1, part)
        self.store(second)
        self.ingest("add", first)
        self.assertEqual(self.export().read_bytes(), path.read_bytes())

    def test_a_function_shows_its_sites_with_names(self):
        self.store(self.indexed(), self.file(":ir\nmain\n1\n1\n1\n"))
        self.assertRegex(self.query("--guid", llvm.guid("allocate")).stdout,
                         r"(?s)48.*main|main.*48")

    def test_llvm_19_is_told_what_it_misses(self):
        self.store(self.indexed())
        self.export("--llvm", 19)
        self.assertIn("callees and data accesses", self.notes)

    def test_yaml_is_refused_by_name(self):
        self.assertRegex(self.refusal(YAML), "memory profile in YAML.*llvm-profdata")

    def test_a_frame_id_without_a_frame(self):
        content = bytearray(self.indexed().read_bytes())
        section, = struct.unpack_from("<Q", content, 40)
        stacks, = struct.unpack_from("<Q", content, section + 8)
        struct.pack_into("<I", content, stacks + 4, 0x99)
        self.assertIn("frame id 0x99 has no frame", self.refusal(content))

    def test_a_real_program_in_every_version(self):
        for release, versions in (19, range(4)), (22, range(2, 5)):
            program = self.build("-fmemory-profile", "-no-pie", *FLAGS,
                                 source=programs.HEAP, release=release)
            folder = self.path()
            folder.mkdir()
            support.run(program, 40,
                        env={"MEMPROF_OPTIONS": f"log_path={folder}/heap"})
            profile, = folder.iterdir()
            self.assertIn("needs the binary", self.refusal(profile.read_bytes()))
            counts = self.runs(self.build(programs.IR, source=programs.HEAP,
                                          release=release), 40)

            def hints(path):
                text = support.run(
                    f"clang++-{release}", "-O2", "-S", "-emit-llvm", *FLAGS,
                    f"-fmemory-profile-use={path}", programs.HEAP, "-o-").stdout
                self.assertIn('"memprof"', text)
                return text

            for version in versions:
                with self.subTest(release=release, version=version):
                    theirs = self.path(".profdata")
                    llvm.profdata("merge", f"--memprof-version={version}", profile,
                                  f"--profiled-binary={program}", "-o", theirs,
                                  release=release)
                    self.store(theirs, *counts)
                    ours = self.export()
                    self.assertEqual(hints(ours), hints(theirs))
                    self.assertEqual(llvm.merged(ours, release=release),
                                     llvm.merged(*counts, release=release))
                    if version == 4:
                        self.assertEqual(shown(ours), shown(theirs))

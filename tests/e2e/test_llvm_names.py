"""Symbols that change between builds: remapping rules, and the order file."""

import re

import llvm_support as llvm
import pgo
import support
import test_llvm_programs as programs
import workloads
from test_llvm_export import record, trace

MOVED = support.PROGRAMS / "llvm_moved.cpp"
OLD = "-DSPACE=shop", "-D_GLIBCXX_USE_CXX11_ABI=0"
NEW = ("-DSPACE=store::v2",)
RULES = "# Moved.\nname 4shop N5store2v2E\nname St4list NSt7__cxx114listE\n" \
        "name St10_List_base NSt7__cxx1110_List_baseE\n"
WEIGH = "_ZN5store2v25weighERNSt7__cxx114listINS0_4ItemESaIS3_EEEi"


def symbols(program):
    return [line.split()[2] for line in support.run(
        "nm", "--defined-only", program).stdout.splitlines() if line[17] in "tTW"]


class Rules(programs.ProgramTest):
    def plain(self, *flags):
        return self.build("-O0", *flags, source=MOVED)

    def test_symbols_match_as_by_llvm_cxxmap(self):
        old = sorted(set(symbols(self.plain(*OLD))))
        self.store(self.file("".join(record(name, 1, hash=n)
                                     for n, name in enumerate(old))))
        for flags, rules in (
                (NEW, RULES),
                ((*OLD, "-DNUMBER=long"), "type i l\n"),
                (NEW, "type N4shop4ItemE N5store2v24ItemE\n")):
            program, rules = self.plain(*flags), self.file(rules)
            new = symbols(program)
            expected = dict(line.split() for line in support.run(
                "llvm-cxxmap-22", "-r", rules, *(
                    self.file("\n".join(names)) for names in (old, new))
            ).stdout.splitlines())
            self.assertGreater(len(expected), 5)
            self.assertEqual(
                {old[hash]: name for name, hash in llvm.parse(self.text(
                    "--remap", rules, "--for", program)) if name != old[hash]},
                {name: expected[name] for name in expected if name not in new})

    def test_clang_finds_every_function_under_its_new_name(self):
        self.store(*self.runs(self.build(programs.FRONT_END, *OLD, source=MOVED), ""))

        def entries(*options):
            text = support.run(
                "clang++-22", "-S", "-emit-llvm", *NEW, MOVED, "-o-",
                f"-fprofile-instr-use={self.export(*options)}").stdout
            return len(re.findall(r"(?m)^define .* !prof ", text))

        self.assertEqual(entries(), 1)
        self.assertEqual(
            entries("--remap", self.file(RULES), "--for", self.plain(*NEW)), 7)

    def test_a_contextual_profile_follows(self):
        old, new = (workloads.cached("moved", [pgo.CXX, "-O2", *flags, MOVED])
                    for flags in (OLD, NEW))
        pgo.collect(self.db, old)
        profile = llvm.merged(self.export("--remap", self.file(RULES), "--for", new))
        entries = {key[0]: value["counts"][0] for key, value in profile.items()
                   if isinstance(key, tuple)}
        self.assertEqual(entries[WEIGH], 1)
        self.assertEqual(entries[f"{MOVED};_ZN5store2v2L5heavyERKNS0_4ItemE"], 50)

    def test_a_lookup_finds_the_former_name(self):
        former = "_ZN4shop5weighERSt4listINS_4ItemESaIS1_EEi"
        self.store(self.file(record(former, 7) + record("old_c", 2)
                             + record("a.c;copy", 3) + record("_Z5otherv", 1)))
        rules = self.file("\ufeff" + (RULES + "old_c new_c\nEncoding 4copy 4move\n")
                          .replace("\n", "\r\n"))
        self.query("--name", WEIGH, status=1)
        for name, found in ((WEIGH, former), ("new_c", "old_c"), ("move", "a.c;copy"),
                            ("other", "_Z5otherv")):
            function, = self.query_json("--name", name, "--remap", rules)["functions"]
            self.assertEqual(function["name"], found)
        self.query("--name", "b.c;move", "--remap", rules, status=1)

    def test_bad_rules_name_their_line(self):
        self.store(self.file(record("f", 1)))
        for text, message in (("type i l\nname 9a 1b\n", "line 2: .*mangled name.*9a"),
                              ("names 1a 1b\n", "line 1: expected name, type or"),
                              ("type i l\n", "give --for")):
            done = self.query("export", "--format", "proftext", "--remap",
                              self.file(text), status=None)
            self.assertNotEqual(done.returncode, 0)
            self.assertRegex(done.stderr, message)


class Order(programs.ProgramTest):
    def order(self, *options):
        return self.query("export", "--format", "order", *options).stdout.split()

    def test_one_trace_gives_llvms_order(self):
        indexed = self.path()
        llvm.merge(*self.runs(self.build(programs.IR, "-ftemporal-profile"), 500),
                   "-o", indexed)
        self.store(indexed)
        self.assertEqual(self.order(), re.findall(
            r"(?m)^[^#\n].*", llvm.profdata("order", indexed).stdout))

    def test_what_most_runs_need_early_comes_first(self):
        counts = "".join(record(name, count) for name, count in (
            ("main", 1), ("rare", 9), ("usual", 2), ("late", 3), ("untraced", 900)))
        self.store(self.file(trace("main", "rare", "usual", "late") + counts),
                   self.file(trace("main", "usual", "late", weight=5)))
        self.assertEqual(self.order(), ["main", "usual", "late", "rare", "untraced"])

    def test_a_static_that_thinlto_renames(self):
        sources = [self.file(text, ".c") for text in (
            "static __attribute__((noinline)) int inner(int x) { return x * x; }\n"
            "int outer(int x) { return inner(x) + 1; }",
            "int outer(int); volatile int n = 99, s;\n"
            "int main(void) { for (int i = 0; i < n; i++) s = outer(i); }")]
        program, order = self.path(), self.path()

        def link(*flags):
            return support.run("clang-22", "-O2", "-flto=thin", "-fuse-ld=lld",
                               "-ffunction-sections", *flags, *sources, "-o", program)

        link(programs.IR)
        self.store(*self.runs(program, ""))
        link()
        listed = self.order("--for", program)
        self.assertRegex(" ".join(sorted(listed)), r"^inner\.llvm\.\d+ main( outer)?$")
        order.write_text("\n".join(listed))
        self.assertEqual(link(f"-Wl,--symbol-ordering-file={order}").stderr, "")
        laid_out = support.run("nm", "-n", program).stdout.split()
        self.assertEqual([name for name in laid_out if name in listed], listed)

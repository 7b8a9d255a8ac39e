"""Every scenario gives its true counts, however it is compiled and linked.

Each runs with ctxprof-cc, with clang's own hooks, and with one other toolchain;
`make test-toolchains` runs each with all of them.
"""

import os

import rawprofile
import scenarios
from scenarios import FOLDER, TOOLCHAINS

# These take long to compile or run.
SLOW = {"huge_function", "ten_thousand_threads", "autodetect_pump"}

# Clang 22's own instrumentation passes over a function that cannot return.
WITHOUT_NORETURN = {"handle_request": 10, "handle_request/reply": 9,
                    "handle_request/.../flush_logs": 1}


class Scenarios(scenarios.TestCase):
    def scenario(self, source, turn):
        others = [name for name, toolchain in TOOLCHAINS.items()
                  if toolchain not in (scenarios.DEFAULT, scenarios.HOOKS)]
        self.check(source, scenarios.build(source))
        if not os.environ.get("EVERY_TOOLCHAIN"):
            if source.stem in SLOW:
                return
            others = [others[turn % len(others)]]
        for name in "-O2, PIE, lld, hooks", *others:
            toolchain, expect = TOOLCHAINS[name], None
            if (source.stem, toolchain.version, toolchain.twins) == (
                    "exit_in_root", 22, False):
                expect = WITHOUT_NORETURN
            with self.subTest(name):
                self.check(source, scenarios.build(source, toolchain=toolchain),
                           expect=expect)
        with self.subTest("continuous"):
            self.check(source, scenarios.build(source),
                       env={"CTXPROF_CONTINUOUS": 1})

    def test_a_thread_costs_under_16_kib(self):
        source = FOLDER / "idle_threads_memory.c"
        plain = scenarios.link(
            "plain", scenarios.compile_source(source, instrument=False),
            toolchain=scenarios.DEFAULT._replace(runtime=None))
        ours, floor = (int(self.play(program).stdout.split()[0])
                       for program in (scenarios.build(source), plain))
        self.assertLess(ours - floor, 16)

    def test_threads_that_follow_each_other_share_a_tree(self):
        source = FOLDER / "short_lived_threads.c"
        self.check(source, scenarios.build(source), env={"CTXPROF_MEMORY": "16K"})

    def test_recursion_levels(self):
        source = FOLDER / "deep_recursion.c"
        program = scenarios.build(source)
        for setting, contexts in ("2", 3), ("UNLIMITED", 100000):
            self.play(program, env={"CTXPROF_RECURSION": setting})
            counts = rawprofile.read(self.spool)
            self.assertEqual(sum(node.kind == rawprofile.CALL
                                 for node in counts.nodes), contexts)
            self.assertEqual(counts.entries("descend"), 100000)
            self.assertEqual(int(counts.headers[0]["folded"]), 100000 - contexts)

    def test_a_full_budget_gives_up_contexts_but_no_calls(self):
        source = FOLDER / "tree_recursion.c"
        for budget, size in ("0", 0), ("1k", 1 << 10), ("1.5 MiB", 3 << 19):
            self.play(scenarios.build(source), env={
                "CTXPROF_RECURSION": "unlimited", "CTXPROF_MEMORY": budget})
            counts = rawprofile.read(self.spool)
            self.assertEqual(counts.entries("fib"), 2692537)
            self.assertLessEqual(len(counts.nodes), size // 96 + 16)
            self.assertGreater(int(counts.headers[0]["spilled"]), 0)
            # Every call is on an edge: in a context, or in a link.
            self.assertEqual(2692537, sum(
                node.counters[0] for node in counts.nodes
                if node.depth and node.guid == rawprofile.guid("fib")))

    def test_two_functions_with_one_guid(self):
        main, util = FOLDER / "one_guid/main.c", FOLDER / "one_guid/util.c"
        for name, toolchain in TOOLCHAINS.items():
            with self.subTest(name):
                # ThinLTO itself cannot tell the two apart.
                helpers = [scenarios.compile_source(util, size, "-fno-lto",
                                                    toolchain=toolchain)
                           for size in ("-DSMALL", "-DLARGE")]
                self.check(main, scenarios.build(main, also=helpers,
                                                 toolchain=toolchain),
                           also=[util])
                guid = rawprofile.guid(f"{util};helper")
                self.assertEqual([len(node.counters) for node
                                  in rawprofile.read(self.spool).nodes
                                  if node.guid == guid], [1, 8])


for number, path in enumerate(sorted(FOLDER.glob("*.c*"))):
    if path.name != "harness.c":
        setattr(Scenarios, f"test_{path.stem}",
                lambda self, args=(path, number): self.scenario(*args))

"""The runtime against LLVM's own, and in programs that were written for that."""

import pgo
import rawprofile
import scenarios
import support
import workloads

UNFOLDED = {"CTXPROF_RECURSION": "unlimited", "CTXPROF_MEMORY": "4G"}


class RealProgram(scenarios.TestCase):
    """One set of object files of Duktape, linked with each runtime."""

    def canonical(self, ctxp):
        """A CTXP file as LLVM's reader sees it, which sorts what it reads."""
        return support.run("llvm-ctxprof-util-22", "toYAML",
                           f"--input={ctxp}").stdout.splitlines()

    def assert_same_lines(self, ours, theirs):
        self.assertEqual(len(ours), len(theirs))
        self.assertEqual([pair for pair in zip(ours, theirs)
                          if pair[0] != pair[1]][:3], [])

    def test_every_context_equals_llvms(self):
        theirs, fetched, exported = (self.dir / name for name in "abc")
        self.play(workloads.program("duktape", link=(
            *workloads.llvm_writer(), *workloads.llvm_runtime())), 1, 4,
            env={"CTXP": theirs})
        self.play(workloads.program("duktape", link=(
            *workloads.llvm_writer(), support.RUNTIME)), 1, 4,
            env={"CTXP": fetched, **UNFOLDED})
        self.ingest("add", self.spool)
        self.query("export", "--format", "ctxp", "--totals", "stored",
                   "-o", exported)
        expected = self.canonical(theirs)
        self.assertGreater(len(expected), 50000)
        self.assert_same_lines(self.canonical(fetched), expected)
        self.assert_same_lines(self.canonical(exported), expected)

    def test_twins_make_the_contexts_that_clangs_hooks_make(self):
        """Callsites have the same numbers, and Unhandled the same meaning."""
        def nodes(program):
            self.play(program, 1, 4, env=UNFOLDED)
            return [node for node in rawprofile.read(self.spool).nodes
                    if node.kind <= rawprofile.LINK_FLAT]

        hooks = nodes(workloads.program("duktape"))
        twins = nodes(workloads.program("duktape", (pgo.ROOT,), (), pgo.CC))
        # It cannot return, so clang passes over it.
        throw = rawprofile.guid("duk_err_longjmp")
        self.assertIn(throw, {node.guid for node in twins})
        self.assert_same_lines([node for node in twins if node.guid != throw], hooks)

    def test_totals_hold_under_folding_budgets_and_threads(self):
        def totals(threads, **env):
            self.play(workloads.program("duktape"), threads, 8, env=env)
            return rawprofile.read(self.spool).totals()

        expected = totals(1, **UNFOLDED)
        self.assertGreater(len(expected), 300)
        self.assertEqual(totals(1), expected)
        self.assertEqual(totals(1, CTXPROF_MEMORY="200K"), expected)
        self.assertEqual(totals(1, CTXPROF_ROOTS="entry"), expected)
        self.assertEqual(totals(1, CTXPROF_ROOTS="auto:10ms"), expected)

        # All but the driver, which runs once however many threads there are.
        driver = {rawprofile.guid(name) for name in (
            "main", f"{support.PROGRAMS}/duktape_work.c;run_jobs")}
        self.assertEqual(
            {guid: counts for guid, counts in totals(2).items()
             if guid not in driver},
            {guid: [2 * count for count in counts]
             for guid, counts in expected.items() if guid not in driver})


class Interface(scenarios.TestCase):
    SOURCE = support.PROGRAMS / "runtime" / "llvm_api.cpp"

    def fetch(self, toolchain, *args):
        # The node has one layout in both versions.
        include = support.run("llvm-config-22", "--includedir").stdout.strip()
        program = scenarios.build(self.SOURCE, f"-I{include}", toolchain=toolchain)
        names = scenarios.names_in(self.SOURCE)
        return [(int(depth), names[int(guid)], int(entries), int(callsites))
                for depth, guid, entries, callsites in map(
                    str.split, self.play(program, *args).stdout.splitlines())]

    def test_clang_22(self):
        self.assertCountEqual(self.fetch(scenarios.HOOKS), [
            (0, "handle_request", 3, 2), (1, "reply", 3, 0),
            (-1, "on_timer", 3, 0), (-1, "reply", 3, 0)])
        self.assertEqual(rawprofile.read(self.spool).entries("reply"), 6)

    def test_clang_19(self):
        self.assertEqual([node[:3] for node in self.fetch(scenarios.HOOKS_19)],
                         [(0, "handle_request", 3), (1, "reply", 3)])

    def test_detection_by_start_collection(self):
        self.assertIn((0, "on_timer", 3, 1), self.fetch(scenarios.HOOKS, "auto"))

    def test_the_wrong_archive_gives_one_line(self):
        source = scenarios.FOLDER / "threads_same_root.c"
        for toolchain, wrong in ((scenarios.HOOKS, scenarios.RUNTIME_19),
                                 (scenarios.HOOKS_19, support.RUNTIME)):
            done = self.play(scenarios.build(
                source, toolchain=toolchain._replace(runtime=wrong)))
            line, = done.stderr.splitlines()
            self.assertTrue(line.endswith(toolchain.runtime.name), line)
            self.assertEqual(list(self.spool.iterdir()), [])

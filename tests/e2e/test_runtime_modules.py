"""Shared libraries, and roots that are chosen at run time."""

import rawprofile
import scenarios
import support
from scenarios import FOLDER

SHARED = FOLDER / "shared_library"
PLUGIN = SHARED / "plugin.c"
NO_RUNTIME = scenarios.DEFAULT._replace(runtime=None)


def library(*flags, toolchain=scenarios.DEFAULT):
    return scenarios.link(
        "plugin.so", "-shared", "-Wl,--build-id",
        scenarios.compile_source(PLUGIN, "-fPIC", *flags, toolchain=toolchain),
        toolchain=toolchain)


class Libraries(scenarios.TestCase):
    def test_paths_cross_into_a_library(self):
        linked, loaded = SHARED / "linked.c", SHARED / "loaded.c"
        for name, toolchain in scenarios.TOOLCHAINS.items():
            if "static" in name:
                continue
            with self.subTest(name):
                plugin = library(toolchain=toolchain._replace(link=[
                    flag for flag in toolchain.link if flag != "-no-pie"]))
                expect = scenarios.expectations(linked)
                if "not PIE" in name and not toolchain.twins:
                    # A root is not told that its address is now a PLT entry.
                    del expect["flat:main->plugin_request"]
                self.check(linked, scenarios.build(linked, also=[plugin],
                                                   toolchain=toolchain),
                           also=[PLUGIN], expect=expect)
                self.check(loaded, scenarios.build(loaded, toolchain=toolchain),
                           plugin, also=[PLUGIN])
                self.assertEqual(len(rawprofile.read(self.spool).headers), 1)

    def test_libraries_come_and_go_under_any_executable(self):
        source = support.PROGRAMS / "runtime" / "plugin_host.c"
        plain = scenarios.link(
            "plain", scenarios.compile_source(source, instrument=False),
            toolchain=NO_RUNTIME)
        # The same addresses come to hold another function, and then the first.
        plugins = [library(), library("-Dplugin_helper=plugin_second"),
                   library("-Dplugin_helper=plugin_third")]
        for program in plain, scenarios.build(source):
            addresses = self.play(program, *plugins * 3).stdout.split()
            self.assertEqual(addresses[1], addresses[2])
            counts = rawprofile.read(self.spool)
            self.assertEqual(len(counts.headers), 1)
            self.assertEqual([counts.entries(f"plugin_{name}") for name
                              in ("request", "helper", "second", "third")],
                             [9, 3, 3, 3])

    def test_libraries_that_come_back_use_their_old_contexts(self):
        program = scenarios.build(support.PROGRAMS / "runtime" / "plugin_host.c")
        plugins = [library(), library("-Dplugin_helper=plugin_second")]
        self.play(program, *plugins * 100, env={"CTXPROF_MEMORY": "8K"})
        counts = rawprofile.read(self.spool)
        self.assertEqual(counts.headers[0]["spilled"], "0")
        self.assertEqual([counts.entries(f"plugin_{name}") for name
                          in ("request", "helper", "second")], [200, 100, 100])

    def test_small_function_tables_go_with_every_profile(self):
        plugin, program = self.dir / "plugin.so", self.dir / "script"
        compiler = support.BUILD / "bin" / "ctxprof-cc"
        support.run(compiler, "-O2", "-fPIC", "-shared", PLUGIN, "-o", plugin)
        support.run(compiler, "-O2", "-D_GNU_SOURCE", f"-I{scenarios.INCLUDE}",
                    scenarios.SCRIPT, FOLDER / "harness.c", "-o", program,
                    "-Wl,--no-as-needed", plugin, "-s")
        self.play(program, "fd", "write", "serve=1", "write", "fork", "serve=1")
        headers = rawprofile.read(self.spool).headers
        self.assertCountEqual([header["tables"] for header in headers], "2222")

        self.play(program, "serve=1", "raise=9", status=-9, env={
            "CTXPROF_CONTINUOUS": 1, "CTXPROF_ROOTS": "serve"})
        counts = rawprofile.read(self.spool)
        self.assertEqual(counts.headers[0]["tables"], "2")
        self.assertEqual([node.guid for node in counts.nodes
                          if node.kind == rawprofile.ROOT],
                         [rawprofile.guid(f"{scenarios.SCRIPT};serve")])


class Roots(scenarios.TestCase):
    PUMP = FOLDER / "autodetect_pump.c"

    def assert_chosen_by(self, ways):
        self.assertEqual(rawprofile.read(self.spool).headers[0]["roots"], str(ways))

    def pump(self, flag, gets, **options):
        puts = 1000 - gets
        expect = {"handle_get": gets, "handle_get/*": gets,
                  "handle_put": puts, "handle_put/*": puts}
        self.check(self.PUMP, scenarios.build(self.PUMP, flag, **options),
                   expect=expect)
        self.assert_chosen_by(4)

    def test_static_handlers_in_a_stripped_program(self):
        self.pump("-DSTATIC_HANDLERS", 500, also=["-s"])

    def test_a_single_handler_in_a_static_program(self):
        self.pump("-DONLY_GET", 1000,
                  toolchain=scenarios.TOOLCHAINS["-O3, static, GNU ld"])

    def test_a_rare_handler(self):
        self.pump("-DRARE_PUT", 999)

    def test_detection_beside_a_compiled_root_and_a_musttail_call(self):
        source = support.PROGRAMS / "runtime" / "dispatcher.c"
        self.check(source, scenarios.build(source))
        self.assert_chosen_by(1 | 4)

    def test_named_roots(self):
        source = FOLDER / "basic_tree.c"
        expect = {"handle_request": 100, "handle_request->parse": 200,
                  "parse": 201, "parse/next_token": 707}
        self.check(source, scenarios.build(source, also=["-s"]), expect=expect,
                   env={"CTXPROF_ROOTS": " parse , "})
        self.assert_chosen_by(1 | 2)

    def test_a_static_function_by_its_symbol(self):
        self.play(scenarios.build(scenarios.SCRIPT), "serve=2",
                  env={"CTXPROF_ROOTS": "serve"})
        paths = rawprofile.read(self.spool).paths(
            scenarios.names_in(scenarios.SCRIPT))
        self.assertEqual(paths["serve->handle_request"], 2)

    def test_outermost_functions(self):
        source = FOLDER / "threads_same_root.c"
        expect = {"main": 1, "worker": 4, "worker->handle_request": 1000000,
                  "handle_request": 1000000, "handle_request/step": 10000000}
        self.check(source, scenarios.build(source), expect=expect,
                   env={"CTXPROF_ROOTS": "entry"})
        self.assert_chosen_by(1 | 8)

"""Every scenario gives its true counts, however it is compiled and linked."""

import rawprofile
import scenarios
from scenarios import FOLDER, TOOLCHAINS

# These take long to compile or run, so one toolchain has to do.
SLOW = {"huge_function", "ten_thousand_threads", "autodetect_pump"}


class Scenarios(scenarios.TestCase):
    def scenario(self, source):
        for name, toolchain in TOOLCHAINS.items():
            if (source.stem, toolchain.version) == ("exit_in_root", 19):
                continue  # it does instrument a function that cannot return
            if source.stem not in SLOW or toolchain is scenarios.DEFAULT:
                with self.subTest(name):
                    self.check(source,
                               scenarios.build(source, toolchain=toolchain))
        if source.stem not in SLOW:
            with self.subTest("continuous"):
                self.check(source, scenarios.build(source),
                           env={"CTXPROF_CONTINUOUS": 1})

    def test_two_functions_with_one_guid(self):
        main, util = FOLDER / "one_guid/main.c", FOLDER / "one_guid/util.c"
        root = ("-mllvm", "-profile-context-root=handle_request")
        for name, toolchain in TOOLCHAINS.items():
            with self.subTest(name):
                # ThinLTO itself cannot tell the two apart.
                helpers = [scenarios.compile_source(util, *root, size, "-fno-lto",
                                                    toolchain=toolchain)
                           for size in ("-DSMALL", "-DLARGE")]
                self.check(main, scenarios.build(main, also=helpers,
                                                 toolchain=toolchain),
                           also=[util])
                guid = rawprofile.guid(f"{util};helper")
                self.assertEqual([len(node.counters) for node
                                  in rawprofile.read(self.spool).nodes
                                  if node.guid == guid], [1, 8])


for path in sorted(FOLDER.glob("*.c*")):
    if scenarios.expectations(path):
        setattr(Scenarios, f"test_{path.stem}",
                lambda self, path=path: self.scenario(path))

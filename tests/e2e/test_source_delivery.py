"""A source map reaches every store that needs it, and travels once."""

import os

import fleet
import lines
import pgo
import support

MARK = b"CXSM"


class Delivery(lines.TestCase, fleet.TestCase):
    def run_in_spool(self, program, **env):
        support.run(program, env={"CTXPROF_DIR": self.spool, **env})

    def carriers(self):
        return sum(MARK in path.read_bytes() for path in self.spool.glob("*.ctxraw"))

    def test_a_spool_holds_it_once_and_a_new_store_gets_it(self):
        try:
            os.setxattr(self.spool, "user.test", b"")
        except OSError:
            self.skipTest("this file system has no extended attributes")
        program = self.build()
        for self.db in self.dir / "first.db", self.dir / "second.db":
            for _ in range(3):
                self.run_in_spool(program)
            self.assertEqual(self.carriers(), 1)
            self.ingest("watch", "--once", self.spool)
            self.assert_has_lines(3)

    def test_a_pool_holds_it_once(self):
        program = self.build()
        for _ in range(3):
            self.run_in_spool(program, CTXPROF_FILE="%m.ctxraw")
        pool, = self.spool.iterdir()
        self.assertEqual(pool.read_bytes().count(MARK), 1)
        self.ingest("add", pool)
        self.assert_has_lines(3)

    def test_an_agent_sends_it_only_to_a_server_that_lacks_it(self):
        program, server = self.build(), self.serve()
        received = [0]
        for _ in range(2):
            self.run_in_spool(program)
            self.assertEqual(self.carriers(), 1)
            size = next(self.spool.glob("*.ctxraw")).stat().st_size
            self.push(server.url)
            received.append(server.metric("merged_bytes_total"))
        self.assertAlmostEqual(received[1], size, delta=16)
        self.assertLess(received[2] - received[1], size - 300)
        self.assert_has_lines(2)

        answer = server.get("/v1/source?name=spin").json
        self.assertEqual({row["line"]: row["count"] for row in answer["lines"]},
                         self.counts("spin"))
        self.assertEqual({row["text"] for row in answer["lines"]}, {None})
        for route in "unused", "history?name=note", "export?format=lcov":
            self.assertEqual(server.get(f"/v1/{route}").status, 200)
        self.assertEqual(server.get(f"/v1/top?build={program}").status, 404)
        self.assertEqual(server.request("POST", "/v1/sources/12").status, 400)

    def test_a_roll_up_carries_it(self):
        self.profile()
        self.query("export", "--format", "ctxraw", "-o", self.dir / "up.ctxraw")
        self.db = self.dir / "centre.db"
        self.ingest("add", self.dir / "up.ctxraw")
        self.assert_has_lines()
        self.ingest("verify")

    def test_an_edge_forwards_it_once(self):
        program, centre = self.build(), self.serve()
        received = [0]
        for _ in range(2):
            self.run_in_spool(program)
            self.ingest("watch", "--once", "--forward-to", centre.url, self.spool,
                        db=self.dir / "edge.db", env={"no_proxy": "*"})
            received.append(centre.metric("merged_bytes_total"))
        self.assertLess(received[2] - received[1], received[1] - 300)
        self.assert_has_lines(2)

    def test_a_library_that_was_unloaded_has_lines(self):
        library = self.build("lines.c", "-fPIC", "-shared", "-Dmain=run", output="lib.so")
        pgo.collect(self.db, self.build("host.c", text=f"""
            #include <dlfcn.h>
            int main(void) {{
                void *library = dlopen("{library}", RTLD_NOW);
                ((int (*)(void))dlsym(library, "run"))();
                return dlclose(library);
            }}"""))
        self.assert_has_lines()

    def test_a_damaged_map_is_refused_by_name(self):
        program = self.build()
        whole = program.read_bytes()
        at = whole.rindex(MARK) + 12
        program.write_bytes(whole[:at] + b"junk" + whole[at + 4:])
        self.assertRegex(self.ingest("symbols", program, status=1).stderr,
                         r"app: source map: at byte 12")

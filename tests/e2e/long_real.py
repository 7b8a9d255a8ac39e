"""Other people's projects under ctxprof-cc, for `make test-real`.

Each is built by its own build system, passes its own tests or answers real
requests, and leaves counts that a store takes. The sources are downloaded.
"""

import contextlib
import http.client
import os

import pgo
import servers
import sources
import support

# Its commands, scripts, forks and replicas. Some of its other units listen on
# every address, and some take minutes.
REDIS_UNITS = (
    *(f"unit/type/{name}" for name in (
        "string", "incr", "list", "set", "zset", "hash", "stream")),
    *(f"unit/{name}" for name in (
        "keyspace", "expire", "scan", "sort", "multi", "pubsub", "scripting",
        "dump", "bitops", "geo", "other")),
    "integration/aof", "integration/replication-2")


class Projects(support.TestCase):
    def setUp(self):
        super().setUp()
        self.source = self.dir / "source"
        self.spool = self.dir / "spool"
        self.env = {"CTXPROF_DIR": self.spool}

    def entries(self, at_least, db=None):
        """Each function's entries in the spool, which is merged and exported.

        Nothing may be rejected or dropped, and `at_least` functions must have run.
        """
        db, profile = db or self.db, self.dir / "export.profdata"
        self.ingest("watch", self.spool, "--once", db=db, timeout=600)
        self.ingest("verify", db=db)
        self.assertNotIn("dropped", pgo.export(db, profile).stderr)
        entries = {name.rpartition(";")[2]: record.counters[0]
                   for name, record in pgo.records(profile).items()}
        self.assertGreaterEqual(sum(map(bool, entries.values())), at_least)
        return entries

    def test_redis(self):
        program = servers.make_redis(self.source, pgo.CC, [servers.REDIS_ROOT])
        with servers.redis(program, self.dir, self.env) as port:
            support.run(program.with_name("redis-cli"), "-h", "127.0.0.1", "-p",
                        port, input="INCR hits\n" * 1000 + "GET hits\n" * 300,
                        env=self.env)
        entries = self.entries(200)
        self.assertEqual((entries["incrCommand"], entries["getCommand"]),
                         (1000, 300))
        self.assertEqual(entries["aeMain"], 1)

        # As it is, its probe for a free port listens on every address.
        probe = self.source / "tests" / "support" / "util.tcl"
        probe.write_text(probe.read_text().replace(
            "socket -server 127.0.0.1", "socket -server none -myaddr 127.0.0.1"))
        done = support.run(
            "./runtest", "--clients", os.cpu_count(), "--dont-clean",
            *(word for unit in REDIS_UNITS for word in ("--single", unit)),
            cwd=self.source, env=self.env, timeout=1800, status=None)
        self.assertIn("All tests passed", done.stdout[-4000:])
        entries = self.entries(1500, self.dir / "tests.db")
        self.assertGreater(entries["processCommand"], 100_000)
        self.assertGreater(entries["luaV_execute"], 0)
        # Only a forked child runs this, and it ends with _exit().
        self.assertGreater(entries["rewriteAppendOnlyFile"], 0)

    def test_nginx(self):
        """Started by root, the workers become `nobody`."""
        self.dir.chmod(0o755)
        program = servers.make_nginx(
            self.source, pgo.CC, ["-O2", "--ctxprof-root=ngx_http_process_request"])
        page = (self.source / "html" / "index.html").read_bytes()
        with servers.nginx(program, self.env) as port:
            for _ in range(50):
                with contextlib.closing(http.client.HTTPConnection(
                        "127.0.0.1", port, timeout=60)) as client:
                    for _ in range(10):
                        client.request("GET", "/index.html")
                        self.assertEqual(client.getresponse().read(), page)
        entries = self.entries(200)
        self.assertEqual(entries["ngx_http_static_handler"], 500)
        self.assertEqual(entries["ngx_http_init_connection"], 50)
        self.assertEqual(entries["ngx_worker_process_cycle"], 2)

    def test_xz_utils_with_libtool(self):
        self.source.mkdir()
        support.run(sources.download("xz-utils") / "configure", f"CC={pgo.CC}",
                    "CFLAGS=-O2", "--disable-static", "--disable-nls",
                    "--disable-doc", cwd=self.source, timeout=1800)
        sources.make(self.source)
        log = sources.make(self.source, "check", env=self.env).stdout
        self.assertRegex(log, r"All \d\d+ tests passed|# PASS: +\d\d")
        entries = self.entries(200)
        # One is in the shared library, and one in the program.
        self.assertGreater(entries["lzma_code"], 100)
        self.assertGreater(entries["coder_run"], 10)

    def test_tinyxml2_with_cmake_and_lto(self):
        sources.copy("tinyxml2", self.source)
        build = self.dir / "build"
        support.run("cmake", "-S", self.source, "-B", build,
                    f"-DCMAKE_CXX_COMPILER={pgo.CXX}", "-DCMAKE_BUILD_TYPE=Release",
                    "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON",
                    "-DBUILD_SHARED_LIBS=OFF")
        sources.make(build)
        self.assertEqual(next(build.rglob("tinyxml2.cpp.o")).read_bytes()[:2], b"BC")
        support.run("ctest", "--no-tests=error", cwd=build, env=self.env)
        entries = self.entries(100)
        self.assertEqual(entries["main"], 1)
        self.assertGreater(entries[
            "_ZN8tinyxml210XMLElement9ParseDeepEPcPNS_7StrPairEPi"], 10_000)

"""Continuous mode, and failures at every step of writing."""

import concurrent.futures
import itertools
import resource
import shutil
import socket
import subprocess
import time

import mounts
import rawprofile
import scenarios
import support

FOLDER = support.PROGRAMS / "runtime"
WRAPPED = ("write", "renameat", "renameat2", "unlinkat", "fsync",
           "posix_fallocate")


class Continuous(scenarios.ScriptCase):
    def crash(self, steps, **settings):
        return self.script(f"{steps} raise=9", status=-9, continuous=1,
                           **settings)

    def test_counts_outlive_sigkill(self):
        self.crash("serve=1 write threads=10 labels=a=1 serve=2 grow=12",
                   recursion="unlimited")
        counts = rawprofile.read(self.spool)
        self.assertEqual(counts.entries("handle_request"), 404)
        self.assertEqual(counts.entries("spread"), 4095)
        self.assertEqual([header["labels"] for header in counts.headers]
                         .count("a=1"), 1)

    def test_resets_merges_and_failed_writes(self):
        self.script("serve=100 buffer=saved exit-dump=0", continuous=1)
        self.assertEqual(self.files(), [])
        self.crash("serve=1 reset serve=2 merge=saved fd serve=4")
        self.assertEqual(self.requests(), 106)

    def test_each_child_has_its_own_file(self):
        self.crash("serve=1 grow=10 fork serve=2 fork grow=10",
                   recursion="unlimited")
        self.assertEqual(len(self.files()), 4)
        counts = rawprofile.read(self.spool)
        self.assertEqual(counts.entries("handle_request"), 2 + 2 * 2 + 4)
        self.assertEqual(counts.entries("spread"), 5 * 1023)

    def test_a_daemon_keeps_its_own_files(self):
        self.crash("daemon=own grow=14", recursion="unlimited")
        self.assertEqual((self.dir / "own").stat().st_size, 0)
        self.assertEqual(rawprofile.read(self.spool).entries("spread"), 16383)

    def test_a_full_disk_costs_one_line(self):
        line, = self.script("limit=300000 grow=14 write grow=15", quiet=False,
                            continuous=1, recursion="unlimited")
        self.assertIn("File too large", line)
        self.assertEqual(rawprofile.read(self.spool).entries("spread"),
                         16383 + 32767)

    def test_a_watcher_waits_for_the_end_and_merges_once(self):
        def entries():
            self.ingest("watch", "--once", self.spool)
            return self.query_json("--guid", rawprofile.guid("handle_request"))[
                "functions"][0]["entries"]

        process = self.waiting("serve=1 write serve=2 wait", continuous=1)
        self.assertEqual(entries(), 1)
        process.kill()
        process.wait()
        live, = self.spool.glob("*.ctxraw")
        saved = live.read_bytes()
        self.assertEqual(entries(), 3)
        live.write_bytes(saved)
        self.assertEqual(entries(), 3)


class Faults(scenarios.ScriptCase):
    def each_fault(self, fault, steps, **settings):
        """Yields the run and its count, with the fault at each call in turn."""
        program = scenarios.build(scenarios.SCRIPT, also=[
            scenarios.compile_source(FOLDER / "faults.c"),
            *(f"-Wl,--wrap={name}" for name in WRAPPED)])
        for at in itertools.count(1):
            shutil.rmtree(self.spool, ignore_errors=True)
            done = support.run(program, *steps.split(), status=None, env={
                "FAULT": fault, "FAULT_AT": at, **self.environment(settings)})
            if "fault" not in done.stdout:
                self.assertGreater(at, 4)
                return
            for word in self.spool.glob("*.lost.ctxraw"):
                self.assertIn("cannot write", done.stderr)
                word.unlink()
            yield done, self.requests()

    def test_little_address_space_costs_contexts_but_no_counts(self):
        done = support.run(
            self.program, "grow=20", "write", "serve=1",
            env=self.environment({"recursion": "unlimited"}),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS,
                                                  (32 << 20, 32 << 20)))
        self.assertEqual((done.stdout, done.stderr), ("ok\n", ""))
        self.assertEqual(rawprofile.read(self.spool).entries("spread"), 2**20 - 1)

    def test_an_error_loses_nothing_or_says_so(self):
        for settings in {}, {"file": "%m.ctxraw"}, {"continuous": 1}:
            for done, count in self.each_fault(
                    "error", "serve=1 write serve=2 write serve=4", **settings):
                lost = not settings and "cannot write" in done.stderr
                self.assertEqual((done.returncode, count), (0, 3 if lost else 7))
                self.assertLessEqual(len(done.stderr.splitlines()), 1)
                self.assertEqual(list(self.spool.glob("*.tmp")), [])

    def test_a_kill_leaves_whole_profiles(self):
        for fault in "before", "after":
            for _, count in self.each_fault(fault, "serve=1 write serve=2 write "
                                            "serve=4", file="%m.ctxraw"):
                self.assertIn(count, (0, 1, 3, 7))

    def test_a_kill_in_continuous_mode_loses_and_repeats_nothing(self):
        for fault in "before", "after":
            for done, count in self.each_fault(
                    fault, "get-name serve=1 write serve=2 write serve=4",
                    continuous=1, file="name.ctxraw"):
                said = done.stdout.split()
                self.assertEqual(count, (1, 3, 7)[said.count("ok")]
                                 if "name.ctxraw" in said else 0)


class Pools(scenarios.ScriptCase):
    def test_a_pool_is_synced_before_it_replaces_the_old_one(self):
        self.script("serve=1", file="%m.ctxraw")
        pool, = self.spool.iterdir()
        _, failed = self.inject("fsync", "error=EIO", 1, self.program, "serve=2",
                                env=self.environment({"file": "%m.ctxraw"}))
        self.assertTrue(failed)
        self.assertEqual((self.requests(pool), self.requests()), (1, 3))

    def test_locks_as_on_nfs(self):
        def run(*command, status=0, **settings):
            return support.run(*command, status=status,
                               env=mounts.as_on_nfs() | self.environment(settings))

        run(self.program, "serve=1", file="%m.ctxraw")
        run(self.program, "serve=2", file="%m.ctxraw")
        self.assertEqual(len(self.files()), 1)
        process = self.waiting("serve=4 wait", continuous=1)
        live = next(path for path in self.spool.iterdir()
                    if b"CTXLIV" in path.read_bytes()[:8])
        self.assertIn("alive", run(rawprofile.RAWTEXT, live, status=2).stderr)
        process.kill()
        process.wait()
        self.assertEqual(rawprofile.Counts(run(rawprofile.RAWTEXT, live).stdout)
                         .entries("handle_request"), 4)


class Server(support.TestCase):
    """A server under load, with root detection and an interval."""

    def serve_and_end(self, end, **env):
        source, spool = FOLDER / "server.c", self.dir / "spool"
        spool.mkdir()
        watcher = self.start(support.INGEST, "--db", self.db, "watch", spool,
                             stderr=subprocess.DEVNULL)
        server = self.start(scenarios.build(source), stdout=subprocess.PIPE, env={
            "CTXPROF_DIR": spool, "CTXPROF_ROOTS": "auto:500ms",
            "CTXPROF_INTERVAL": "1s", **env})
        address = "127.0.0.1", int(server.stdout.readline())

        def load(_):
            with socket.create_connection(address) as client:
                for _ in range(30):
                    client.sendall(b"g" * 90 + b"p" * 10)
                    client.recv(100, socket.MSG_WAITALL)
                    time.sleep(0.05)

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(load, range(4)))
        end(server, address)
        server.wait()
        watcher.terminate()
        watcher.wait()
        self.ingest("watch", "--once", spool)
        for handler, served in ("handle_get", 10800), ("handle_put", 1200):
            guid = rawprofile.guid(f"{source};{handler}")
            function, = self.query_json("--guid", guid)["functions"]
            self.assertEqual(function["entries"], served)
        lookup, = self.query_json("--guid", rawprofile.guid("lookup"))["functions"]
        self.assertEqual(
            [len(context["path"]) for context in lookup["contexts"]].count(2), 2)

    def test_exit(self):
        def ask_to_quit(_, address):
            with socket.create_connection(address) as client:
                client.sendall(b"q")
        self.serve_and_end(ask_to_quit)

    def test_sigkill_in_continuous_mode(self):
        self.serve_and_end(lambda server, _: server.kill(), CTXPROF_CONTINUOUS=1)

"""ctxprof.h, the settings, and where profiles go."""

import os
import re
import signal
import socket
import subprocess

import rawprofile
import scenarios
import support


class Api(scenarios.ScriptCase):
    def test_writes_from_busy_threads_add_up(self):
        self.script("threads=20000 serve=1")
        counts = rawprofile.read(self.spool)
        self.assertEqual(len(counts.headers), 41)
        self.assertEqual(counts.entries("handle_request"), 800001)
        self.assertEqual(counts.entries("reply"), 800001)

    def test_a_failed_write_is_carried_by_the_next(self):
        (self.dir / "file").touch()
        self.assertEqual(
            self.script(f"serve=1 fd serve=2 fd=/dev/full serve=4 buffer "
                        f"name={self.dir}/file/x write name limit=0 write "
                        "limit=-1 serve=8"),
            "EPIPE ENOSPC ENOBUFS ok ENOTDIR ok EFBIG".split())
        self.assertEqual(len(self.files()), 1)
        self.assertEqual(self.requests(), 15)

    def test_descriptors_buffers_and_files_take_turns(self):
        self.script("serve=1 fd=a serve=2 buffer=b serve=4")
        self.assertEqual([self.requests(self.dir / name)
                          for name in ("a", "b", "spool")], [1, 2, 4])

    def test_visits_consume_nothing_and_resets_discard(self):
        self.script("serve=1 reset serve=2 write serve=4 snapshot=a serve=8")
        seen = rawprofile.Counts((self.dir / "a.snapshot").read_text())
        self.assertEqual(seen.entries("handle_request"), 6)
        self.assertEqual(self.requests(), 14)

    def test_merging_a_buffer(self):
        self.script("serve=5 buffer=good exit-dump=0")
        self.assertEqual(self.files(), [])
        (self.dir / "cut").write_bytes((self.dir / "good").read_bytes()[:-1])
        support.run(scenarios.build(scenarios.FOLDER / "basic_tree.c"),
                    env={"CTXPROF_FILE": self.dir / "other"})
        self.assertEqual(
            self.script("serve=1 merge=good merge=cut merge=other merge=good"),
            "ok ok EBADMSG EBADMSG EINVAL EINVAL ok ok".split())
        self.assertEqual(self.requests(), 11)

    def test_series(self):
        self.assertEqual(
            self.script("serve=1 write labels=b=2 labels=nonsense serve=1",
                        labels=" a=1,zone=x\r\n"), ["ok", "ok", "EINVAL"])
        self.script("serve=1", service="shop")
        notes = support.run("readelf", "-n", self.program).stdout
        headers = rawprofile.read(self.spool).headers
        self.assertCountEqual(
            [(header["service"], header["labels"]) for header in headers],
            [("script", "a=1,zone=x"), ("script", "b=2"), ("shop", "")])
        self.assertIn(f"Build ID: {headers[0]['build']}\n", notes)

    def test_builds_without_an_id_are_told_apart(self):
        for flag in "-O1", "-O2":
            self.program = scenarios.build(scenarios.SCRIPT, flag,
                                           also=["-Wl,--build-id=none"])
            self.script("serve=1")
            self.script("serve=2")
        builds = [header["build"]
                  for header in rawprofile.read(self.spool).headers]
        self.assertEqual(sorted(map(builds.count, builds)), [2] * 4)

    def test_calls_vanish_without_the_runtime(self):
        for flags in (), ("-DCTXPROF_DISABLE",):
            code = scenarios.compile_source(scenarios.SCRIPT, *flags,
                                            instrument=False)
            self.assertEqual("ctxprof" in support.run("nm", code).stdout,
                             not flags)
            self.program = scenarios.link(
                "plain", code,
                scenarios.compile_source(scenarios.FOLDER / "harness.c"),
                toolchain=scenarios.DEFAULT._replace(runtime=None))
            self.assertEqual(self.script("serve=1 write get-name buffer=b"),
                             ["ok", "ok"])
            self.assertEqual(self.files(), [])

    def test_only_the_interface_is_exported(self):
        symbols = support.run("nm", "-gj", "--defined-only",
                              support.RUNTIME).stdout.split()
        declared = re.findall(r"#define (ctxprof_\w+)",
                              (scenarios.INCLUDE / "ctxprof.h").read_text())
        self.assertCountEqual(
            [name for name in symbols
             if not name.startswith(("__llvm_", "__ctxprof_"))],
            [*declared, "sigaction", "signal", "__sysv_signal", "_exit", "_Exit",
             "prctl"])

    def test_the_runtime_is_small(self):
        text, data = support.run("size", support.RUNTIME).stdout.split()[6:8]
        self.assertLess(int(text) + int(data), 240_000)


class Files(scenarios.ScriptCase):
    def test_the_default_is_where_the_process_started(self):
        self.script("daemon=own serve=3", dir="")
        self.script("daemon=own serve=4", dir="new/folder")
        self.assertEqual(self.requests(self.dir), 3)
        self.assertEqual(self.requests(self.dir / "new/folder"), 4)

    def test_patterns(self):
        process = self.waiting("serve=1 wait", file="%h/%p-%b-100%%.ctxraw")
        process.communicate()
        path, = (self.spool / socket.gethostname()).iterdir()
        build = rawprofile.read(path).headers[0]["build"]
        self.assertEqual(path.name, f"{process.pid}-{build}-100%.ctxraw")
        self.assertEqual(self.script("name=%p get-name name=%x get-name"),
                         ["ok", "%p", "EINVAL", "%p"])

    def test_a_name_that_is_taken_is_not_overwritten(self):
        self.script("serve=1 write serve=2", file="one.ctxraw")
        self.assertEqual(self.requests(self.spool / "one.ctxraw"), 1)
        self.assertEqual(self.requests(), 3)

    def test_dev_null(self):
        self.script("serve=1", file=os.devnull)
        self.assertEqual(self.files(), [])

    def test_processes_pool_their_counts(self):
        processes = [self.waiting("serve=1 wait threads=10", file="%m.ctxraw")
                     for _ in range(4)]
        for process in processes:
            process.stdin.close()
            process.stdin = None
        self.assertEqual([process.wait() for process in processes], [0] * 4)
        self.assertEqual(len(self.files()), 1)
        self.assertEqual(self.requests(), 4 * 401)
        self.assertEqual(rawprofile.read(self.spool).headers[0]["profiles"], "164")

    def test_pools_keep_series_apart_and_leave_damage_alone(self):
        self.script("serve=1", file="%m.ctxraw")
        pool, = self.spool.iterdir()
        pool.write_bytes(b"damaged")
        self.script("serve=2", file="%m.ctxraw")
        self.script("serve=4", file="%m.ctxraw", labels="a=1")
        self.assertEqual(pool.read_bytes(), b"damaged")
        self.assertCountEqual([self.requests(path) for path
                               in self.spool.iterdir() if path != pool], [2, 4])

    def test_a_watcher_claims_pools_while_they_are_written(self):
        self.spool.mkdir()
        watcher = self.start(support.INGEST, "--db", self.db, "watch", self.spool,
                             stderr=subprocess.DEVNULL)
        for _ in range(3):
            self.script("threads=10", file="%m.ctxraw")
        watcher.kill()
        watcher.wait()
        self.ingest("watch", "--once", self.spool)
        function, = self.query_json(
            "--guid", rawprofile.guid("handle_request"))["functions"]
        self.assertEqual(function["entries"], 1200)

    def test_an_unwritable_folder_gives_one_line(self):
        self.spool.touch()
        line, = self.script("serve=1", quiet=False)
        self.assertRegex(line, "^ctxprof: cannot write .*spool/.*: Not a directory")

    def test_a_bad_value_gives_one_line_and_the_default(self):
        bad = [("interval", "soon"), ("interval", "-1"), ("memory", "1X"),
               ("memory", "99999999999G"), ("recursion", "1.5"),
               ("continuous", "2"), ("signals", "maybe"), ("file", "a%"),
               ("labels", "=x"), ("service", "a\nb"), ("roots", "auto:never"),
               ("roots", "no_such_function")]
        for name, value in bad:
            line, = self.script("serve=1", quiet=False, **{name: value})
            self.assertIn(f"CTXPROF_{name.upper()}", line)
        self.assertEqual(self.requests(), len(bad))


class Signals(scenarios.ScriptCase):
    def test_a_fatal_signal_writes_the_profile_and_kills(self):
        for number in signal.SIGTERM, signal.SIGINT:
            process = self.waiting("serve=3 wait")
            process.send_signal(number)
            self.assertEqual(process.wait(), -number)
        self.assertEqual(self.requests(), 6)

    def test_the_smallest_stack_is_enough(self):
        self.script("grow=12 small-stack=15", status=-15, recursion="unlimited")
        self.assertEqual(self.requests(), 1)

    def test_it_can_be_switched_off(self):
        self.script("serve=1 raise=15", status=-15, signals="Off")
        self.script("serve=1 exit-dump=0 raise=15", status=-15)
        self.assertEqual(self.files(), [])

    def test_the_program_cannot_tell(self):
        static = scenarios.TOOLCHAINS["-O3, static, GNU ld"]
        for toolchain in scenarios.DEFAULT, static:
            self.program = scenarios.build(scenarios.SCRIPT, toolchain=toolchain)
            for steps, said in (
                    ("handle handle=own raise=15 handle=default handle",
                     "default default TERM mine default"),
                    ("handle=once handle raise=15 handle",
                     "default mine TERM default"),
                    ("handle=iso raise=15 handle", "default TERM default")):
                self.assertEqual(
                    self.script(f"{steps} serve=1 raise=15", status=-15),
                    said.split())
        self.assertEqual(self.requests(), 6)

    def test_an_ignored_signal_stays_ignored(self):
        done = support.run(
            self.program, "handle", "raise=15", cwd=self.dir,
            preexec_fn=lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN))
        self.assertEqual(done.stdout, "ignored\n")


class Interval(scenarios.ScriptCase):
    def test_parent_and_child_write_while_they_run(self):
        self.spool.mkdir()
        process = self.waiting("serve=1 fork serve=2 wait", interval="20ms")
        support.wait_until(lambda: self.requests() == 3, "both have written")
        process.communicate()
        self.assertEqual(self.requests(), 5)

    def test_its_thread_does_not_keep_the_process_alive(self):
        self.script("serve=1 pthread-exit", interval="50ms")
        self.assertEqual(self.requests(), 1)

    def test_no_thread_starts_unasked(self):
        process = self.waiting("serve=1 wait", roots="auto", continuous=1)
        self.assertEqual(len(os.listdir(f"/proc/{process.pid}/task")), 1)

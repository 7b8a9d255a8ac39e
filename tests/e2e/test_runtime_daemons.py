"""However a process ends or confines itself, it is unharmed and counted."""

import functools
import os
import resource
import shutil
import signal
import subprocess
import unittest

import rawprofile
import scenarios
import support
import workloads

SOURCE = support.PROGRAMS / "runtime" / "daemon.c"
COMPILER = support.BUILD / "bin" / "ctxprof-cc"

needs_root = unittest.skipUnless(os.getuid() == 0, "only root can be confined")


@functools.cache
def can_unshare():
    return not support.run("unshare", "-mpf", "true", status=None).returncode


@functools.cache
def build(*flags):
    return workloads.cached(
        "daemon", [COMPILER, "-O1", "-D_GNU_SOURCE", SOURCE, "-lseccomp", *flags],
        [support.RUNTIME, *support.BUILD.glob("lib/ctxprof/*.so")])


class DaemonCase(scenarios.ScriptCase):
    def setUp(self):
        support.TestCase.setUp(self)
        self.spool = self.dir / "spool"
        self.program = build()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def calls(self, function="work"):
        return rawprofile.read(*self.spool.rglob("*.ctxraw")).entries(function)

    def assert_writes_while_it_runs(self, steps):
        self.waiting(f"{steps} work=2 wait", interval="10ms")
        support.wait_until(lambda: rawprofile.read(*(
            path for path in self.spool.rglob("*.ctxraw")
            if b"CTXRAW" in path.read_bytes()[:8])).entries("work") == 2,
            "it has written")

    def assert_counts(self, steps, calls, status=0, **settings):
        with self.subTest(steps, **settings):
            shutil.rmtree(self.spool, ignore_errors=True)
            self.script(steps, status=status, **settings)
            self.assertEqual(self.calls(), calls)

    def stored_calls(self):
        self.ingest("watch", "--once", self.spool)
        function, = self.query_json("--name", "work")["functions"]
        return function["entries"]

    def assert_loss_is_known(self, sign):
        self.ingest("watch", "--once", self.spool, status=None)
        self.assertIn(sign, self.query("rejects").stdout)


class Ends(DaemonCase):
    CALLS = "_exit _Exit pointer quick_exit exit_group exit execl execvp fexecve"

    def test_calls_that_end_the_process(self):
        for self.program in build(), build("-static"):
            for end in self.CALLS.split():
                self.assert_counts(f"work=1 fork=2 work=2 end={end} work=4 end={end}", 7)
            self.assert_counts("work=1 daemon work=2", 3)
            self.assert_counts("work=1 no-exec=/none work=2", 3)
            self.assert_counts("work=1 spawn=/bin/true spawn=/none work=2", 3)

    def test_a_sampling_build(self):
        self.program = build("--ctxprof-sample=1", "--ctxprof-root=work", "-flto=thin")
        self.assert_counts("work=3 sandbox=deny-list end=execl", 3)

    def test_a_library_under_a_plain_program(self):
        library = build("-shared", "-fPIC", "-Dmain=enter")
        for end in "_exit", "execl":
            support.run("python3", "-c", f"""if 1:
                import ctypes
                words = [ctypes.create_string_buffer(word)
                         for word in (b"", b"work=3", b"end={end}")]
                ctypes.CDLL("{library}").enter(3, (ctypes.c_void_p * 3)(
                    *map(ctypes.addressof, words)))
                """, env=self.environment({}))
        self.assertEqual(self.calls(), 6)

    def test_signals(self):
        for name in "HUP QUIT USR1 PIPE ALRM XCPU SEGV RTMIN".split():
            number = getattr(signal, f"SIG{name}")
            self.assert_counts(f"work=3 end={number}", 3, status=-number)
        self.assert_counts("work=3 end=abort", 3, status=-signal.SIGABRT)
        self.assert_counts("work=3 end=handled-abort", 3, status=-signal.SIGABRT)
        self.assert_counts("work=3 end=fault", 3, status=-signal.SIGSEGV)
        self.assert_counts("work=3 end=small-stack", 3, status=signal.SIGUSR1)

    def test_no_live_file_is_left_or_lost(self):
        self.assert_counts("work=1 fork=2 work=2 end=execl daemon end=_exit", 3, continuous=1)
        for path in self.spool.iterdir():
            self.assertLess(path.stat().st_size, 16 << 10)
        self.assert_counts("work=1 no-exec=/none work=2 end=9", 3, status=-9, continuous=1)

    def test_calls_that_are_meant_for_llvm(self):
        self.assert_counts("work=1 llvm=dump work=2 llvm=reset work=4", 5)
        self.assert_counts("work=1 llvm=reset work=2 llvm=a-%4m%c.profraw "
                           "llvm=dump work=4 end=_exit", 0)
        path, = self.spool.glob("a-*.profraw")
        self.assertEqual(rawprofile.read(path).entries("work"), 2)

    def test_the_directory_of_the_link_outlives_the_environment(self):
        self.program = build('--ctxprof-dir=a "spool\\')
        self.script("work=1 restart=work=2")
        self.assertEqual(self.calls(), 1)
        self.spool = self.dir / 'a "spool\\'
        self.assertEqual(self.calls(), 2)


class Forks(DaemonCase):
    """Children of a process with 8,191 contexts of `spread`."""

    def test_each_counts_only_its_own_work(self):
        def paths(steps, **settings):
            shutil.rmtree(self.spool, ignore_errors=True)
            self.script(steps, recursion="unlimited", **settings)
            counts = rawprofile.read(self.spool).paths(scenarios.names_in(SOURCE))
            return {path: count for path, count in counts.items()
                    if path.count("/") > 1 and ("spread" in path or "/work" in path)}

        expected = paths("grow=12 grow=3 work=1 grow=12 grow=13 grow=5 work=2 grow=2")
        steps = ("grow=12 fork=3 grow=3 work=1 end=execl fork=7 grow=12 fork=2 "
                 "grow=13 end=_exit fork=1 end=_exit end=_exit fork=5 fork=2 "
                 "grow=5 end=_exit work=2 end=_exit grow=2")
        self.assertGreater(len(expected), 16383)
        self.assertTrue(paths(steps) == expected)
        self.assertTrue(paths(steps, continuous=1) == expected)

    def test_a_child_is_safe_from_a_crash(self):
        self.script("grow=12 fork=3 no-exec=/none grow=4 end=9", status=90,
                    recursion="unlimited", continuous=1)
        self.assertEqual(self.calls("spread"), 8191 + 31)

    def test_the_cost_does_not_follow_the_parent(self):
        def faults_of_a_child(levels, **settings):
            def faults(children):
                before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
                self.script(f"grow={levels} " + "run=/bin/true " * children,
                            recursion="unlimited", **settings)
                return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before
            return (faults(5) - faults(1)) / 4

        # The larger tree has 3,000 pages more.
        for settings in {}, {"continuous": 1}:
            self.assertLess(faults_of_a_child(16, **settings),
                            faults_of_a_child(13, **settings) + 200)


class Descriptors(DaemonCase):
    def test_a_complaint_goes_only_to_standard_error(self):
        self.spool.touch()
        self.script("work=1 close=0 database=data")
        self.assertEqual((self.dir / "data").read_text(), "header")

    def test_limits(self):
        for limit in "leak", "files", "size":
            self.assert_counts(f"work=1 limit={limit} work=2", 3)

    def test_nothing_is_writable_by_everybody(self):
        self.script("umask=0 work=1 sandbox=bare", file="a/b.ctxraw")
        self.script("umask=0 work=1")
        for path in self.spool, *self.spool.rglob("*"):
            self.assertFalse(path.stat().st_mode & 0o002, path)


class Sandboxes(DaemonCase):
    def test_the_host_is_unharmed_and_counted(self):
        for settings in {}, {"continuous": 1}, {"interval": "1ms"}:
            for kind in "bare", "errno", "signals", "deny-list", "landlock":
                with self.subTest(kind, **settings):
                    shutil.rmtree(self.spool, ignore_errors=True)
                    self.assertEqual(
                        self.script(f"work=1 sandbox={kind} work=2 grow=12 say=done",
                                    recursion="unlimited", **settings), ["done"])
                    self.assertEqual((self.calls(), self.calls("spread")), (3, 8191))
            self.assert_counts("work=1 sandbox=allow-list work=2", 3, **settings)
            self.assert_counts("work=1 sandbox=strict work=2 end=exit", 3, **settings)
            self.assert_counts("work=1 sandbox=threads thread=2 thread=4", 7, **settings)
            self.assert_counts("work=1 sandbox=forks fork=2 work=2 end=_exit "
                               "fork=2 work=4 end=_exit work=8", 15, **settings)

    def test_the_store_takes_the_outbox_at_the_end(self):
        process = self.waiting("work=1 sandbox=forks fork=2 work=2 end=_exit wait work=4")
        self.ingest("watch", "--once", self.spool)
        process.communicate()
        self.assertEqual(self.stored_calls(), 7)
        self.assertEqual(list(self.spool.rglob("*.ctxraw")), [])

    def test_a_filter_that_allows_all_we_need_changes_nothing(self):
        self.assert_writes_while_it_runs("sandbox=deny-list")

    def test_a_signal_kills_as_it_would_have(self):
        def terminate(kind):
            process = self.waiting(f"work=1 sandbox={kind} work=2 wait")
            process.terminate()
            self.assertEqual(process.wait(), -signal.SIGTERM)

        terminate("signals")
        self.assertEqual(self.stored_calls(), 3)
        terminate("bare")
        self.assert_loss_is_known("are lost")

    def test_all_system_calls_of_the_runtime_are_listed(self):
        if not support.can_trace():
            self.skipTest("processes cannot be traced here")
        trace, calls = self.dir / "trace", set()
        for settings in {"continuous": 1, "interval": "1ms"}, {"file": "%h%m.ctxraw"}:
            support.run("strace", "-fo", trace, self.program,
                        *"wait work=1 llvm=dump llvm=reset grow=14 fork=2 work=1 end=_exit".split(),
                        input="", env=self.environment(settings | {"recursion": 20}))
            lines = trace.read_text().partition("waiting")[2].splitlines()[1:]
            calls |= {line.split()[1].partition("(")[0] for line in lines if "(" in line.split()[1]}
        listed = (support.ROOT / "runtime" / "filter.c").read_text()
        self.assertEqual([call for call in calls - {"exit_group", "brk"}
                          if f"SYS_{call}," not in listed], [])


@needs_root
class Users(DaemonCase):
    def test_a_worker_that_gives_up_root(self):
        for mode in 0o755, 0o700:
            self.dir.chmod(mode)
            for how in "", "effective", "all":
                self.assert_counts(f"work=1 fork=3 user={how} work=2 end=_exit work=4", 7)
            self.assert_counts("work=1 user close=3 work=2 fork work=4", 11)
            self.assert_counts("work=1 user fork=2 work=2 end=_exit work=4 end=9", 7, status=-9, continuous=1)
            self.assertEqual(self.stored_calls(), 7)
            shutil.rmtree(self.db)

    def test_it_goes_on_writing(self):
        self.assert_writes_while_it_runs("user")

    def test_a_jail(self):
        jail = self.dir / "jail"
        jail.mkdir()
        for settings in {}, {"interval": "1ms"}:
            self.assert_counts("work=1 root=jail close=3 user fork=2 work=2 end=_exit work=4", 7, **settings)
        self.assertEqual(list(jail.iterdir()), [])

    def test_no_folder_stays_open_in_a_jail(self):
        (self.dir / "jail").mkdir()
        process = self.waiting("root=jail user wait")
        for fd in os.listdir(f"/proc/{process.pid}/fd"):
            self.assertFalse(os.path.isdir(f"/proc/{process.pid}/fd/{fd}"))

    def test_a_spool_within_the_jail_is_used(self):
        self.dir.chmod(0o755)
        self.assert_writes_while_it_runs("root=. user")

    def test_an_outbox_grows(self):
        (self.dir / "jail").mkdir()
        self.script("root=jail " + "work=1 llvm=dump " * 4000)
        self.assertGreater(sum(path.stat().st_size for path in self.spool.iterdir()), 4200 << 10)
        self.assertEqual(self.stored_calls(), 4000)


class Containers(DaemonCase):
    def in_namespace(self, script, status=0):
        if not can_unshare():
            self.skipTest("there are no namespaces here")
        return support.run(
            "unshare", "-m", "bash", "-ec", script, cwd=self.dir, status=status,
            env=self.environment({}) | {"PROGRAM": self.program,
                                        "RAWTEXT": rawprofile.RAWTEXT,
                                        "INGEST": support.INGEST})

    def test_the_first_process_is_stopped(self):
        if not can_unshare():
            self.skipTest("there are no namespaces here")
        outer = self.start("unshare", "-pf", self.program, "work=3", "wait",
                           env=self.environment({}), stdin=subprocess.PIPE,
                           stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        outer.stdout.readline()
        with open(f"/proc/{outer.pid}/task/{outer.pid}/children") as children:
            first = int(children.read())
        os.kill(first, signal.SIGTERM)
        os.kill(first, signal.SIGKILL)
        outer.wait()
        self.assertEqual(self.calls(), 3)

    def test_a_live_file_on_overlayfs_is_seen_to_be_in_use(self):
        done = self.in_namespace("""
            mkdir layers spool
            mount -t tmpfs tmpfs layers
            mkdir layers/{lower,upper,work}
            mount -t overlay overlay spool -o \\
                lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work
            coproc CTXPROF_CONTINUOUS=1 $PROGRAM close=3 work=3 wait end=9
            read <&${COPROC[0]}
            $RAWTEXT spool/* && exit 1
            echo >&${COPROC[1]}
            wait
            $RAWTEXT spool/*""")
        self.assertIn("its process is alive", done.stderr)
        self.assertEqual(rawprofile.Counts(done.stdout).entries("work"), 3)

    def test_a_full_disk_leaves_word(self):
        done = self.in_namespace("""
            mkdir spool
            mount -t tmpfs -o size=4k tmpfs spool
            echo >spool/full
            $PROGRAM work=1
            mv spool/*.ctxraw .""")
        self.assertIn("No space left", done.stderr)
        self.spool = self.dir
        self.assert_loss_is_known(".lost.ctxraw")

    def test_a_page_that_the_disk_refuses_does_not_kill(self):
        # With holes punched in it, a file on a full tmpfs is as on a full btrfs.
        done = self.in_namespace("""
            mkdir spool
            mount -t tmpfs -o size=1m tmpfs spool
            coproc CTXPROF_CONTINUOUS=1 CTXPROF_RECURSION=20 \\
                $PROGRAM work=1 wait grow=9 wait work=2
            read <&${COPROC[0]}
            fallocate --punch-hole -o 32k -l 128k spool/*.ctxraw
            cat /dev/zero >spool/full || true
            echo >&${COPROC[1]}
            read <&${COPROC[0]}
            rm spool/full
            echo >&${COPROC[1]}
            wait
            $RAWTEXT spool/*""")
        counts = rawprofile.Counts(done.stdout)
        self.assertEqual((counts.entries("work"), counts.entries("spread")), (3, 1023))
        self.assertIn("will not all outlive a crash", done.stderr)

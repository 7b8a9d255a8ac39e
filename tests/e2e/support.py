"""What every end-to-end test needs: paths, a scratch folder, commands."""

import functools
import json
import os
import pathlib
import signal
import subprocess
import tempfile
import time
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
PROGRAMS = ROOT / "tests" / "programs"
INGEST = BUILD / "bin" / "ctxprof-ingest"
QUERY = BUILD / "bin" / "ctxprof-query"
RUNTIME = BUILD / "lib" / "libctxprof.a"
SANITIZED = BUILD.name == "sanitized"

# Other projects' sample files; the tests that read them skip without them.
SAMPLES = ROOT.parent / "shared" / "profiles"
needs_samples = unittest.skipUnless(SAMPLES.is_dir(), "no sample profiles")

# A shell's background job ignores SIGINT, and so would the programs under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


def environment(extra=None):
    """The caller's environment, less what steers our programs, plus `extra`."""
    env = {name: value for name, value in os.environ.items()
           if not name.startswith(("CTXPROF_", "MAKE", "MFLAGS",
                                   "LLVM_PROFILE_", "NOTIFY_SOCKET"))}
    return env | {name: str(value) for name, value in (extra or {}).items()}


def run(*command, status=0, env=None, timeout=120, text=True, **options):
    """Runs a command and checks its exit status, unless that is None."""
    command = [str(word) for word in command]
    done = subprocess.run(command, capture_output=True, timeout=timeout,
                          env=environment(env),
                          errors="surrogateescape" if text else None, **options)
    if status is not None and done.returncode != status:
        raise AssertionError(f"{' '.join(command)[:500]}: exit status "
                             f"{done.returncode}, not {status}\n{done.stderr}")
    return done


@functools.cache
def can_trace():
    return run("strace", "true", status=None).returncode == 0


def wait_until(condition, what, timeout=30):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting until {what}")
        time.sleep(0.01)
    return value


class TestCase(unittest.TestCase):
    """Gives each test a folder, `self.dir`, with room for a store."""

    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="ctxprof-test-")
        self.addCleanup(scratch.cleanup)
        self.dir = pathlib.Path(scratch.name)
        self.db = self.dir / "ctxprof.db"

    def ingest(self, *args, db=None, **options):
        return run(INGEST, "--db", db or self.db, *args, **options)

    def query(self, *args, db=None, **options):
        return run(QUERY, "--db", db or self.db, *args, **options)

    def query_json(self, *args, **options):
        return json.loads(self.query(*args, "--json", **options).stdout)

    def inject(self, call, fault, nth, *command, env=None, **options):
        """Runs a command whose nth `call` in each thread meets strace's `fault`.

        Returns the result, and whether it got that far.
        """
        trace = self.dir / "trace"
        if not can_trace():
            self.skipTest("processes cannot be traced here")
        done = run("strace", "-f", "-o", trace, "-e", f"trace=?{call}",
                   "-e", f"inject=?{call}:{fault}:when={nth}", *command,
                   status=None, **options,
                   env={"LSAN_OPTIONS": "detect_leaks=0"} | (env or {}))
        return done, "INJECTED" in trace.read_text() or done.returncode < 0

    def start(self, *command, env=None, **options):
        """Starts a process that is killed when the test ends."""
        process = subprocess.Popen([str(word) for word in command],
                                   env=environment(env), **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

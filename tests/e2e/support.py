"""What every end-to-end test needs: paths, a scratch folder, commands."""

import json
import os
import pathlib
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

# Other projects' sample files; the tests that read them skip without them.
SAMPLES = ROOT.parent / "shared" / "profiles"
needs_samples = unittest.skipUnless(SAMPLES.is_dir(), "no sample profiles")


def environment(extra=None):
    """The caller's environment without its ctxprof settings, plus `extra`."""
    env = {name: value for name, value in os.environ.items()
           if not name.startswith("CTXPROF_")}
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

    def start(self, *command, env=None, **options):
        """Starts a process that is killed when the test ends."""
        process = subprocess.Popen([str(word) for word in command],
                                   env=environment(env), **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

"""Runs the Criterion programs named on the command line and tests/e2e."""

import argparse
import collections
import concurrent.futures
import io
import multiprocessing
import os
import pathlib
import re
import signal
import subprocess
import sys
import time
import unittest

E2E = pathlib.Path(__file__).resolve().parent / "e2e"

# The most that a test, a subtest or a Criterion program may take.
TEST_SECONDS = int(os.environ.get("TEST_SECONDS", 240))
HANGS = f"no end after {TEST_SECONDS} s (TEST_SECONDS sets the limit)"

# `skipped` has each name with its reason; `log` is shown on failure.
Outcome = collections.namedtuple("Outcome", "passed failed skipped log")


def run_unit(program):
    try:
        done = subprocess.run([program, "--tap=-"], capture_output=True,
                              text=True, errors="replace", timeout=TEST_SECONDS)
    except subprocess.TimeoutExpired:
        return Outcome(0, 1, {}, f"{program}: {HANGS}")
    results = re.findall(r"^(?:not )?ok .*", done.stdout, re.M)
    failed = sum(line.startswith("not") for line in results)
    skipped = dict(re.findall(r"^ok - (\S+) .*# SKIP ?(.*)", done.stdout, re.M))
    return Outcome(len(results) - failed - len(skipped),
                   failed or int(done.returncode != 0), skipped, done.stderr)


class Hang(BaseException):
    """Not an Exception, so that no test takes it for an error it expects."""


def give_up(*_):
    raise Hang(HANGS)


def restart_timer():
    """The alarm repeats, since a test's clean-up may hang as well."""
    signal.setitimer(signal.ITIMER_REAL, TEST_SECONDS, 20)


class TimedResult(unittest.TextTestResult):
    def startTest(self, test):
        restart_timer()
        super().startTest(test)

    def addSubTest(self, test, subtest, error):
        if not (error and error[0] is Hang):
            restart_timer()
        super().addSubTest(test, subtest, error)

    def stopTest(self, test):
        restart_timer()
        super().stopTest(test)


def whole_tests(outcomes):
    """A test counts once, however many of its subtests are among these."""
    return {getattr(test, "test_case", test).id(): text for test, text in outcomes}


def run_e2e(module):
    signal.signal(signal.SIGALRM, give_up)
    restart_timer()
    sys.path.insert(0, str(E2E))
    log = io.StringIO()
    suite = unittest.defaultTestLoader.loadTestsFromName(module)
    result = unittest.TextTestRunner(log, resultclass=TimedResult).run(suite)
    signal.setitimer(signal.ITIMER_REAL, 0)
    failed = len(whole_tests(result.failures + result.errors))
    skipped = whole_tests(result.skipped)
    return Outcome(max(0, result.testsRun - failed - len(skipped)), failed,
                   skipped, log.getvalue())


def timed(function, name):
    start = time.monotonic()
    try:
        outcome = function(name)
    except Hang:
        signal.setitimer(signal.ITIMER_REAL, 0)
        outcome = Outcome(0, 1, {}, f"{name}, outside its tests: {HANGS}")
    return name, outcome, time.monotonic() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="WORDS")
    parser.add_argument("programs", nargs="*")
    args = parser.parse_args()

    jobs = [(run_e2e, path.stem) for path in sorted(E2E.glob("test_*.py"))]
    jobs += [(run_unit, program) for program in args.programs]
    words = args.only.split() or [""]
    passed, failed, skipped = 0, 0, {}
    # Tests also sleep and wait for disks, so run more of them than cores.
    with concurrent.futures.ProcessPoolExecutor(os.cpu_count() + 1) as pool:
        futures = [pool.submit(timed, *job) for job in jobs
                   if any(word in job[1] for word in words)]
        for future in concurrent.futures.as_completed(futures):
            name, outcome, seconds = future.result()
            if outcome.failed:
                print(outcome.log)
            count = outcome.passed + outcome.failed + len(outcome.skipped)
            print(f"{'FAIL' if outcome.failed else 'ok':4} {name:40}"
                  f"{count:4} tests {seconds:6.1f} s", flush=True)
            passed += outcome.passed
            failed += outcome.failed
            skipped |= outcome.skipped
        # A worker would wait for ever for a thread that a failed test left.
        if failed:
            for worker in multiprocessing.active_children():
                worker.kill()

    for name, reason in sorted(skipped.items()):
        print(f"skipped {name}: {reason}")
    print(f"{passed} passed, {failed} failed"
          + (f", {len(skipped)} skipped" if skipped else ""))
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main())

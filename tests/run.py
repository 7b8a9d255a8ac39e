"""Runs the Criterion programs named on the command line and tests/e2e."""

import argparse
import concurrent.futures
import io
import os
import pathlib
import re
import signal
import subprocess
import sys
import time
import unittest

E2E = pathlib.Path(__file__).resolve().parent / "e2e"


def run_unit(program):
    """Returns passed, failed, skipped and the text to show on failure."""
    done = subprocess.run([program, "--tap=-"], capture_output=True,
                          text=True, errors="replace")
    results = re.findall(r"^(?:not )?ok .*", done.stdout, re.M)
    failed = sum(line.startswith("not") for line in results)
    skipped = sum("# SKIP" in line for line in results)
    passed = len(results) - failed - skipped
    return passed, failed or int(done.returncode != 0), skipped, done.stderr


def give_up(*_):
    raise TimeoutError("the test hangs")


def run_e2e(module):
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, 1800, 60)
    sys.path.insert(0, str(E2E))
    log = io.StringIO()
    suite = unittest.defaultTestLoader.loadTestsFromName(module)
    result = unittest.TextTestRunner(log).run(suite)
    signal.setitimer(signal.ITIMER_REAL, 0)
    # A test with several failing subtests fails once.
    failed = len({getattr(test, "test_case", test).id()
                  for test, _ in result.failures + result.errors})
    skipped = len(result.skipped)
    passed = max(0, result.testsRun - failed - skipped)
    return passed, failed, skipped, log.getvalue()


def timed(function, name):
    start = time.monotonic()
    return name, function(name), time.monotonic() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="WORD")
    parser.add_argument("programs", nargs="*")
    args = parser.parse_args()

    jobs = [(run_e2e, path.stem) for path in sorted(E2E.glob("test_*.py"))]
    jobs += [(run_unit, program) for program in args.programs]
    totals = [0, 0, 0]
    # Tests also sleep and wait for disks, so run more of them than cores.
    with concurrent.futures.ProcessPoolExecutor(os.cpu_count() + 1) as pool:
        futures = [pool.submit(timed, *job) for job in jobs
                   if args.only in job[1]]
        for future in concurrent.futures.as_completed(futures):
            name, (*counts, log), seconds = future.result()
            if counts[1]:
                print(log)
            print(f"{'FAIL' if counts[1] else 'ok':4} {name:40}"
                  f"{sum(counts):4} tests {seconds:6.1f} s", flush=True)
            totals = [a + b for a, b in zip(totals, counts)]

    passed, failed, skipped = totals
    print(f"{passed} passed, {failed} failed"
          + (f", {skipped} skipped" if skipped else ""))
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main())

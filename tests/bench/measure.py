"""Timing and reporting for the benchmarks."""

import collections
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "e2e"))
import support

Usage = collections.namedtuple("Usage", "wall cpu peak_mib")


def scratch(name):
    """An empty folder on the disk that holds the build."""
    path = support.BUILD / "bench" / name
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


def once(*command, env=None, **options):
    """Runs a command, which must succeed, and returns what it used.

    Linux counts this interpreter's memory, about 10 MiB, as the floor of a
    child's peak.
    """
    command = [str(word) for word in command]
    options.setdefault("stdout", subprocess.DEVNULL)
    options.setdefault("stderr", subprocess.DEVNULL)
    env = support.environment(env)
    start = time.perf_counter()
    process = subprocess.Popen(command, env=env, **options)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command[:8])
    return Usage(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def side_by_side(*contenders, rounds=5):
    """Calls functions that return a Usage in turn; gives each one's median."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [Usage(*map(statistics.median, zip(*runs))) for runs in zip(*results)]


def seconds(value):
    for unit, size in (("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if value >= size:
            return f"{value / size:.3g} {unit}"
    return f"{value * 1e9:.3g} ns"


def report(work, ours, peer="", result="", target="", met=None):
    """Prints one row of the table in docs/performance.md."""
    verdict = {None: "", True: "met", False: "**missed**"}[met]
    print(f"| {work} | {ours} | {peer} | {result} | {target} | {verdict} |",
          flush=True)


def report_faster(work, ours, peer, target):
    """Reports two times, where ours is to be `target` times as fast."""
    report(work, seconds(ours), seconds(peer), f"{peer / ours:.1f}x faster",
           f"{target}x", peer / ours >= target)


def report_within(work, ours, floor, target):
    """Reports two times, where ours is to be at most `target` times `floor`."""
    report(work, seconds(ours), seconds(floor), f"{ours / floor:.2f}x as long",
           f"at most {target}x", ours / floor <= target)

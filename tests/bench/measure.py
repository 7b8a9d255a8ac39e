"""Timing and reporting for the benchmarks."""

import collections
import contextlib
import functools
import operator
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "e2e"))
import support

Usage = collections.namedtuple("Usage", "wall cpu peak_mib", defaults=(0, 0))


class Median(float):
    """The median of some runs, which keeps their values."""

    def __new__(cls, values):
        values = list(values)
        self = super().__new__(cls, statistics.median(values))
        self.values = values
        return self


def combine(function, *medians):
    """The median of `function`, applied to the runs of each round."""
    return Median(map(function, *(median.values for median in medians)))


def ratio(ours, theirs):
    if not isinstance(ours, Median) or not isinstance(theirs, Median):
        return ours / theirs
    return combine(operator.truediv, ours, theirs)


def mean(medians):
    """The geometric mean, taken in each round."""
    return combine(lambda *values: statistics.geometric_mean(values), *medians)


def scratch(name):
    """An empty folder on the disk that holds the build."""
    path = support.BUILD / "bench" / name
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


def once(*command, env=None, **options):
    """Runs a command, which must succeed, and returns what it used.

    Linux counts this interpreter's memory as the floor of a child's peak, so a
    small one needs peak_mib().
    """
    command = [str(word) for word in command]
    options.setdefault("stdout", subprocess.DEVNULL)
    env = support.environment(env)
    with tempfile.TemporaryFile("w+", errors="replace") as messages:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=env, stderr=messages, **options)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            messages.seek(0)
            raise AssertionError(f"{' '.join(command)[:500]}: exit status "
                                 f"{process.returncode}\n{messages.read()}")
    return Usage(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def command(*words, **options):
    """A contender for side_by_side()."""
    return functools.partial(once, *words, **options)


@contextlib.contextmanager
def processors(count):
    """Confines the processes that start meanwhile."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def peak_mib(*command, **options):
    """A command's peak memory, which as our own child would include ours."""
    done = support.run("time", "-f%M", *command, timeout=600, **options)
    return int(done.stderr.split()[-1]) / 1024


def side_by_side(*contenders, rounds=5):
    """Calls functions that return a Usage in turn; gives each one's Medians."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [Usage(*map(Median, zip(*runs))) for runs in zip(*results)]


def deviation(median):
    """Half the distance between the quartiles."""
    low, _, high = statistics.quantiles(median.values, method="inclusive")
    return (high - low) / 2


def spread(value):
    return f" ±{deviation(value) / value:.0%}" if isinstance(value, Median) else ""


def times(value):
    digits = 2 if value < 3 else 1 if value < 30 else 0
    return f"{value:.{digits}f}x{spread(value)}"


def span(values, show=times):
    """The lowest and the highest of several results."""
    return f"{show(float(min(values)))} to {show(float(max(values)))}"


def seconds(value):
    unit, size = next((unit, size) for unit, size in (
        ("s", 1), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9))
        if abs(value) >= size or unit == "ns")
    return f"{value / size:.3g} {unit}"


def saved(share):
    """A time that is `share` of another, as a gain with its spread in points."""
    return f"{1 - share:.1%} ±{100 * deviation(share):.1f}"


def verdict(target, met):
    return f"target {target}: {'met' if met else 'MISSED'}" if target else ""


def report(work, ours, peer="", result="", target="", met=None):
    """Prints a row of docs/performance.md, which knows it by `work`."""
    print(f"| {work} | {ours} | {peer} | {result} |", flush=True)
    if target:
        print(f"    {verdict(target, met)}", flush=True)


def detail(work, *cells, target="", met=None):
    """Prints a measurement that is not on that page."""
    print(f"    {work}: " + "; ".join(filter(None, (*cells, verdict(target, met)))),
          flush=True)


def report_faster(work, ours, peer, target=0, show=report):
    """Reports two times, where ours is to be `target` times as fast."""
    speed = ratio(peer, ours)
    show(work, seconds(ours), seconds(peer),
         f"{times(speed)} as fast" if speed >= 1
         else f"{times(ratio(ours, peer))} as long",
         target=target and f"{target}x as fast", met=speed >= target)


def report_within(work, ours, floor, target):
    """A detail: two times, where ours is to be at most `target` times `floor`."""
    share = ratio(ours, floor)
    detail(work, seconds(ours), seconds(floor), f"{times(share)} as long",
           target=f"{target}x", met=share <= target)


def report_gain(work, ours, peer):
    """Reports two builds' times, given as shares of the plain build's."""
    part = (1 - ours) / (1 - peer)
    report(work, saved(ours), saved(peer), f"{part:.0%} of the gain", "95%",
           1 - ours >= 0.95 * (1 - peer))


def run_parts(*parts):
    """Runs the functions that the command line names, or else all."""
    named = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or named:
        named[name]()


def level(metric, span, mebibytes):
    """Reports whether the last third's peak is within 10% of the middle's."""
    third = len(mebibytes) // 3
    peaks = [max(mebibytes[at:at + third]) for at in (0, third, 2 * third)]
    met = peaks[2] <= 1.1 * peaks[1]
    detail(f"Peak `ctxprof_{metric}` in each third of {span}",
           ", ".join(f"{peak:.1f}" for peak in peaks) + " MiB",
           f"{peaks[2] / peaks[1]:.2f}x in the last", target="level", met=met)
    return met

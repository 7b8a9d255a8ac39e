"""What a sampling build costs, and what its profile is worth.

A full profile of 4,000 requests optimises two builds: clang's, and one by
ctxprof-cc that also counts one request in 100. programs.py has the programs and
the method. The sampling build then serves 4,000 other requests at
CTXPROF_SAMPLE=4, which takes 1,000 samples sooner than its own rate would, and
clang optimises a third build with those.
"""

import re
import statistics

import measure
import pgo
import programs
import support
from programs import CLANG, CTXPROF_CC, PROGRAMS, Build

SAMPLES = 1000


def edge_overlap(*profiles):
    text = support.run("llvm-profdata-22", "overlap", *profiles).stdout
    return float(re.search(r"Edge profile overlap: ([\d.]+)%", text)[1]) / 100


def percent(share):
    return f"{share:.1%}"


def report_ratios(work, ratios, target):
    mean = statistics.geometric_mean(ratios)
    measure.report(f"{work} of a sampling build",
                   f"{measure.times(mean)} ({measure.span(ratios)})", "1x", "",
                   f"{target}x", mean <= target)


def report_times(names, *routes):
    """The routes are lists of builds: plain, optimised, sampling and next."""
    costs, full, sampled = [], [], []
    for name, *builds in zip(names, *routes):
        plain, optimised, sampling, following = (
            usage.cpu for usage in programs.time_builds(*builds))
        costs.append(measure.ratio(sampling, optimised))
        full.append(measure.ratio(optimised, plain))
        sampled.append(measure.ratio(following, plain))
        measure.detail(
            PROGRAMS[name].title, f"sampling {measure.times(costs[-1])}",
            f"against plain, the full profile {measure.times(full[-1])}",
            f"the sampled one {measure.times(sampled[-1])}")
    cost = measure.mean(costs)
    measure.report("CPU time at 1 in 100",
                   f"{measure.times(cost)} ({measure.span(costs)})", "1x", "",
                   "1.02x, 1.05x at worst", cost <= 1.02 and max(costs) <= 1.05)
    measure.report_gain(f"Time saved by {SAMPLES:,} samples, beside a full profile",
                        measure.mean(sampled), measure.mean(full))


def start_up():
    ours, plain = measure.side_by_side(*(
        measure.command(programs.tiny(*route), env={
            "CTXPROF_DIR": measure.scratch("spool"), "CTXPROF_SAMPLE": 0})
        for route in ((CTXPROF_CC, "--ctxprof-sample=100"), (CLANG,))), rounds=501)
    added = ours.wall - plain.wall
    measure.detail("Start and exit of a process that takes no sample",
                   f"adds {measure.seconds(added)}", target="100 us",
                   met=added < 1e-4)


def cost_and_worth():
    names, folder = programs.selected(), measure.scratch("sampling")

    def train(builds, suffix, **options):
        return programs.in_parallel(lambda build: programs.train(
            build, folder / f"{build.name}-{suffix}.profdata", **options), builds)

    def with_profiles(profiles, compilers, *flags):
        return [Build(name, compilers, *programs.use(profile), *flags)
                for name, profile in zip(names, profiles)]

    plain = [Build(name, CLANG) for name in names]
    counting = [Build(name, CTXPROF_CC, pgo.ROOT) for name in names]
    programs.compile_all(plain + counting)
    full = train(counting, "full")

    optimised = with_profiles(full, CLANG)
    sampling = with_profiles(full, CTXPROF_CC, "--ctxprof-sample=100", pgo.ROOT)
    programs.compile_all(optimised + sampling, timed=True)
    sampled = train(sampling, "sampled", seed=2,
                    env={"CTXPROF_SAMPLE": programs.TRAINING // SAMPLES})
    following = with_profiles(sampled, CLANG)
    programs.compile_all(following)

    report_times(names, plain, optimised, sampling, following)
    overlaps = list(map(edge_overlap, full, sampled))
    sizes = [ours.code_size() / theirs.code_size()
             for ours, theirs in zip(sampling, optimised)]
    compiles = list(map(programs.compile_ratio, sampling, optimised))
    for name, overlap, size, time in zip(names, overlaps, sizes, compiles):
        measure.detail(PROGRAMS[name].title, f"overlap {percent(overlap)}",
                       f"code {measure.times(size)}",
                       f"compile time {measure.times(time)}")
    measure.report(f"Overlap of {SAMPLES:,} samples with the full profile",
                   measure.span(overlaps, percent), target="95%",
                   met=min(overlaps) >= 0.95)
    report_ratios("Code", sizes, 2.5)
    report_ratios("Compile time", compiles, 2.2)


if __name__ == "__main__":
    measure.run_parts(cost_and_worth, start_up)

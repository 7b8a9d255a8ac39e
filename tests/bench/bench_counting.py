"""What counting every context costs, beside ordinary PGO's instrumentation.

Ours is built by ctxprof-cc, with the root `handle_request`. programs.py has the
programs and the method. Compile time is the CPU time of one build of each file.
"""

import statistics

import measure
import pgo
import programs
import support
from programs import CLANG, CTXPROF_CC, PROGRAMS

ROUTES = {
    "plain": (CLANG,),
    "ours": (CTXPROF_CC, pgo.ROOT),
    "ordinary": (CLANG, "-fprofile-generate"),
    "atomic": (CLANG, "-fprofile-generate", "-fprofile-update=atomic"),
}


def compiled(*routes, timed=False):
    """Each program's builds by the given routes."""
    found = {name: [programs.Build(name, *ROUTES[route]) for route in routes]
             for name in programs.selected()}
    programs.compile_all(sum(found.values(), []), timed)
    return found.items()


def compile_time():
    ratios = []
    for name, pair in compiled("ours", "ordinary", timed=True):
        ratios.append(programs.compile_ratio(*pair))
        measure.detail(PROGRAMS[name].title, measure.times(ratios[-1]))
    mean = statistics.geometric_mean(ratios)
    measure.report("Compile time",
                   f"{measure.times(mean)} ({measure.span(ratios)})", "1x", "",
                   "1.2x", mean <= 1.2)


def run_time():
    ours, theirs = [], []
    for name, each in compiled("plain", "ours", "ordinary"):
        plain, counting, ordinary = programs.time_builds(*each)
        ours.append(measure.ratio(counting.cpu, plain.cpu))
        theirs.append(measure.ratio(ordinary.cpu, plain.cpu))
        measure.detail(
            PROGRAMS[name].title, measure.times(ours[-1]),
            f"ordinary {measure.times(theirs[-1])}",
            f"plain {measure.seconds(plain.cpu)}")
    mean, their_mean = measure.mean(ours), measure.mean(theirs)
    against = measure.ratio(mean, their_mean)
    measure.report("CPU time, as a multiple of the plain build's",
                   f"{measure.times(mean)} ({measure.span(ours)})",
                   f"{measure.times(their_mean)} ({measure.span(theirs)})",
                   f"{measure.times(against)} as long",
                   "1.4x, 1.6x at worst; 1.1x as long",
                   mean <= 1.4 and max(ours) <= 1.6 and against <= 1.1)


def memory():
    if not programs.wanted("duktape"):
        return
    pair = [programs.Build("duktape", *ROUTES[route])
            for route in ("ours", "ordinary")]
    programs.compile_all(pair)
    folder = measure.scratch("spool")
    ours, ordinary = (
        measure.peak_mib(build.link(), 1, PROGRAMS["duktape"].requests,
                         cwd=folder, env={"CTXPROF_DIR": folder})
        for build in pair)
    measure.report("Peak memory of Duktape", f"{ours:.0f} MiB",
                   f"{ordinary:.0f} MiB", "", "21 MiB", ours <= 21)


def two_threads():
    ratios = []
    for name, pair in compiled("ours", "atomic"):
        ours, atomic = programs.time_builds(*pair, threads=2, share=0.5, runs=3)
        ratios.append(measure.ratio(atomic.wall, ours.wall))
        measure.detail(PROGRAMS[name].title, measure.seconds(ours.wall),
                       f"atomic {measure.seconds(atomic.wall)}",
                       f"{measure.times(ratios[-1])} as fast")
    mean = measure.mean(ratios)
    measure.report("Two threads in the same functions, beside "
                   "`-fprofile-update=atomic`", "", "",
                   f"{measure.times(mean)} as fast ({measure.span(ratios)})",
                   "2x", mean >= 2)


def tiny_program():
    """Code is all that is mapped read-only: `size` calls it text."""
    tiny = [programs.tiny(CLANG), programs.tiny(CTXPROF_CC),
            programs.tiny(CLANG, "-fprofile-generate")]
    plain, *sizes = (int(support.run("size", path).stdout.split()[6])
                     for path in tiny)
    ours, ordinary = ((size - plain) / 1000 for size in sizes)
    measure.report("Code added to a tiny program", f"{ours:.0f} KB",
                   f"{ordinary:.0f} KB", "", "250 KB", ours <= 250)

    folder = measure.scratch("spool")
    plain, ours, ordinary = (usage.wall for usage in measure.side_by_side(
        *(measure.command(path, cwd=folder) for path in tiny), rounds=201))
    measure.detail("Its start and exit", f"adds {measure.seconds(ours - plain)}",
                   f"ordinary {measure.seconds(ordinary - plain)}", target="1 ms",
                   met=ours - plain < 1e-3)


if __name__ == "__main__":
    measure.run_parts(compile_time, run_time, memory, two_threads, tiny_program)

"""The runtime beside LLVM 22's, on the same object files.

Overhead is CPU time beyond the uninstrumented build's, the median of
interleaved runs. Ours includes writing the profile at exit; LLVM's does not,
and on two threads LLVM records only one at a time. "Empty hooks" is the same
code with hooks that return at once: the floor for any runtime.

The dump is Duktape with recursion unfolded, so that both runtimes hold the same
contexts: ctxprof_write() against fetch with PGOCtxProfileWriter, each to a file.
Start-up is wall time of a tiny program. Decoding is in one thread, from memory.
"""

import statistics
import sys

import measure
import rawprofile
import scenarios
import support
import workloads

REQUESTS = {"duktape": 200, "json": 1000}
TITLES = {"duktape": "Duktape", "json": "nlohmann/json"}
UNFOLDED = {"CTXPROF_RECURSION": "unlimited", "CTXPROF_MEMORY": "8G"}
SPOOL = measure.scratch("runtime")


def runner(*command, **env):
    return lambda: measure.once(*command, env={"CTXPROF_DIR": SPOOL, **env})


def overhead():
    llvm = (workloads.helper("llvm_start.c"), *workloads.llvm_runtime())
    empty = (workloads.helper("empty_hooks.c"),)
    shares, floors = [], []
    for name, requests in REQUESTS.items():
        programs = [workloads.program(name, flags=(), link=()),
                    workloads.program(name),
                    workloads.program(name, link=llvm),
                    workloads.program(name, link=empty)]
        for threads in 1, 2:
            plain, ours, theirs, floor = measure.side_by_side(
                *(runner(program, threads, requests) for program in programs),
                rounds=5)
            shares.append((ours.cpu - plain.cpu) / (theirs.cpu - plain.cpu))
            floors.append(ours.cpu / floor.cpu)
            measure.report(
                f"{TITLES[name]} on {threads} thread{'s' * (threads > 1)}, "
                "as a multiple of the plain build",
                f"{ours.cpu / plain.cpu:.2f}x",
                f"{theirs.cpu / plain.cpu:.2f}x; empty hooks "
                f"{floor.cpu / plain.cpu:.2f}x",
                f"{shares[-1]:.2f} of LLVM's added time; "
                f"{floors[-1]:.2f}x empty hooks")
            if (name, threads) == ("duktape", 1):
                memory = ours.peak_mib, theirs.peak_mib
    share, floor = map(statistics.geometric_mean, (shares, floors))
    measure.report("Added time, geometric mean", "", "",
                   f"{share:.2f} of LLVM's", "at most 0.5", share <= 0.5)
    measure.report("Time against empty hooks, geometric mean", "", "",
                   f"{floor:.2f}x as long", "at most 1.25x", floor <= 1.25)
    measure.report("Peak memory of Duktape", f"at most {memory[0]:.0f} MiB",
                   f"{memory[1]:.0f} MiB", "", "under 32 MiB", memory[0] < 32)


def flat():
    no_root = ("-mllvm", "-profile-context-root=none")
    for name, requests in REQUESTS.items():
        outside, under = measure.side_by_side(
            runner(workloads.program(name, flags=no_root), 1, requests),
            runner(workloads.program(name), 1, requests))
        measure.report_within(f"{TITLES[name]} flat, beside under a root",
                              outside.cpu, under.cpu, 1.0)


def dump():
    ours = workloads.program("duktape", link=(
        workloads.helper("timed_write.c"), support.RUNTIME))
    theirs = workloads.program("duktape", link=(
        *workloads.llvm_writer(), *workloads.llvm_runtime()))
    raw, ctxp = SPOOL / "dump.ctxraw", SPOOL / "dump.ctxp"

    def timed(program):
        def once():
            (raw if program is ours else ctxp).unlink(missing_ok=True)
            done = support.run(program, 1, 30, env={
                "CTXPROF_FILE": raw, "CTXP": ctxp, **UNFOLDED})
            return measure.Usage(float(done.stderr.split()[-1]), 0, 0)
        return once

    times = measure.side_by_side(timed(ours), timed(theirs), rounds=7)
    contexts = sum(node.kind <= rawprofile.FLAT
                   for node in rawprofile.read(raw).nodes)
    measure.report_faster(f"Dump {contexts:,} contexts", times[0].wall,
                          times[1].wall, 2)
    sizes = raw.stat().st_size, ctxp.stat().st_size
    measure.report("Size of that dump, beside CTXP",
                   *(f"{size / 1024:,.0f} KiB" for size in sizes),
                   f"{sizes[1] / sizes[0]:.1f}x smaller", "4x",
                   sizes[1] >= 4 * sizes[0])


def start_up():
    source = scenarios.FOLDER / "basic_tree.c"
    plain = scenarios.link(
        "plain", scenarios.compile_source(source, instrument=False),
        toolchain=scenarios.DEFAULT._replace(runtime=None))
    ours, floor = measure.side_by_side(runner(scenarios.build(source)),
                                       runner(plain), rounds=201)
    added = ours.wall - floor.wall
    measure.report("Start-up and exit of a tiny program, beside a plain build",
                   measure.seconds(ours.wall), measure.seconds(floor.wall),
                   f"adds {measure.seconds(added)}", "under 1 ms", added < 1e-3)


def targets():
    program = scenarios.build(scenarios.FOLDER / "indirect_targets.c")
    runs = [[float(line.split()[2]) * 1e-9 for line in support.run(
        program, env={"CTXPROF_DIR": SPOOL}).stdout.splitlines()]
        for _ in range(9)]
    one, _, many = map(statistics.median, zip(*runs))
    measure.report_within("A call with 200 targets, beside one target", many,
                          one, 3)


def decode():
    tiny = scenarios.build(scenarios.FOLDER / "basic_tree.c")
    for name, command, env in (
            ("real", (workloads.program("duktape"), 1, 8), {}),
            ("tiny", (tiny,), {})):
        path = SPOOL / f"{name}.ctxraw"
        support.run(*command, env={"CTXPROF_FILE": path, **env})
        nodes, counters, seconds = support.run(
            support.BUILD / "test" / "raw_decode", path).stdout.split()
        measure.report(f"Check and decode a raw profile of {int(nodes):,} nodes "
                       f"and {int(counters):,} counters",
                       measure.seconds(float(seconds)))


if __name__ == "__main__":
    for part in overhead, flat, targets, dump, start_up, decode:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()

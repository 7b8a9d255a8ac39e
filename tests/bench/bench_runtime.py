"""Programs instrumented by hand: our runtime and LLVM 22's, on the same objects.

They run on one thread, since LLVM's records only one at a time. Ours folds
recursion and writes its profile at exit; LLVM's does neither.

The dump is Duktape with recursion unfolded, so that both runtimes hold the same
contexts: ctxprof_write() against fetch with PGOCtxProfileWriter, each to a file.
"""

import measure
import programs
import rawprofile
import support
import workloads

UNFOLDED = {"CTXPROF_RECURSION": "unlimited", "CTXPROF_MEMORY": "8G"}
SPOOL = measure.scratch("runtime")


def overhead():
    llvm = (workloads.helper("llvm_start.c"), *workloads.llvm_runtime())
    ours, theirs = [], []
    for name in workloads.SOURCES:
        program = programs.PROGRAMS[name]
        plain, *others = measure.side_by_side(*(
            measure.command(executable, 1, program.requests,
                            env={"CTXPROF_DIR": SPOOL})
            for executable in (workloads.program(name, flags=(), link=()),
                               workloads.program(name),
                               workloads.program(name, link=llvm))))
        for ratios, usage in zip((ours, theirs), others):
            ratios.append(measure.ratio(usage.cpu, plain.cpu))
        measure.detail(program.title, measure.times(ours[-1]),
                       f"LLVM's {measure.times(theirs[-1])}")
    ours, theirs = measure.mean(ours), measure.mean(theirs)
    share = measure.combine(lambda a, b: (a - 1) / (b - 1), ours, theirs)
    measure.report("CPU time when instrumented by hand, beside LLVM's contextual "
                   "runtime", measure.times(ours), measure.times(theirs),
                   f"{measure.times(share)} the added time", "0.5x", share <= 0.5)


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
            return measure.Usage(float(done.stderr.split()[-1]))
        return once

    times = measure.side_by_side(timed(ours), timed(theirs), rounds=7)
    contexts = sum(node.kind <= rawprofile.FLAT
                   for node in rawprofile.read(raw).nodes)
    measure.report_faster(f"Dump {contexts:,} contexts", times[0].wall,
                          times[1].wall, 2, measure.detail)
    sizes = raw.stat().st_size, ctxp.stat().st_size
    measure.detail("Its size, compressed, beside CTXP",
                   *(f"{size / 1024:,.0f} KiB" for size in sizes),
                   target="4x smaller", met=sizes[1] >= 4 * sizes[0])


if __name__ == "__main__":
    measure.run_parts(overhead, dump)

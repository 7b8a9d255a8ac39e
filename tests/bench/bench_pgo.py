"""What a contextual profile gains, and what ctxprof-cc costs.

Each program is trained on 200 requests of seed 1, once under ctxprof-cc and
once under -fprofile-generate, and rebuilt with -fprofile-use. The order of the
functions in memory is worth a tenth of the gain either way, so each build is
linked in eight random orders. They all take turns on three other seeds. A
build's time is the sum, over orders and seeds, of its least CPU time, and its
gain is the time that it saves against plain -O2.

Our profile also goes in as CTXP through -use-ctx-profile, which needs ThinLTO
and so is compared with a ThinLTO build. Those two are linked once.

Compile time is the CPU time of compiling a program's sources with ctxprof-cc,
against clang with the instrumentation alone and against plain clang. The small
files are our own store/, with dependency files, where starting clang is a third
of a compile.
"""

import concurrent.futures
import itertools
import os

import measure
import pgo
import support
import workloads

TITLES = {"duktape": "Duktape", "json": "nlohmann/json"}
TRAINING = (1, 200, 1)
TRIALS = [(1, 100, seed) for seed in (11, 12, 13)]
ROUNDS = 4
ORDERS = 8
THIN = ("-flto=thin", "-fuse-ld=lld", "-Qunused-arguments")
SMALL_FILES = dict.fromkeys((support.ROOT / "store").rglob("*.c"),
                            (f"-I{support.ROOT}", "-D_GNU_SOURCE", "-MD"))


def wrapper(name):
    return pgo.CXX if name == "json" else pgo.CC


def build_all(name, folder):
    """The lists of executables, by route."""
    clang = workloads.default_compiler(name)
    db, ours, ctxp = (folder / file for file in ("db", "p.profdata", "p.ctxp"))

    pgo.collect(db, pgo.build_workload(name, folder / "counting", wrapper(name),
                                       pgo.ROOT), *TRAINING)
    pgo.export(db, ours)
    pgo.export(db, ctxp)
    generate = ("-fprofile-generate",)
    theirs = pgo.collect_ordinary(folder / "llvm.profdata",
                                  workloads.program(name, generate, generate),
                                  *TRAINING)

    def shuffled(route, *flags):
        objects, messages = pgo.compile_workload(name, folder / route, clang,
                                                 "-ffunction-sections", *flags)
        assert not messages, messages
        programs = [folder / route / str(1 + order) for order in range(ORDERS)]
        for program in programs:
            support.run(clang, *objects, *workloads.LIBRARIES, "-fuse-ld=lld",
                        "-Wl,-z,keep-text-section-prefix", "-o", program,
                        f"-Wl,--shuffle-sections=.text*={program.name}")
        return programs

    return {
        "plain": shuffled("plain"),
        "ordinary": shuffled("ordinary", f"-fprofile-use={theirs}"),
        "ours": shuffled("ours", f"-fprofile-use={ours}"),
        "thin": [workloads.program(name, THIN, THIN)],
        "ctxp": [pgo.build_workload(
            name, folder / "ctxp", clang, *THIN, "-mllvm",
            f"-use-ctx-profile={ctxp}",
            link=[f"-Wl,-mllvm,-use-ctx-profile={ctxp}"])],
    }


def report_gains(title, programs):
    runs = {(program, trial): [] for trial in TRIALS
            for turn in itertools.zip_longest(*programs.values())
            for program in turn if program}
    for _ in range(ROUNDS):
        for (program, trial), times in runs.items():
            times.append(measure.once(program, *trial).cpu)
    time = {route: sum(min(runs[program, trial])
                       for program in programs[route] for trial in TRIALS)
            for route in programs}

    ours, ordinary = (1 - time[route] / time["plain"]
                      for route in ("ours", "ordinary"))
    measure.report(f"{title}: time saved by `-fprofile-use`", f"{ours:.1%}",
                   f"{ordinary:.1%} (ordinary PGO)",
                   f"{ours / ordinary:.0%} of the gain", "95%",
                   ours >= 0.95 * ordinary)
    measure.report(f"{title}: time saved by `-use-ctx-profile`",
                   f"{1 - time['ctxp'] / time['thin']:.1%}")


def report_compile_time(title, name, sources, folder):
    def compile_all(compiler, *flags):
        return lambda: measure.Usage(0, sum(
            measure.once(compiler, "-O2", *needs, *flags, "-c", source,
                         "-o", folder / "timed.o").cpu
            for source, needs in sources.items()), 0)

    clang = workloads.default_compiler(name)
    ours, by_hand, plain = measure.side_by_side(
        compile_all(wrapper(name), pgo.ROOT),
        compile_all(clang, *workloads.INSTRUMENT), compile_all(clang), rounds=3)
    for peer, usage in ("instrumenting by hand", by_hand), ("plain `-O2`", plain):
        measure.report_within(f"{title}: `ctxprof-cc` against {peer}",
                              ours.cpu, usage.cpu, 1.25)


def report_counting_sizes(name, folder):
    def run(program):
        return lambda: measure.once(program, *TRAINING,
                                    env={"CTXPROF_DIR": folder / "spool"})

    ours, by_hand = measure.side_by_side(run(folder / "counting" / name),
                                         run(workloads.program(name)), rounds=9)
    measure.report(f"{TITLES[name]}: a run that counts sizes, beside one that "
                   "does not", measure.seconds(ours.cpu),
                   measure.seconds(by_hand.cpu),
                   f"{ours.cpu / by_hand.cpu:.2f}x as long")


def main():
    folders = [measure.scratch(f"pgo-{name}") for name in TITLES]
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        builds = list(pool.map(build_all, TITLES, folders))
    for name, folder, programs in zip(TITLES, folders, builds):
        report_gains(TITLES[name], programs)
        report_counting_sizes(name, folder)
        report_compile_time(TITLES[name], name, workloads.SOURCES[name], folder)
    report_compile_time(f"{len(SMALL_FILES)} small C files", "c", SMALL_FILES,
                        folders[0])


if __name__ == "__main__":
    main()

"""What a contextual profile gains, and what ctxprof-cc costs.

Each program is trained on 200 requests of seed 1, once under ctxprof-cc and
once under -fprofile-generate, and rebuilt with -fprofile-use. The builds then
take turns on three other seeds. A build's time is the sum over the seeds of
its least CPU time, and its gain is the time that it saves against plain -O2.
Our profile also goes in as CTXP through -use-ctx-profile, which needs ThinLTO
and so is compared with a ThinLTO build.

Compile time is the CPU time of compiling a program's sources with ctxprof-cc,
against clang with the instrumentation alone and against plain clang.
"""

import concurrent.futures
import os

import measure
import pgo
import workloads

TITLES = {"duktape": "Duktape", "json": "nlohmann/json"}
TRAINING = (1, 200, 1)
TRIALS = [(1, 100, seed) for seed in (11, 12, 13)]
ROUNDS = 7
THIN = ("-flto=thin", "-fuse-ld=lld", "-Qunused-arguments")


def wrapper(name):
    return pgo.CXX if name == "json" else pgo.CC


def build_all(name, folder):
    """The executables by route."""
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

    def build(route, *flags, link=()):
        return pgo.build_workload(name, folder / route, clang, *flags, link=link)

    return {
        "plain": workloads.program(name, (), ()),
        "ordinary": build("ordinary", f"-fprofile-use={theirs}"),
        "ours": build("ours", f"-fprofile-use={ours}"),
        "thin": workloads.program(name, THIN, THIN),
        "ctxp": build("ctxp", *THIN, "-mllvm", f"-use-ctx-profile={ctxp}",
                      link=[f"-Wl,-mllvm,-use-ctx-profile={ctxp}"]),
    }


def report_gains(title, programs):
    runs = {(route, trial): [] for trial in TRIALS for route in programs}
    for _ in range(ROUNDS):
        for (route, trial), times in runs.items():
            times.append(measure.once(programs[route], *trial).cpu)
    time = {route: sum(min(runs[route, trial]) for trial in TRIALS)
            for route in programs}

    ours, ordinary = (1 - time[route] / time["plain"]
                      for route in ("ours", "ordinary"))
    measure.report(f"{title}: time saved by `-fprofile-use`", f"{ours:.1%}",
                   f"{ordinary:.1%} (ordinary PGO)",
                   f"{ours / ordinary:.0%} of the gain", "95%",
                   ours >= 0.95 * ordinary)
    measure.report(f"{title}: time saved by `-use-ctx-profile`",
                   f"{1 - time['ctxp'] / time['thin']:.1%}")


def report_compile_time(name, folder):
    def compile_time(compiler, *flags):
        return sum(measure.once(compiler, "-O2", *needs, *flags, "-c", source,
                                "-o", folder / "timed.o").cpu
                   for source, needs in workloads.SOURCES[name].items())

    clang = workloads.default_compiler(name)
    ours = compile_time(wrapper(name), pgo.ROOT)
    for peer, flags in (("instrumenting by hand", workloads.INSTRUMENT),
                        ("plain `-O2`", ())):
        measure.report_within(f"{TITLES[name]}: `ctxprof-cc` against {peer}",
                              ours, compile_time(clang, *flags), 1.25)


def main():
    folders = [measure.scratch(f"pgo-{name}") for name in TITLES]
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        builds = list(pool.map(build_all, TITLES, folders))
    for name, folder, programs in zip(TITLES, folders, builds):
        report_gains(TITLES[name], programs)
        report_compile_time(name, folder)


if __name__ == "__main__":
    main()

"""What an export gains, beside the profile of a -fprofile-generate build.

Both are trained on the same requests, and clang optimises with each. A gain is
the CPU time saved against plain -O2, on other requests; programs.py has the
programs and the method.

Our profile also goes in as CTXP through -use-ctx-profile. That needs ThinLTO,
and so is compared with a ThinLTO build.
"""

import measure
import pgo
import programs
import workloads
from programs import CLANG, CTXPROF_CC, PROGRAMS, Build

FOLDER = measure.scratch("pgo")


def train(names, suffix):
    builds = [Build(name, CTXPROF_CC, pgo.ROOT) for name in names]
    programs.compile_all(builds)
    return programs.in_parallel(lambda build: programs.train(
        build, FOLDER / f"{build.name}-{suffix}.{suffix}"), builds)


def train_ordinary(names):
    builds = [Build(name, CLANG, "-fprofile-generate") for name in names]
    programs.compile_all(builds)
    return programs.in_parallel(lambda build: pgo.collect_ordinary(
        FOLDER / f"{build.name}-llvm.profdata", build.link(), 1,
        programs.TRAINING), builds)


def shares(*routes):
    """For each route but the first, its mean time as a share of the first's."""
    programs.compile_all(sum(routes, []))
    found = []
    for builds in zip(*routes):
        base, *others = programs.time_builds(*builds)
        found.append([measure.ratio(other.cpu, base.cpu) for other in others])
        measure.detail(PROGRAMS[builds[0].name].title,
                       *map(measure.times, found[-1]))
    return map(measure.mean, zip(*found))


def profile_use():
    names = programs.selected()
    measure.report_gain(
        "Time saved by `-fprofile-use`, beside ordinary PGO",
        *shares([Build(name, CLANG) for name in names], *(
            [Build(name, CLANG, *programs.use(profile))
             for name, profile in zip(names, profiles)]
            for profiles in (train(names, "profdata"), train_ordinary(names)))))


def use_ctx_profile():
    names = list(filter(programs.wanted, workloads.SOURCES))
    if not names:
        return

    def thin(name, cache, *flags):
        """The cache spares each link order its own code generation."""
        return Build(name, CLANG, "-flto=thin", "-Qunused-arguments",
                     f"-Wl,--thinlto-cache-dir={FOLDER / cache}", *flags)

    options = [f"-use-ctx-profile={programs.keep(profile)}"
               for profile in train(names, "ctxp")]
    share, = shares([thin(name, "plain") for name in names],
                    [thin(name, "ctxp", "-mllvm", option, f"-Wl,-mllvm,{option}")
                     for name, option in zip(names, options)])
    measure.report("Time saved by `-use-ctx-profile`, against ThinLTO alone",
                   measure.saved(share))


if __name__ == "__main__":
    measure.run_parts(profile_use, use_ctx_profile)

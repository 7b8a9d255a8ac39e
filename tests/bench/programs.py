"""The programs on which instrumentation is measured: building and timing them.

Each is a library behind a driver of tests/programs, with the arguments that
workload.h describes and the root `handle_request`. PROGRAMS="lua zlib" in the
environment narrows them, and RUNS=N sets how many runs make a median. Objects
and executables are kept under the build folder until their inputs change.
"""

import collections
import concurrent.futures
import hashlib
import os
import shutil

import measure
import pgo
import sources
import support
import workloads

# `requests` take about 0.3 s. `files` and `flags` are within the package.
Program = collections.namedtuple(
    "Program", "title requests driver package files flags", defaults=[None] * 4)

PROGRAMS = {
    "duktape": Program("Duktape", 200),
    "json": Program("nlohmann/json", 1500),
    # The definitions take the clock and addresses out of its hashes and sorts.
    "lua": Program(
        "Lua", 8000, "lua_work.c", "lua5.4", ["src/*.c"],
        ["-I{}/src", "-DLUA_USE_POSIX", "-Dluai_makeseed(L)=1",
         "-Dl_randomizePivot()=0"]),
    "leveldb": Program(
        "LevelDB", 8000, "leveldb_work.cpp", "leveldb",
        ["db/*.cc", "table/*.cc", "util/*.cc", "helpers/memenv/*.cc"],
        ["-I{}", "-I{}/include", "-I{}/helpers/memenv", "-std=c++17", "-DNDEBUG",
         "-DLEVELDB_PLATFORM_POSIX", "-fno-exceptions", "-fno-rtti"]),
    "zlib": Program(
        "zlib", 4000, "zlib_work.c", "zlib", ["*.c"],
        ["-I{}", "-DHAVE_UNISTD_H", "-Wno-deprecated-non-prototype"]),
    # Nothing is tuned on this one, so that it shows whether the tuning holds.
    "yaml": Program(
        "LibYAML", 7000, "yaml_work.c", "libyaml", ["src/*.c"],
        ["-I{}/include", '-DYAML_VERSION_STRING=""', "-DYAML_VERSION_MAJOR=0",
         "-DYAML_VERSION_MINOR=0", "-DYAML_VERSION_PATCH=0"]),
}
# The packages' own programs and tests, and what no driver links.
LEFT_OUT = ("lua.c", "luac.c", "*_test.cc", "testutil.cc", "leveldbutil.cc",
            "env_windows.cc", "c.cc", "dumpfile.cc", "repair.cc", "histogram.cc",
            "gz*.c")

CLANG = "clang-22", "clang++-22"
CTXPROF_CC = pgo.CC, pgo.CXX
TRAINING = 4000  # requests
RUNS = max(2, int(os.environ.get("RUNS", 11)))


def wanted(name):
    return name in (os.environ.get("PROGRAMS", "").split() or [name])


def selected():
    return list(filter(wanted, PROGRAMS))


def source_files(name):
    """A program's sources, with the flags that each needs."""
    program = PROGRAMS[name]
    if not program.package:
        return workloads.SOURCES[name]
    folder = sources.download(program.package)
    files = [path for pattern in program.files
             for path in sorted(folder.glob(pattern))
             if not any(map(path.match, LEFT_OUT))]
    return dict.fromkeys([*files, support.PROGRAMS / program.driver],
                         [flag.format(folder) for flag in program.flags])


def keep(profile):
    """A copy named by its contents, so that an equal profile rebuilds nothing."""
    digest = hashlib.sha256(profile.read_bytes()).hexdigest()[:16]
    workloads.CACHE.mkdir(exist_ok=True)
    return shutil.copyfile(profile, workloads.CACHE / (digest + profile.suffix))


def use(profile):
    """The flags that optimise with a profile, which must match the source."""
    return f"-fprofile-use={keep(profile)}", "-Werror=backend-plugin"


def link_flags(order):
    """For one random order of the functions, within hot, cold and the rest."""
    return ("-Qunused-arguments", "-fuse-ld=lld", "-Wl,--build-id",
            "-Wl,-z,keep-text-section-prefix",
            f"-Wl,--shuffle-sections=.text*={order}")


def toolchain(compilers):
    """What a compiler loads or links that may change between two runs."""
    return [*(support.BUILD / "lib").rglob("*")] if compilers == CTXPROF_CC else []


class Build:
    """One program at -O2, by CLANG or CTXPROF_CC and with the given flags."""

    def __init__(self, name, compilers, *flags):
        self.name = name
        self.sources = source_files(name)
        cxx = any(source.suffix == ".cpp" for source in self.sources)
        self.command = [compilers[cxx], "-O2", "-ffunction-sections", *flags]
        self.inputs = [*workloads.HEADERS, *toolchain(compilers)]
        self.objects = {}
        self.compile_cpu = {}

    def compile(self, source, timed=False):
        def run(*command):
            self.compile_cpu[source] = measure.once(*command).cpu

        self.objects[source] = workloads.cached(
            f"{source.stem}.o",
            [*self.command, *self.sources[source], "-c", source], self.inputs,
            run if timed else None)

    def link(self, order=1):
        return workloads.cached(self.name, [
            *self.command, *map(self.objects.get, self.sources),
            *workloads.LIBRARIES, *link_flags(order)], self.inputs)

    def code_size(self):
        """The bytes of machine code, without the runtime's."""
        whole = workloads.cached(f"{self.name}.o", [
            "ld.lld-22", "-r", *map(self.objects.get, self.sources)])
        rows = map(str.split, support.run("size", "-A", whole).stdout.splitlines())
        return sum(int(row[1]) for row in rows
                   if row and row[0].startswith(".text"))


def tiny(compilers, *flags):
    """A program that does nothing."""
    return workloads.cached("tiny", [compilers[0], "-O2", *flags,
                                     support.PROGRAMS / "nothing.c"],
                            toolchain(compilers))


def in_parallel(function, items):
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


def compile_all(builds, timed=False):
    """Compiles what is stale, or with `timed` everything, noting its CPU time.

    The builds of one file run side by side, and the largest files go first.
    """
    jobs = sorted(((build, source) for build in builds for source in build.sources),
                  key=lambda job: (-job[1].stat().st_size, job[1]))
    in_parallel(lambda job: job[0].compile(job[1], timed), jobs)


def compile_ratio(ours, theirs):
    return sum(ours.compile_cpu.values()) / sum(theirs.compile_cpu.values())


def time_builds(*builds, threads=1, share=1, runs=RUNS):
    """What each build of one program uses, for `share` of its usual requests.

    The order of the functions in memory is worth some percent either way, so
    each round has its own link order, and its own requests too. Within a round
    the builds take turns, and must give the same replies. A run includes
    writing its profile.
    """
    requests = int(PROGRAMS[builds[0].name].requests * share)
    orders = range(1, runs + 1)
    linked = [in_parallel(build.link, orders) for build in builds]
    spool = measure.scratch("spool")
    replies = collections.defaultdict(set)

    def contender(executables):
        turns = zip(executables, orders)

        def once():
            executable, order = next(turns)
            with open(spool / "reply", "w+") as reply:
                usage = measure.once(
                    executable, threads, requests, 100 + order, stdout=reply,
                    env={"CTXPROF_DIR": spool,
                         "LLVM_PROFILE_FILE": spool / "%p.profraw"})
                reply.seek(0)
                replies[order].add(reply.read())
            return usage
        return once

    usages = measure.side_by_side(*map(contender, linked), rounds=runs)
    assert all(len(seen) == 1 for seen in replies.values()), replies
    return usages


def train(build, output, seed=1, env=None):
    """Runs a build of ctxprof-cc, and exports its profile to `output`."""
    db = output.with_suffix(".db")
    pgo.collect(db, build.link(), 1, TRAINING, seed, env=env, timeout=600)
    pgo.export(db, output)
    return output

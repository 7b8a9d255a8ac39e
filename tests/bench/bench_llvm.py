"""Merging clang's own raw profiles, beside llvm-profdata-22 merge -j 2.

Our time is that of `ctxprof-ingest add` into a new store, with its synced
commit, plus that of `ctxprof-query export --format profdata`. Both sides run on
two processors, with the inputs in the page cache, and the two results must hold
the same records. Each figure is the median of three turns.

The inputs come from real runs with different arguments. The files with value
profiles are Duktape's. The others come from a generated C program: a pool of
100 objects with 500 functions each, of which a binary links 80. The 300
different binaries each take their own 80 in their own order, as the test
programs of one project do, so no two files have the same layout. Only the
files with no function in common, 600,000 in all, are made up.
"""

import concurrent.futures
import os
import random
import shutil

import measure
from measure import support
import llvm_support
import workloads

PROFDATA = "llvm-profdata-22"
OBJECTS, LINKED, FUNCTIONS = 100, 80, 500

MAIN = """#include <stdlib.h>
extern void (*__start_steps[])(unsigned), (*__stop_steps[])(unsigned);
int main(int argc, char **argv)
{
    srand(atoi(argv[1]));
    for (void (**step)(unsigned) = __start_steps; step < __stop_steps; step++)
        for (int runs = rand() % 8; runs; runs--)
            (*step)(rand());
}
"""


def in_parallel(function, items):
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


def module_source(number):
    chance = random.Random(number)
    words = ("parse", "encode", "lookup", "flush", "resolve", "visit", "merge",
             "header", "buffer", "symbol", "request", "table", "stream", "node")
    names = [f"module{number}_{'_'.join(chance.sample(words, 3))}_{i}"
             for i in range(FUNCTIONS)]
    lines = ["static volatile unsigned sink;"]
    for name in names:
        tests = "".join(f"if (x % {chance.randrange(2, 30)} == 0) sink++; "
                        for _ in range(chance.randrange(1, 6)))
        lines.append(f"void {name}(unsigned x) {{ {tests}}}")
    calls = "".join(f"{name}(x + {i}); " for i, name in enumerate(names))
    lines.append(f"static void step(unsigned x) {{ {calls}}}")
    lines.append('__attribute__((used, section("steps"))) '
                 "static void (*entry)(unsigned) = step;")
    return "\n".join(lines)


def compile_pool(folder):
    """The object with main(), and then the pool."""
    def compile_one(item):
        name, source = item
        (folder / f"{name}.c").write_text(source)
        support.run("clang-22", "-fprofile-instr-generate", "-c", f"{name}.c",
                    cwd=folder)
        return folder / f"{name}.o"

    return in_parallel(compile_one, [("main", MAIN), *(
        (f"module{i}", module_source(i)) for i in range(OBJECTS))])


def link(objects, seed, path):
    main, *pool = objects
    support.run("clang-22", "-fprofile-instr-generate", "-fuse-ld=lld",
                "-Wl,--build-id", main,
                *random.Random(seed).sample(pool, LINKED), "-o", path)
    return path


def collect(folder, count, command):
    """Fills `folder` with the profiles of `command(0)` and so on."""
    folder.mkdir()
    in_parallel(lambda i: support.run(
        *command(i), env={"LLVM_PROFILE_FILE": folder / f"{i}.profraw"}),
        range(count))
    os.sync()
    return folder


def compare(work, folder, target, memory=False):
    db, ours, theirs = (folder.with_suffix(suffix)
                        for suffix in (".db", ".ours", ".theirs"))

    def merge():
        shutil.rmtree(db, ignore_errors=True)
        steps = (measure.once(support.INGEST, "--db", db, "add", folder),
                 measure.once(support.QUERY, "--db", db, "export", "--format",
                              "profdata", "--llvm", 22, "-o", ours))
        wall, cpu, peak = zip(*steps)
        return measure.Usage(sum(wall), sum(cpu), max(peak))

    we, they = measure.side_by_side(
        merge, lambda: measure.once(PROFDATA, "merge", "-j", 2, folder, "-o",
                                    theirs), rounds=3)
    files = list(folder.iterdir())
    size = sum(path.stat().st_size for path in files) / len(files)
    work = f"Merge {len(files):,} `.profraw` files of {size / 1000:,.0f} KB, {work}"
    measure.report_faster(work, we.wall, they.wall, target)
    if memory:
        measure.report("The same, peak memory", f"{we.peak_mib:.0f} MiB",
                       f"{they.peak_mib:.0f} MiB",
                       f"{we.peak_mib / they.peak_mib:.2f}x as much",
                       "at most 1x", we.peak_mib <= they.peak_mib)
    return db, ours, theirs


def compare_one_more(db, merged, raw):
    we, they = measure.side_by_side(
        lambda: measure.once(support.INGEST, "--db", db, "add", raw),
        lambda: measure.once(PROFDATA, "merge", "-j", 2, merged, raw, "-o",
                             merged.with_suffix(".next")), rounds=9)
    measure.report_faster("Add one `.profraw` file to 40,000 functions",
                          we.wall, they.wall, 5)


def main():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    scratch = measure.scratch("llvm")
    objects = compile_pool(scratch)
    results = []

    program = link(objects, 0, scratch / "program")
    folder = collect(scratch / "same", 300, lambda i: (program, i))
    db, *pair = compare("40,000 functions", folder, 20, memory=True)
    results.append(pair)
    compare_one_more(db, pair[1], folder / "0.profraw")
    shutil.rmtree(folder)

    flags = ("-fprofile-generate",)
    duktape = workloads.program("duktape", flags, flags)
    folder = collect(scratch / "values", 2000, lambda i: (duktape, 1, 1, i))
    results.append(compare("with value profiles", folder, 8)[1:])
    shutil.rmtree(folder)

    def run_another(seed):
        return ("sh", "-c", '"$0" "$1" && rm "$0"',
                link(objects, seed, scratch / f"program{seed}"), seed)

    folder = collect(scratch / "different", 300, run_another)
    results.append(compare("each from its own binary", folder, 2)[1:])
    shutil.rmtree(folder)

    folder = scratch / "disjoint"
    folder.mkdir()
    for binary in range(300):
        (folder / f"{binary}.profraw").write_bytes(llvm_support.raw(
            [llvm_support.Function(f"program{binary}_handle_request_{i}",
                                   [i, binary, 0, 7][:1 + i % 4])
             for i in range(2000)], kind=llvm_support.IR, compress=True,
            ids=[binary.to_bytes(20, "little")]))
    compare("with no function in common", folder, 2)

    # Last, since this process's memory is the floor of its children's peaks.
    for ours, theirs in results:
        assert llvm_support.merged(ours) == llvm_support.merged(theirs), ours
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()

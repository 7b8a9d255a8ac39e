"""Merging clang's own raw profiles, beside llvm-profdata-22 merge -j 2.

ctxprof-profdata gets the same command line. The way through a store is
`ctxprof-ingest add` into a new one, with its synced commit, plus `ctxprof-query
export --format profdata`. All three run on two processors and the same files,
and their results must hold the same records.

The inputs come from real runs with different arguments. The files with value
profiles are Duktape's. The others come from a generated C program: a pool of
100 objects with 500 functions each, of which a binary links 80. The 300
different binaries each take their own 80 in their own order, as the test
programs of one project do, so no two files have the same layout. Only the
files with no function in common, 600,000 in all, are made up.
"""

import os
import random
import shutil

import measure
import llvm_support
import support
import workloads
from programs import in_parallel

PROFDATA = "llvm-profdata-22"
DROP_IN = support.BUILD / "bin" / "ctxprof-profdata"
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


def shapes(scratch):
    """Each set of files with its title and target, made when it is asked for."""
    objects = compile_pool(scratch)
    program = link(objects, 0, scratch / "program")
    yield "one file of 4 MB", 3, collect(scratch / "one", 1, lambda i: (program, i))
    yield "300 files of 4 MB from one binary", 30, collect(
        scratch / "same", 300, lambda i: (program, i))

    flags = ("-fprofile-generate",)
    duktape = workloads.program("duktape", flags, flags)
    yield "2,000 files of Duktape, with value profiles", 20, collect(
        scratch / "values", 2000, lambda i: (duktape, 1, 1, i))

    def run_another(seed):
        return ("sh", "-c", '"$0" "$1" && rm "$0"',
                link(objects, seed, scratch / f"program{seed}"), seed)

    different = collect(scratch / "different", 300, run_another)
    folder = scratch / "indexed"
    folder.mkdir()
    in_parallel(lambda i: support.run(
        PROFDATA, "merge", "--sparse", different / f"{i}.profraw", "-o",
        folder / f"{i}.profdata"), range(30))
    yield "300 files of 4 MB from binaries that share objects", 8, different
    yield "30 indexed files of those binaries", 3, folder

    folder = scratch / "disjoint"
    folder.mkdir()
    for binary in range(300):
        (folder / f"{binary}.profraw").write_bytes(llvm_support.raw(
            [llvm_support.Function(f"program{binary}_handle_request_{i}",
                                   [i, binary, 0, 7][:1 + i % 4])
             for i in range(2000)], kind=llvm_support.IR, compress=True,
            ids=[binary.to_bytes(20, "little")]))
    yield "300 files with no function in common", 3, folder


def compare(title, target, folder):
    """Reports the times, and returns our peak memory as a share of LLVM's."""
    db, *outputs = (folder.with_suffix(suffix)
                    for suffix in (".db", ".ours", ".stored", ".theirs"))
    ours, stored, theirs = outputs
    drop_in = DROP_IN, "merge", "-j", 2, folder, "-o", ours
    peer = PROFDATA, "merge", "-j", 2, folder, "-o", theirs

    def steps(run):
        shutil.rmtree(db, ignore_errors=True)
        return (run(support.INGEST, "--db", db, "add", folder),
                run(support.QUERY, "--db", db, "export", "--format", "profdata",
                    "--llvm", 22, "-o", stored))

    memory = (measure.peak_mib(*drop_in), max(steps(measure.peak_mib)),
              measure.peak_mib(*peer))
    *results, expected = in_parallel(llvm_support.merged, outputs)
    assert results == [expected, expected], title
    we, store, they = (usage.wall for usage in measure.side_by_side(
        measure.command(*drop_in),
        lambda: measure.Usage(sum(step.wall for step in steps(measure.once))),
        measure.command(*peer), rounds=3))
    speed = measure.ratio(they, we)
    measure.report(f"Merge {title}", measure.seconds(we), measure.seconds(they),
                   f"{measure.times(speed)} as fast; through a store, "
                   f"{measure.times(measure.ratio(they, store))}",
                   f"{target}x as fast", speed >= target)
    measure.detail("peak memory", "{:.0f} MiB; through a store, {:.0f} MiB; "
                   "LLVM's, {:.0f} MiB".format(*memory))
    return memory[0] / memory[2]


def compare_one_more(folder):
    """LLVM's side writes a whole profile again; ours needs an export for that."""
    merged, raws = folder.with_suffix(".theirs"), []
    for number in range(9):
        raws.append(folder / f"{300 + number}.profraw")
        support.run(folder.with_name("program"), 300 + number,
                    env={"LLVM_PROFILE_FILE": raws[-1]})
    ours, theirs = iter(raws), iter(raws)
    we, they = measure.side_by_side(
        lambda: measure.once(support.INGEST, "--db", folder.with_suffix(".db"),
                             "add", next(ours)),
        lambda: measure.once(PROFDATA, "merge", "-j", 2, merged, next(theirs),
                             "-o", merged), rounds=len(raws))
    measure.report_faster("`add` one file to a store of 40,000 functions, with no "
                          "export", we.wall, they.wall, 5)


def main():
    scratch, memory = measure.scratch("llvm"), []
    for title, target, folder in shapes(scratch):
        memory.append(compare(title, target, folder))
        if folder.name == "same":
            compare_one_more(folder)
        shutil.rmtree(folder)
    measure.report("Peak memory of those merges", measure.span(memory), "1x", "",
                   "1x", max(memory) <= 1)
    shutil.rmtree(scratch)


if __name__ == "__main__":
    with measure.processors(2):
        main()

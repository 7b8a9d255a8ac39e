"""Lookups and questions, beside LLVM 22 and from small stores to large.

Ordinary profiles have mangled names of about 45 bytes and 7 counters a function
on average; the store and LLVM's indexed file are made from the same text.
Both sides are given a function's name. Lookups go through the shared library
with one reader held, in random order (see lookup.cpp). All other times are of
whole processes, which for llvm-profdata includes loading libLLVM.

For scaling, one tree of 2,000 contexts with functions of its own is added to
each store, in the same series as the rest. Questions about it have the same
answer in each, which is checked.
"""

import random
import shutil

import measure
import profiles
import support

LOOKUP = support.BUILD / "test" / "lookup"
SYNTHESIZE = support.BUILD / "test" / "synthesize"
FOLDER = measure.scratch("query")
PROFDATA = shutil.which("llvm-profdata-22")
SERIES = "--service", "synthetic", "--build", "5eed"


def symbol(number):
    module, name = f"module{number % 997}", f"function_{number}"
    return f"_ZN7project{len(module)}{module}{len(name)}{name}ERKSsm"


def ordinary(name, functions, seed):
    """Gives an indexed file, and adds its counts to the store of that size."""
    text, indexed = FOLDER / "profile.proftext", FOLDER / f"{name}.profdata"
    shapes, counts = random.Random(0), random.Random(seed)
    values = [f"{counts.getrandbits(counts.randrange(24))}\n"
              for _ in range(1 << 16)]
    with open(text, "w") as out:
        out.write(":ir\n")
        for number in range(functions):
            width = 1 + shapes.randrange(2 << shapes.randrange(5))
            first = counts.randrange(len(values) - width)
            out.write(f"{symbol(number)}\n{shapes.getrandbits(59)}\n{width}\n"
                      f"{''.join(values[first:first + width])}\n")
    support.run(PROFDATA, "merge", text, "-o", indexed)
    support.run(support.INGEST, "--db", FOLDER / f"{functions}.db", "add", text,
                "--label", f"side={name}")
    return indexed


def contextual(name, *options):
    """A store of synthetic trees, and the tree that is asked about."""
    store, spool = FOLDER / f"{name}.db", FOLDER / name
    spool.mkdir()
    support.run(SYNTHESIZE, "write", spool, "--functions", 40_000, *options,
                timeout=600)
    probe = profiles.random_profile(1, contexts=2000, roots=1)
    (spool / "probe.ctxraw").write_bytes(profiles.to_ctxraw(probe))
    support.run(support.INGEST, "--db", store, "add", *SERIES, spool,
                timeout=600)
    shutil.rmtree(spool)
    return store


def ask(store, *question):
    return measure.command(support.QUERY, "--db", store, *question)


def race(work, ours, peer, target=0, show=measure.report):
    ours, peer = measure.side_by_side(ours, measure.command(PROFDATA, *peer),
                                      rounds=15)
    measure.report_faster(work, ours.wall, peer.wall, target, show)


def lookups(functions, *files):
    rounds = [map(float, line.split())
              for line in support.run(LOOKUP, *files).stdout.splitlines()]
    by_name, by_guid, peer = map(measure.Median, zip(*rounds))
    measure.report_faster(f"Look up a name among {functions:,}, beside "
                          "`IndexedInstrProfReader`", by_name, peer)
    measure.report_faster("Ours given the name's hash", by_guid, peer, 4,
                          measure.detail)


def against_llvm():
    small, large = FOLDER / "40000.db", FOLDER / "1000000.db"
    base = ordinary("base", 40_000, 1)
    lookups(40_000, small, base)
    lookups(1_000_000, large, ordinary("huge", 1_000_000, 1))

    question = "--name", symbol(12_345)
    race("`--name`, beside `show --function`", ask(small, *question),
         ("show", "--counts", "--function", question[1], base), 10)
    few, many = measure.side_by_side(ask(small, *question),
                                     ask(large, *question), rounds=21)
    measure.report_within("`--name` among 1,000,000 functions, against 40,000",
                          many.wall, few.wall, 2)
    race("`top`, beside `show --topn`", ask(small, "top"),
         ("show", "--topn", 20, base), 5)

    test = ordinary("test", 40_000, 2)
    race("`diff` of two indexed files, beside `overlap`",
         ask(small, "diff", base, test), ("overlap", base, test))
    race("The same two in the store",
         ask(small, "diff", "--base-label", "side=base", "--label", "side=test"),
         ("overlap", base, test), 5, measure.detail)


def scaling(what, small, large):
    probe = profiles.random_profile(1, contexts=2000, roots=1)
    root, function = next(iter(probe))[0][1], list(probe)[-1][-1][1]
    for question in (("--guid", function), ("callers", function),
                     ("tree", root, "--min-share", 1)):
        answers = {support.run(support.QUERY, "--db", store, *question).stdout
                   for store in (small, large)}
        assert len(answers) == 1, f"{question} has two answers"
        few, many = measure.side_by_side(ask(small, *question),
                                         ask(large, *question), rounds=21)
        measure.report_within(f"`{question[0]}`, {what}", many.wall, few.wall, 2)


def export_memory(store):
    peaks = {kind: measure.peak_mib(support.QUERY, "--db", store, "export",
                                    "--format", kind, "-o", "/dev/null")
             for kind in ("ctxp", "yaml", "ctxraw", "order", "folded", "svg",
                          "pprof", "callgrind")}
    most = max(peaks.values())
    measure.report("Peak memory to export or draw 10,000,000 contexts",
                   f"{most:.0f} MiB", target="256 MiB", met=most <= 256)
    measure.detail("by format", *(f"{kind}, {peak:.0f} MiB"
                                  for kind, peak in peaks.items()))


def more_contexts():
    options = "--contexts", 100_000
    large = contextual("large", *options, "--trees", 100, "--files", 100)
    scaling("10,000,000 contexts against 100,000", contextual("small", *options),
            large)
    export_memory(large)


def more_windows():
    options = "--contexts", 5000
    scaling("1,000 windows against 1", contextual("hour", *options),
            contextual("hours", *options, "--files", 1000, "--hours", 1000))


if __name__ == "__main__":
    measure.run_parts(against_llvm, more_contexts, more_windows)
    shutil.rmtree(FOLDER)

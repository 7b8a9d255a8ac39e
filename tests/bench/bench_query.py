"""Lookups and questions, beside LLVM 22 and from small stores to large.

Ordinary profiles have mangled names of about 45 bytes and 7 counters a function
on average; the store and LLVM's indexed file are made from the same text.
Lookups go through the shared library with one reader held, in random order, and
take the median of 5 rounds of 500,000 (see lookup.cpp). All other times are of
whole processes with their files in the page cache, as medians of runs in turn.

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
PROFDATA = shutil.which("llvm-profdata-22")
SERIES = "--service", "synthetic", "--build", "5eed"


def symbol(number):
    module, name = f"module{number % 997}", f"function_{number}"
    return f"_ZN7project{len(module)}{module}{len(name)}{name}ERKSsm"


def ordinary(folder, name, functions, seed):
    """Gives an indexed file, and adds its counts to the store of that size."""
    text, indexed = folder / "profile.proftext", folder / f"{name}.profdata"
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
    support.run(support.INGEST, "--db", folder / f"{functions}.db", "add", text,
                "--label", f"side={name}")
    return indexed


def contextual(folder, name, *options):
    """A store of synthetic trees, and the tree that is asked about."""
    store, spool = folder / f"{name}.db", folder / name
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
    return lambda: measure.once(support.QUERY, "--db", store, *question)


def llvm(*arguments):
    return lambda: measure.once(PROFDATA, *arguments)


def race(work, ours, peer, target, rounds):
    ours, peer = measure.side_by_side(ours, peer, rounds=rounds)
    measure.report_faster(work, ours.wall, peer.wall, target)


def lookups(functions, *files):
    ours, peer, *rest = map(float, support.run(LOOKUP, *files).stdout.split())
    measure.report_faster(f"Lookup among {functions:,} functions, against "
                          "`IndexedInstrProfReader`", ours, peer, 4)
    for seconds in rest:
        measure.report_faster("The same in a contextual store", seconds, peer, 4)


def against_llvm(folder, contexts):
    small, large = folder / "40000.db", folder / "1000000.db"
    base = ordinary(folder, "base", 40_000, 1)
    huge = ordinary(folder, "huge", 1_000_000, 1)
    lookups(40_000, small, base, contexts)
    lookups(1_000_000, large, huge)

    name = symbol(12_345)
    question = "--guid", profiles.guid_of(name)
    race("`--guid` among 40,000 functions, against `show --function`",
         ask(small, *question), llvm("show", "--function", name, base), 10, 21)
    few, many = measure.side_by_side(ask(small, *question),
                                     ask(large, *question), rounds=21)
    measure.report_within("`--guid` among 1,000,000 functions, against 40,000",
                          many.wall, few.wall, 2)
    race("`top` of 40,000 functions, against `show --topn`",
         ask(small, "top"), llvm("show", "--topn", 20, base), 5, 21)

    test = ordinary(folder, "test", 40_000, 2)
    peer = llvm("overlap", base, test)
    race("`diff` of two series of 40,000 functions, against `overlap`",
         ask(small, "diff", "--base-label", "side=base", "--label", "side=test"),
         peer, 5, 11)
    ours, peer = measure.side_by_side(ask(small, "diff", base, test), peer)
    measure.report("`diff` of the two indexed files", measure.seconds(ours.wall),
                   measure.seconds(peer.wall), f"{peer.wall / ours.wall:.1f}x as fast")


def scaling(what, small, large, *selectors):
    probe = profiles.random_profile(1, contexts=2000, roots=1)
    root, function = next(iter(probe))[0][1], list(probe)[-1][-1][1]
    for question in (("--guid", function), ("callers", function),
                     ("tree", root, "--min-share", 1)):
        label, question = question[0], (*question, *selectors)
        answers = {support.run(support.QUERY, "--db", store, *question).stdout
                   for store in (small, large)}
        assert len(answers) == 1, f"{question} has two answers"
        few, many = measure.side_by_side(ask(small, *question),
                                         ask(large, *question), rounds=21)
        measure.report_within(f"`{label}`, {what}", many.wall, few.wall, 2)


def exports(small, large):
    for name in "ctxp", "pprof":
        question = "export", "--format", name
        few, = measure.side_by_side(ask(small, *question))
        many = ask(large, *question)()
        measure.report(
            f"`export --format {name}` for each context, 10,000,000 against "
            "100,000", measure.seconds(many.wall / 1e7),
            measure.seconds(few.wall / 1e5),
            f"{many.wall / 100 / few.wall:.2f}x as long")


def main():
    folder = measure.scratch("query")
    small = contextual(folder, "small", "--contexts", 100_000)
    against_llvm(folder, small)

    large = contextual(folder, "large", "--contexts", 100_000, "--trees", 100,
                       "--files", 100)
    scaling("10,000,000 contexts against 100,000", small, large)
    exports(small, large)

    hour = contextual(folder, "hour", "--contexts", 5000)
    hours = contextual(folder, "hours", "--contexts", 5000, "--files", 1000,
                       "--hours", 1000)
    scaling("1,000 windows against 1", hour, hours)
    scaling("the last day of 1,000 windows against 1", hour, hours,
            "--since", "1d")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()

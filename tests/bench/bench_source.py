"""Source maps: their size, how true their lines and cost are, and their speed.

`make bench` runs `speed`. The rest builds each program three times and runs it
under valgrind, so it is `make bench-source`.
"""

import collections
import json
import os
import re
import sys

import measure
import lines
import pgo
import programs
import support

COMPARED = "duktape", "lua", "json", "zlib", "yaml"
SHARE = 20  # of a program's usual requests


def requests(name):
    return programs.PROGRAMS[name].requests // SHARE


def built(name, compilers, *flags):
    build = programs.Build(name, compilers, *flags)
    programs.compile_all([build])
    return build


def ask(db, *words):
    return support.run(support.QUERY, "--db", db, *words).stdout


def profiled(name, folder, seed=1):
    build = built(name, programs.CTXPROF_CC, pgo.ROOT)
    db = folder / f"{name}.db"
    pgo.collect(db, build.link(), 1, requests(name), seed,
                env={"CTXPROF_LABELS": f"seed={seed}"})
    return build, db


def speed():
    folder = measure.scratch("source")
    for seed in 1, 2:
        _, db = profiled("duktape", folder, seed)
    hot = json.loads(ask(db, "top", "--by", "sum", "--json"))["functions"][0]
    questions = (
        ["top"], ["top", "--by", "weight"], ["top", "--by", "divergence"], ["tree"],
        ["tree", hot["guid"]], ["tree", hot["guid"], "--invert"], ["--guid", hot["guid"]],
        ["callers", hot["guid"]], ["callees", hot["guid"]], ["source", hot["guid"]],
        ["source", hot["file"]], ["history", hot["guid"]], ["unused"],
        ["diff", "--base-label", "seed=1", "--label", "seed=2"],
        ["export", "--format", "lcov"], ["export", "--format", "callgrind"])
    times = [usage.wall for usage in measure.side_by_side(*(
        measure.command(support.QUERY, "--db", db, *words) for words in questions))]
    for words, wall in zip(questions, times):
        measure.detail(" ".join(words), measure.seconds(wall))
    measure.report("Each question about Duktape's lines and cost",
                   measure.span(times, measure.seconds), target="50 ms",
                   met=max(times) < 0.05)


def section_size(binary, name):
    return int(re.search(rf"(?m)^{re.escape(name)} +(\d+)",
                         support.run("size", "-A", binary).stdout)[1])


def own(path):
    """Whether a file is the program's, as opposed to the compiler's or libc's."""
    return not re.search(r"/c\+\+/|/bits/|/lib/(gcc|llvm|clang)|/include/\w+\.h$", path) \
        or "/sources/" in path


def gcov_counts(name, folder):
    """By file and line, from gcc -O0."""
    build = built(name, ("gcc", "g++"), "-O0", "--coverage", "-w")
    objects = list(build.objects.values())
    program = folder / f"{name}-gcov"
    support.run(build.command[0], "--coverage", *objects, "-lm", "-pthread", "-o", program)
    for path in objects:
        path.with_name("partial.gcda").unlink(missing_ok=True)
    support.run(program, 1, requests(name), 1)
    counts = collections.Counter()
    for path in objects:
        report = json.loads(support.run("gcov", "--json-format", "--stdout",
                                        path.with_name("partial.gcda")).stdout)
        for file in report["files"]:
            whole = os.path.realpath(file["file"])
            for line in file["lines"] if own(whole) else ():
                counts[whole, line["line_number"]] += line["count"]
    return counts


def compare_lines(name, db, folder):
    theirs, ours = gcov_counts(name, folder), collections.Counter()
    for path, counts in lines.read_lcov(ask(db, "export", "--format", "lcov")).items():
        for line, count in counts.items():
            ours[os.path.realpath(path), line] += count
    both = ours.keys() & theirs.keys()
    ran = [line for line in both if theirs[line]]
    wrong = sorted(line for line in both if ours[line] and not theirs[line])
    shares = (len(both) / len(theirs),
              sum(bool(ours[line]) == bool(theirs[line]) for line in both) / len(both),
              sum(ours[line] == theirs[line] for line in ran) / len(ran))
    measure.detail(f"{name} beside gcov", *(f"{share:.2%} {what}" for share, what in zip(
        shares, ("known", "agree on running", "equal"))), f"{len(wrong)} ran only for us",
                   " ".join(f"{os.path.basename(path)}:{line}" for path, line in wrong[:9]))
    return shares


def by_function(binary, weights):
    """Credits addresses to the innermost function whose source they are."""
    text = support.run("llvm-symbolizer-22", "--output-style=JSON", "--no-demangle",
                       f"--obj={binary}",
                       input="".join(f"{address:#x}\n" for address in weights)).stdout
    totals = collections.Counter()
    for line, weight in zip(text.splitlines(), weights.values()):
        frame = json.loads(line)["Symbol"][0]
        if frame["FileName"]:
            totals[frame["FunctionName"]] += weight
    return totals


def callgrind_instructions(binary, name, folder):
    out = folder / "callgrind.out"
    support.run("valgrind", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no",
                "--compress-pos=no", "--compress-strings=no",
                f"--callgrind-out-file={out}", binary, 1, requests(name), 1)
    weights, inside, previous = collections.Counter(), False, ""
    for line in out.read_text().splitlines():
        if line.startswith("ob="):
            inside = line[3:] == str(binary)
        elif inside and line.startswith("0x") and not previous.startswith("calls="):
            address, count = line.split()
            weights[int(address, 16)] += int(count)
        previous = line
    return by_function(binary, weights)


def perf_samples(binary, name, folder):
    """None where perf is not allowed to sample."""
    out = folder / "perf.data"
    if support.run("perf", "record", "-e", "cpu-clock:u", "-F", 20000, "-o", out, binary,
                   1, SHARE * requests(name), 1, status=None).returncode:
        return None
    rows = map(str.split, support.run("perf", "script", "-F", "ip,dso", "-i", out)
               .stdout.splitlines())
    return by_function(binary, collections.Counter(
        int(row[0], 16) for row in rows if row[1] == f"({binary})"))


def overlap(ours, theirs):
    whole, other = sum(ours.values()), sum(theirs.values())
    return sum(min(count / whole, theirs[name] / other) for name, count in ours.items())


def compare_cost(name, db, plain, folder):
    binary = folder / f"{name}-plain"
    support.run(*plain.command, *plain.objects.values(), "-lm", "-pthread", "-no-pie",
                "-o", binary)
    ours = {}
    for by in "cost", "sum":
        ours[by] = collections.Counter()
        for row in json.loads(ask(db, "top", "--by", by, "-n", 0, "--json"))["functions"]:
            ours[by][row["name"].rpartition(";")[2]] += row[by]
    instructions = callgrind_instructions(binary, name, folder)
    time = perf_samples(binary, name, folder)
    shares = overlap(ours["cost"], instructions), time and overlap(ours["cost"], time)
    measure.detail(f"{name}'s cost", f"overlaps callgrind by {shares[0]:.1%}",
                   f"the sum of counters by {overlap(ours['sum'], instructions):.1%}",
                   time and f"perf by {shares[1]:.1%}",
                   time and f"callgrind overlaps perf by {overlap(instructions, time):.1%}")
    return shares


def percents(values, digits=0):
    return measure.span(values, lambda share: f"{share:.{digits}%}")


def accuracy():
    folder = measure.scratch("source")
    sizes, agreement, overlaps = [], [], []
    for name in filter(programs.wanted, COMPARED):
        build, db = profiled(name, folder)
        plain = built(name, programs.CLANG, "-gdwarf-4")
        size, code = section_size(build.link(), ".ctxprof_source"), plain.code_size()
        sizes.append(size / code)
        measure.detail(f"{name}'s source map", f"{size:,} bytes", f"{size / code:.0%} of its code",
                       f"its function table {section_size(build.link(), 'ctxprof_table') / code:.0%}")
        agreement.append(compare_lines(name, db, folder))
        overlaps.append(compare_cost(name, db, plain, folder))
    measure.report("Size of a source map, against the plain code", percents(sizes),
                   target="50%", met=max(sizes) <= 0.5)
    for what, shares, target in zip(
            ("gcov's lines that are known", "Of those, agreement on whether they ran",
             "Of those that ran, equal counts"), zip(*agreement), (0.6, 0.995, 0.9)):
        measure.report(what, percents(shares, 1), target=f"{target:.1%}",
                       met=min(shares) >= target)
    instructions, time = zip(*overlaps)
    measure.report("Overlap of cost with callgrind's instructions", percents(instructions),
                   target="85% on three", met=sum(share >= 0.85 for share in instructions) >= 3)
    if all(time):
        measure.report("Overlap of cost with perf's time", percents(time))


if __name__ == "__main__":
    accuracy() if sys.argv[1:] == ["accuracy"] else speed()

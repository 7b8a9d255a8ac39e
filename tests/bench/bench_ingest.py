"""Durable ingest of contextual profiles, and the export of CTXP.

Ours is a whole process on every processor, from an empty store to a synced
commit, with the files in the page cache. LLVM has no contextual merge, so its
side only loads the same profiles as CTXP, one after another. The synthetic
profiles each lack another 5% of one tree's small subtrees; the real ones are
runs of Duktape with different seeds.
"""

import concurrent.futures
import os
import shutil

import measure
import support
import workloads

TOOLS = support.BUILD / "test"
PEER = TOOLS / "ingest_peer"
HOME = measure.scratch("ingest")
DB = HOME / "db"


def fresh(name):
    shutil.rmtree(HOME / name, ignore_errors=True)
    (HOME / name).mkdir()
    return HOME / name


def synthesize(name, *options):
    support.run(TOOLS / "synthesize", "write", fresh(name), *options, timeout=600)
    os.sync()
    return HOME / name


def ingest(*args):
    shutil.rmtree(DB, ignore_errors=True)
    os.sync()
    return measure.once(support.INGEST, "--db", DB, *args)


def store_size():
    return (DB / "data.mdb").stat().st_blocks * 512


def compare_with_reader(what, raw, ctxp):
    ours_raw, ours_ctxp = measure.side_by_side(
        lambda: ingest("add", raw), lambda: ingest("add", ctxp), rounds=3)
    peer = measure.once(PEER, "load", ctxp)
    measure.report_faster(f"Ingest {what}, raw", ours_raw.wall, peer.wall, 20)
    measure.report_faster(f"Ingest {what}, CTXP", ours_ctxp.wall, peer.wall, 4)


def synthetic_profiles():
    options = ("--files", 1000, "--contexts", 9500, "--omit", 5)
    compare_with_reader("1,000 synthetic profiles of 8,500 contexts",
                        synthesize("raw", *options),
                        synthesize("ctxp", *options, "--ctxp"))


def real_profiles():
    raw, ctxp = fresh("raw"), fresh("ctxp")
    program = workloads.program("duktape")

    def profile(seed):
        path = raw / f"{seed}.ctxraw"
        support.run(program, 1, 8, seed, env={"CTXPROF_FILE": path})
        support.run(TOOLS / "ctxp_writer", path, ctxp / f"{seed}.ctxp")

    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(profile, range(1, 1001)))
    words = support.run(support.INGEST, "check", ctxp / "1.ctxp").stdout.split()
    contexts = words[words.index("contexts") + 1]
    compare_with_reader(f"1,000 Duktape profiles of about {contexts} contexts",
                        raw, ctxp)


def small_profiles():
    def spool():
        return synthesize("raw", "--files", 20000, "--contexts", 20, "--omit", 5)

    ours, floor = measure.side_by_side(
        lambda: ingest("watch", "--once", spool()),
        lambda: measure.once(PEER, "sweep", spool()), rounds=3)
    measure.report_within("`watch --once`, 20,000 small profiles, against "
                          "reading and removing them", ours.wall, floor.wall, 3)


def growth():
    sizes = {}
    for files in (100, 10000):
        peak = ingest("add", synthesize("raw", "--files", files)).peak_mib
        sizes[files] = store_size(), peak
    each = (sizes[10000][0] - sizes[100][0]) / 9900
    measure.report("Store growth for each further file of the same contexts",
                   f"{each:.0f} bytes", target="64 bytes", met=each <= 64)
    measure.report("Ingest memory, 100 and 10,000 such files",
                   f"{sizes[100][1]:.0f} and {sizes[10000][1]:.0f} MiB")


def ten_million_contexts():
    for files, contexts in ((100, 100_000), (1, 10_000_000)):
        usage = ingest("add", synthesize(
            "raw", "--files", files, "--trees", files, "--contexts", contexts,
            "--functions", 40000))
        measure.report(
            f"Ingest 10 million distinct contexts from {files} "
            f"file{'s' * (files > 1)}",
            f"{usage.peak_mib:.0f} MiB, {measure.seconds(usage.wall)}",
            result=f"store of {store_size() >> 20} MiB", target="under 2 GiB",
            met=usage.peak_mib < 2048)


def export():
    """LLVM's side is always its writer alone, given trees in memory."""
    ingest("add", synthesize("raw", "--contexts", 1_000_000, "--functions", 40000))
    ctxp, copy = HOME / "out.ctxp", HOME / "copy.ctxp"

    def writer(*command):
        copy.unlink(missing_ok=True)
        return measure.Usage(float(support.run(*command, ctxp, copy).stdout), 0, 0)

    whole, alone, peer = measure.side_by_side(
        lambda: measure.once(support.QUERY, "--db", DB, "export", "--format",
                             "ctxp", "-o", ctxp),
        lambda: writer(TOOLS / "ctxp_writer"), lambda: writer(PEER, "write"),
        rounds=3)
    measure.report_faster("Write a million contexts as CTXP, from memory",
                          alone.wall, peer.wall, 2)
    measure.report_faster("The same by `export`: from the store, and synced",
                          whole.wall, peer.wall, 2)


if __name__ == "__main__":
    for part in (synthetic_profiles, real_profiles, small_profiles, growth,
                 ten_million_contexts, export):
        part()
    shutil.rmtree(HOME)

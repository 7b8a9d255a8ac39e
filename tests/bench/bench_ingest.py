"""Durable ingest of contextual profiles, and the export of CTXP.

LLVM has no contextual merge, so its side only loads each file with
PGOCtxProfileReader. Ours is a whole process, from an empty store to a synced
commit. Both get the same CTXP files and one processor. The real profiles are
runs of Duktape with different seeds; the synthetic ones each lack another 5% of
one tree's small subtrees.
"""

import os
import shutil

import measure
import pgo
import programs
import support
import workloads

TOOLS = support.BUILD / "test"
PEER = TOOLS / "ingest_peer"
HOME = measure.scratch("ingest")
DB = HOME / "db"
FILES = 300


def fresh(name):
    shutil.rmtree(HOME / name, ignore_errors=True)
    (HOME / name).mkdir()
    return HOME / name


def synthesize(name, *options):
    support.run(TOOLS / "synthesize", "write", fresh(name), *options, timeout=600)
    os.sync()
    return HOME / name


def ingest(*args, run=measure.once):
    shutil.rmtree(DB, ignore_errors=True)
    os.sync()
    return run(support.INGEST, "--db", DB, *args)


def store_size():
    return (DB / "data.mdb").stat().st_blocks * 512


def compare_with_reader(what, raw, ctxp):
    files = sorted(ctxp.iterdir())  # A folder's scan passes over exports.
    with measure.processors(1):
        ours, peer = measure.side_by_side(lambda: ingest("add", *files),
                                          measure.command(PEER, "load", ctxp))
    own, = measure.side_by_side(lambda: ingest("add", raw))
    measure.detail(f"{what} as raw profiles, on every core",
                   measure.seconds(own.wall))
    return ours.wall, peer.wall


def real_profiles():
    raw, ctxp, stores = map(fresh, ("raw", "ctxp", "stores"))
    program = workloads.program("duktape")

    def profile(seed):
        path, db = raw / f"{seed}.ctxraw", stores / str(seed)
        support.run(program, 1, 8, seed, env={"CTXPROF_FILE": path})
        support.run(support.INGEST, "--db", db, "add", path)
        pgo.export(db, ctxp / f"{seed}.ctxp")
        shutil.rmtree(db)

    programs.in_parallel(profile, range(1, FILES + 1))
    measure.report_faster(
        f"Merge {FILES} CTXP files of Duktape, beside only loading them",
        *compare_with_reader("Duktape's", raw, ctxp), 4)


def synthetic_profiles():
    options = ("--files", FILES, "--contexts", 9500, "--omit", 5)
    measure.report_faster(
        f"Merge {FILES} synthetic CTXP files, beside only loading them",
        *compare_with_reader("The synthetic ones", synthesize("raw", *options),
                             synthesize("ctxp", *options, "--ctxp")), 4)


def small_profiles():
    def spool():
        return synthesize("raw", "--files", 5000, "--contexts", 20, "--omit", 5)

    ours, floor = measure.side_by_side(
        lambda: ingest("watch", "--once", spool()),
        lambda: measure.once(PEER, "sweep", spool()), rounds=3)
    measure.report_within("`watch --once`, 5,000 small profiles, against reading "
                          "and removing them", ours.wall, floor.wall, 3)


def growth():
    sizes = []
    for files in 100, 10_000:
        ingest("add", synthesize("raw", "--files", files))
        sizes.append(store_size())
    each = (sizes[1] - sizes[0]) / 9900
    measure.detail("Store growth for each further file of the same contexts",
                   f"{each:.0f} bytes", target="64 bytes", met=each <= 64)


def ten_million_contexts():
    peak = ingest("add", synthesize("raw", "--contexts", 10_000_000,
                                    "--functions", 40_000), run=measure.peak_mib)
    measure.detail("Peak memory to add 10 million contexts", f"{peak:.0f} MiB",
                   f"a store of {store_size() >> 20} MiB", target="2 GiB",
                   met=peak < 2048)


def export():
    """LLVM's side is its writer alone, given trees in memory."""
    ingest("add", synthesize("raw", "--contexts", 1_000_000, "--functions", 40000))
    ctxp, copy = HOME / "out.ctxp", HOME / "copy.ctxp"

    def writer():
        copy.unlink(missing_ok=True)
        return measure.Usage(float(support.run(PEER, "write", ctxp, copy).stdout))

    ours, peer = measure.side_by_side(
        measure.command(support.QUERY, "--db", DB, "export", "--format", "ctxp",
                        "-o", ctxp), writer)
    measure.report_faster("Export a million contexts as CTXP, beside only writing "
                          "them", ours.wall, peer.wall, 2)


if __name__ == "__main__":
    measure.run_parts(real_profiles, synthetic_profiles, small_profiles, growth,
                      ten_million_contexts, export)
    shutil.rmtree(HOME)

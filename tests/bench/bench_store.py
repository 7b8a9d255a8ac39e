"""The room that real profiles take in a store, and what many series cost.

A profile is one run of Duktape with 20 requests of its own, about 15,000
contexts. Room is the size of data.mdb after 100 of them, over 100. Each of the
100 builds is linked in another order, and brings its table and source map.

Uploads come over 32 loopback connections. The server's CPU time and the bytes
that it writes are those of a second pass, when the series have their windows;
a new build is always new. The targets for room are a quarter of what 0.1.0 took.
"""

import os
import random
import shutil
import time

import bench_server
import measure
import profiles
import programs
import support

COUNT, UPLOADS = 100, 300
FOLDER = measure.scratch("store")


def duktape(*flags):
    build = programs.Build("duktape", *flags)
    programs.compile_all([build])
    return build


def run_once(executable, seed, spool):
    """Its raw profile. Only the first in a spool has the source map."""
    before = set(spool.glob("*.ctxraw"))
    support.run(executable, 1, 20, seed, env={"CTXPROF_DIR": spool})
    path, = set(spool.glob("*.ctxraw")) - before
    return path.read_bytes()


def written(bodies):
    """Replaces the folder `files`, and gives their names."""
    folder = measure.scratch("store/files")
    return [profiles.publish(folder, body).name for body in bodies]


def room_of(*inputs):
    store = measure.scratch("store/room")
    support.run(support.INGEST, "--db", store, "add", *inputs, timeout=600)
    return (store / "data.mdb").stat().st_size


def room(build, runs):
    def relinked(order):
        executable = FOLDER / f"duktape{order}"
        support.run(*build.command, *build.objects.values(), "-lm", "-pthread",
                    *programs.link_flags(order), "-o", executable)
        profile = run_once(executable, order, FOLDER / f"spool{order}")
        executable.unlink()
        return profile

    raw = sum(map(len, runs)) / len(runs)
    for shape, target, bodies in (
            ("build", 283, programs.in_parallel(relinked, range(1, COUNT + 1))),
            ("series", 109, (profiles.refiled(run, labels=f"zone={zone}")
                             for zone, run in enumerate(runs))),
            ("hour", 57, (profiles.refiled(run, when=time.time() - 3600 * age)
                          for age, run in enumerate(runs)))):
        written(bodies)
        size = room_of(FOLDER / "files") / COUNT
        measure.report(f"Room for a new {shape}, beside the raw profile",
                       f"{size / 1024:.0f} KiB", f"{raw / 1024:.0f} KiB",
                       f"{measure.times(size / raw)} as much", f"{target} KiB",
                       size <= target * 1024)


def ordinary_room():
    executable = duktape(programs.CLANG, "-fprofile-instr-generate").link()
    raw, indexed = FOLDER / "run.profraw", FOLDER / "run.profdata"
    support.run(executable, env={"LLVM_PROFILE_FILE": raw})
    support.run("llvm-profdata-22", "merge", raw, "-o", indexed)
    ours, theirs = room_of(raw), indexed.stat().st_size
    measure.report("A store of Duktape's ordinary profile, beside its `.profdata`",
                   f"{ours / 1024:.0f} KiB", f"{theirs / 1024:.0f} KiB",
                   f"{measure.times(ours / theirs)} as much", "1x", ours <= theirs)


def id_room():
    """What 100,000 more profiles add to the same windows."""
    tiny = profiles.to_ctxraw({((profiles.FLAT, 1),): [1]})
    start, sizes = time.time() // 3600 * 3600 - 3600, []
    for repeats in 1, 21:
        written(profiles.refiled(tiny, labels=f"n={number % 5000}",
                        when=start + 3600 * random.Random(number).random())
                for number in range(5000 * repeats))
        sizes.append(room_of(FOLDER / "files"))
    size = (sizes[1] - sizes[0]) / 100_000
    measure.report("A remembered id, among 5,000 series", f"{size:.0f} bytes",
                   target="24 bytes", met=size <= 24)


def upload_cost(runs, place):
    def bytes_written(server):
        with open(f"/proc/{server.process.pid}/io") as counters:
            return int(dict(line.split(":") for line in counters)["write_bytes"])

    def contender():
        with bench_server.serving(FOLDER) as server:
            for shift in 0, 1:
                files = written(profiles.refiled(runs[(number + shift) % len(runs)],
                                        **place(number))
                                for number in range(UPLOADS))
                before = server.metric("cpu_seconds_total"), bytes_written(server)
                bench_server.load(server, "--connections", 32, "--count", UPLOADS,
                                  *files, cwd=FOLDER / "files")
            assert server.metric('profiles_total{outcome="merged"}') == 2 * UPLOADS
            return ((server.metric("cpu_seconds_total") - before[0]) / UPLOADS,
                    (bytes_written(server) - before[1]) / UPLOADS)
    return contender


def upload_costs(runs):
    one, series, builds = measure.side_by_side(
        upload_cost(runs, lambda number: {}),
        upload_cost(runs, lambda number: {"labels": f"zone={number}"}),
        upload_cost(runs, lambda number: {"build": os.urandom(20)}))
    for shape, ours, target in ("another series", series, 1.3), ("a new build", builds, 2.5):
        cpu, size = map(measure.ratio, ours[:2], one[:2])
        measure.report(
            f"An upload that is of {shape}, beside all of one: CPU, written",
            *(f"{measure.seconds(cost[0])}, {cost[1] / 1024:.0f} KiB"
              for cost in (ours, one)),
            f"{measure.times(cpu)}, {measure.times(size)}", f"{target}x the CPU",
            cpu <= target)
        if ours is series:
            measure.detail("Its bytes", target="2x", met=size <= 2)


def contextual():
    build = duktape(programs.CTXPROF_CC, "--ctxprof-root=handle_request")
    runs = [run_once(build.link(), seed, FOLDER / "spool")
            for seed in range(COUNT + 1)]
    room(build, [runs[0], *runs[2:]])
    upload_costs(runs[1:])


def ordinary_builds():
    """2% of 5,000 functions change with each build."""
    hashes, draw, stores = [1] * 5000, random.Random(1), []
    with bench_server.serving(FOLDER) as server:
        for build in range(1, 1001):
            for number in draw.sample(range(len(hashes)), len(hashes) // 50):
                hashes[number] = build + 1
            text = "".join(f"f{number}\n{hash}\n4\n{number + 9}\n3\n2\n1\n\n"
                           for number, hash in enumerate(hashes))
            assert server.post(f":ir\n{text}".encode(), f"build={build}").status == 200
            if build in (100, 1000):
                stores.append(FOLDER / f"{build}.db")
                support.run(support.INGEST, "--db", FOLDER / "served", "backup",
                            stores[-1])
    few, many = measure.side_by_side(
        *(measure.command(support.QUERY, "--db", store, "top") for store in stores),
        rounds=11)
    measure.report_within("`top` over 1,000 ordinary builds, against 100",
                          many.cpu, few.cpu, 10)


if __name__ == "__main__":
    measure.run_parts(contextual, ordinary_room, id_room, ordinary_builds)
    shutil.rmtree(FOLDER)

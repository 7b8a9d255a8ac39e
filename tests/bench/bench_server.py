"""Durable ingest over HTTP beside `add`, and latency under load.

tests/bench/load.c uploads raw profiles over 64 loopback connections, each
waiting for its receipt, into a fresh store. It shares the machine with the
server, and holds the files in memory. The peer is a whole `add` process on the
same files, which makes one commit. The clients take processors from the server, so
the target is for the CPU time that each needs for a profile: `add`'s divided by the
server's.

Then uploads come at half the rate reached, on a fixed schedule, while one more
connection asks for a function 500 times a second. A latency counts from when
its request was due. The idle figure is that of the same queries with no uploads.
"""

import concurrent.futures
import contextlib
import json
import shutil
import sys

import measure
import fleet
import support

CONNECTIONS = 64
QUERY_RATE = 500
SECONDS = 3

# Files, and the options that make them.
WORKLOADS = {
    "8,000 contexts": (2000, "--contexts", 8500, "--functions", 2000,
                       "--omit", 3),
    "100 contexts": (20000, "--contexts", 100, "--functions", 60, "--omit", 3),
}


def synthesize(directory, count, *options):
    directory.mkdir()
    support.run(support.BUILD / "test" / "synthesize", "write", "--files",
                count, *options, directory, timeout=600)
    return sorted(path.name for path in directory.iterdir())


@contextlib.contextmanager
def serving(work, *options):
    shutil.rmtree(work / "served", ignore_errors=True)
    server = fleet.Server(work / "log", support.INGEST, "--db", work / "served",
                          "serve", "--listen", "127.0.0.1:0", *options)
    try:
        yield server
    finally:
        server.kill()


def load(server, *args, **options):
    return json.loads(support.run(support.BUILD / "test" / "load", "send",
                                  "--port", server.port, *args,
                                  **options).stdout)


def upload(server, work, files, count, *options):
    return load(server, "--connections", CONNECTIONS, "--count", count,
                *options, *files, cwd=work / "files")


def throughput(title, work, files):
    def post():
        with serving(work) as server:
            before = server.metric("cpu_seconds_total")
            wall = upload(server, work, files, len(files))["seconds"]
            merged = server.metric('profiles_total{outcome="merged"}')
            assert merged == len(files), merged
            return measure.Usage(wall, server.metric("cpu_seconds_total") - before)

    def add():
        shutil.rmtree(work / "added", ignore_errors=True)
        return measure.once(support.INGEST, "--db", work / "added", "add",
                            work / "files")

    ours, peer = measure.side_by_side(post, add, rounds=5)
    size = (work / "files" / files[0]).stat().st_size
    rate = measure.ratio(peer.cpu, ours.cpu)
    measure.detail("One upload", f"{size / 1024:.1f} KiB")
    measure.report(
        f"Profiles of {title}: merged a second, and CPU time for each",
        *(f"{len(files) / usage.wall:,.0f}, {measure.seconds(usage.cpu / len(files))}"
          for usage in (ours, peer)),
        f"{measure.times(rate)} the rate for its CPU time", "0.7x", rate >= 0.7)
    return len(files) / ours.wall


def latency(title, work, files, rate):
    with serving(work) as server:
        upload(server, work, files, len(files))
        guid = server.get("/v1/top?limit=10").json["functions"][-1]["guid"]
        query = ("--get", f"/v1/functions/{guid}", "--rate", QUERY_RATE,
                 "--count", QUERY_RATE * SECONDS)
        idle = load(server, *query)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            uploads = pool.submit(upload, server, work, files[:2000],
                                  rate * (SECONDS + 1), "--rate", rate)
            support.wait_until(
                lambda: server.metric("http_connections") > CONNECTIONS,
                "the uploads have begun")
            loaded = load(server, *query)
    p99 = uploads.result()["p99"]
    measure.detail(f"p99 acknowledgement at {rate:,} a second",
                   measure.seconds(p99), target="100 ms", met=p99 < 0.1)
    measure.report_within("p99 `GET /v1/functions/GUID` meanwhile, beside idle",
                          loaded["p99"], idle["p99"], 3)


def main():
    for title, recipe in WORKLOADS.items():
        if all(word in title for word in sys.argv[1:]):
            work = measure.scratch("server")
            files = synthesize(work / "files", *recipe)
            latency(title, work, files, int(throughput(title, work, files) / 2))
            shutil.rmtree(work)


if __name__ == "__main__":
    main()

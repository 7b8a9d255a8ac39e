"""Ten minutes of load with retention on: memory and file size must level off.

Profiles of 8,000 contexts come at 500 a second, with a query every 20 ms. Each
step of five seconds dates them to another of the last 24 hours. Counts are kept
for 12 hours and ids for 20 seconds, so windows and ids keep coming and going.
The peak of the last third is compared with that of the middle third.
"""

import concurrent.futures
import shutil
import sys

import bench_server
import measure

STEPS, STEP_SECONDS, RATE = 120, 5, 500


def main():
    work = measure.scratch("soak")
    _, *recipe = bench_server.WORKLOADS["8,000 contexts"]
    files = bench_server.synthesize(work / "files", 200, *recipe)
    samples = {"memory_bytes": [], "store_bytes": []}
    with bench_server.serving(work, "--retain", "12h",
                              "--retain-ids", "20s") as server, \
            concurrent.futures.ThreadPoolExecutor() as pool:
        bench_server.upload(server, work, files, 1)
        for step in range(STEPS):
            queries = pool.submit(bench_server.load, server, "--get", "/v1/top",
                                  "--rate", 50, "--count", 50 * STEP_SECONDS)
            bench_server.upload(server, work, files, RATE * STEP_SECONDS,
                                "--rate", RATE, "--age", f"{step % 24}h")
            queries.result()
            for name, values in samples.items():
                values.append(server.metric(name) / 2**20)
    shutil.rmtree(work)
    return not all([measure.level(name, "ten minutes", values)
                    for name, values in samples.items()])


if __name__ == "__main__":
    sys.exit(main())

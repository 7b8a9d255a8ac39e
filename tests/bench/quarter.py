"""Ninety simulated days with retention on: size and memory must level off.

Each day 5,000 series report once, at an hour that changes from day to day, and
1,440 new builds do. A profile has 100 contexts. One server takes them all. Its
clock is moved on each day, and `prune` then lets the store's own catch up.
The peak of the last third is compared with that of the middle third.
"""

import shutil
import struct
import sys
import time

import measure

import clocks
import fleet
import profiles
import support

DAYS, SERVICES, ZONES = 90, 250, 20
RETENTION = "--retain=7d", "--retain-hours=2d", "--retain-ids=3d"
TEMPLATE = profiles.to_ctxraw(profiles.random_profile(1, contexts=100),
                              service="s000", labels="zone=00")


def relabelled(when, service, labels, build, more):
    """The template under a new id; the offsets are those of ctxraw(5)."""
    data = bytearray(TEMPLATE[:-8])
    names = build + f"{service}\0{labels}\0".encode()
    data[12], data[24:40] = 4 * more, profiles.new_id(when)
    data[80:96] = struct.pack("<Q", when * 10**9) * 2
    data[156:156 + len(names)] = names
    return profiles.sealed(bytes(data))


def hour_of_uploads(day, hour, when):
    places = [(0, number % SERVICES, number // SERVICES)
              for number in range((hour + day) % 24, SERVICES * ZONES, 24)]
    first = (day * 24 + hour) * 60 + 1
    places += [(build, build % SERVICES, 0) for build in range(first, first + 60)]
    return b"".join(
        relabelled(
            when, f"s{service:03}", f"zone={zone:02}",
            struct.pack("<Q12x", build),
            more=index + 1 < len(places))
        for index, (build, service, zone) in enumerate(places))


def live_a_day(server, day, start):
    """Gives the server's peak memory and the store's size, in MiB."""
    memory = 0
    for hour in range(24):
        answer = server.post(hour_of_uploads(day, hour, start + hour * 3600))
        assert answer.json["outcome"] == "merged", answer
        memory = max(memory, server.metric("memory_bytes"))
    return memory / 2**20, server.metric("store_bytes") / 2**20


def main():
    work = measure.scratch("quarter")
    ingest = support.INGEST, "--db", work / "store"
    env = clocks.shifted(0) | {"CLOCK_SHIFT_FILE": work / "shift"}
    first, days = int(time.time()) // clocks.DAY * clocks.DAY, []
    with open(work / "shift", "wb", buffering=0) as shift:
        shift.write(bytes(8))
        server = fleet.Server(work / "log", *ingest, "serve", "--listen=127.0.0.1:0",
                              *RETENTION, env=support.environment(env))
        try:
            for day in range(DAYS):
                start = first + day * clocks.DAY
                shift.seek(0)
                shift.write(struct.pack("=q", start + clocks.DAY - int(time.time())))
                support.run(*ingest, "prune", "--trust-clock", *RETENTION, env=env)
                days.append(live_a_day(server, day, start))
        finally:
            server.stop()
    support.run(support.INGEST, "--db", work / "store", "verify")
    shutil.rmtree(work)
    return not all([measure.level(name, "90 days", values) for name, values
                    in zip(("memory_bytes", "store_bytes"), zip(*days))])


if __name__ == "__main__":
    sys.exit(main())

"""Redis under load: a sampling build beside the same one without sampling.

Redis's own makefile builds it three times: to count everything under one load,
and with that profile by clang and by ctxprof-cc at 1 in 100. The root is
readQueryFromClient. Each round has its own link order and a new server, which
redis-benchmark loads over loopback with pipelines of 16 commands. The client
can be the limit, so the server's CPU time is given too. PROGRAMS=redis selects
this alone.
"""

import re
import shutil

import measure
import pgo
import programs
import servers
import support

COMMANDS = "set,get,incr,lpush,rpop,sadd,hset,zadd"
EACH = 100_000
REQUESTS = EACH * len(COMMANDS.split(","))


def load(program, folder):
    with servers.redis(program, folder, {"CTXPROF_DIR": folder / "spool"}) as port:
        address = "-h", "127.0.0.1", "-p", port
        wall = measure.once("redis-benchmark", *address, "-q", "-t", COMMANDS,
                            "-n", EACH, "-r", 100_000, "-P", 16).wall
        used = support.run("redis-cli", *address, "info", "cpu").stdout
    return measure.Usage(wall, sum(map(float, re.findall(
        r"used_cpu_(?:sys|user):([\d.]+)", used))))


def contender(folder, compiler, *flags):
    """Builds and links in each order; gives a function that loads the next."""
    def link(order):
        (folder / "src" / "redis-server").unlink(missing_ok=True)
        return shutil.copy(servers.make_redis(
            folder, compiler, ["-ffunction-sections", *flags], "redis-server",
            f"REDIS_LD={compiler} {' '.join(programs.link_flags(order))}"),
            folder / f"redis-server-{order}")

    linked = iter([link(1 + order) for order in range(programs.RUNS)])
    return lambda: load(next(linked), folder)


def main():
    folder = measure.scratch("redis")
    load(servers.make_redis(folder / "counting", pgo.CC, [servers.REDIS_ROOT],
                            "redis-server"), folder)
    support.run(support.INGEST, "--db", folder / "db", "watch", "--once",
                folder / "spool")
    pgo.export(folder / "db", folder / "redis.profdata")

    # Not programs.use(): the makefile also builds Lua's main(), which differs.
    use = f"-fprofile-use={folder / 'redis.profdata'}"
    ours, peer = measure.side_by_side(
        contender(folder / "sampling", pgo.CC, use, "--ctxprof-sample=100",
                  servers.REDIS_ROOT),
        contender(folder / "optimised", "clang-22", use), rounds=programs.RUNS)
    assert any((folder / "sampling" / "spool").iterdir()), "nothing was sampled"
    rate = measure.ratio(peer.wall, ours.wall)
    measure.report(
        "Redis under load at 1 in 100, commands a second",
        *(f"{REQUESTS / usage.wall:,.0f}" for usage in (ours, peer)),
        f"{measure.times(rate)} the rate, for "
        f"{measure.times(measure.ratio(ours.cpu, peer.cpu))} the CPU time",
        "0.98x the rate", rate >= 0.98)
    shutil.rmtree(folder)


if __name__ == "__main__" and programs.wanted("redis"):
    main()

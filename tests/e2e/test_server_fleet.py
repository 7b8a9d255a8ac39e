"""Hosts push while processes are killed and connections cut; the sum is exact.

`make test-fleet` runs these with 200 hosts and 100,000 profiles.
"""

import asyncio
import concurrent.futures
import os
import random
import threading
import time

import fleet
import profiles
import support

HOSTS, PROFILES, SECONDS = ((200, 100_000, 90) if os.environ.get("FULL_FLEET")
                            else (6, 600, 3))
ROUNDS = SECONDS * 5
BUILDS = [bytes([index]) * 20 for index in range(1, 13)]
VARIETY = [profiles.random_profile(seed, contexts=8) for seed in range(50)]


class Saboteur:
    """A TCP relay that cuts connections at random, in either direction."""

    def __init__(self, case, port):
        self.target, self.random, self.cuts = port, random.Random(port), 0
        started = concurrent.futures.Future()
        thread = threading.Thread(target=asyncio.run, args=[self.run(started)])
        thread.start()
        self.port, stop = started.result()
        case.addCleanup(thread.join)
        case.addCleanup(stop)

    async def run(self, started):
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()
        loop.set_exception_handler(lambda *_: None)
        async with await asyncio.start_server(self.relay, "127.0.0.1", 0,
                                              backlog=4096) as server:
            started.set_result((server.sockets[0].getsockname()[1],
                                lambda: loop.call_soon_threadsafe(stopped.set)))
            await stopped.wait()

    async def relay(self, from_client, to_client):
        try:
            from_server, to_server = await asyncio.open_connection(
                "127.0.0.1", self.target)
            await asyncio.gather(self.copy(from_client, to_server),
                                 self.copy(from_server, to_client))
        finally:
            to_client.close()

    async def copy(self, reader, writer):
        try:
            while data := await reader.read(65536):
                if self.random.random() < 0.02:
                    self.cuts += 1
                    writer.write(data[:self.random.randrange(len(data))])
                    break
                writer.write(data)
        finally:
            writer.close()


class Fleet(fleet.TestCase):
    def setUp(self):
        super().setUp()
        self.random = random.Random(7)
        self.spools = [self.spool / str(host) for host in range(HOSTS)]
        for spool in self.spools:
            spool.mkdir()
        self.weights = [0] * len(VARIETY)

    def produce(self, count):
        """A third of the files have no id, and many are equal to others."""
        for _ in range(count):
            which = self.random.randrange(len(VARIETY))
            self.weights[which] += 1
            spool, profile = self.random.choice(self.spools), VARIETY[which]
            if which % 3:
                profiles.publish(spool, profiles.to_ctxraw(
                    profile, build=self.random.choice(BUILDS)))
            else:
                profiles.publish(spool, profiles.to_yaml(profile).encode(),
                                 f"{sum(self.weights)}.profraw")

    def storm(self, url, each_round):
        agents = [self.agent(url, spool=spool) for spool in self.spools]
        for turn in range(ROUNDS):
            start = time.monotonic()
            self.produce(PROFILES * (turn + 1) // ROUNDS - sum(self.weights))
            self.random.choice(agents).restart()
            each_round(turn)
            time.sleep(max(0, start + SECONDS / ROUNDS - time.monotonic()))
        for spool in self.spools:
            support.wait_until(lambda: not self.spooled(spool),
                               f"{spool} is empty", 120 + 10 * SECONDS)
        self.assertEqual(list(self.spool.glob("*/rejected/*")), [])

    def check_sum(self):
        self.ingest("verify")
        series = self.query_json("list")["series"]
        self.assertEqual(sum(one["profiles"] for one in series), PROFILES)
        builds = {one["build"] or "unknown" for one in series}
        self.assertEqual(
            profiles.add(profiles.exported(self, "--build", build)
                         for build in builds),
            profiles.add(VARIETY, self.weights))

    def test_over_http(self):
        server = self.serve(port=self.reserve_port())
        saboteur = Saboteur(self, server.port)
        counts = [0]

        def each_round(turn):
            if turn % 5 == 2:
                server.restart()
            counts.append(sum(series["profiles"] for series
                              in server.get("/v1/list").json["series"]))

        self.storm(f"http://127.0.0.1:{saboteur.port}", each_round)
        self.assertEqual(counts, sorted(counts))
        self.assertGreater(saboteur.cuts, 0)
        self.check_sum()

    def test_through_a_cluster_and_two_merge_servers(self):
        nodes, url = self.nats(count=3)
        servers = [self.serve("--nats", url, "--shards", shards,
                              db=self.dir / shards)
                   for shards in ("0-7", "8-15")]
        for server in servers:
            server.wait_for("consuming")

        def each_round(turn):
            if turn == ROUNDS // 3:
                leader = "stream leader for '$G > CTXPROF'"
                next(node for node in nodes if leader in node.log).kill()
            if turn % (ROUNDS // 3) == 2:
                servers[0].restart()
            for server in servers:
                self.assertEqual(server.get("/v1/list").status, 200)

        self.storm(url, each_round)
        for server in servers:
            export = server.get("/v1/export?format=ctxraw").body
            self.ingest("add", self.file("roll-up.ctxraw", export))
        self.check_sum()

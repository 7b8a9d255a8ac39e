"""Agents and merge servers on a real NATS server, and stores that roll up."""

import json
import shutil
import socket
import time

import fleet
import nkeys
import profiles
import support

PROFILE = profiles.random_profile(1)
WIDE = {((profiles.ROOT, 1),): list(range(1, 400_000))}  # travels in parts


def stream_messages(node):
    """How many messages the stream holds, asked in NATS's own protocol."""
    with socket.create_connection(("127.0.0.1", node.port), 30) as client:
        client.sendall(b'CONNECT {"verbose":false}\r\nSUB answer 1\r\n'
                       b"PUB $JS.API.STREAM.INFO.CTXPROF answer 0\r\n\r\n")
        with client.makefile() as lines:
            answer = next(line for line in lines if line.startswith("{"))
    return json.loads(answer)["state"]["messages"]


class Nats(fleet.TestCase):
    def consume(self, url, *args, **options):
        server = self.serve("--nats", url, *args, **options)
        server.wait_for("consuming")
        return server

    def drop(self, profile=PROFILE, **options):
        profiles.publish(self.spool, profiles.to_ctxraw(profile, **options))

    def test_profiles_larger_than_a_message_and_bad_ones(self):
        (node,), url = self.nats()
        self.consume(url)
        self.drop(WIDE)
        self.drop()
        profiles.publish(self.spool, b"\0junk", "bad.profraw")
        done = self.push(url, "--label", "via=a&b", status=1)
        self.assertIn("offset 0", done.stderr)
        self.assertEqual(self.spooled(), [])
        self.assertEqual(profiles.exported(self, "--label", "via=a&b"),
                         profiles.add([PROFILE, WIDE]))
        self.assertEqual(self.query_json("rejects")["total"], 1)
        support.wait_until(lambda: not stream_messages(node),
                           "the stream is empty")

    def test_a_file_stays_until_its_commit_and_repeats_count_once(self):
        (node,), url = self.nats()
        server = self.consume(url)
        self.assertEqual(server.stop(), 0)
        profiles.publish(self.spool, profiles.to_yaml(PROFILE).encode(),
                         "no-id.profraw")
        agent = self.agent(url)
        support.wait_until(lambda: stream_messages(node) > 1,
                           "the agent has published it twice", 60)
        self.assertEqual(len(self.spooled()), 1)
        server.start()
        self.drained()
        support.wait_until(lambda: not stream_messages(node),
                           "the stream is empty")
        self.assertEqual(agent.stop(), 0)
        self.assertEqual(profiles.exported(self), PROFILE)

    def test_nats_may_lose_all_that_it_acknowledged(self):
        (node,), url = self.nats()
        server = self.consume(url)
        server.kill()
        self.drop()
        self.agent(url)
        support.wait_until(lambda: stream_messages(node), "it is published")
        node.kill()
        shutil.rmtree(node.store)
        server.start()
        self.assertEqual(server.get("/readyz").problem, (503, "not_ready"))
        node.start()
        self.drained()
        self.assertEqual(server.metric("nats_consuming"), 1)
        self.assertEqual(profiles.exported(self), PROFILE)

    def test_each_build_lands_in_one_store(self):
        _, url = self.nats()
        stores = self.dir / "low", self.dir / "high"
        self.consume(url, "--shards", "0-6,7", db=stores[0])
        self.consume(url, "--shards", "8-15", db=stores[1])
        for index in range(60):
            self.drop(build=bytes([index % 20]) * 20, labels=f"n={index}")
        self.push(url)
        low, high = ([series["build"] for series
                      in self.query_json("list", db=db)["series"]]
                     for db in stores)
        self.assertEqual(len(low + high), 60)
        self.assertTrue(low and high and set(low).isdisjoint(high))

    def test_a_shard_changes_stores_only_when_told_to(self):
        _, url = self.nats()
        self.consume(url, db=self.dir / "first").stop()
        for db, args, cause in (
                (self.db, (), "--take-shards"),
                (self.dir / "first", ("--shards", "0-7"), "shard 8"),
                (self.db, ("--shards", "16"), "0 to 15"),
                (self.db, ("--shards", "3-"), "0 to 15")):
            done = self.ingest("serve", "--nats", url, *args, db=db, status=2)
            self.assertIn(cause, done.stderr)
        self.consume(url, "--take-shards")
        self.drop()
        self.push(url)
        self.assertEqual(profiles.exported(self), PROFILE)

    def test_tokens_and_tls(self):
        certificate, key = self.certificate()
        _, url = self.nats("--auth", "s3cret", "--tls", "--tlscert",
                           certificate, "--tlskey", key)
        url = url.replace("nats://", "tls://")
        token, trust = self.file("token", "s3cret"), ("--ca-file", certificate)
        self.consume(url, "--nats-token-file", token, *trust)
        self.drop()
        for args in trust, ("--token-file", token):
            self.push(url, *args, "--retry-for", "1ms", status=3)
        self.push(url, "--token-file", token, *trust)
        self.assertEqual(profiles.exported(self), PROFILE)

    def test_credentials_with_the_permissions_that_the_guide_gives_hosts(self):
        stranger = nkeys.Operator(self.dir).credentials()
        operator = nkeys.Operator(self.dir)
        host = operator.credentials(
            pub={"allow": ["ctxprof.in.>"]},
            sub={"allow": ["ctxprof.receipt.>", "_INBOX.>"]})
        _, url = self.nats("--config", operator.config)
        self.consume(url, "--nats-creds", operator.credentials())
        self.drop()
        self.drop(WIDE)
        for args in (), ("--nats-creds", stranger):
            done = self.push(url, *args, "--retry-for", "1ms", status=3)
            self.assertIn("Authorization Violation", done.stderr)
        crlf = self.file("crlf", host.read_text().replace("\n", "\r\n"))
        self.assertIn("CRLF",
                      self.push(url, "--nats-creds", crlf, status=2).stderr)
        self.push(url, "--nats-creds", host)
        self.assertEqual(profiles.exported(self), profiles.add([PROFILE, WIDE]))

    def test_no_server_of_a_long_list_is_passed_over(self):
        _, url = self.nats()
        self.consume(f"nats://127.0.0.1:{self.reserve_port()}," * 20 + url)


class RollUps(fleet.TestCase):
    def test_each_replaces_what_its_origin_gave_before(self):
        centre = self.serve()
        edges = [self.serve(db=self.dir / name) for name in ("east", "west")]
        sent, exports = [], []
        for seed in range(8):
            edge = edges[seed % 2]
            sent.append(profiles.random_profile(seed))
            edge.post(profiles.to_ctxraw(sent[-1],
                                         when=time.time() - seed % 3 * 3600))
            exports.append(edge.get("/v1/export?format=ctxraw").body)
            self.assertEqual(centre.post(exports[-1]).status, 200)
            self.assertEqual(profiles.exported(self), profiles.add(sent))
        for late_or_repeated in exports:
            self.assertEqual(centre.post(late_or_repeated).status, 200)
        self.assertEqual(profiles.exported(self), profiles.add(sent))
        self.assertEqual(sum(series["profiles"] for series
                             in self.query_json("list")["series"]), 8)

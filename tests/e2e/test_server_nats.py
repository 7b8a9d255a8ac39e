"""Agents and merge servers on a real NATS server, and stores that roll up."""

import contextlib
import json
import shutil
import socket
import ssl
import threading
import time

import fleet
import nkeys
import profiles
import support

PROFILE = profiles.random_profile(1)
WIDE = {((profiles.ROOT, 1),): list(range(1, 400_000))}  # travels in parts
PADDED = b":ir\nf\n1\n1\n5\n#".ljust(250_000, b"#")


def request(node, subject, body=b"", id=None):
    """Asks JetStream, in NATS's own protocol."""
    head = b"NATS/1.0\r\n%s\r\n" % (b"Nats-Msg-Id: %d\r\n" % id if id else b"")
    with socket.create_connection(("127.0.0.1", node.port), 30) as client:
        client.sendall(
            b'CONNECT {"verbose":false,"headers":true}\r\nSUB answer 1\r\n'
            b"HPUB %s answer %d %d\r\n%s\r\n"
            % (subject.encode(), len(head), len(head + body), head + body))
        with client.makefile() as lines:
            return json.loads(next(line for line in lines if line.startswith("{")))


def stream_messages(node):
    return request(node, "$JS.API.STREAM.INFO.CTXPROF")["state"]["messages"]


class NatsCase(fleet.TestCase):
    def consume(self, url, *args, **options):
        server = self.serve("--nats", url, *args, **options)
        server.wait_for("consuming")
        return server

    def drop(self, profile=PROFILE, **options):
        profiles.publish(self.spool, profiles.to_ctxraw(profile, **options))


class Nats(NatsCase):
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

    def test_a_cluster_of_two(self):
        _, url = self.nats(count=2)
        self.consume(url)
        self.drop()
        self.push(url)
        self.assertEqual(profiles.exported(self), PROFILE)

    def test_the_consumers_of_release_0_1_are_replaced_with_their_backlog(self):
        (node,), url = self.nats()
        self.consume(url).stop()
        store = self.query_json("list")["store"]["id"]
        name = f"shard-3-{store}"
        request(node, f"$JS.API.CONSUMER.DELETE.CTXPROF.{name}")
        self.assertNotIn("error", request(
            node, f"$JS.API.CONSUMER.DURABLE.CREATE.CTXPROF.{name}",
            json.dumps({"stream_name": "CTXPROF", "config": {
                "durable_name": name, "filter_subject": "ctxprof.in.shard.3",
                "deliver_subject": f"ctxprof.out.{store}",
                "ack_policy": "explicit"}}).encode()))
        request(node, "ctxprof.in.shard.3", profiles.to_ctxraw(PROFILE), id=1)
        self.consume(url)
        support.wait_until(lambda: not stream_messages(node), "it is merged")
        self.assertEqual(profiles.exported(self), PROFILE)


class Trouble(NatsCase):
    def test_a_backlog_is_drained_without_overrunning_the_server(self):
        (node,), url = self.nats()
        self.consume(url).stop()
        for id in range(1, 641):  # 160 MB
            request(node, f"ctxprof.in.shard.{id % 16}", PADDED, id)
        server = self.consume(url)
        support.wait_until(lambda: not stream_messages(node), "it is drained", 90)
        self.assertEqual(server.metric('profiles_total{outcome="merged"}'), 640)
        self.assertNotIn("slow consumer", (node.log + server.log).lower())

    def test_a_dead_merge_server_does_not_block_the_others(self):
        (node,), url = self.nats("--config", self.file(
            "conf", "jetstream { max_file_store: 4MB }"))
        live = self.consume(url, "--shards", "0-7")
        dead = self.consume(url, "--shards", "8-15", db=self.dir / "dead")
        dead.stop()
        live.kill()
        answers = [request(node, "ctxprof.in.shard.8", PADDED, id)
                   for id in range(1, 20)]
        self.assertIn("resources", answers[-1]["error"]["description"])
        live.start()
        support.wait_until(lambda: not stream_messages(node), "there is room")

        def drop_for_all_shards():
            for index in range(32):
                self.drop(build=bytes([index]) * 20)

        drop_for_all_shards()
        agent = self.agent(url)
        agent.wait_for("no receipt")
        kept = len(self.spooled())
        drop_for_all_shards()
        support.wait_until(lambda: len(self.spooled()) == 2 * kept,
                           "the live server has its share again")
        self.assertTrue(0 < kept < 32, kept)
        self.assertEqual(live.metric('profiles_total{outcome="merged"}'),
                         2 * (32 - kept))
        dead.start()
        self.drained()
        self.assertEqual(dead.metric('profiles_total{outcome="merged"}'), 2 * kept)


class Tls(NatsCase):
    def greet(self):
        """An agent, and its connection to a server that has asked for TLS."""
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(30)
        self.drop()
        agent = self.agent(f"tls://localhost:{listener.getsockname()[1]}")
        connection = self.enterContext(listener.accept()[0])
        connection.sendall(b'INFO {"tls_required":true,"max_payload":9999}\r\n')
        return agent, connection

    def test_a_stalled_handshake_times_out(self):
        self.greet()[0].wait_for("handshake timed out; trying again")

    def test_sigterm_does_not_wait_for_it(self):
        agent, connection = self.greet()
        stopped = threading.Event()

        def trickle():
            """A long record, so slowly that it neither ends nor times out."""
            with contextlib.suppress(OSError):
                connection.sendall(b"\x16\x03\x03\x40\x00")
                while not stopped.wait(0.1):
                    connection.sendall(b"\0")

        connection.recv(1)
        self.addCleanup(stopped.set)
        threading.Thread(target=trickle).start()
        self.assertEqual(agent.stop(), 0)
        self.assertNotIn("timed out", agent.log)
        self.assertEqual(len(self.spooled()), 1)

    def test_the_handshake_names_the_server(self):
        context, names = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
        context.sni_callback = lambda _, name, __: names.append(name)
        with self.assertRaises(ssl.SSLError):  # It has no certificate.
            context.wrap_socket(self.greet()[1], server_side=True)
        self.assertEqual(names, ["localhost"])

    def test_a_ca_file_replaces_the_authorities_of_the_system(self):
        certificate, key = self.certificate()
        _, url = self.nats("--tls", "--tlscert", certificate, "--tlskey", key)
        self.consume(url, "--ca-file", certificate)
        self.drop()
        push = self.push_command(url, "--once", "--retry-for", "1ms")
        system = {"SSL_CERT_FILE": certificate}
        done = support.run(*push, "--ca-file", self.certificate("other")[0],
                           env=system, status=3)
        self.assertIn("self-signed", done.stderr)
        support.run(*push, env=system)

    def test_optional_tls_is_named_as_the_cause(self):
        _, url = self.nats("--config", self.file(
            "conf", 'allow_non_tls: true, tls { cert_file: "%s", key_file: "%s" }'
            % self.certificate()))
        self.drop()
        done = self.push(url.replace("nats:", "tls:"), "--retry-for", "1ms",
                         status=3)
        self.assertIn("allow_non_tls", done.stderr)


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

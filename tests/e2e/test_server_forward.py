"""Daemons forward to a centre, which then answers as one store with all inputs.

`make test-forward` gives the cluster a hundred times as many.
"""

import http.server
import os
import random
import re
import shutil
import threading
import time

import fleet
import model
import model_inputs as inputs
import profiles
import rollups
import support
from test_store_model import Examination, Sequence, Site

ROUNDS, BATCH = (200, 30) if os.environ.get("FULL_FLEET") else (6, 10)
PROFILE = profiles.random_profile(1, contexts=8)
ORDINARY = b":ir\nmain\n7\n2\n5\n3\n"
DIRECT = {"no_proxy": "*"}


class TestCase(fleet.TestCase):
    def forwarding(self, name, receiver, *args):
        return self.serve("--forward-to", receiver.url, "--forward-every=200ms",
                          *args, db=self.dir / name, port=self.reserve_port(),
                          env=support.environment(DIRECT))

    def centre(self, *args):
        return self.serve(*args, port=self.reserve_port())

    def catch_up(self, *senders):
        """Waits for a whole round of each in turn."""
        def reached():
            return time.time() - sender.metric("forward_lag_seconds")

        for sender in senders:
            start = time.time()
            support.wait_until(lambda: reached() > start, "it has forwarded", 90)

    def once(self, url, *args, **options):
        return self.ingest("watch", "--once", "--forward-to", url, *args,
                           self.spool, db=self.dir / "edge", env=DIRECT, **options)

    def restore(self, server, backup, db):
        server.kill()
        shutil.copytree(backup, db, dirs_exist_ok=True)
        server.start()


class Forwarding(TestCase):
    def test_rejects_and_taught_tables_reach_the_centre_of_a_centre(self):
        top = self.centre()
        middle = self.forwarding("middle", top)
        edge = self.forwarding("edge", middle)
        guid, build = inputs.GUIDS[0], inputs.BUILDS[0]
        edge.post(profiles.to_ctxraw(
            {((profiles.ROOT, guid),): [1] * inputs.width(guid)},
            build=bytes.fromhex(build)))
        self.catch_up(edge, middle)
        inputs.link_binary(self.dir / "binary", build)
        self.ingest("symbols", self.dir / "binary", db=self.dir / "edge")
        edge.post(b"\0", "service=api&name=bad.profraw")
        self.catch_up(edge, middle)
        for question in ["rejects"], ["--name", inputs.NAMES[guid]]:
            self.assertEqual(self.query(*question).stdout,
                             self.query(*question, db=self.dir / "edge").stdout)
        self.assertIn("bad.profraw", self.query("rejects").stdout)

    def test_a_round_sends_only_what_has_changed_even_after_a_restart(self):
        centre = self.centre()
        profiles.publish(self.spool, profiles.to_ctxraw(PROFILE, service="old"))
        self.once(centre.url)
        self.ingest("delete", "--service=old")
        centre.restart()
        profiles.publish(self.spool, profiles.to_ctxraw(PROFILE, service="new"))
        self.once(centre.url)
        self.assertEqual([series["service"] for series
                          in self.query_json("list")["series"]], ["new"])

    def test_a_restored_centre_gets_what_it_lost_from_an_idle_edge(self):
        centre = self.centre()
        edge = self.forwarding("edge", centre)
        edge.post(ORDINARY, "time=3h")
        self.catch_up(edge)
        self.ingest("backup", self.dir / "backup")
        edge.post(ORDINARY)
        self.catch_up(edge)
        self.restore(centre, self.dir / "backup", self.db)
        self.catch_up(edge)
        self.assertEqual(self.query_json("--name=main")["functions"][0]["counters"],
                         [10, 6])
        self.assertEqual(centre.metric("store_rejects"), 0)

    def test_a_window_that_grows_leaves_the_centre_as_the_edge(self):
        def seen(db):
            series, = self.query_json("list", db=db)["series"]
            return ([series[key] for key in ("profiles", "contexts", "first", "last")],
                    self.query("export", "--format=proftext", db=db).stdout)

        centre, now = self.centre(), int(time.time())
        for turn, age in enumerate((0, 0, 7200, 0, 7200)):
            self.ingest("add", f"--time=@{now - age}", "-", db=self.dir / "edge",
                        input=":ir\n:temporal_prof_traces\n1\n1\n1\nmain\n"
                              f"main\n7\n2\n5\n3\n\nf{turn}\n1\n1\n9\n")
            self.once(centre.url)
            self.assertEqual(seen(self.db), seen(self.dir / "edge"))
        self.ingest("verify")

    def test_a_restored_edge_neither_loses_nor_repeats(self):
        centre = self.centre()
        edge = self.forwarding("edge", centre)
        when = f"time=@{int(time.time())}"
        for keys in "a", "bc", "bcd":
            for key in keys:
                edge.post(ORDINARY, when, Idempotency_Key=key)
            self.catch_up(edge)
            if keys == "a":
                self.ingest("backup", self.dir / "backup", db=self.dir / "edge")
            self.restore(edge, self.dir / "backup", self.dir / "edge")
        self.catch_up(edge)
        self.assertEqual(self.query_json("--name=main")["functions"][0]["counters"],
                         [20, 12])

    def test_lag_grows_while_the_token_is_wrong(self):
        centre = self.centre("--token-file", self.file("right", "secret"))
        edge = self.forwarding("edge", centre, "--forward-token-file",
                               self.file("token", "wrong"))
        edge.post(profiles.to_ctxraw(PROFILE))
        edge.wait_for(r"(?s)(cannot forward to \S+ HTTP 401.*){3}")
        self.assertGreater(edge.metric("forward_lag_seconds"), 0.4)
        self.assertGreaterEqual(edge.metric("forward_failures_total"), 3)
        self.file("token", "secret")
        self.catch_up(edge)
        self.assertEqual(profiles.exported(self), PROFILE)

    def test_a_loop_is_refused_and_leaves_one_reject(self):
        edge = self.serve(db=self.dir / "edge")
        edge.post(profiles.to_ctxraw(PROFILE))
        for _ in range(2):
            self.assertIn("this very store", self.once(edge.url, status=1).stderr)
        self.assertEqual(edge.metric("store_rejects"), 1)
        self.assertEqual(profiles.exported(self, db=self.dir / "edge"), PROFILE)

    def test_a_store_larger_than_a_server_can_decode_at_once(self):
        wide = {((profiles.ROOT, 1),): [1] * 200_000}
        raw = self.file("wide.yaml", profiles.to_yaml(wide))
        for hour in range(1, 51):
            self.ingest("add", "--force", f"--time={hour}h", raw, db=self.dir / "edge")
        whole = self.query("export", "--format=ctxraw", db=self.dir / "edge",
                           text=False).stdout
        centre = self.centre("--max-buffered=1M")
        self.assertEqual(centre.post(whole[:-1]).problem, (422, "corrupt"))
        self.assertEqual(centre.metric("store_series"), 0)
        self.assertEqual(centre.post(whole).json["outcome"], "merged")
        self.once(self.serve("--max-buffered=1M", db=self.dir / "other").url)
        for db in self.db, self.dir / "other":
            self.assertTrue(profiles.exported(self, db=db) == profiles.add([wide], [50]))

    def test_wrong_options(self):
        self.once("nats://127.0.0.1:1", status=2)
        self.ingest("watch", "--once", "--forward-every=1s", self.spool, status=2)

    def test_the_alert_rules_fire_on_metrics_that_exist(self):
        rules = support.ROOT / "packaging" / "prometheus" / "alerts.yml"
        support.run("promtool", "check", "rules", rules)
        support.run("promtool", "test", "rules",
                    support.ROOT / "tests" / "e2e" / "alerts_test.yml")
        _, url = self.nats()
        edge = self.forwarding("edge", self.centre(), "--nats", url)
        for name in re.findall(r'ctxprof_(\w+(?:{.*?})?)', rules.read_text()):
            edge.metric(name)


class Relay(http.server.BaseHTTPRequestHandler):
    """Passes on the bodies that its server `lets` through, or else hangs up."""

    protocol_version = "HTTP/1.1"  # for "100 Continue"

    def do_POST(self):
        self.close_connection = True
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.server.lets(body):
            return
        answer = self.server.centre.request("POST", self.path, body)
        self.server.passed += len(body)
        self.send_response(answer.status)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, *args):
        pass


def noise(counters, seed=0):
    """A profile that takes 8 bytes a counter to send."""
    rng = random.Random(seed)
    return {((profiles.ROOT, counters),):
            [rng.getrandbits(50) for _ in range(counters)]}


class Obstacles(TestCase):
    def relay(self, centre, lets):
        server = http.server.HTTPServer(("127.0.0.1", 0), Relay)
        server.centre, server.lets, server.passed = centre, lets, 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def add(self, profile, service, hour=0):
        self.ingest("add", "-", db=self.dir / "edge", text=False,
                    input=profiles.to_ctxraw(profile, service=service,
                                             when=rollups.LAST_HOUR - 3600 * hour))

    def held(self, db=None):
        return {series["service"]: series["profiles"]
                for series in self.query_json("list", db=db)["series"]}

    def assert_level(self):
        self.assertTrue(profiles.exported(self) ==
                        profiles.exported(self, db=self.dir / "edge"))

    def test_a_window_too_large_to_decode_waits_alone(self):
        centre = self.centre("--max-buffered=1M")
        huge = profiles.pack_ctxraw({(1, 9 << 20): 0}, [0, 0, 0], [1] * (9 << 20),
                                    service="b", when=rollups.LAST_HOUR - 3600)
        self.ingest("add", "-", input=huge, text=False, db=self.dir / "edge")
        for service in "abc":
            self.add(PROFILE, service)
        self.assertRegex(self.once(centre.url, status=3).stderr,
                         r"(?s)not taken the window of service 'b'.*--max-buffered"
                         r".*all but 1 ")
        self.assertEqual(self.held(), {"a": 1, "b": 1, "c": 1})

        # What has been taken is not sent again.
        self.ingest("delete", "--service=a")
        edge = self.forwarding("edge", centre)
        edge.post(profiles.to_ctxraw(PROFILE, service="d"))
        support.wait_until(lambda: "d" in self.held(), "it has forwarded")
        self.assertEqual(self.held(), {"b": 1, "c": 1, "d": 1})
        self.assertEqual([edge.metric("forward_refused"),
                          edge.metric("forward_failures_total")], [1, 0])
        self.assertGreater(edge.metric("forward_lag_seconds"), 0.2)

        edge.kill()
        centre.kill()
        self.once(self.serve(port=centre.port).url)
        self.assertEqual(self.held(), {"b": 2, "c": 1, "d": 1})

    def test_a_proxy_that_limits_bodies_keeps_back_only_what_passes_that(self):
        url = f"http://127.0.0.1:{self.nginx(self.centre())}"
        for hour in range(6):
            self.add(noise(200_000 if hour == 2 else 60_000), "a", hour)
        self.assertIn("HTTP 413 from nginx", self.once(url, status=3).stderr)
        self.assertEqual(self.held(), {"a": 5})

    def test_so_does_one_that_hangs_up(self):
        relay = self.relay(self.centre(), lambda body: len(body) < 20_000)
        for service in "abcd":
            self.add(noise(9000 if service == "b" else 900), service)
        self.once(relay.url, status=3)
        self.assertEqual(self.held(), {"a": 1, "c": 1, "d": 1})
        relay.lets = lambda body: True
        self.once(relay.url)
        self.assert_level()

    def test_a_notice_that_is_refused_waits_alone(self):
        relay = self.relay(self.centre(), lambda body: b"second" not in body)
        for name in "first", "second", "third":
            self.ingest("add", self.file(name, b"\0"), db=self.dir / "edge", status=1)
        self.assertIn("not taken a reject", self.once(relay.url, status=3).stderr)
        self.assertEqual(self.query_json("rejects")["total"], 2)
        relay.lets = lambda body: True
        self.once(relay.url)
        self.assertEqual(self.query_json("rejects")["total"], 3)

    def backlog(self):
        """Several messages of windows, of our own and of two other stores."""
        wide = noise(150_000)
        for store in b"one", b"two":
            self.ingest("add", rollups.write(self.dir / "r", 8, 0, counts=wide,
                                             store=store), db=self.dir / "edge")
        for hour in range(16):
            self.add(wide, "ab"[hour % 2], hour)
        return 32 * 8 * 150_000

    def test_a_round_goes_on_from_where_its_link_broke(self):
        size, budget = self.backlog(), [0]

        def lets(body):
            budget[0] -= len(body)
            return budget[0] > 0

        relay = self.relay(self.centre(), lets)
        for turn in range(9):
            budget[0] = 9 << 20
            if not self.once(relay.url, status=None).returncode:
                break
            # A change behind the place that the round has reached.
            self.add(PROFILE, "a", turn)
        self.assertIn(turn, range(3, 8))
        budget[0] = size
        self.once(relay.url)
        self.assert_level()
        self.assertLess(relay.passed, size * 1.2)

    def test_one_round_outlasts_a_flaky_link(self):
        size, rng = self.backlog(), random.Random(1)
        outage = [0]

        def lets(body):
            """After a large message, it is down for one round's tries."""
            outage[0] -= 1
            if outage[0] < 0 and len(body) > 1000:
                outage[0] = rng.choice((1, 6))
                return True
            return outage[0] < 0

        relay = self.relay(self.centre(), lets)
        self.once(relay.url)
        self.assert_level()
        self.assertLess(relay.passed, size * 1.1)


class Sums(Examination):
    def check_list(self):
        """The centre has a series for each origin, so only the sum is known."""
        self.equal(sum(series["profiles"] for series in self.ask("list")["series"]),
                   len(model.parts_of(self.model.sums)))


class Cluster(TestCase):
    def test_three_merge_servers_and_two_centres_in_a_row(self):
        sequence = Sequence(self, 0)
        rng, sequence.site = sequence.rng, Site("top", self.db)
        _, url = self.nats()
        top = self.centre()
        middle = self.forwarding("middle", top)
        edges = [self.forwarding(shards, middle, "--nats", url, "--shards", shards)
                 for shards in ("0-4", "5-9", "10-15")]
        for edge in edges:
            edge.wait_for("consuming")
        self.agent(url)
        for turn in range(ROUNDS):
            for _ in range(BATCH):
                made = inputs.random_input(rng, sequence.path(), inputs.HOURS,
                                           sequence.programs, int(time.time()), True)
                sequence.site.model.add(made, 1, model.Selector())
                shutil.copy2(made.path, self.spool / "next.tmp")
                (self.spool / "next.tmp").rename(self.spool / made.path.name)
            centre, db = ((top, self.db), (middle, self.dir / "middle"))[turn // 3 % 2]
            backup = self.dir / f"backup{turn // 3}"
            if turn % 3 == 0:
                self.ingest("backup", backup, db=db)
            elif turn % 3 == 1:
                rng.choice([top, middle]).restart()
            self.drained()
            rng.choice(edges).restart()
            if turn % 3 == 2:
                self.catch_up(*edges, middle)
                self.restore(centre, backup, db)
        self.catch_up(*edges, middle)
        self.assertGreater(sum(edge.metric("store_series") > 0 for edge in edges), 1)
        self.assertEqual(top.metric("store_rejects"), 0)
        self.ingest("verify")
        Sums(sequence).run()
        sequence.selector = model.Selector
        Sums(sequence).run()

"""Daemons forward to a centre, which then answers as one store with all inputs.

`make test-forward` gives the cluster a hundred times as many.
"""

import os
import re
import shutil
import time

import fleet
import model
import model_inputs as inputs
import profiles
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

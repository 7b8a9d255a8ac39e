"""The agent over HTTP, against the real server and against scripted ones."""

import email.utils
import os
import time

import fleet
import profiles
import support
import workloads

PROFILE = profiles.random_profile(1)
RECEIPT = 200, '{"outcome": "merged"}'


class Push(fleet.TestCase):
    def drop(self):
        """A file with no id of its own."""
        return profiles.publish(self.spool, profiles.to_yaml(PROFILE).encode(),
                                "plain.profraw")

    def test_real_profiles_arrive_as_add_would_merge_them(self):
        for seed in range(3):
            support.run(workloads.program("duktape"), 1, 2, seed + 1,
                        env={"CTXPROF_DIR": self.spool})
        self.ingest("add", self.spool, db=self.dir / "added")
        self.push(self.serve().url + "/")
        self.assertEqual(self.spooled(), [])
        self.assertEqual(profiles.exported(self),
                         profiles.exported(self, db=self.dir / "added"))

    def test_the_series_and_the_time_of_a_file_travel_with_it(self):
        os.utime(self.drop(), (0, 1_700_000_000))
        self.push(self.serve().url, "--service", "a&b=c d+é", "--label", "x=%1",
                  "--label", "y=2", "--archive", self.dir / "archive")
        series, = self.query_json("list")["series"]
        self.assertEqual(
            [series[key] for key in ("service", "labels", "last")],
            ["a&b=c d+é", {"x": "%1", "y": "2"}, "2023-11-14T22:13:20Z"])
        self.assertEqual(len(list((self.dir / "archive").iterdir())), 1)

    def test_a_bad_file_is_kept_with_the_reason_and_the_rest_go(self):
        good = profiles.to_ctxraw(PROFILE)
        profiles.publish(self.spool, good)
        profiles.publish(self.spool, profiles.to_ctxraw(PROFILE)[:-3])
        profiles.publish(self.spool, os.urandom(3 << 20), "big.profraw")
        self.push(self.serve("--max-body", "1M").url, status=1)
        self.assertEqual(profiles.exported(self), PROFILE)
        kept = b"".join(path.read_bytes()
                        for path in (self.spool / "rejected").iterdir())
        self.assertIn(b"--max-body", kept)
        self.assertIn(good[-100:-11], kept)
        self.assertEqual(self.query_json("rejects")["total"], 2)

    def test_only_a_receipt_removes_a_file_and_its_key_outlasts_the_agent(self):
        text = self.drop().read_bytes()
        answers = [(status, RECEIPT[1]) for status
                   in (0, 302, 401, 403, 404, 408, 429, 500, 503)]
        answers += [(200, "<html>Welcome to the hotel's network"), (204, "")]
        server = self.scripted_server(RECEIPT)
        for answer in answers:
            server.answers = [answer]
            self.push(server.url, "--retry-for", "1ms", status=3)
            self.assertEqual(len(self.spooled()), 1, answer)
        server.answers = [(503, ""), RECEIPT]
        self.push(server.url)
        self.assertEqual(self.spooled(), [])
        keys = {headers["Idempotency-Key"] for _, headers, _ in server.requests}
        self.assertEqual(len(keys), 1)
        body = server.requests[-1][2]
        self.assertLess(len(body), len(text))
        self.assertEqual(support.run("zstd", "-d", input=body,
                                     text=False).stdout, text)

    def test_only_our_own_verdict_rejects(self):
        self.drop()
        problem = '"error": {"code": "%s", "message": "why"}'
        server = self.scripted_server(RECEIPT)
        for answer in ((400, "no"), (413, ""), (422, '{"outcome": "rejected"}'),
                       (400, "{%s}" % problem % "usage"),
                       (413, "{%s}" % problem % "over_limit")):
            server.answers = [answer]
            done = self.push(server.url, "--retry-for", "1ms", status=3)
            self.assertIn(f"HTTP {answer[0]}", done.stderr)
            self.assertEqual(len(self.spooled()), 1, answer)

    def test_what_nginx_refuses_is_kept_and_holds_nothing_up(self):
        server, tls = self.serve(), self.certificate()
        address = f"127.0.0.1:{self.nginx(server, tls=tls)}"
        for index in range(3):
            profiles.publish(self.spool, os.urandom(2 << 20), f"{index}.profraw")
        self.drop()
        done = self.push(f"http://{address}", "--retry-for", "1ms", status=3)
        self.assertRegex(done.stderr, "HTTP 400 from nginx.*to HTTPS port")
        self.assertEqual(len(self.spooled()), 4)
        agent = self.agent(f"https://{address}", "--ca-file", tls[0])
        agent.wait_for("HTTP 413 from nginx.*Too Large")
        self.drop()
        support.wait_until(lambda: agent.log.count("pushed 1") == 2,
                           "the small ones have gone")
        self.assertNotIn("trying again in", agent.log)
        self.assertEqual(len(self.spooled()), 3)
        self.assertEqual(profiles.exported(self), profiles.add([PROFILE], [2]))

    def test_retry_after_is_honoured(self):
        self.drop()
        for value in "600", email.utils.formatdate(time.time() + 600, usegmt=True):
            server = self.scripted_server((429, "", ("Retry-After", value)))
            self.push(server.url, status=3)
            self.assertEqual(len(server.requests), 1)
        server = self.scripted_server((503, "", ("Retry-After", "1")), RECEIPT)
        self.push(server.url)
        self.assertGreaterEqual(server.times[1] - server.times[0], 1)

    def test_it_outlasts_an_outage_and_a_change_of_token(self):
        port = self.reserve_port()
        self.drop()
        agent = self.agent(f"http://127.0.0.1:{port}",
                           "--token-file", self.file("mine", "0ld-t0ken"))
        agent.wait_for("trying again")
        self.serve("--token-file", self.file("theirs", "n3w-t0ken"), port=port)
        agent.wait_for("HTTP 401")
        self.file("mine", "n3w-t0ken\n")
        self.drained()
        self.drop()
        self.drained()
        self.assertEqual(agent.stop(), 0)
        self.assertNotIn("t0ken", agent.log)
        self.assertEqual(profiles.exported(self), profiles.add([PROFILE], [2]))

    def test_an_idle_agent_keeps_no_connection(self):
        server = self.serve()
        for _ in range(100):
            profiles.publish(self.spool, profiles.to_ctxraw(PROFILE))
        self.agent(server.url)
        self.drained()
        support.wait_until(lambda: server.metric("http_connections") == 1,
                           "only this test is connected", 10)

    def test_wrong_urls(self):
        port = self.reserve_port()
        for url in (f"127.0.0.1:{port}", f"ftp://127.0.0.1:{port}", "http://",
                    f"http://127.0.0.1:{port}/v1/profiles",
                    f"http://me:hunter2@127.0.0.1:{port}",
                    f"nats://hunter2@127.0.0.1:{port}"):
            self.assertNotIn("hunter2", self.push(url, status=2).stderr)

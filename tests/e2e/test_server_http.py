"""Uploads, queries, limits and operations over HTTP."""

import concurrent.futures
import fcntl
import http.client
import os
import re
import resource
import socket
import struct
import time

import fleet
import profiles
import rollups
import support

PROFILE = profiles.random_profile(1)
YAML = profiles.to_yaml(PROFILE).encode()
GUID = next(iter(PROFILE))[0][1]


def raw(seed=1, **options):
    return profiles.to_ctxraw(profiles.random_profile(seed), **options)


class Uploads(fleet.TestCase):
    def test_what_was_acknowledged_survives_a_kill(self):
        server = self.serve()
        with concurrent.futures.ThreadPoolExecutor(16) as pool:
            answers = list(pool.map(server.post, map(raw, range(100))))
        server.kill()
        self.assertEqual({answer.json["outcome"] for answer in answers},
                         {"merged"})
        self.assertEqual(profiles.exported(self), profiles.add(
            map(profiles.random_profile, range(100))))

    def test_racing_repeats_count_once(self):
        server = self.serve()
        with concurrent.futures.ThreadPoolExecutor(16) as pool:
            answers = list(pool.map(server.post, [raw()] * 48))
        self.assertEqual(sorted(answer.json["outcome"] for answer in answers),
                         ["duplicate"] * 47 + ["merged"])
        self.assertEqual(profiles.exported(self), PROFILE)

    def test_only_a_key_makes_equal_bytes_a_repeat(self):
        server = self.serve()
        uuid = "0b8e3c52-6c7a-4e0f-9d57-1f2a3b4c5d6e"
        for key, outcome in (("", "merged"), ("", "merged"),
                             ("job 7", "merged"), ('"job 7"', "duplicate"),
                             ("job 8", "merged"), (uuid, "merged"),
                             (uuid.replace("-", "").upper(), "duplicate")):
            answer = server.post(YAML, Idempotency_Key=key)
            self.assertEqual(answer.json["outcome"], outcome, key)
        self.assertEqual(answer.json["id"], uuid.replace("-", ""))
        server.restart()
        self.assertEqual(server.post(YAML, Idempotency_Key="job 7")
                         .json["outcome"], "duplicate")
        self.assertEqual(profiles.exported(self), profiles.add([PROFILE], [5]))

    def test_parameters_set_the_series_and_the_server_has_the_last_word(self):
        server = self.serve("--label", "site=here")
        server.post(YAML, "service=a%26b+c&build=AB12&label=k%3Dv&weight=3&"
                    "label=site=there&time=2026-03-04T05:06")
        series, = self.query_json("list")["series"]
        self.assertEqual(
            [series[key] for key in ("service", "build", "labels", "last")],
            ["a&b c", "ab12", {"k": "v", "site": "here"},
             "2026-03-04T05:06:00Z"])
        self.assertEqual(profiles.exported(self), profiles.add([PROFILE], [3]))

    def test_chunked_and_compressed_bodies(self):
        server = self.serve()
        packed = support.run("zstd", "-c", input=YAML, text=False).stdout
        pieces = (YAML[at:at + 100] for at in range(0, len(YAML), 100))
        self.assertEqual(server.post(pieces).status, 200)
        self.assertEqual(server.post(packed, Content_Encoding="zstd").status,
                         200)
        self.assertEqual(server.post(YAML, Content_Encoding="gzip").problem,
                         (415, "unsupported_encoding"))
        self.assertEqual(profiles.exported(self), profiles.add([PROFILE], [2]))

    def test_bad_files_are_rejected_and_recorded(self):
        server = self.serve("--max-body", "64K")
        big = bytes(100_000)
        bodies = {"cut": (raw()[:-9], 422, "corrupt"),
                  "empty": (b"", 422, "corrupt"),
                  "newer": (raw(version=9), 422, "unsupported"),
                  "big": (big, 413, "over_limit"),
                  "chunked": (iter([big]), 413, "over_limit")}
        for name, (body, *problem) in bodies.items():
            self.assertEqual(server.post(body, f"name={name}").problem,
                             tuple(problem), name)
        self.assertEqual(
            {reject["name"]: reject["code"]
             for reject in server.get("/v1/rejects").json["rejects"]},
            {name: code for name, (_, _, code) in bodies.items()})
        self.assertEqual(server.get("/v1/list").json["series"], [])

    def test_a_huge_body_is_refused_before_it_is_sent(self):
        self.assertEqual(self.serve().post(None, Content_Length=10**15).problem,
                         (413, "over_limit"))

    def test_bad_parameters(self):
        server = self.serve()
        labels = "&".join(f"label=k{index}=v" for index in range(33))
        for query in ("servce=a", "label=novalue", "service=a%00b", "weight=0",
                      "service=a%0Ab", "service=" + "s" * 256, labels,
                      "force&" * 200):
            self.assertEqual(server.post(YAML, query).problem, (400, "usage"))
        self.assertEqual(server.get("/v1/list").json["series"], [])

    def test_a_profile_older_than_the_remembered_ids_needs_force(self):
        server = self.serve("--retain-ids", "200ms")
        body = raw()
        server.post(body)
        support.wait_until(lambda: not server.metric("store_remembered_ids"),
                           "the id is forgotten")
        self.assertEqual(server.post(body).problem, (422, "stale"))
        self.assertEqual(profiles.exported(self), PROFILE)
        self.assertEqual(server.post(body, "force").json["outcome"], "merged")


class Queries(fleet.TestCase):
    def test_they_mirror_the_command_line(self):
        server = self.serve()
        server.post(raw(names={GUID: 'a<b>"\n'}))
        server.post(raw(2, labels="zone=b"))
        for path, args in (
                (f"functions/{GUID}", ("--guid", GUID)),
                (f"functions/{GUID:#x}?label=zone=b",
                 ("--guid", GUID, "--label", "zone=b")),
                ("functions?name=a%3Cb%3E%22%0A", ("--guid", GUID)),
                ("list?windows", ("list", "--windows")),
                ("top?by=entries&limit=3",
                 ("top", "--by", "entries", "--limit", 3)),
                ("tree", ("tree",)),
                (f"callees?guid={GUID}", ("callees", "--guid", GUID)),
                (f"callers?guid={GUID}", ("callers", "--guid", GUID)),
                ("diff?base-label=zone=b", ("diff", "--base-label", "zone=b"))):
            self.assertEqual(server.get(f"/v1/{path}").json,
                             self.query_json(*args), path)
        for format in "ctxp", "yaml", "ctxraw", "pprof", "folded", "svg":
            answer = server.get(f"/v1/export?format={format}")
            self.assertEqual(answer.body, self.query(
                "export", "--format", format, text=False).stdout, format)
            self.assertIn("attachment", answer.headers["Content-Disposition"])
            self.assertEqual(answer.headers["Ctxprof-Profiles"], "2")

    def test_errors_have_codes(self):
        server = self.serve()
        server.post(raw())
        server.post(raw(build=b"other"))
        for path, *problem in (
                ("/v1/functions/7", 404, "not_found"),
                ("/v1/functions/zz", 400, "usage"),
                ("/v1/export?format=yaml", 409, "ambiguous"),
                (f"/v1/export?format=yaml&output={self.dir}/x", 400, "usage"),
                ("/v1/profiles", 405, "wrong_method"),
                ("/v1/nothing", 404, "no_such_path"),
                ("/web/../Makefile", 404, "no_such_path")):
            self.assertEqual(server.get(path).problem, tuple(problem), path)
        self.assertEqual(server.request("DELETE", "/v1/list").headers["Allow"],
                         "GET, HEAD")

    def test_an_etag_changes_with_the_export_alone(self):
        server = self.serve()
        path = "/v1/export?format=ctxp&service=test"
        server.post(raw())
        etag = server.request("HEAD", path).headers["ETag"]
        server.post(raw(service="other"))
        again = server.get(path, If_None_Match=f'"x", W/{etag}')
        self.assertEqual((again.status, again.body), (304, b""))
        server.post(raw())
        self.assertEqual(server.get(path, If_None_Match=etag).status, 200)

    def test_clients_that_do_not_read_hold_no_snapshot_and_bounded_memory(self):
        server = self.serve(env=support.environment({"TMPDIR": self.spool}))
        wide = {((profiles.ROOT, 1),): [2**60 // 999] * 600_000}
        server.post(profiles.to_ctxraw(wide, service="wide"))
        responses = []
        for _ in range(16):  # of 10 MiB each
            stalled = server.connect()
            self.addCleanup(stalled.close)
            stalled.request("GET", "/v1/export?format=yaml&service=wide")
            responses.append(stalled.getresponse())
        self.assertIn(os.fspath(self.spool), support.run(
            "ls", "-l", f"/proc/{server.process.pid}/fd", status=None).stdout)
        before = server.metric("store_bytes")
        for _ in range(100):
            server.post(raw())

        # With a snapshot held, each commit would add a dozen pages or more.
        self.assertLess(server.metric("store_bytes") - before, 100 * 4 * 4096)
        text, = {response.read() for response in responses}
        self.assertEqual(profiles.from_yaml(text.decode()), wide)

    def test_the_examples_of_the_manual(self):
        server = self.serve()
        manual = (support.ROOT / "man" / "ctxprof-http.7").read_text()
        upload, roll_up, fetch = (text.replace("\\e", "\\") for text in
                                  re.findall(r"^curl .*?(?=^\.Ed)", manual, re.M | re.S))
        self.file("default.profraw", ":ir\nmain\n7\n1\n21\n")
        rollups.write(self.dir / "rollup.ctxraw", 2, 0)
        for command in upload, upload, roll_up, fetch, fetch:
            support.run("sh", "-c", command, cwd=self.dir,
                        env={"SERVER": server.url, "no_proxy": "*"})
        self.assertEqual(server.metric('http_responses_total{code="304"}'), 1)
        self.assertIn("[42]", support.run(
            "llvm-profdata-22", "show", "--all-functions", "--counts",
            self.dir / "web.profdata").stdout)


class Pressure(fleet.TestCase):
    def begin(self, server, text):
        client = socket.create_connection(("127.0.0.1", server.port), 30)
        self.addCleanup(client.close)
        client.sendall(text)
        return client

    def begin_upload(self, server, length):
        return self.begin(server, b"POST /v1/profiles HTTP/1.1\r\nHost: "
                          b"localhost\r\nContent-Length: %d\r\n\r\n" % length)

    def test_uploads_are_put_off_while_memory_is_taken(self):
        server = self.serve("--max-buffered", "1M")
        client = self.begin_upload(server, 2**20)
        client.sendall(bytes(2**20 - 2 * len(YAML)))
        support.wait_until(lambda: server.metric("upload_buffered_bytes") == 2**20,
                           "the first upload has its memory")
        answer = server.post(YAML)
        self.assertEqual(answer.problem, (503, "busy"))
        self.assertEqual(answer.headers["Retry-After"], "1")
        self.assertEqual(server.get("/v1/list").status, 200)
        client.sendall(YAML, socket.MSG_MORE)  # in one packet with the hang-up
        client.close()
        support.wait_until(lambda: server.post(YAML).status == 200,
                           "the memory is given back", 10)
        self.assertEqual(profiles.exported(self), PROFILE)
        self.assertEqual(server.metric("store_rejects"), 0)

    def test_an_upload_holds_no_memory_for_what_it_only_announces(self):
        server = self.serve()
        for _ in range(4):
            self.begin_upload(server, 256 << 20).sendall(b"x")
        support.wait_until(lambda: server.metric("upload_buffered_bytes"),
                           "the uploads have begun")
        self.assertEqual(server.post(YAML).status, 200)
        self.assertLess(server.metric("upload_buffered_bytes"), 2**20)

    def test_clients_without_a_token_make_way(self):
        """Each round would take 30 s if they were left their usual time."""
        server = self.serve("--max-connections", 16,
                            "--token-file", self.file("token", "s3cret"))
        upload = self.begin(server, b"POST /v1/profiles HTTP/1.1\r\nAuthorization: "
                            b"Bearer s3cret\r\nContent-Length: %d\r\n\r\n" % len(YAML))
        start = time.monotonic()
        for text in (b"", *(b"%s HTTP/1.1\r\nContent-Length: 99\r\n\r\nx" % line
                            for line in (b"POST /v1/profiles", b"GET /healthz"))):
            for _ in range(16):
                self.begin(server, text)
            self.assertEqual(server.post(YAML, token="s3cret").status, 200)
        self.assertLess(time.monotonic() - start, 25)
        upload.sendall(YAML)
        self.assertIn(b" 200 ", upload.recv(100))

    def test_clients_that_trickle_are_cut_off(self):
        server = self.serve("--request-timeout", "300ms")
        for client in (self.begin(server, b"GET /healthz HTTP/1.1\r\nA: "),
                       self.begin_upload(server, 10_000)):
            with self.assertRaises(OSError):
                for _ in range(400):
                    client.sendall(b"x")
                    time.sleep(0.05)

    def test_uploads_await_a_commit_at_no_cost_with_or_without_their_clients(self):
        server = self.serve()
        server.post(raw())
        with open(self.db / "stamp") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            clients = []
            for number in range(40):
                body = raw()
                clients.append(self.begin_upload(server, len(body)))
                clients[-1].sendall(body)
                time.sleep(0.001)
                if number % 2:
                    clients[-1].setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                                           struct.pack("ii", 1, 0))
                    clients.pop().close()
            before = server.metric("cpu_seconds_total")
            time.sleep(1)
            self.assertLess(server.metric("cpu_seconds_total") - before, 0.2)
        for client in clients:
            self.assertIn(b'"merged"', client.recv(4096))
        support.wait_until(lambda: server.metric("upload_buffered_bytes") == 0,
                           "all bodies are freed")
        self.assertEqual(server.stop(), 0)

    def test_further_connections_wait_their_turn(self):
        server = self.serve("--max-connections", 2)
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(server.post, [YAML] * 32))
        self.assertEqual({answer.status for answer in answers}, {200})
        self.assertLessEqual(server.metric("http_connections"), 2)

    def test_a_full_disk_gives_503_and_loses_nothing(self):
        server = self.serve()
        server.post(raw())

        def allow(size):
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE,
                             (size, resource.RLIM_INFINITY))

        allow((self.db / "data.mdb").stat().st_size)
        large = profiles.random_profile(2, contexts=5000)
        body = profiles.to_ctxraw(large)
        self.assertEqual(server.post(body).problem, (503, "full"))
        self.assertEqual(server.get("/readyz").problem, (503, "not_ready"))
        self.assertEqual(server.get("/healthz").status, 200)
        self.assertEqual(profiles.from_yaml(server.get(
            "/v1/export?format=yaml").body.decode()), PROFILE)
        allow(resource.RLIM_INFINITY)
        self.assertEqual(server.post(body).json["outcome"], "merged")
        self.assertEqual(server.get("/readyz").status, 200)
        self.assertEqual(profiles.exported(self),
                         profiles.add([PROFILE, large]))

    def test_sigterm_answers_all_that_it_commits(self):
        server = self.serve()

        def upload_until_stopped(_):
            for count in range(5000):
                try:
                    if server.post(YAML).status != 200:
                        break
                except (OSError, http.client.HTTPException):
                    break
            return count

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            counts = pool.map(upload_until_stopped, range(8))
            support.wait_until(lambda: server.metric("commits_total") > 10,
                               "uploads are under way")
            self.assertEqual(server.stop(), 0)
        self.assertEqual(profiles.exported(self),
                         profiles.add([PROFILE], [sum(counts)]))


class Operations(fleet.TestCase):
    def test_watch_listens_too_and_its_metrics_pass_promtool(self):
        server = self.serve(self.spool, verb="watch")
        profiles.publish(self.spool, raw())
        server.post(raw())
        server.post(b"\0")
        self.drained()
        self.assertEqual(profiles.exported(self), profiles.add([PROFILE], [2]))
        for name, value in (('profiles_total{outcome="merged"}', 2),
                            ('profiles_total{outcome="rejected"}', 1),
                            ('http_responses_total{code="422"}', 1),
                            ('upload_commit_seconds_bucket{le="+Inf"}', 2),
                            ("spool_failures_total", 0), ("store_series", 1)):
            self.assertEqual(server.metric(name), value, name)
        support.run("promtool", "check", "metrics", text=False,
                    input=server.get("/metrics").body)

    def test_the_daemon_prunes_while_it_serves(self):
        server = self.serve("--retain", "30d", "--retain-ids", "1s")
        server.post(YAML, "time=31d&weight=7")
        server.post(YAML, "time=29d")
        support.wait_until(lambda: profiles.exported(self) == PROFILE,
                           "the old window is gone")

    def test_systemd_hears_of_readiness(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.settimeout(30)
            systemd.bind(os.fspath(self.dir / "notify"))
            env = support.environment({"NOTIFY_SOCKET": self.dir / "notify"})
            server = self.serve(env=env)
            self.assertEqual(systemd.recv(100), b"READY=1")
            self.daemon(*self.push_command(server.url), env=env)
            self.assertEqual(systemd.recv(100), b"READY=1")

    def test_a_port_in_use_is_an_error(self):
        done = self.ingest("serve", "--listen",
                           f"127.0.0.1:{self.serve().port}", status=3)
        self.assertIn("Address already in use", done.stderr)

"""Tokens, TLS, and keeping other sites' pages out."""

import ssl

import fleet
import profiles
import support

PROFILE = profiles.random_profile(1)
YAML = profiles.to_yaml(PROFILE).encode()


class Tokens(fleet.TestCase):
    def test_an_open_address_needs_one(self):
        for address in "0.0.0.0:0", "[::]:0":
            done = self.ingest("serve", "--listen", address, status=2,
                               timeout=20)
            self.assertIn("--token-file", done.stderr)

    def test_one_file_guards_both_reading_and_writing(self):
        server = self.serve("--token-file", self.file("token", "s3cret\n"))
        for token in None, "s3cre", "s3cret2", "S3CRET", "s" * 600:
            self.assertEqual(server.post(YAML, token=token).problem,
                             (401, "unauthorized"))
            for path in "/v1/list", "/v1/export?format=yaml", "/metrics":
                self.assertEqual(server.get(path, token=token).status, 401)
        for path in "/", "/healthz", "/readyz":
            self.assertEqual(server.get(path).status, 200)
        self.assertEqual(server.post(YAML, token="s3cret").status, 200)
        self.assertEqual(server.get("/v1/list", Authorization="bearer s3cret",
                                    Host="profiles.example").status, 200)
        self.assertEqual(profiles.exported(self), PROFILE)
        self.assertNotIn("s3cre", server.log)

    def test_writers_may_not_read_nor_readers_write(self):
        readers = "--read-token-file", self.file("read", "r")
        server = self.serve("--token-file", self.file("write", "w"), *readers)
        self.assertEqual(server.post(YAML, token="w").status, 200)
        self.assertEqual(server.get("/v1/top", token="r").status, 200)
        for answer in (server.post(YAML, token="r"),
                       server.get("/v1/top", token="w")):
            self.assertEqual(answer.problem, (403, "forbidden"))
        self.assertEqual(self.serve(*readers).post(YAML).status, 401)

    def test_the_file_is_followed_and_an_empty_one_lets_nobody_in(self):
        server = self.serve("--token-file", self.file("token", "old"))
        for text, statuses in (("old\nnew\n", [200, 200]), ("new", [401, 200]),
                               ("", [401, 401])):
            self.file("token", text)
            support.wait_until(
                lambda: [server.get("/v1/list", token=token).status
                         for token in ("old", "new")] == statuses,
                f"the tokens are {text!r}")

    def test_files_as_people_save_them(self):
        server = self.serve("--token-file", self.file(
            "token", "\ufeffone\r\n\r\n# a remark\r\n  two \r\n"))
        for token in "one", "two":
            self.assertEqual(server.get("/v1/list", token=token).status, 200)
        for content, cause in (("\n", "no token"), ("hunter 2", "line 1"),
                               ("hunter2".encode("utf-16"), "UTF-16")):
            done = self.ingest("serve", "--listen", "127.0.0.1:0",
                               "--token-file", self.file("bad", content),
                               status=2)
            self.assertIn(cause, done.stderr)
            self.assertNotIn("hunter", done.stderr)


class Browsers(fleet.TestCase):
    def test_other_sites_can_neither_post_nor_read(self):
        server = self.serve()
        rebound = f"evil.example:{server.port}"
        for headers in ({"Origin": "https://evil.example"}, {"Origin": "null"},
                        {"Origin": "http://127.0.0.1:1"},
                        {"Sec_Fetch_Site": "cross-site"},
                        {"Sec_Fetch_Site": "same-site"},
                        {"Host": rebound, "Origin": f"http://{rebound}"},
                        {"Host": "localhost.evil.example"},
                        {"Host": "127.0.0.1.evil.example"}):
            self.assertEqual(server.post(YAML, **headers).status, 403, headers)
            self.assertEqual(server.get("/v1/list", **headers).status, 403)
        self.assertEqual(server.get("/v1/list").json["series"], [])

    def test_nor_can_they_through_a_proxy(self):
        server = self.serve()
        server.port = self.nginx(server)
        for headers in ({"Origin": "https://evil.example"},
                        {"Sec_Fetch_Site": "cross-site"},
                        {"Host": "evil.example", "Origin": "http://evil.example"}):
            for answer in (server.post(YAML, **headers),
                           server.get("/v1/list", **headers)):
                self.assertEqual(answer.problem, (403, "forbidden_origin"))
        self.assertEqual(server.get("/v1/list").json["series"], [])

    def test_our_own_page_and_links_to_it_work(self):
        server = self.serve()
        for host in "LocalHost:9000", "[::1]:9000", "127.0.0.1":
            self.assertEqual(server.post(YAML, Host=host,
                                         Origin=f"http://{host}").status, 200)
        page = server.get("/", Sec_Fetch_Site="cross-site",
                          Sec_Fetch_Mode="navigate")
        self.assertEqual(page.status, 200)
        self.assertIn("default-src 'none'",
                      page.headers["Content-Security-Policy"])


class Tls(fleet.TestCase):
    def test_an_agent_sends_only_to_a_server_that_it_trusts(self):
        certificate, key = self.certificate()
        server = self.serve("--tls-cert", certificate, "--tls-key", key)
        profiles.publish(self.spool, profiles.to_ctxraw(PROFILE))
        done = self.push(server.url, "--retry-for", "1ms", status=3)
        self.assertIn("certificate", done.stderr)
        self.push(server.url, "--ca-file", certificate)
        server.tls = ssl.create_default_context(cafile=certificate)
        self.assertEqual(profiles.from_yaml(server.get(
            "/v1/export?format=yaml").body.decode()), PROFILE)

    def test_a_key_that_does_not_fit_is_an_error(self):
        serve = ("serve", "--listen", "127.0.0.1:0",
                 "--tls-cert", self.certificate()[0])
        self.assertIn("--tls-key", self.ingest(*serve, status=2).stderr)
        done = self.ingest(*serve, "--tls-key", self.certificate("other")[1],
                           status=3)
        self.assertIn("matching pair", done.stderr)

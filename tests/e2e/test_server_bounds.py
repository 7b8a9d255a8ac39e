"""No one request takes the server's memory, disk or time from the others."""

import os

import fleet
import stacks
import support

HUGE_WHEN_FOLDED = stacks.chain(500, "f" * 2**19, service="huge")  # 60 GiB


def padded(mebibytes):
    """A valid profile of a few KiB that unpacks to that much."""
    text = b":ir\nf\n1\n1\n5\n#".ljust(mebibytes << 20, b"#")
    return support.run("zstd", "-c", input=text, text=False).stdout


class Bounds(fleet.TestCase):
    def test_uploads_are_bounded_by_their_decoded_size(self):
        server = self.serve("--max-buffered", "384M")
        self.assertEqual(server.post(padded(66)).json.get("error"), None)
        answer = server.post(padded(130), "name=bomb")
        self.assertEqual(answer.problem, (413, "over_limit"))
        self.assertIn("--max-buffered", answer.json["error"]["message"])
        self.assertEqual([reject["name"] for reject
                          in server.get("/v1/rejects").json["rejects"]], ["bomb"])
        self.assertEqual(server.metric('profiles_total{outcome="deferred"}'), 0)

    def serve_huge(self):
        server = self.serve(env=support.environment({"TMPDIR": self.spool}))
        server.post(HUGE_WHEN_FOLDED)
        return server

    def begin_export(self, server):
        connection = server.connect()
        self.addCleanup(connection.close)
        connection.request("GET", "/v1/export?format=folded&service=huge")
        return connection

    def test_queries_end_with_their_clients_and_hold_up_no_others(self):
        server = self.serve_huge()
        clients = [self.begin_export(server)
                   for _ in range(os.cpu_count() + 4)]
        self.assertEqual(server.get("/v1/list").status, 200)
        for client in clients:
            client.close()
        support.wait_until(lambda: server.metric("http_connections") == 1,
                           "the queries have ended")

        # Left to run, each would have filled the 4 GiB that answers may take.
        with open(f"/proc/{server.process.pid}/io") as io:
            self.assertLess(int(io.read().split("wchar:")[1].split()[0]), 4 << 30)

    def test_sigterm_cancels_queries(self):
        server = self.serve_huge()
        client = self.begin_export(server)
        server.get("/v1/list")
        self.assertEqual(server.stop(), 0)
        self.assertIn(b"cancelled", client.getresponse().read())

    def test_a_large_answer_is_the_same_as_on_the_command_line(self):
        server = self.serve()
        server.post(stacks.chain(100, "f" * 8000))
        self.assertEqual(server.get("/v1/export?format=folded").body, self.query(
            "export", "--format", "folded", text=False).stdout)

    def test_answers_leave_room_on_the_disk(self):
        server = self.serve_with_tmpdir("200m")
        server.post(stacks.chain(100, "f" * 32000))  # 150 MiB when folded
        self.assertEqual(server.get("/v1/export?format=folded").problem,
                         (503, "full"))

"""A roll-up of any size gets in by every way, in less memory than it has bytes."""

import concurrent.futures
import random
import resource
import signal
import subprocess
import time

import fleet
import profiles
import rollups
import support
from rollups import MIB

UNITS = 300  # of 1 MiB, which together pass --max-body


def cap():
    if not support.SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (240 * MIB,) * 2)


class TestCase(fleet.TestCase):
    def setUp(self):
        super().setUp()
        self.scratch = self.dir / "scratch"
        self.scratch.mkdir()
        self.env = {"TMPDIR": self.scratch, "no_proxy": "*"}

    def rollup(self, count=UNITS, padding=MIB, name="r.ctxraw", **options):
        return rollups.write(self.dir / name, count, padding, **options)

    def packed(self, path, tool, *options):
        with open(f"{path}.{tool}", "wb") as out:
            subprocess.run([tool, "-1c", *options, path], stdout=out, check=True)
        return f"{path}.{tool}"

    def capped(self, *args, **options):
        return self.ingest(*args, env=self.env, preexec_fn=cap, **options)

    def assert_holds(self, count, **options):
        self.assertEqual(profiles.exported(self, **options), rollups.total(count))

    def assert_empty(self):
        self.assertEqual(self.query_json("list")["series"], [])


class Files(TestCase):
    def test_past_the_limit_on_a_file(self):
        self.capped("add", self.rollup(520, 8 * MIB))
        self.assert_holds(520)

    def test_packed_and_piped(self):
        plain = self.rollup()
        for name, path in (("plain", plain), ("zstd", self.packed(plain, "zstd")),
                           ("gzip", self.packed(plain, "gzip"))):
            with self.subTest(name):
                self.capped("add", path, db=self.dir / name)
                self.assert_holds(UNITS, db=self.dir / name)
                with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
                    self.capped("add", "-", stdin=cat.stdout, db=self.dir / f"{name}-")
                self.assert_holds(UNITS, db=self.dir / f"{name}-")

    def test_one_that_is_large_even_when_packed(self):
        noise = random.Random(1)
        counts = {((profiles.ROOT, 1),): [noise.getrandbits(56) for _ in range(1 << 17)]}
        plain = self.rollup(22, 0, counts=counts)
        for tool, *options in ("zstd",), ("gzip",), ("xz", "-0"):
            path = self.packed(plain, tool, *options)
            self.assertIn("22 profiles", self.capped(
                "add", path, db=self.dir / tool).stderr)
            self.assertTrue(profiles.exported(self, db=self.dir / tool) ==
                            profiles.add([counts], [22]))

    def test_watch_and_check(self):
        path = self.rollup()
        self.assertEqual(self.capped("check", path).stdout.count("origin"), UNITS)
        path.rename(self.spool / path.name)
        profiles.publish(self.spool, profiles.to_ctxraw(rollups.COUNTS))
        self.capped("watch", "--once", self.spool)
        self.assertEqual(self.spooled(), [])
        self.assert_holds(UNITS + 1)

    def test_damage_anywhere_changes_nothing(self):
        whole = b"".join(rollups.units(40, MIB))
        last = len(whole) - len(rollups.unit(39, False, MIB))
        damaged = {
            "cut short": whole[:-1],
            f"offset {last}: cut short": whole[:last],
            f"offset {len(whole) - 8}: expected the checksum":
                whole[:-99] + b"x" + whole[-98:],
            "0 bytes after the last profile": whole + b"x",
            "without an origin": whole[:last] + profiles.to_ctxraw(rollups.COUNTS),
        }
        for reason, data in damaged.items():
            path = self.file("bad.ctxraw", data)
            for form in path, self.packed(path, "zstd"):
                self.assertRegex(self.ingest("add", form, status=1).stderr,
                                 rf"rejected \(corrupt\).*{reason}")
        self.assertEqual(self.query_json("rejects")["total"], 2 * len(damaged))
        self.assert_empty()

    def test_after_an_interruption_it_is_added_again(self):
        path = self.rollup(100)
        self.ingest("add", self.file("first", profiles.to_ctxraw(rollups.COUNTS)))
        for fault, status in ("signal=KILL", -signal.SIGKILL), ("error=EIO", 3):
            done, _ = self.inject("fdatasync", fault, 3, support.INGEST,
                                  "--db", self.db, "add", path)
            self.assertEqual(done.returncode, status, done.stderr)
        held = sum(series["profiles"] for series in self.query_json("list")["series"])
        self.assertIn(held, range(2, 100))
        self.assertIn(f"{101 - held} profiles", self.ingest("add", path).stderr)
        self.assert_holds(101)
        self.ingest("verify")


class Uploads(TestCase):
    def serve(self, *args, **options):
        return super().serve(*args, env=support.environment(self.env), **options)

    def curl(self, server, *args, **options):
        return support.run("curl", "-sS", "--fail-with-body", *args,
                           f"{server.url}/v1/profiles", env=self.env, **options).stdout

    def assert_modest(self, server):
        with open(f"/proc/{server.process.pid}/status") as status:
            peak = int(status.read().split("VmHWM:")[1].split()[0]) << 10
        self.assertTrue(support.SANITIZED or peak < 100 * MIB, peak)
        self.assertEqual(server.metric("upload_spooled_bytes"), 0)

    def test_curl_in_each_way(self):
        server = self.serve()
        ways = [lambda path: ("--data-binary", f"@{path}"),
                lambda path: ("-X", "POST", "-T", path),
                lambda path: ("-X", "POST", "-T", path, "-H", "Transfer-Encoding: chunked"),
                lambda path: ("--data-binary", f"@{self.packed(path, 'zstd')}")]
        for turn, way in enumerate(ways):
            path = self.rollup(store=b"edge%d" % turn)
            self.assertIn('"merged"', self.curl(server, *way(path)))
        self.assertIn('"duplicate"', self.curl(server, *ways[1](path)))
        self.assert_holds(UNITS * len(ways))
        self.assertEqual(server.metric('profiles_total{outcome="deferred"}'), 0)
        self.assert_modest(server)

    def test_push(self):
        server = self.serve()
        self.rollup(name="spool/r.ctxraw")
        self.push(server.url, preexec_fn=cap)
        self.assertEqual(self.spooled(), [])
        self.assert_holds(UNITS)
        self.assert_modest(server)

    def test_push_through_nats(self):
        _, url = self.nats()
        self.serve("--nats", url).wait_for("consuming")
        self.rollup(30, name="spool/r.ctxraw")
        self.push(url)
        self.assert_holds(30)

    def test_other_bodies_keep_their_limit(self):
        server = self.serve()
        plain = profiles.to_ctxraw(rollups.COUNTS) + bytes(256 * MIB)
        self.assertEqual(server.post(plain).problem, (413, "over_limit"))
        self.assert_modest(server)

    def test_a_limit_that_was_given_holds_at_once_and_for_all(self):
        server = self.serve("--max-body=1M")
        for size in 2 * MIB, 20 * MIB:
            self.assertEqual(
                server.post(None, Content_Length=size, Expect="100-continue").problem,
                (413, "over_limit"))
            self.assertEqual(server.post(iter([rollups.unit(0, False, size)])).problem,
                             (413, "over_limit"))
        self.assert_empty()

    def test_a_window_that_is_too_large_rejects_all_of_it(self):
        server = self.serve("--max-buffered=1M")
        body = [rollups.unit(number, number < 20, 70 * MIB if number == 15 else MIB)
                for number in range(21)]
        self.assertEqual(server.post(iter(body)).problem, (413, "over_limit"))
        self.assertEqual(server.metric("store_rejects"), 1)
        self.assert_empty()

    def endless(self):
        """A few MiB of zstd that unpack to 160 GiB of windows."""
        frame = support.run("zstd", "-c", text=False, input=b"".join(
            rollups.unit(number, True, 8 * MIB) for number in (0, 1))).stdout
        return frame * 10_000

    def test_others_do_not_wait_and_it_ends_with_its_client(self):
        server = self.serve()
        client = server.connect()
        client.request("POST", "/v1/profiles", self.endless())
        self.assertEqual(server.post(profiles.to_ctxraw(rollups.COUNTS)).status, 200)
        self.assertEqual(server.post(rollups.units(40, MIB)).status, 200)
        self.assert_holds(41)
        client.close()
        server.wait_for("put off.*cancelled")

    def test_its_time_is_bounded(self):
        answer = self.serve("--request-timeout=1s").post(self.endless())
        self.assertEqual(answer.problem, (503, "busy"))
        self.assertIn("time is up", answer.json["error"]["message"])
        self.assert_empty()

    def test_a_sender_has_time_as_long_as_it_gets_on(self):
        def slowly(padding):
            for data in rollups.units(8, padding):
                time.sleep(0.4)
                yield data

        server = self.serve("--request-timeout=2s")
        with concurrent.futures.ThreadPoolExecutor() as pool:
            trickle = pool.submit(server.post, slowly(MIB))
            self.assertEqual(server.post(slowly(16 * MIB)).status, 200)
            self.assertRaises(ConnectionError, trickle.result)

    def test_a_slice_that_finds_the_disk_full_is_a_failed_commit(self):
        server = self.serve()
        noise = random.Random(2)
        counts = {((profiles.ROOT, 1),): [noise.getrandbits(56) for _ in range(1 << 17)]}
        with open(self.packed(self.rollup(12, 0, counts=counts), "zstd"), "rb") as packed:
            body = packed.read()
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE,
                         (len(body) + MIB, resource.RLIM_INFINITY))
        self.assertEqual(server.post(body).problem, (503, "full"))
        self.assertEqual(server.metric("failed_commits_total"), 1)
        self.assertEqual(server.get("/readyz").problem, (503, "not_ready"))
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE,
                         (resource.RLIM_INFINITY,) * 2)
        self.assertEqual(server.post(body).json["outcome"], "merged")
        self.assertEqual(server.get("/readyz").status, 200)

    def test_it_leaves_room_on_the_disk(self):
        server = self.serve_with_tmpdir("60m")
        self.assertEqual(server.post(rollups.units(40, MIB)).problem, (503, "full"))
        self.assertEqual(server.post(None, Content_Length=400 * MIB).problem,
                         (413, "over_limit"))
        self.assert_empty()
        self.assertEqual(server.post(rollups.units(25, MIB)).status, 200)
        self.assert_modest(server)

    def test_without_a_disk_it_has_the_room_of_other_bodies(self):
        self.scratch.rmdir()
        server = self.serve("--max-body=30M")
        self.assertEqual(server.post(rollups.units(40, MIB)).status, 413)
        self.assertEqual(server.post(rollups.units(25, MIB)).status, 200)

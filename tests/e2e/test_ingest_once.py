"""`add` counts each run once, however often and by whatever way it comes."""

import os
import pathlib
import shutil
import tempfile

import clocks
import fleet
import profiles
import spools
import support

ROOT = ((profiles.ROOT, 5),)


class Files(spools.TestCase):
    def add(self, *args, **options):
        self.ingest("add", *args or [self.spool], **options)
        return self.runs()

    def test_a_file_counts_once_and_each_run_counts(self):
        first, second = self.spool / "1.profraw", self.spool / "2.profraw"
        self.run_job("clang", first.name)
        shutil.copy2(first, second)  # as two runs in one tick of the clock are
        os.link(first, self.spool / "link.profraw")
        self.assertEqual(self.add(self.spool, first), 2)
        first = first.rename(self.spool / "renamed.profraw")
        self.assertEqual(self.add(), 2)
        self.run_job("clang", second.name)
        os.utime(second, (1.8e9 - 1e8, 1.8e9 - 1e8))
        self.assertEqual(self.add(), 3)
        self.assertEqual(self.add("--force", first, first), 5)
        self.assertIn("0 merged, 3 merged before", self.drain().stderr)
        self.assertEqual((self.runs(), self.left()), (5, set()))

    def test_other_bytes_under_the_same_name_and_time_count(self):
        path = self.spool / "a"
        made = [{((profiles.FLAT, width),): [count] * width}
                for width in (1, 3000) for count in (1, 2)]
        for profile in made:
            path.write_text(profiles.to_yaml(profile))
            os.utime(path, (1, 1))
            self.ingest("add", path)
        self.assertEqual(profiles.exported(self), profiles.add(made))

    def test_a_file_that_has_been_forgotten_is_refused(self):
        self.run_job("clang", "a.profraw")
        self.add()
        self.ingest("prune", "--trust-clock", env=clocks.shifted(40 * clocks.DAY))
        self.assertEqual(self.add(status=1), 1)

    def test_an_archive_is_known_on_any_file_system(self):
        elsewhere = tempfile.TemporaryDirectory(dir="/dev/shm")
        self.addCleanup(elsewhere.cleanup)
        for runs, archive in enumerate((self.dir / "archive", self.dir / "archive",
                                        pathlib.Path(elsewhere.name)), 1):
            self.run_job("clang", "a.profraw")
            self.drain("--archive", archive)
            self.assertEqual(self.add(archive), runs)

    def test_a_scan_passes_over_exports_unless_they_have_changed(self):
        try:
            os.setxattr(self.log, "user.test", b"")
        except OSError:
            self.skipTest("this file system has no extended attributes")
        self.run_job("clang", "a.profraw")
        self.add()
        for form in "profdata", "proftext":
            self.query("export", "--format", form, "-o", self.spool / f"all.{form}")
        shutil.copyfile(self.spool / "all.profdata", self.spool / "copy.profdata")
        self.db = self.dir / "new"
        self.assertEqual(self.add(), 1)
        self.assertEqual(self.add(self.spool / "all.profdata"), 2)
        support.run("llvm-profdata-22", "merge", "--text", "-o", "all.proftext",
                    "copy.profdata", cwd=self.spool)
        self.assertEqual(self.add(), 3)

    def test_a_pool_adds_its_growth(self):
        for kind, name in ("clang", "%m.profraw"), ("ours", "%m.ctxraw"):
            with self.subTest(kind):
                self.db, runs = self.dir / kind, 0
                for more in 1, 2, 0, 1:
                    for _ in range(more):
                        self.run_job(kind, name)
                    runs += more
                    self.assertEqual(self.add(self.spool, self.spool), runs)
                self.run_job(kind, name)
                self.drain()
                self.assertEqual(self.runs(), 5)
                for _ in range(6):
                    self.run_job(kind, name)
                self.assertEqual(self.add(), 11)
                self.drain()
                self.ingest("verify")

    def test_copies_of_our_pool_count_once_in_any_order(self):
        copies = [self.dir / f"{number}.ctxraw" for number in range(3)]
        for copy in copies:
            self.run_job("ours", "%m.ctxraw")
            shutil.copy(*self.spool.iterdir(), copy)
        self.assertEqual(self.add("-j1", copies[1], copies[0], copies[2]), 3)
        self.assertEqual(self.add(*copies), 3)
        self.assertEqual(self.query_json("list")["series"][0]["profiles"], 3)

    def test_a_pool_is_refused_once_its_earlier_counts_are_gone(self):
        """One command keeps the counts of only so many pools."""
        for number in range(2):
            (self.spool / f"{10**18 + number}_0.proftext").write_text(
                "f\n1\n1100000\n" + "1\n" * 1_100_000)
        self.ingest("add", "-j1", self.spool)
        for path in self.spool.iterdir():
            path.write_text("f\n1\n1100000\n" + "3\n" * 1_100_000)
        self.assertRegex(self.ingest("add", self.spool, status=1).stderr,
                         "conflict.*no longer at hand")
        self.assertEqual(self.query_json("top")["functions"][0]["sum"],
                         (3 + 1) * 1_100_000)

    def test_a_copy_of_a_live_file_counts_once_with_what_follows(self):
        job = support.PROGRAMS / "steps.c"
        program = self.dir / "steps"
        support.run("clang-22", job, *spools.FLAGS["ours"], "-o", program)
        for ending in "exit", "kill":
            process = self.start(program, stdin=-1, stdout=-1, env=self.environment(
                "ours", "%p.ctxraw", {"CTXPROF_CONTINUOUS": 1}))
            copies = [self.dir / f"{ending}{number}.ctxraw" for number in range(3)]
            for copy in copies:
                os.write(process.stdin.fileno(), b"\n")
                process.stdout.readline()
                shutil.copy(*self.spool.glob("*.ctxraw"), copy)
            self.db = self.dir / f"{ending}.db"
            self.assertEqual([self.add(copies[0]), self.add(copies[1])], [1, 2])
            if ending == "kill":
                process.kill()
            else:
                os.write(process.stdin.fileno(), b"q")
            process.wait()
            self.ingest("add", self.spool, db=self.dir / "late")
            self.drain()
            self.assertEqual([self.runs(), self.add(*copies)], [3, 3])
            self.db = self.dir / "late"
            self.assertEqual(self.add(*copies), 3 if ending == "exit" else 6)

    def test_a_file_that_clang_still_counts_in_is_left(self):
        job = self.hold_job("mapped", "%c%p.profraw")
        self.assertIn("still writing", self.ingest("add", self.spool,
                                                   status=3).stderr)
        job.communicate()
        self.assertEqual(self.add(), 1)

    def test_the_log_counts_profiles_as_list_does(self):
        for _ in range(3):
            self.run_job("ours", "%m.ctxraw")
        self.assertIn("done: 3 merged", self.drain().stderr)
        self.assertEqual(self.query_json("list")["series"][0]["profiles"], 3)


class Ids(fleet.TestCase):
    def test_what_is_deleted_can_be_added_again(self):
        paths = [self.file("raw", profiles.to_ctxraw({ROOT: [1]})),
                 self.file("old", profiles.to_yaml({ROOT: [20]}).encode()),
                 self.file("older", profiles.to_yaml({ROOT: [300]}).encode())]
        for path, age in zip(paths, ("0s", "2d", "4d")):
            self.ingest("add", "--service=typo", "--build=b", "--time", age, path)
        self.ingest("delete", "--since=3d", "--until=1d")
        self.ingest("add", "--service=api", "--build=b", *paths)
        self.assertEqual(profiles.exported(self, "--service=api"), {ROOT: [20]})
        self.ingest("delete", "--service=typo")
        for _ in range(2):
            self.ingest("add", "--service=api", "--build=b", *paths)
            self.assertEqual(profiles.exported(self), {ROOT: [321]})

    def test_what_an_agent_has_archived_is_a_repeat(self):
        server, archive = self.serve(), self.dir / "archive"
        for name, functions in ("small", 1), ("12345678901234567_0", 1), ("large", 900):
            (self.spool / f"{name}.profraw").write_text(":ir\n" + "".join(
                f"f{number}\n7\n1\n5\n\n" for number in range(functions)))
        self.push(server.url, "--archive", archive)
        self.ingest("add", archive)
        self.assertEqual(self.query_json("--name=f0")["functions"][0]["counters"], [15])
        self.ingest("add", archive, db=self.dir / "another")
        self.assertEqual(self.query_json("--name=f0", db=self.dir / "another")
                         ["functions"][0]["counters"], [15])

    def test_other_bytes_under_a_used_key_are_an_error(self):
        server = self.serve()
        answers = [server.post(profiles.to_yaml({ROOT: [entries]}).encode(),
                               Idempotency_Key="key") for entries in (1, 2, 1)]
        self.assertEqual([(answer.status, answer.json["outcome"])
                          for answer in answers],
                         [(200, "merged"), (422, "rejected"), (200, "duplicate")])
        self.assertEqual(answers[1].json["error"]["code"], "conflict")
        self.assertEqual(profiles.exported(self), {ROOT: [1]})

"""`add`, `check`, and the verbs that look after a store."""

import os
import pty
import random
import subprocess
import time
import unittest

import clocks
import model_inputs
import profiles
import spools
import support

SERIES = ("--service", "test", "--build", "one")


class TestCase(spools.TestCase):
    def save(self, name, seed):
        profile = profiles.random_profile(seed)
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(profiles.to_yaml(profile))
        return profile


class Adding(TestCase):
    def test_any_order_batching_and_threads_give_the_node_wise_sum(self):
        made = [profiles.random_profile(seed, contexts=60) for seed in range(40)]
        paths = []
        for index, profile in enumerate(made):
            paths.append(self.dir / str(index))
            paths[-1].write_bytes(profiles.to_ctxraw(profile) if index % 2
                                  else profiles.to_yaml(profile).encode())
        exports = set()
        for seed in range(5):
            rng, self.db = random.Random(seed), self.dir / f"db{seed}"
            rest = rng.sample(paths, len(paths))
            while rest:
                size = rng.choice((1, 3, 40))
                self.ingest("add", *SERIES, "-j", rng.randint(1, 4),
                            *rest[:size])
                del rest[:size]
            exports.add(self.query("export", "--format", "yaml").stdout)
        self.assertEqual([profiles.from_yaml(text) for text in exports],
                         [profiles.add(made)])

    def test_directories_lists_pipes_and_weights(self):
        made = [self.save(name, seed) for seed, name in enumerate(
            ("tree/a.yaml", "tree/deep/er/b", "c", "d,e", "in", "piped"))]
        for name in ("tree/rejected/x", "tree/.claimed/x", "tree/x.tmp"):
            self.save(name, 9)
        (self.dir / "tree/compose.yaml").write_text("services: {}\n")
        (self.dir / "tree/again").symlink_to("deep")
        (self.dir / "list").write_text("# weights\n5,c\nd,e\n")
        with subprocess.Popen(["cat", self.dir / "piped"],
                              stdout=subprocess.PIPE) as cat:
            fd = cat.stdout.fileno()
            done = self.ingest("add", "--weight", 2, "tree", "-f", "list", "-",
                               f"/dev/fd/{fd}", cwd=self.dir, pass_fds=[fd],
                               input=(self.dir / "in").read_text())
        self.assertRegex(done.stderr, "merged 6 files .* 3 passed over")
        self.assertEqual(profiles.exported(self),
                         profiles.add(made, [2, 2, 5, 2, 2, 2]))
        self.assertTrue((self.dir / "tree/a.yaml").exists())

    def test_a_list_as_people_save_it(self):
        made = [self.save("a", 1), self.save("b c", 2)]
        clean = "3,a\nb c\n"
        for index, text in enumerate((
                clean.replace("\n", "\r\n"), clean.replace("\n", "\r"),
                "\ufeff" + clean, clean.strip(), "\n 3 , a \n\n\"b c\"\t\n\n")):
            with self.subTest(text):
                self.db = self.dir / f"db{index}"
                self.ingest("add", "-f", "-", input=text, cwd=self.dir)
                self.assertEqual(profiles.exported(self),
                                 profiles.add(made, [3, 1]))
        (self.dir / "wide").write_text(clean, encoding="utf-16")
        self.assertIn("UTF-16", self.ingest("add", "-f", self.dir / "wide",
                                            status=1).stderr)

    def test_a_mistake_in_the_command_merges_nothing(self):
        self.save("a", 1)
        for args, text, status, message in (
                (["a", "b"], "", 1, "b: No such file"),
                (["-f", "-"], "a\n0,a\n", 1, "line 2: expected a weight"),
                (["-f", "-"], "a\n\nb\n", 1, "line 3: b: No such file"),
                (["spool"], "", 1, "found no profiles"),
                (["-", "-"], "", 2, "only once"),
                ([], "", 2, "needs a file")):
            self.assertIn(message, self.ingest("add", *args, input=text,
                                               cwd=self.dir,
                                               status=status).stderr)
        self.assertFalse(self.db.exists())

    def test_a_bad_file_is_left_out_whole_and_counted(self):
        good = self.save("good", 1)
        text = profiles.to_yaml(profiles.random_profile(2))
        (self.dir / "bad").write_text(text[:-5])
        (self.dir / "idle.profraw").touch()
        done = self.ingest("add", "bad", "good", "idle.profraw", cwd=self.dir,
                           status=1)
        self.assertRegex(done.stderr, r"bad: rejected \(corrupt\): line \d+")
        self.assertRegex(done.stderr, "merged 1 file .* 1 rejected, 1 empty")
        self.assertEqual(profiles.exported(self), good)
        self.query("export", "--format", "yaml", "--max-rejected", 1)
        self.query("export", "--format", "yaml", "--max-rejected", 0, status=1)

    def test_100000_inputs_take_no_more_room_than_a_few(self):
        profile = {((profiles.ROOT, 1),): [1, 2]}
        (self.dir / "a").write_text(profiles.to_yaml(profile))
        self.ingest("add", "a", cwd=self.dir)
        self.query("export", "--format", "ctxp", "-o", self.dir / "b")
        size = (self.db / "data.mdb").stat().st_size
        self.ingest("add", "--force", "-f", "-", input="b\n" * 100_000,
                    cwd=self.dir)
        self.assertEqual(profiles.exported(self),
                         profiles.add([profile], [100_001]))
        self.assertLess((self.db / "data.mdb").stat().st_size, 3 * size)

    def test_progress_shows_only_on_a_terminal(self):
        self.save("a", 1)
        (self.dir / "list").write_text("a\n" * 1_000_000)
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.start(support.INGEST, "add", "-f", "list", cwd=self.dir,
                   stderr=terminal, env={"TERM": "xterm"})
        os.close(terminal)
        self.assertIn(b"merging", os.read(screen, 1000))
        self.assertNotIn("merging", self.ingest("add", self.dir / "a").stderr)

    def test_saturation_is_reported(self):
        profile = {((profiles.FLAT, 1),): [2**63, 5]}
        done = self.ingest("add", "--weight", 3, "-",
                           input=profiles.to_yaml(profile))
        self.assertIn("saturated", done.stderr)
        self.assertEqual(profiles.exported(self), profiles.add([profile], [3]))

    def test_check_describes_good_files_and_explains_bad_ones(self):
        data = profiles.to_ctxraw(profiles.random_profile(1), labels="a=b")
        (self.dir / "good").write_bytes(data)
        (self.dir / "bad").write_bytes(data[:-1])
        done = self.ingest("check", "bad", "good", cwd=self.dir, status=1)
        self.assertRegex(done.stdout,
                         rf"(?s)^good: ctxraw.*id +{data[24:40].hex()}\n"
                         r".*labels +a=b\n.*contexts +30\n")
        self.assertRegex(done.stderr, r"bad: corrupt: offset \d+: .*expected")
        self.assertFalse(self.db.exists())


class Upkeep(TestCase):
    def setUp(self):
        super().setUp()
        self.old, self.new = self.save("old", 1), self.save("new", 2)
        self.ingest("add", "--service", "a", "--time", "40d", self.dir / "old")
        self.ingest("add", "--service", "b", self.dir / "new")
        self.both = profiles.add([self.old, self.new])

    def test_prune_keeps_all_counts_unless_told(self):
        self.ingest("prune")
        self.assertIn("would remove 1 profile", self.ingest(
            "prune", "--retain", "30d", "--dry-run").stdout)
        self.ingest("prune", "--retain", "0", status=2)
        self.assertEqual(profiles.exported(self, "--service", "a"), self.old)
        self.ingest("prune", "--retain", "30d")
        self.assertEqual(profiles.exported(self), self.new)

    def test_delete_needs_a_selector(self):
        self.ingest("delete", status=2)
        self.ingest("delete", "--service", "c", status=1)
        self.ingest("delete", "--all", "--dry-run")
        self.ingest("delete", "--service", "b")
        self.assertEqual(profiles.exported(self), self.old)

    def test_a_profile_older_than_the_ids_needs_force(self):
        data = profiles.to_ctxraw(self.new, when=time.time() - 60)
        path = profiles.publish(self.dir, data)
        self.ingest("add", path)
        self.assertIn("forgot 3 ids", self.ingest(
            "prune", "--trust-clock", env=clocks.shifted(31 * clocks.DAY)).stdout)
        self.assertRegex(self.ingest("add", path, status=1).stderr,
                         "stale.*force")
        self.ingest("add", "--force", path)

    def test_a_table_outlasts_a_deletion_and_goes_when_it_is_not_needed(self):
        def add(table=None):
            self.ingest("add", "-", text=False, input=profiles.to_ctxraw(
                {((profiles.FLAT, guid),): [1] * model_inputs.width(guid)},
                build=bytes.fromhex(build), table=table))
            return self.query_json("--guid", guid, "--build",
                                   build)["functions"][0]["name"]

        guid, build = model_inputs.GUIDS[0], model_inputs.BUILDS[0]
        self.assertEqual(add(model_inputs.table(build)), "f0")
        for days, name in (20, "f0"), (60, None):
            self.ingest("delete", "--build", build)
            self.ingest("prune", "--trust-clock",
                        env=clocks.shifted(days * clocks.DAY))
            self.assertEqual(add(), name)

    def test_backup_beside_a_daemon_and_compact_without_one(self):
        daemon = self.watch()
        self.publish([3])
        self.await_empty()
        self.ingest("backup", self.dir / "copy")
        self.ingest("compact", status=3)
        self.stop(daemon)
        self.ingest("compact")
        for db in (self.db, self.dir / "copy"):
            self.assertIn("no faults", self.ingest("verify", db=db).stdout)
            self.assertEqual(profiles.exported(self, "--service", "b", db=db),
                             self.new)
        self.ingest("verify", db=self.dir / "missing", status=1)


if __name__ == "__main__":
    unittest.main()

"""Roll-ups never lower a centre's counts nor double them.

ROLLUP_SEEDS sets how many random histories run.
"""

import concurrent.futures
import os
import random
import shutil
import time

import clocks
import fleet
import profiles
import support
from clocks import DAY, HOUR

SEEDS = int(os.environ.get("ROLLUP_SEEDS", 4))
ROOT = ((profiles.ROOT, 5),)


class RollUps(support.TestCase):
    def setUp(self):
        super().setUp()
        self.bundle = self.dir / "all.ctxraw"

    def add(self, entries, *options, total=None):
        self.ingest("add", *options, "-", input=profiles.to_yaml(
            {ROOT: [entries]}, {5: total or entries}))

    def export(self, *options, **settings):
        return self.query("export", "--format", "ctxraw", "-o", self.bundle,
                          *options, **settings)

    def test_pruning_part_of_a_day_takes_nothing_from_the_centre(self):
        day, centre = (int(time.time()) // DAY - 30) * DAY, self.dir / "centre"
        for entries, hour in (1, 2), (20, 22), (300, 23), (4000, 25):
            self.add(entries, "--time", f"@{day + hour * HOUR}")
        for _ in range(2):
            self.export()
            self.ingest("add", self.bundle, db=centre)
            self.assertEqual(profiles.exported(self, db=centre), {ROOT: [4321]})
            self.ingest("prune", "--retain",
                        f"{int(time.time()) - day - 12 * HOUR}s")
        self.ingest("prune")
        series, = self.query_json("list", "--windows")["series"]
        self.assertEqual([window["seconds"] for window in series["windows"]],
                         [HOUR, HOUR, DAY])

    def test_a_late_profile_adds_to_what_only_the_centre_still_has(self):
        hour, centre = f"@{int(time.time()) - 30 * DAY}", self.dir / "centre"
        total = 0
        for round_of_entries in (1000,), (20, 30), (1,):
            for entries in round_of_entries:
                self.add(entries, "--time", hour)
                self.export()
                self.ingest("add", self.bundle, db=centre)
                total += entries
                self.assertEqual(profiles.exported(self, db=centre), {ROOT: [total]})
            self.assertIn("this very store",
                          self.ingest("add", self.bundle, status=1).stderr)
            self.ingest("prune", "--retain", "1w")
        self.ingest("verify")

    def test_sampled_and_full_counts_have_a_total_but_no_sum(self):
        self.add(30)
        self.add(10, total=1000)
        self.export()
        self.assertIn("cannot be added", self.query(
            "diff", self.bundle, self.bundle, status=2).stderr)
        self.export("--max-fall", 0)
        self.assertIn("from 40 to 30", self.export(
            "--kind", "contextual", "--max-fall", 0, status=1).stderr)


class Edges(fleet.TestCase):
    """Each profile is one entry of a function of its own, so any error shows."""

    def setUp(self):
        super().setUp()
        self.centre, self.edge = self.dir / "centre", self.dir / "edge"
        self.made, self.now = {}, time.time()

    def add(self, edge, *numbers, age=0):
        for number in set(numbers) - set(self.made):
            self.made[number] = self.file(f"{number}.ctxraw", profiles.to_ctxraw(
                {((profiles.FLAT, number),): [1]}, when=self.now - age))
        self.ingest("add", *map(self.made.get, numbers), db=edge)

    def held(self, db):
        """The numbers of its profiles, each as often as it is counted."""
        done = self.query("export", "--format=yaml", db=db, status=None)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        counts = profiles.from_yaml(done.stdout) if done.stdout else {}
        return sorted(path[0][1] for path, (entries,) in counts.items()
                      for _ in range(entries))

    def roll(self, edge, *options, to=None, status=0):
        bundle = self.dir / "bundle"
        self.query("export", "--format=ctxraw", *options, "-o", bundle, db=edge)
        self.last = self.ingest("add", bundle, db=to or self.centre, status=status)
        return self.held(to or self.centre)

    def forget_ids(self, db):
        self.ingest("prune", "--retain-ids=1h", "--trust-clock", db=db,
                    env=clocks.shifted(2 * HOUR))

    def restore(self, backup, edge, way):
        """Over the old files, which keep their inodes, or as a new folder."""
        if way == "data":
            shutil.copy2(backup / "data.mdb", edge)
        elif way == "files":
            shutil.copytree(backup, edge, dirs_exist_ok=True)
        else:
            shutil.rmtree(edge)
            shutil.copytree(backup, edge)

    def test_an_undisturbed_store_keeps_its_origin(self):
        for number in 1, 2, 3:
            self.add(self.edge, number)
            self.ingest("delete", "--all", "--dry-run", db=self.edge)
            self.ingest("backup", self.dir / f"backup{number}", db=self.edge)
            self.roll(self.edge)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            list(pool.map(lambda number: self.add(self.edge, number), range(4, 12)))
        self.roll(self.edge)
        series, = self.query_json("list", db=self.centre)["series"]
        self.assertEqual(series["profiles"], 11)

    def test_a_restored_edge_adds_to_what_it_has_lost(self):
        for way in "data", "files", "folder":
            edge, backup = self.dir / way, self.dir / f"{way}.backup"
            self.centre = self.dir / f"{way}.centre"
            self.add(edge, 1)
            shutil.copytree(edge, backup)
            self.add(edge, 2, 3)
            self.roll(edge)
            self.restore(backup, edge, way)
            self.add(edge, 4)
            self.assertEqual(self.roll(edge), [1, 2, 3, 4])
            self.add(edge, 2, 3, 5)
            self.assertEqual(self.roll(edge), [1, 2, 3, 4, 5])
            self.assertEqual(len(self.query_json("list", db=edge)["series"]), 1)

    def test_deleted_profiles_come_back_among_new_ones(self):
        self.add(self.edge, 1, 2)
        self.roll(self.edge)
        self.ingest("delete", "--all", db=self.edge)
        self.add(self.edge, 2, 3)
        self.assertEqual(self.roll(self.edge), [1, 2, 3])
        for db in self.edge, self.centre:
            self.forget_ids(db)
        self.assertEqual(self.roll(self.edge), [1, 2, 3])

    def test_a_rebuilt_edge_takes_the_place_of_the_old(self):
        rebuilt, top = self.dir / "rebuilt", self.dir / "top"
        self.add(self.edge, 1, 2)
        self.roll(self.edge)
        self.roll(self.centre, to=top)
        self.add(rebuilt, 1, 2, 3)
        self.assertEqual(self.roll(rebuilt), [1, 2, 3])
        self.assertEqual(self.roll(self.centre, to=top), [1, 2, 3])
        self.forget_ids(self.centre)
        self.assertEqual(self.roll(self.edge), [1, 2, 3])
        self.ingest("verify", db=self.centre)

    def test_a_partial_overlap_is_refused_and_the_rest_is_taken(self):
        other = self.dir / "other"
        self.add(self.edge, 1, 2)
        self.roll(self.edge)
        self.add(other, 2, 3)
        self.add(other, 4, age=2 * HOUR)
        self.assertEqual(self.roll(other, status=1), [1, 2, 4])
        self.assertIn("(conflict): 1 of its windows", self.last.stderr)
        self.ingest("add", "--force", self.dir / "bundle", db=self.centre)
        self.assertEqual(self.roll(other), [1, 2, 2, 3, 4])

    def test_a_roll_up_beside_its_own_inputs_adds_nothing(self):
        self.add(self.edge, 1, 2)
        self.query("export", "--format=ctxraw", "-o", self.dir / "0.ctxraw",
                   db=self.edge)
        self.ingest("add", self.dir / "0.ctxraw", *self.made.values())
        self.assertEqual(self.held(self.db), [1, 2])

    def test_since_finds_what_came_late(self):
        self.made[1] = self.file("early", profiles.to_ctxraw(
            {((profiles.FLAT, 1),): [1]}, when=time.time() - 3 * DAY))
        self.ingest("add", self.made[1], db=self.edge, env=clocks.shifted(-3 * DAY))
        self.add(self.edge, 2, age=2 * DAY)
        self.assertEqual(self.roll(self.edge, "--since=1d"), [2])

    def test_moved_shards_count_once_at_the_centre(self):
        """The receipt for profile 1 is lost, and its agent's service changes."""
        url, other = self.nats()[1], self.dir / "other"
        self.add(self.db, 1, 2)
        for db, numbers in (self.edge, (1, 2)), (other, (1, 3)):
            server = self.serve("--nats", url, "--take-shards", db=db)
            support.wait_until(lambda: server.get("/readyz").status == 200,
                               "the server has its shards")
            if db == other:
                self.made[3] = self.file("3", profiles.to_ctxraw(
                    {((profiles.FLAT, 3),): [1]}, when=time.time() + 5))
            for number in numbers:
                profiles.publish(self.spool, self.made[number].read_bytes())
            self.push(url, "--service", db.name)
            self.assertEqual(server.stop(), 0)
        for self.centre, order in ((self.dir / "a", (self.edge, other)),
                                   (self.dir / "b", (other, self.edge))):
            for db in order * 2:
                held = self.roll(db)
            self.assertEqual(held, [1, 2, 3])

    def test_an_agents_options_do_not_choose_the_store(self):
        url = self.nats()[1]
        for db, shards in (self.edge, "0-7"), (self.db, "8-15"):
            server = self.serve("--nats", url, "--shards", shards, db=db)
            support.wait_until(lambda: server.get("/readyz").status == 200,
                               "the server has its shards")
        for service in "abcdef":
            profiles.publish(self.spool, profiles.to_ctxraw({ROOT: [1]}))
            self.push(url, "--service", service)
        self.assertEqual(sorted(len(self.query_json("list", db=db)["series"])
                                for db in (self.edge, self.db)), [0, 6])

    def run_history(self, rng, folder, replays):
        """With `replays`, edges are also given profiles that others have had."""
        edges, backups, sent = [folder / "edge"], [], set()
        self.centre, top = folder / "centre", folder / "top"
        ages = [day * DAY + hour * HOUR for day in (0, 9) for hour in (0, 1, 2)]
        self.add(edges[0], len(self.made) + 1)
        for step in range(40):
            edge, chance = rng.choice(edges), rng.random()
            if chance < 0.35:
                self.add(edge, len(self.made) + 1, age=rng.choice(ages),
                         *rng.sample(sorted(sent), min(len(sent), 2 * replays)))
            elif chance < 0.45:
                copies = backups if len(edges) > 1 or chance < 0.42 else edges
                copies.append(shutil.copytree(edge, folder / str(step)))
            elif chance < 0.52 and backups:
                self.restore(rng.choice(backups), edge,
                             rng.choice(("data", "files", "folder")))
            elif chance < 0.6:
                start = int(self.now) - rng.choice(ages)
                self.ingest("delete", f"--since=@{start}", f"--until=@{start + 1}",
                            db=edge, status=None)
            elif chance < 0.7:
                self.ingest("prune", "--retain", rng.choice(("forever", "5d")),
                            db=edge)
            elif offered := self.held(edge):
                held = self.roll(edge, status=None if replays else 0)
                self.assertLessEqual(sent, set(held))
                self.assertEqual(held, sorted(set(held)))
                if self.last.returncode:
                    self.assertIn("(conflict)", self.last.stderr)
                else:
                    self.assertEqual(set(held), sent | set(offered))
                sent = set(held)
                if not replays and chance < 0.8:
                    self.assertEqual(self.roll(self.centre, to=top), held)
        for db in *edges, self.centre:
            self.ingest("verify", db=db)

    def test_random_histories(self):
        for seed in range(SEEDS):
            with self.subTest(seed=seed):
                (self.dir / str(seed)).mkdir()
                self.run_history(random.Random(seed), self.dir / str(seed),
                                 replays=seed % 2)

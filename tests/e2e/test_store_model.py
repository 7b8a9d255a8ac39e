"""After any sequence of operations, stores answer as model.py says.

MODEL_SEEDS sets how many sequences run, and MODEL_FIRST_SEED where they start.
"""

import collections
import concurrent.futures
import dataclasses
import datetime
import itertools
import json
import os
import random
import shutil
import time
import urllib.parse

import clocks
import fleet
import llvm_support as llvm
import model
import model_inputs as inputs
import profiles
import support
from model import Selector, capped
from model_inputs import HOUR, HOURS, NAMES
from test_query_contexts import address, path_of, step_of, weights

SEEDS = int(os.environ.get("MODEL_SEEDS", 2))
FIRST_SEED = int(os.environ.get("MODEL_FIRST_SEED", 0))
STEPS = 40


def guid_of(row):
    return int(row["guid"], 16)


def summed(pairs):
    """Adds up the lists of counts that have the same key."""
    return profiles.add({key: counts} for key, counts in pairs)


def tree_nodes(answer):
    """Yields each context's path, with its entries, sum and weight."""
    for node in answer["nodes"]:
        if not node["depth"]:
            path = path_of(node)
            above = len(path) - 1
        path = path[:above + node["depth"]] + (step_of(node),)
        if node["weight"]:
            yield path, [node["entries"], node["sum"], node["weight"]]


class Site:
    """A real store, its model, and the server that has it open, if any."""

    def __init__(self, name, db):
        self.model, self.db, self.server = model.Store(name), db, None
        self.sent, self.backups = [], []

    def stop_server(self):
        if self.server:
            assert self.server.stop() == 0, self.server.log
        self.server = None


class Sequence:
    """Random operations on two stores, which send each other roll-ups."""

    def __init__(self, case, seed):
        self.case, self.rng = case, random.Random(seed)
        self.dir = case.dir / str(seed)
        self.dir.mkdir()
        self.numbers = itertools.count()
        self.sites = [Site(name, self.dir / name) for name in ("centre", "edge")]
        self.programs = inputs.random_programs(self.rng)
        self.roll_ups, self.history, self.exported = [], [], set()
        self.prunes = 0

        # All commands think that an hour has just begun, and so stay within it.
        self.shift = 600 - int(time.time()) % HOUR
        self.now = int(time.time()) + self.shift

    def run(self):
        operations = (self.add, self.add, self.burst, self.watch, self.upload,
                      self.upload, self.roll_up, self.roll_up, self.prune,
                      self.delete, self.delete, self.race, self.upkeep,
                      self.back_up, self.restore, self.bad_start)
        for self.site in self.sites:
            self.add()
        for _ in range(STEPS):
            self.site = self.rng.choices(self.sites, (2, 1))[0]
            self.rng.choice(operations)()
            if self.rng.random() < 0.4:
                Examination(self).run()
        for self.site in self.sites:
            Examination(self).run()
            self.ingest("verify")
            self.site.stop_server()
        shutil.rmtree(self.dir)

    def path(self):
        return self.dir / str(next(self.numbers))

    def note(self, *words):
        self.history.append(" ".join(map(str, (self.site.model.name, *words))))

    def ingest(self, *args, wrong_by=0, **options):
        self.note(*args)
        return self.case.ingest(*args, db=self.site.db, **options,
                                env=clocks.shifted(self.shift + wrong_by))

    def query(self, *args, **options):
        self.note(*args)
        return self.case.query(*args, db=self.site.db, **options).stdout

    def maybe(self, choices, chance=0.4):
        return self.rng.choice(choices) if self.rng.random() < chance else None

    def some_time(self):
        """On the hour or the half hour."""
        return self.rng.choice(HOURS) + self.rng.randrange(3) * HOUR // 2

    def selector(self):
        """Usually one that selects something."""
        windows = list(self.site.model.sums)
        if not windows:
            return Selector(service=inputs.SERVICES[0])
        series = self.rng.choice(windows).series
        since, until = sorted((self.some_time(), self.some_time()))
        return Selector(
            self.maybe([series.service]), self.maybe([series.build or "unknown"]),
            dict(label for label in series.labels if self.rng.random() < 0.4),
            self.maybe([since]), self.maybe([until + 1]))

    def series_options(self):
        return Selector(self.maybe(inputs.SERVICES, 0.6),
                        self.maybe((*inputs.BUILDS, "nightly"), 0.3),
                        inputs.some_labels(self.rng, 0.2))

    def some_inputs(self, raw_only=False):
        """New ones, and some that a store has had.

        test_store_rollups.py has those that would reach a store by two origins.
        """
        hours = self.rng.sample(HOURS, self.rng.choice((1, 1, 3)))
        new = [inputs.random_input(self.rng, self.path(), hours, self.programs,
                                   self.now, raw_only)
               for _ in range(self.rng.choice((1, 2, 4, 12)))]
        self.site.sent += new
        known = [made for made in self.site.sent if made.path not in self.exported
                 or self.site.model.ids.get(made.id)]
        return new + [made for made in self.rng.choices(known, k=3)
                      if made.id or not raw_only]

    def arrival(self, made):
        """A daemon dates anew what lies behind the last pruning."""
        end = made.time - made.time % HOUR + HOUR
        return self.now if end <= self.site.model.expiry else made.time

    def weight(self, made):
        """Which copy of an id counts is a race, so its copies weigh the same."""
        return 1 + made.time % 4 if made.time % 3 == 0 else 1

    def threads(self):
        """With very many, each has so little memory that it writes early."""
        return f"--threads={self.rng.choice((1, 2, 3, 8, 1024))}"

    def add(self, roll_up=None, statuses=(0,)):
        options = Selector() if roll_up else self.series_options()
        batch = self.some_inputs()
        lines = [f"{self.weight(made)},{made.path}\n" for made in batch]
        lines += [f"{roll_up}\n"] * bool(roll_up)
        self.rng.shuffle(lines)
        done = self.ingest("add", self.threads(), *options.options(), "-f", "-",
                           input="".join(lines), status=None)
        self.case.assertIn(done.returncode, statuses, done.stderr)
        for made in batch:
            self.site.model.add(made, self.weight(made), options, made.path)

    def burst(self):
        """So many runs that all workers start, and then meet other programs."""
        options = Selector(self.rng.choice(inputs.SERVICES), "nightly")
        when = self.rng.choice(HOURS)
        runs = [inputs.profraw(self.rng, self.path(), when, program)
                for program in self.programs]
        batch = runs[:1] * 600 + self.rng.choices(runs, k=400)
        self.ingest("add", "--force", "--threads=8", f"--time=@{when}",
                    *options.options(), "-f", "-",
                    input="".join(f"{made.path}\n" for made in batch))
        for made in batch:
            self.site.model.add(made, 1, options)

    def watch(self):
        options, spool = self.series_options(), self.path()
        spool.mkdir()
        for number, made in enumerate(self.some_inputs(raw_only=True)):
            shutil.copy2(made.path, spool / f"{number}{made.path.suffix}")
            self.site.model.add(made, 1, options, time=self.arrival(made))
        self.ingest("watch", "--once", self.threads(), *options.options(), spool)
        self.case.assertEqual(self.case.spooled(spool), [])

    def upload(self):
        """The server stays, with its dictionaries, while others write."""
        def post(made):
            query = [*options.parameters(), ("time", f"@{made.time}"),
                     ("weight", self.weight(made))]
            return site.server.post(
                made.path.read_bytes(), urllib.parse.urlencode(query),
                Idempotency_Key=made.path.name).json["outcome"]

        site, options, batch = self.site, self.series_options(), self.some_inputs()
        site.server = site.server or self.case.serve(
            self.threads(), db=site.db,
            env=support.environment(clocks.shifted(self.shift)))
        self.note("upload", *options.options(), *(made.path for made in batch))
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            outcomes = sorted(pool.map(post, batch))
        self.case.assertEqual(outcomes, sorted(
            "merged" if site.model.add(made, self.weight(made), options,
                                       made.path.name, made.id and self.arrival(made))
            else "duplicate"
            for made in batch))

    def roll_up(self):
        """Adds a new export of the other store, or any earlier export."""
        target = self.site
        self.site, = (site for site in self.sites if site is not target)
        selector = self.maybe([self.selector()]) or Selector()
        sums, tables = self.site.model.roll_up(selector)
        if sums:
            self.roll_ups.append((self.path(), sums, tables))
            self.exported |= {made.path for made, _ in model.parts_of(sums)}
            self.query("export", "--format=ctxraw", *selector.options(),
                       "-o", self.roll_ups[-1][0])
        self.site = target
        if not self.roll_ups:
            return
        path, sums, tables = self.maybe(self.roll_ups) or self.roll_ups[-1]
        if any(window.series.origin[0] == target.model.name for window in sums):
            self.add(path, statuses=(1,))
            return
        conflict = not target.model.copy().add_roll_up(sums, tables)
        if target.server and self.rng.random() < 0.5:
            self.note("upload", path)
            self.case.assertIn(target.server.post(path.read_bytes()).status,
                               (200, 422) if conflict else (200,))
        else:
            self.add(path, statuses=(0, 1) if conflict else (0,))
        target.model.add_roll_up(sums, tables)

    def prune(self):
        """The clock runs on, so limits are far from the hour and each other."""
        def age(limit):
            return f"{int(time.time()) + self.shift - limit}s" if limit else "forever"

        limits = [self.maybe(HOURS[:4], 0.5), self.maybe(HOURS, 0.7)]
        self.prunes += 1
        limits = [limit + HOUR + 600 + 30 * self.prunes if limit else 0
                  for limit in limits]
        dry = self.rng.random() < 0.1
        self.ingest("prune", "--retain", age(limits[0]), "--retain-hours",
                    age(limits[1]), *["--dry-run"] * dry)
        if not dry:
            self.site.model.prune(*limits)

    def delete(self):
        selector, dry = self.selector(), self.rng.random() < 0.1
        doomed = self.site.model.select(selector)
        done = self.ingest("delete", *selector.options() or ["--all"],
                           *["--dry-run"] * dry, status=None)
        # Rejects, which the model leaves out, may be all that it finds.
        self.case.assertIn(done.returncode, (0,) if doomed else (0, 1), done.stderr)
        if not dry:
            self.site.model.delete(selector)

    def race(self):
        """Three processes add the same files, while a fourth deletes others."""
        store, options = self.site.model, self.series_options()
        batch, selector = self.some_inputs(), self.selector()
        deletes = store.select(selector) and selector.options()
        if deletes:
            # The order of the four would show in these.
            batch = [made for made in batch
                     if made.profraw and made.path not in store.ids and
                     not selector.covers(store.window_for(made, options))]
        commands = [("add", self.threads(), *options.options(),
                     *(made.path for made in batch))] * 3 * bool(batch)
        if deletes:
            commands.insert(self.rng.randrange(4),
                            ("delete", *selector.options()))
            store.delete(selector)
        with concurrent.futures.ThreadPoolExecutor(5) as pool:
            list(pool.map(lambda args: self.ingest(*args), [*commands, ["verify"]]))
        for made in batch:
            store.add(made, 1, options, made.path)

    def back_up(self):
        copy = self.path()
        if self.rng.random() < 0.5:
            self.ingest("backup", copy)
        else:
            self.site.stop_server()
            shutil.copytree(self.site.db, copy)
        self.site.backups.append((copy, self.site.model.copy()))

    def restore(self):
        """In place, or by going on with a copy."""
        site = self.site
        if not site.backups:
            self.back_up()
        path, state = self.rng.choice(site.backups)
        site.stop_server()
        site.db = self.maybe([self.path()]) or site.db
        self.note("restore", path, site.db)
        shutil.copytree(path, site.db, dirs_exist_ok=True)
        site.model = state.copy()

    def bad_start(self):
        """A daemon with retention meets a clock that is far out."""
        spool = self.path()
        spool.mkdir()
        self.ingest("watch", "--once", "--retain=90d", spool,
                    wrong_by=self.rng.choice((-1, 1)) * clocks.YEAR)

    def upkeep(self):
        verb = self.rng.choice(("compact", "symbols", "verify"))
        if verb == "compact":
            self.site.stop_server()
            self.ingest(verb)
            self.site.model = self.site.model.copy()
        elif verb == "symbols":
            build, binary = self.rng.choice(inputs.BUILDS), self.path()
            inputs.link_binary(binary, build)
            self.ingest(verb, binary)
            self.site.model.tables.add(build)
        else:
            self.ingest(verb)


class Examination:
    """Asks one store about a random selection, and compares with the model."""

    def __init__(self, sequence):
        self.sequence, self.rng = sequence, sequence.rng
        self.model, self.equal = sequence.site.model, sequence.case.assertEqual
        self.selector = Selector()

    def run(self):
        self.check_list()
        selector = self.sequence.selector()
        for kind in sorted({window.series.kind
                            for window in self.model.select(selector)}):
            self.selector = dataclasses.replace(selector, kind=kind)
            self.sums = self.model.select(self.selector)
            self.parts = model.parts_of(self.sums)
            if kind in inputs.ORDINARY_KINDS:
                self.check_ordinary()
            elif contexts := model.contexts(self.parts):
                self.check_contextual(contexts)

    def ask(self, *args, **options):
        return json.loads(self.sequence.query(
            *args, *self.selector.options(), "--json", **options))

    def export(self, *args):
        return self.sequence.query("export", *args, *self.selector.options())

    def check_list(self):
        found = []
        for series in self.ask("list", "--windows")["series"]:
            key = (series["service"], series["build"] or "", series["kind"],
                   tuple(sorted(series["labels"].items())), bool(series["origin"]))
            self.equal(series["profiles"],
                       sum(window["profiles"] for window in series["windows"]))
            for window in series["windows"]:
                start = datetime.datetime.fromisoformat(window["start"])
                found.append((*key, start.timestamp(), window["seconds"],
                              window["profiles"]))
        self.equal(sorted(found), sorted(
            (*series[:4], bool(series.origin), start, seconds, len(parts))
            for (series, start, seconds), parts in self.model.sums.items()))

    def check_top(self, totals):
        """`totals` maps GUIDs to their counters, over all shapes."""
        rows = self.ask("top", "--limit=0")["functions"]
        self.equal(summed((guid_of(row), [row["sum"]]) for row in rows),
                   {guid: [capped(sum(counters))]
                    for guid, counters in totals.items() if any(counters)})

    def check_edges(self, guids, edges):
        for guid in self.rng.sample(guids, min(2, len(guids))):
            self.equal({(guid_of(row), row["callsite"], guid): row["calls"]
                        for row in self.ask("callers", guid)["callers"]},
                       {edge: n for edge, n in edges.items() if edge[2] == guid})
            self.equal({(guid, site["callsite"], guid_of(row)): row["calls"]
                        for site in self.ask("callees", guid)["callsites"]
                        for row in site["targets"] if row["calls"]},
                       {edge: n for edge, n in edges.items() if edge[0] == guid})

    def functions(self, guids):
        return self.ask("--guid", "-", input="".join(
            f"{guid}\n" for guid in guids))["functions"]

    def check_ordinary(self):
        merged = model.merged_by_llvm(self.parts)
        self.equal(llvm.parse(self.export("--format=proftext", "--llvm=22")), merged)
        if self.rng.random() < 0.3:
            path = self.sequence.path()
            self.export("--format=profdata", "--llvm=22", "-o", path)
            self.equal(llvm.merged(path), merged)
        records = {key: record for key, record in merged.items()
                   if isinstance(key, tuple)}
        totals = summed((llvm.guid(name), record["counts"])
                        for (name, _), record in records.items())
        self.equal({(row["name"], int(row["hash"], 16)): row["counters"]
                    for row in self.functions(totals)},
                   {key: record["counts"] for key, record in records.items()})
        self.check_top(totals)
        edges = collections.Counter()
        for (name, _), record in records.items():
            for site, targets in enumerate(record.get(0, ())):
                for target, calls in targets.items():
                    edges[llvm.guid(name), site, llvm.guid(target)] += calls
        self.check_edges(sorted(totals), edges)

    def check_contextual(self, contexts):
        totals = profiles.totals(contexts)
        self.check_functions(contexts, totals)
        self.check_top(totals)
        self.check_edges(sorted(totals), model.calls(self.parts))
        self.check_tree(contexts)
        self.check_tree_cut_off()
        self.check_folded(contexts)
        modules = model.modules_of(self.sums)
        if modules <= self.model.tables:
            self.check_flattened()
        builds = {window.series.build or window.series.service
                  for window in self.sums}
        if len(builds) == 1 and (len(modules - {None}) < 2 or
                                 inputs.BUILDS[-1] not in modules):
            self.check_yaml(contexts)

    def check_functions(self, contexts, totals):
        rows = self.functions(totals)
        self.equal(summed((guid_of(row), row["counters"]) for row in rows), totals)
        self.equal(summed((path_of(context), context["counters"])
                          for row in rows for context in row["contexts"]), contexts)
        known = {(NAMES[path[-1][1]], inputs.hash_of(path[-1][1], made.module))
                 for made, _ in self.parts if made.module in self.model.tables
                 for path in made.contexts}
        self.equal(known - {(row["name"], int(row["hash"], 16))
                            for row in rows if row["hash"]}, set())

    def check_tree(self, contexts):
        """Shapes that differ are nodes of their own, with the same path."""
        weight = weights(contexts)
        inner = self.rng.choice([path for path in contexts if len(path) > 1] or [()])
        for start in (), inner:
            answer = self.ask("tree", "--min-share=0",
                              *[address(start)] * bool(start))
            self.equal(summed(tree_nodes(answer)), {
                path: [counters[0], capped(sum(counters)), capped(weight[path])]
                for path, counters in contexts.items()
                if path[:len(start)] == start})

    def check_tree_cut_off(self):
        """Loading only the heavy part must miss nothing that the whole has."""
        whole, share = self.ask("tree", "--min-share=0"), self.rng.choice((1, 7))
        if whole["total"] < profiles.COUNT_MAX:
            self.equal(sorted(tree_nodes(self.ask("tree", f"--min-share={share}")),
                              key=str),
                       sorted(((path, counts) for path, counts in tree_nodes(whole)
                               if 100 * counts[2] >= share * whole["total"]),
                              key=str))

    def check_folded(self, contexts):
        lines = self.export("--format=folded", "--by=entries").splitlines()
        self.equal(sum(int(line.split()[-1]) for line in lines),
                   sum(counters[0] for counters in contexts.values()))

    def check_yaml(self, contexts):
        found, path = {}, self.sequence.path()
        if self.rng.random() < 0.3:
            self.export("--format=ctxp", "--totals=stored", "-o", path)
            text = support.run("llvm-ctxprof-util-22", "toYAML",
                               f"--input={path}").stdout
        else:
            text = self.export("--format=yaml", "--totals=stored")
        self.equal(profiles.from_yaml(text, found), contexts)
        self.equal(found, dict(model.tallies(self.parts, "root_totals")) or {
            path[0][1]: counters[0] for path, counters in contexts.items()
            if path[-1][0] == profiles.ROOT})

    def check_flattened(self):
        """Sizes show only here. The two kinds of value are numbered 0 and 1."""
        def key(guid):
            return NAMES[guid], inputs.hash_of(guid, made.module)

        counts, values = [], collections.Counter()
        for made, weight in self.parts:
            part = [(made, weight)]
            counts += [(key(path[-1][1]), counters)
                       for path, counters in model.contexts(part).items()]
            for (caller, site, callee), calls in model.calls(part).items():
                if site == inputs.INDIRECT_CALLSITE:
                    values[key(caller), 0, 0, NAMES[callee]] += calls
            for path, count in model.tallies(part, "sizes").items():
                site, length = path[-1]
                values[key(path[-2][1]), 1, site, str(length)] += count
        records = {name: record for name, record in llvm.parse(
                       self.export("--format=proftext", "--llvm=22")).items()
                   if isinstance(name, tuple) and any(record["counts"])}
        self.equal({name: record["counts"] for name, record in records.items()},
                   summed(counts))
        self.equal({(name, kind, site, value): count
                    for name, record in records.items() for kind in (0, 1)
                    for site, seen in enumerate(record[kind])
                    for value, count in seen.items()}, values)


class Model(fleet.TestCase):
    maxDiff = 2000

    def test_a_subtree_that_is_light_in_one_module_is_whole(self):
        """One build runs with two releases of a library."""
        top, middle, leaf = itertools.accumulate(
            ((where, guid),) for where, guid in zip((profiles.ROOT, 0, 0), NAMES))
        for module, count in zip(inputs.BUILDS, (1, 500)):
            contexts = {path: [count] + [0] * (inputs.width(path[-1][1]) - 1)
                        for path in (top, middle, leaf)}
            self.ingest("add", "--build=one", self.file("raw", profiles.to_ctxraw(
                contexts, build=bytes.fromhex(module), table=inputs.table(module))))
        self.assertEqual(dict(tree_nodes(self.query_json("tree"))), {
            top: [501, 501, 1503], middle: [501, 501, 1002], leaf: [501, 501, 501]})

    def test_small_profiles_in_a_large_dictionary(self):
        """Most are found there without loading it; some bring a new context."""
        rng, large = random.Random(1), profiles.random_profile(1, contexts=3000)
        added = [large]
        for turn in range(20):
            leaf = rng.choice(list(large))
            added.append({leaf[:end]: large[leaf[:end]]
                          for end in range(1, len(leaf) + 1)})
            if turn % 4 == 0 and leaf[0][0] == profiles.ROOT:
                added[-1][leaf + ((40 + turn, leaf[0][1]),)] = large[leaf[:1]]
        for profile in added:
            self.ingest("add", "-", input=profiles.to_yaml(profile))
        self.assertEqual(profiles.exported(self), profiles.add(added))
        self.assertEqual(
            {guid_of(row): row["sum"]
             for row in self.query_json("top", "--limit=0")["functions"]},
            {guid: sum(counters) for guid, counters
             in profiles.totals(profiles.add(added)).items() if any(counters)})

    def test_random_sequences(self):
        for seed in range(FIRST_SEED, FIRST_SEED + SEEDS):
            with self.subTest(seed=seed):
                sequence = Sequence(self, seed)
                try:
                    sequence.run()
                except AssertionError as failure:
                    last = "\n".join(sequence.history[-5:])
                    raise AssertionError(f"after\n{last}") from failure

"""Exports of selections that do not fit one batch of a tape."""

import collections
import functools
import re
import resource
import signal
import time
import unittest

import fleet
import profiles
import support


@functools.cache
def hours():
    """The second adds its contexts all over the trees of the first."""
    return [profiles.random_profile(seed, contexts=45_000, functions=60)
            for seed in (1, 2)]


def label(step):
    return f"0x{step[1]:016x}"


def stack(path):
    frames = [label(step) for step in path]
    if len(path) > 1 and path[1][0] == profiles.UNHANDLED:
        frames.insert(1, "...")
    return ";".join(frames)


def stacks(contexts):
    counts = collections.Counter()
    for path, counters in contexts:
        counts[stack(path)] += sum(counters)
    return counts


class Counts(fleet.TestCase):
    def setUp(self):
        super().setUp()
        for age, profile in enumerate(hours()):
            self.ingest("add", self.file(f"{age}.ctxraw", profiles.to_ctxraw(
                profile, when=time.time() - 7200 * age)))
        self.total = profiles.add(hours())

    def export(self, kind, *options, **more):
        return self.query("export", "--format", kind, *options, text=False,
                          **more).stdout

    def folded(self, *options):
        lines = self.export("folded", *options).decode().splitlines()
        frames = [re.split("[; ]", line)[:-1] for line in lines]
        self.assertTrue(frames == sorted(frames))
        return {line.split()[0]: int(line.split()[1]) for line in lines}

    def test_contexts(self):
        self.assertTrue(profiles.exported(self) == self.total)
        self.assertTrue(profiles.exported(self, "--since", "1h") == hours()[0])
        for kind in "ctxp", "ctxraw":
            copy = self.dir / kind
            self.ingest("add", self.file(f"copy.{kind}", self.export(kind)), db=copy)
            self.assertTrue(profiles.exported(self, db=copy) == self.total, kind)

    def test_stacks_and_calls(self):
        self.assertTrue(self.folded() == stacks(self.total.items()))

        guid = next(path[1][1] for path in self.total
                    if len(path) == 2 and path[1][0] == 0)
        below, callers = [], collections.Counter()
        for path, counters in self.total.items():
            end = next((at for at, step in enumerate(path) if step[1] == guid), None)
            if end is None:
                continue
            below.append((((profiles.ROOT, guid), *path[end + 1:]), counters))
            if path[end][0] == profiles.UNHANDLED:
                end_up = f"{label(path[1])};...;{label(path[0])}"
            else:
                end_up = ";".join(map(label, path[end::-1]))
            callers[end_up] += sum(counters)
        self.assertTrue(self.folded("--path", guid) == stacks(below))
        self.assertTrue(self.folded("--path", guid, "--invert") == callers)

        calls = re.findall(rb"^calls=(\d+)", self.export("callgrind"), re.M)
        edges = profiles.add({(path[-2][1], path[-1]): counters[:1]}
                             for path, counters in self.total.items() if path[1:])
        self.assertTrue(sorted(map(int, calls)) == sorted(sum(edges.values(), [])))

    def test_functions_by_weight(self):
        weights = collections.Counter()
        for path, counters in self.total.items():
            weights.update(dict.fromkeys(map(label, path), sum(counters)))
        rows = self.query_json("top", "--by", "weight", "--limit", 0)["functions"]
        self.assertEqual({row["guid"]: row["weight"] for row in rows}, weights)

    def test_a_difference_is_drawn_alike_with_and_without_a_gate(self):
        plain, gated = (self.query(
            "diff", "--base-until", "1h", "--base-since", "9h", "--since", "1h",
            "--format", "folded", *gate).stdout for gate in ([], ["--fail-below", 1]))
        self.assertTrue(plain == gated)
        lines = [line.split() for line in plain.splitlines()]
        self.assertTrue({frames: int(count) for frames, _, count in lines
                         if count != "0"} == stacks(hours()[0].items()))

    def test_the_same_over_http_and_without_room_on_disk(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20,) * 2)

        ctxp = self.export("ctxp")
        self.assertTrue(self.serve().get("/v1/export?format=ctxp").body == ctxp)
        self.assertTrue(self.export("ctxp", env={"TMPDIR": self.dir / "none"}) == ctxp)
        self.assertTrue(self.export("ctxp", preexec_fn=limit_files) == ctxp)

    def test_a_fall_is_the_same_by_attribute_or_read_back(self):
        for kind in "ctxp", "yaml", "ctxraw":
            path = self.dir / f"out.{kind}"
            self.export(kind, "-o", path)
            copy = self.file(f"copy.{kind}", path.read_bytes())
            falls = [re.search("fell by .*;", self.query(
                "export", "--format", kind, "--until", "1h", "--max-fall", 10,
                "-o", target, status=1).stderr)[0] for target in (path, copy)]
            self.assertEqual(*falls)
            self.assertIn(f"to {sum(map(sum, hours()[1].values()))};", falls[0])

            path.write_bytes(self.export(kind, "--until", "1h"))
            self.export(kind, "--until", "1h", "--max-fall", 0, "-o", path)


class Memory(support.TestCase):
    @unittest.skipIf(support.SANITIZED, "the sanitizers keep what is freed")
    def test_a_million_contexts_take_less_than_their_model(self):
        spool = self.dir / "spool"
        spool.mkdir()
        support.run(support.BUILD / "test" / "synthesize", "write", spool,
                    "--contexts", 1_000_000)
        self.ingest("add", spool)
        for question in ("export --format ctxp --path-map a=b", "export --format order",
                         "export --format ctxraw --max-fall 1",
                         "export --format callgrind", "export --format pprof",
                         "export --format folded --path f1 --invert",
                         "diff --base-since 1d --format svg"):
            with self.subTest(question):
                (self.dir / "out").unlink(missing_ok=True)
                done = support.run("time", "-f%M", support.QUERY, "--db", self.db,
                                   *question.split(), "-o", self.dir / "out")
                self.assertLess(int(done.stderr.split()[-1]), 96 << 10)

"""Programs built by ctxprof-cc, and what their source maps should tell."""

import collections
import re
import shutil

import pgo
import support

SOURCES = support.PROGRAMS / "lines"


def expected_counts(path):
    """By line: the number in the comment that ends it."""
    return {number: int(match[1])
            for number, line in enumerate(path.read_text().splitlines(), 1)
            if (match := re.search(r"/\* (\d+) \*/$", line))}


def line_of(text, path=SOURCES / "lines.c"):
    return next(number for number, line in
                enumerate(path.read_text().splitlines(), 1) if text in line)


def read_lcov(text):
    """By file and then by line: its count."""
    counts = collections.defaultdict(collections.Counter)
    for line in text.splitlines():
        field, _, value = line.partition(":")
        if field == "SF":
            file = counts[value]
        elif field == "DA":
            number, count = map(int, value.split(",")[:2])
            file[number] += count
    return counts


class TestCase(support.TestCase):
    def build(self, name="lines.c", *flags, output="app", text=None, env=None):
        """Compiles a copy of one of SOURCES, or `text`, in the test's folder."""
        if text:
            (self.dir / name).write_text(text)
        else:
            shutil.copy(SOURCES / name, self.dir)
        compiler = pgo.CXX if name.endswith(".cpp") else pgo.CC
        done = support.run(compiler, "-O2", name, *flags, "-o", output,
                           cwd=self.dir, env=env)
        self.assertEqual(done.stderr, "")
        return self.dir / output

    def profile(self, *args, **options):
        return pgo.collect(self.db, self.build(*args, **options))

    def counts(self, *args, member="count", **options):
        return {row["line"]: row[member] for row in
                self.query_json("source", *args, **options)["lines"]}

    def assert_has_lines(self, runs=1, **options):
        expected = expected_counts(SOURCES / "lines.c")
        counts = self.counts("lines.c", **options)
        self.assertEqual({line: counts.get(line) for line in expected},
                         {line: runs * count for line, count in expected.items()})

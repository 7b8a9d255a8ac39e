"""What a release stored opens, whole, in every later one.

tests/fixtures/N holds what was first written in format version N. For 1 that is
a store with a raw profile of docs/examples/server, the same run as a .profraw
from clang's runtime, and one reject. For 2 it is that raw profile, and one of
tests/programs/copies.c. Never regenerate them.
"""

import sys
import unittest

import profiles
import support

FIXTURES = support.ROOT / "tests" / "fixtures"


class Releases(support.TestCase):
    def assert_contexts(self, runs):
        function, = self.query_json("--name", "next_token", "--kind",
                                    "contextual")["functions"]
        self.assertEqual(function["hash"], "0x0bb9fb60ae581133")
        self.assertEqual(
            [context["counters"] for context in function["contexts"]],
            [[runs * count for count in counters] for counters in
             ((3000, 1000, 12267, 0), (2000, 1000, 0, 8000))])

    def test_a_raw_profile_of_version_2(self):
        self.ingest("add", FIXTURES / "2" / "copies.ctxraw")
        self.assertEqual(self.query("export", "--format", "proftext").stdout,
                         (FIXTURES / "2" / "copies.proftext").read_text())
        self.ingest("add", FIXTURES / "2" / "server.ctxraw")
        self.assert_contexts(1)

    @unittest.skipIf(sys.byteorder != "little", "stores have a byte order")
    def test_a_store_of_version_1(self):
        self.db.mkdir()
        support.run("zstd", "-d", FIXTURES / "1" / "data.mdb.zst", "-o",
                    self.db / "data.mdb")
        self.ingest("verify")
        self.assert_contexts(1)
        self.assertEqual(
            self.query("export", "--format", "proftext", "--kind", "ir").stdout,
            (FIXTURES / "1" / "ordinary.proftext").read_text())
        self.assertIn("cut.ctxraw", self.query("rejects").stdout)

        # It remembers the id, can be rolled up, and can be added to.
        raw = FIXTURES / "2" / "server.ctxraw"
        self.ingest("add", raw)
        self.assert_contexts(1)
        before = profiles.exported(self, "--kind", "contextual")
        self.query("export", "--format", "ctxraw", "--kind", "contextual",
                   "-o", self.dir / "all.ctxraw")
        self.ingest("add", self.dir / "all.ctxraw", db=self.dir / "other")
        self.assertEqual(profiles.exported(self, db=self.dir / "other"), before)
        self.query("export", "--format", "profdata", "--kind", "ir", "-o",
                   self.dir / "again.profdata")
        self.ingest("add", self.dir / "again.profdata")
        function, = self.query_json("--name", "parse", "--kind",
                                    "ir")["functions"]
        self.assertEqual(function["sum"], 2 * 7000)


if __name__ == "__main__":
    unittest.main()

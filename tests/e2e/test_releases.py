"""What a release stored opens, whole, in every later one.

tests/fixtures/N holds what was first written in format version N. For 1 that is
a store with a raw profile of docs/examples/server, the same run as a .profraw
from clang's runtime, and one reject. For 2 it is that raw profile, and one of
tests/programs/copies.c; the roll-up of that store; and its roll-up after it was
emptied and given two other profiles. Never regenerate them.
"""

import datetime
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

    def unpack_store(self):
        if sys.byteorder != "little":
            self.skipTest("stores have a byte order")
        self.db.mkdir()
        support.run("zstd", "-d", FIXTURES / "1" / "data.mdb.zst", "-o",
                    self.db / "data.mdb")

    def test_a_roll_up_of_version_2_is_never_lowered(self):
        for _ in range(2):
            self.ingest("add", FIXTURES / "2" / "rollup.ctxraw")
        self.assertIn("conflict", self.ingest(
            "add", FIXTURES / "2" / "refilled.ctxraw", status=1).stderr)
        self.assert_contexts(1)

    def test_an_upgraded_edge_goes_on_where_it_was(self):
        centre, bundle = self.dir / "centre", self.dir / "bundle"
        self.unpack_store()
        self.ingest("add", FIXTURES / "2" / "rollup.ctxraw", db=centre)
        series, = self.query_json("list", "--windows", db=centre)["series"]
        start = datetime.datetime.fromisoformat(series["windows"][0]["start"])
        self.ingest("add", "--service", series["service"], "--build",
                    series["build"], "--time", f"@{int(start.timestamp())}", "-",
                    input=profiles.to_yaml({((profiles.FLAT, 1),): [1]}))
        self.query("export", "--format", "ctxraw", "-o", bundle)
        self.ingest("add", bundle, db=centre)
        self.assertEqual(profiles.exported(self, db=centre), profiles.exported(self))
        self.ingest("verify")

    def test_a_profile_of_store_version_1_can_be_filed_anew(self):
        self.unpack_store()
        self.ingest("delete", "--service", "server")
        for _ in range(2):
            self.ingest("add", "--force", "--service", "api",
                        FIXTURES / "2" / "server.ctxraw")
            self.assert_contexts(1)

    def test_a_store_of_version_1(self):
        self.unpack_store()
        stored = (self.db / "data.mdb").read_bytes()
        self.ingest("verify")
        self.assert_contexts(1)
        self.assertEqual(
            self.query("export", "--format", "proftext", "--kind", "ir").stdout,
            (FIXTURES / "1" / "ordinary.proftext").read_text())
        self.assertIn("cut.ctxraw", self.query("rejects").stdout)
        self.assertEqual([path.read_bytes() for path in self.db.iterdir()], [stored])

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

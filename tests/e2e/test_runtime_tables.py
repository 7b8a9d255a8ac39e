"""A store that has lost a running process's function table gets it back."""

import rawprofile
import scenarios
import support
import workloads


class Tables(scenarios.ScriptCase):
    def build(self, table_size):
        """Names are most of a table, so a few long ones make it large."""
        name = "a_function_with_a_long_name" * 40
        self.program = workloads.cached("script", [
            support.BUILD / "bin" / "ctxprof-cc", "-O1", "-D_GNU_SOURCE",
            f"-I{scenarios.INCLUDE}", scenarios.SCRIPT,
            scenarios.FOLDER / "harness.c",
            f"-Dspread={name * (table_size // len(name))}"], [support.RUNTIME])

    def tables(self):
        """How many each profile has, in the order of writing."""
        paths = sorted(self.spool.iterdir(), key=lambda path: int(path.name[:2]))
        return "".join(rawprofile.read(path).headers[0]["tables"] for path in paths)

    def test_a_large_table_goes_first_and_last(self):
        self.build(120_000)
        self.script("serve=1 name=01 write serve=1 name=02 write name=03")
        self.assertEqual(self.tables(), "101")
        self.assertEqual(self.requests(*self.spool.iterdir()), 2)

    def test_children_send_it_once_between_them(self):
        self.build(120_000)
        self.script("fork fork serve=1")
        self.assertCountEqual(
            [header["tables"] for header in rawprofile.read(self.spool).headers], "1001")

    def test_it_comes_back_after_the_first_profile_is_lost(self):
        def has_name():
            self.ingest("watch", "--once", self.spool)
            return not self.query("--name", "reply", status=None).returncode

        self.build(20_000)
        self.waiting("serve=1 write serve=1 write wait", interval="50ms")
        first = min((path for path in self.spool.glob("*.ctxraw")
                     if rawprofile.read(path).headers[0]["tables"] == "1"))
        first.unlink()
        support.wait_until(has_name, "the store knows the names again")

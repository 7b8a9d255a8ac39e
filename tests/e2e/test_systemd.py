"""The units, as far as they can be tried without handing them to systemd."""

import os
import re
import shlex
import shutil
import unittest

import spools
import support

COLLECTOR, PRODUCER = "nobody", "daemon"  # users that every Debian has


@unittest.skipUnless(shutil.which("systemd-analyze"), "no systemd")
class Units(spools.TestCase):
    def setUp(self):
        super().setUp()
        self.dir.chmod(0o777)
        support.run("make", "-C", support.ROOT, "install-systemd",
                    f"PREFIX={self.dir}")
        (self.dir / "bin").mkdir()
        shutil.copy(support.INGEST, self.dir / "bin")
        self.units = self.dir / "lib" / "systemd" / "system"

    def localised(self, path):
        """The file's text, with this test's folders and user."""
        text = (path.read_text().replace("/var/spool/ctxprof", str(self.spool))
                .replace("/var/lib/ctxprof/store", str(self.db)))
        return re.sub(r"(?<=[ :=])ctxprof(?=[ :\n])", COLLECTOR, text)

    def test_systemd_finds_no_fault_in_them(self):
        units = list(self.units.iterdir())
        self.assertEqual(len(units), 3)
        done = support.run("systemd-analyze", "verify", "--man=no", *units)
        self.assertNotIn("ctxprof", done.stderr)

    @unittest.skipUnless(os.geteuid() == 0, "needs two other users")
    def test_the_collector_merges_what_a_secretive_user_leaves(self):
        folders = self.localised(self.dir / "lib/tmpfiles.d/ctxprof.conf")
        support.run("systemd-tmpfiles", "--create", "-", input=folders.replace(
            f"{COLLECTOR} {COLLECTOR}", f"{COLLECTOR} -"))
        unit = dict(re.findall(r"^(\w+)=(.*)", self.localised(
            self.units / "ctxprof-watch.service"), re.MULTILINE))
        for kind, pattern in ("clang", "a.profraw"), ("ours", "a.ctxraw"):
            support.run(shutil.copy(spools.job(kind), self.dir), user=PRODUCER,
                        umask=0o077, env=self.environment(kind, pattern))
        self.assertEqual(len(os.listdir(self.spool)), 2)
        granted = unit["AmbientCapabilities"].lower().replace("cap_", "+")
        done = support.run(
            "setpriv", "--reuid", unit["User"], "--regid", 65534, "--clear-groups",
            "--inh-caps", granted, "--ambient-caps", granted,
            *shlex.split(unit["ExecStart"].replace("$OPTIONS", "--once")))
        self.assertIn("done: 2 merged", done.stderr)
        self.assertEqual(self.left(), set())

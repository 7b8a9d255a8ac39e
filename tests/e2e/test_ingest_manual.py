"""ctxprof-ingest(1) names every verb and option, and its examples work."""

import os
import re
import unittest

import spools
import support

PAGE = (support.ROOT / "man" / "ctxprof-ingest.1").read_text()


class Manual(support.TestCase):
    def test_covers_every_verb_and_option(self):
        verbs = re.findall(r"^  ([a-z]+) .*  ", self.ingest("--help").stdout,
                           re.MULTILINE)
        self.assertGreater(len(verbs), 10)
        for verb in verbs:
            self.assertIn(f".It Cm {verb}", PAGE)
            for option in re.findall(r" -(-[a-z-]+)",
                                     self.ingest(verb, "--help").stdout):
                self.assertRegex(PAGE, rf"Fl .*{option}\b")

    def test_the_examples_run(self):
        job = spools.job("clang")
        (self.dir / "tests").symlink_to(job)
        support.run(job, env={"LLVM_PROFILE_FILE": self.dir / "old.profraw"})
        script = "".join(re.findall(r"^\.Bd -literal.*?\n(.*?)^\.Ed", PAGE,
                                    re.MULTILINE | re.DOTALL))
        # A daemon that is still starting dies of the signal, and does no harm.
        script = script.replace("wait $daemon", "wait $daemon || test $? = 143")
        support.run("sh", "-ec", script, cwd=self.dir, env={
            "PATH": f"{support.INGEST.parent}:{os.environ['PATH']}"})
        for db, runs in ((self.db, 1), (self.dir / "copy.db", 4)):
            work, = self.query_json("--name", "work", db=db)["functions"]
            self.assertEqual(work["counters"][0], runs * spools.CALLS)


if __name__ == "__main__":
    unittest.main()

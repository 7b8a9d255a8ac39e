"""What the tests of `watch` share: a spool, its daemon and its producers."""

import os
import signal
import subprocess

import profiles
import support
import workloads

CALLS = 7  # of work(), in each run of the job

FLAGS = {
    "clang": ["-fprofile-instr-generate"],
    "mapped": ["-fprofile-instr-generate", "-fprofile-continuous"],
    "ours": ["-O2", "-mllvm", "-profile-context-root=work", support.RUNTIME],
}


def job(kind):
    return workloads.cached("spool_job", [
        "clang-22", support.PROGRAMS / "spool_job.c", *FLAGS[kind]])


class TestCase(support.TestCase):
    def setUp(self):
        super().setUp()
        self.spool = self.dir / "spool"
        self.spool.mkdir()
        self.log = self.dir / "log"
        self.log.touch()

    def launch(self, *args, program=support.INGEST, **options):
        with self.log.open("a") as log:
            return self.start(program, "--db", self.db, "watch", self.spool,
                              *args, stderr=log, **options)

    def watch(self, *args, **options):
        """Starts a daemon, and waits until it sees what happens."""
        before = self.log.read_text().count("watching")
        daemon = self.launch(*args, **options)
        support.wait_until(
            lambda: self.log.read_text().count("watching") > before,
            "the daemon watches")
        return daemon

    def stop(self, daemon):
        daemon.send_signal(signal.SIGTERM)
        self.assertEqual(daemon.wait(60), 0, self.log.read_text())

    def drain(self, *args, **options):
        return self.ingest("watch", "--once", self.spool, *args, **options)

    def await_log(self, text):
        support.wait_until(lambda: text in self.log.read_text(),
                           f"the log says '{text}'")

    def left(self):
        """The names in the spool and among its claims."""
        names = {*os.listdir(self.spool), *os.listdir(self.spool / ".claimed")}
        return names - {".claimed", "rejected"}

    def await_empty(self):
        support.wait_until(lambda: not self.left(), "the spool is empty")

    def publish(self, seeds, directory=None):
        """Drops a raw profile for each seed, and returns their sum."""
        made = [profiles.random_profile(seed) for seed in seeds]
        for profile in made:
            profiles.publish(directory or self.spool,
                             profiles.to_ctxraw(profile))
        return profiles.add(made)

    def environment(self, kind, pattern, extra=None):
        variable = "CTXPROF_FILE" if kind == "ours" else "LLVM_PROFILE_FILE"
        return {variable: self.spool / pattern, **(extra or {})}

    def run_job(self, kind, pattern, extra=None):
        support.run(job(kind), env=self.environment(kind, pattern, extra))

    def hold_job(self, kind, pattern, extra=None):
        """Starts a job that has done its work; communicate() ends it."""
        process = subprocess.Popen(
            [job(kind), "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env=support.environment(self.environment(kind, pattern, extra)))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        process.stdout.readline()
        return process

    def runs(self):
        """How many runs of the job the store holds."""
        found = self.query_json("--guid", profiles.guid_of("work"))["functions"]
        return sum(function["counters"][0] for function in found) / CALLS

"""The runtime's own code under ThreadSanitizer and AddressSanitizer."""

import scenarios
import support


class Sanitizers(scenarios.ScriptCase):
    def exercise(self, name, flag):
        self.program = scenarios.build(
            scenarios.SCRIPT, also=[flag], toolchain=scenarios.DEFAULT._replace(
                runtime=support.BUILD / "test" / f"libctxprof-{name}.a"))
        # A timer may write at any moment, so nothing is left for `reset` to drop.
        steps = ("threads=2000 grow=8 write reset serve=5 buffer=saved "
                 "merge=saved snapshot=seen threads=2000 threads=10")
        requests = 1 + 5 + 40 * (2000 + 2000 + 10)
        for settings in ({"interval": "1ms", "roots": "auto:20ms"},
                         {"file": "%m.ctxraw", "memory": "4K", "recursion": 3},
                         {"continuous": 1, "roots": "entry"}):
            before = self.requests() if self.spool.exists() else 0
            self.script(steps, **settings)
            self.assertEqual(self.requests() - before, requests, settings)

    def test_threads(self):
        self.exercise("thread", "-fsanitize=thread")

    def test_addresses(self):
        self.exercise("address", "-fsanitize=address,undefined")

"""The loop on a real C program. `make test-pgo` runs it on more."""

import pgo


class Duktape(pgo.WorkloadCase):
    def test_matches_ordinary_pgo(self):
        self.assert_same_records(*self.both_profiles("duktape", 22))

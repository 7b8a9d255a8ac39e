"""Input past a limit is refused, by name, within 512 MiB of address space.

A cap on processor time stands in for "quickly", whatever the machine's load.
"""

import resource
import struct
import unittest

import llvm_support
import profiles
import support

GIB = 2**30


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (GIB // 2,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (2, 2))


def zstd_of_zeros(size):
    """One frame of run-length blocks, which does not declare its size."""
    block = 1 << 17

    def run(last):
        return (block << 3 | 2 | last).to_bytes(3, "little") + b"\0"

    return (b"\x28\xb5\x2f\xfd\x00\x38" + run(0) * (size // block - 1) + run(1))


@unittest.skipIf(support.SANITIZED, "the sanitizers need more address space")
class Limits(support.TestCase):
    def add(self, data, *options, status=1):
        path = self.dir / "input"
        if data is not None:
            path.write_bytes(data)
        return self.ingest("add", path, *options, status=status,
                           preexec_fn=cap).stderr

    def assert_refused(self, data, cause):
        self.assertRegex(self.add(data), rf"input: rejected \(over_limit\).*{cause}")

    def test_a_usual_profile_fits(self):
        profile = profiles.random_profile(1, contexts=2000, functions=100)
        self.add(profiles.to_ctxraw(profile), status=0)
        self.assertEqual(profiles.exported(self, preexec_fn=cap), profile)

    def test_file_size(self):
        with open(self.dir / "input", "wb") as sparse:
            sparse.truncate(4 * GIB + 1)
        self.assert_refused(None, "4096 MiB")

    def test_unpacked_size(self):
        self.assert_refused(zstd_of_zeros(5 * GIB), "unpacks")

    def test_counters_of_a_function(self):
        self.assert_refused(b"f\n1\n%d\n1\n" % (2**24 + 1), "counters")

    def test_length_of_a_name(self):
        name = "n" * (2**20 + 1)
        profile = profiles.random_profile(1)
        for data in (f"{name}\n1\n1\n1\n".encode(),
                     llvm_support.raw([llvm_support.Function(name, [1])],
                                      compress=True),
                     profiles.to_ctxraw(profile, names={1: name})):
            self.assert_refused(data, "name")

    def test_depth(self):
        self.assert_refused(b"Contexts: [" + b"{Guid: 1, Counters: [1], "
                            b"Callsites: [[" * 100000, "levels")

    def test_labels(self):
        profile = profiles.random_profile(1)
        many = ",".join(f"k{i}=v" for i in range(33))
        self.assert_refused(profiles.to_ctxraw(profile, labels=many), "labels")

    def test_sizes_that_a_file_only_claims(self):
        data = llvm_support.raw([llvm_support.Function("f", [1])])
        for field in range(2, 10):
            claimed = bytearray(data)
            struct.pack_into("<Q", claimed, 8 * field, 2**40)
            self.assertRegex(self.add(claimed), "rejected .(corrupt|over_limit)")


if __name__ == "__main__":
    unittest.main()

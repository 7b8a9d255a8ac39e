"""LLVM's tools as oracles, and raw profiles for machines that we don't have."""

import collections
import dataclasses
import hashlib
import itertools
import struct
import zlib

import support

DROP_IN = support.BUILD / "bin" / "ctxprof-profdata"

IR, ENTRY_FIRST, CORRELATED = 1 << 56, 1 << 58, 1 << 59
BYTE_COVERAGE, TEMPORAL = 1 << 60, 1 << 63
CEILING = 2**64 - 3


def guid(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


@dataclasses.dataclass
class Function:
    name: str
    counts: list
    hash: int = 1
    address: int = 0
    bitmap: bytes = b""
    values: dict = dataclasses.field(default_factory=dict)  # kind: sites


def padded(data):
    return data + bytes(-len(data) % 8)


def leb128(number):
    rest = number >> 7
    return bytes([number & 127 | 128]) + leb128(rest) if rest else bytes([number])


def name_block(names, compress):
    text = "\1".join(names).encode()
    packed = zlib.compress(text) if compress else b""
    return text and leb128(len(text)) + leb128(len(packed)) + (packed or text)


def value_block(values, order):
    body = b""
    for kind, sites in sorted(values.items()):
        body += struct.pack(order + "II", kind, len(sites))
        body += padded(bytes(len(site) for site in sites))
        body += b"".join(struct.pack(order + "QQ", *pair)
                         for site in sites for pair in site)
    return body and struct.pack(order + "II", 8 + len(body), len(values)) + body


def raw(functions, version=10, kind=0, order="<", bits=64, ids=(), vtables=(),
        uniforms=0, compress=False):
    """A raw profile. `vtables` has a name, an address and a size for each."""
    pointer = "Q" if bits == 64 else "I"
    counters_at, bitmaps_at = -0x4000, 0x8000  # from the first record

    def pack(layout, *numbers):
        return struct.pack(order + layout, *numbers)

    def pointers(*numbers):
        return pack(pointer * len(numbers), *(n % 2**bits for n in numbers))

    records = counters = bitmaps = b""
    for function in functions:
        sites = [len(function.values.get(kind, ())) for kind in range(3)]
        records += padded(
            pack("QQ", guid(function.name), function.hash)
            + pointers(counters_at + len(counters) - len(records),
                       *[0] * (version >= 11),
                       *[bitmaps_at + len(bitmaps) - len(records)] * (version >= 9),
                       function.address, 0)
            + pack("I", len(function.counts))
            + (pack("HHHH", *sites, 0) if version >= 10 else pack("HH", *sites[:2]))
            + pack("I", len(function.bitmap)) * (version >= 9))
        counters += pack(("B" if kind & BYTE_COVERAGE else "Q")
                         * len(function.counts), *function.counts)
        bitmaps += function.bitmap
    ids = b"".join(pack("Q", len(one)) + padded(one) for one in ids)
    names = name_block([function.name for function in functions], compress)
    vtable_names = name_block([name for name, _, _ in vtables], compress)
    header = [
        0xff6c70726f667281 if bits == 64 else 0xff6c70726f665281,
        version | kind, len(ids), len(functions), 0,
        sum(len(function.counts) for function in functions), -len(counters) % 8,
        *[len(bitmaps), -len(bitmaps) % 8] * (version >= 9),
        *[uniforms, 0, 0] * (version >= 11),
        len(names), counters_at % 2**bits, *[bitmaps_at] * (version >= 9), 0x1000,
        *[len(vtables), len(vtable_names)] * (version >= 10),
        2 if version >= 10 else 1]
    return b"".join([
        pack("Q" * len(header), *header), ids, records, padded(counters),
        padded(bitmaps), b"\7" * 8 * uniforms, padded(names),
        *(padded(pack("Q", guid(name)) + pointers(address) + pack("I", size))
          for name, address, size in vtables),
        padded(vtable_names),
        *(value_block(function.values, order) for function in functions)])


def parse(text):
    """The text format as a dictionary that no order shows in.

    LLVM lists equally frequent values as they came, and may list two targets
    without a name where we have their sum.
    """
    lines = collections.deque(line for line in text.splitlines()
                              if line and not line.startswith("#"))

    def numbers(count):
        return [int(lines.popleft(), 0) for _ in range(count)]

    def site():
        values = collections.Counter()
        for _ in range(*numbers(1)):
            value, count = lines.popleft().rsplit(":", 1)
            values[value] += int(count)
        return dict(+values)

    profile = {}
    while lines and lines[0].startswith(":"):
        flag = lines.popleft()
        profile[flag] = True
        if flag == ":temporal_prof_traces":
            count, seen = numbers(2)
            profile[flag] = seen, sorted((*numbers(1), lines.popleft())
                                         for _ in range(count))
    while lines:
        key = lines.popleft(), *numbers(1)
        profile[key] = record = {"counts": numbers(*numbers(1))}
        if lines and lines[0].startswith("$"):
            record["bitmap"] = numbers(int(lines.popleft()[1:]))
        if lines and lines[0].isdigit():
            for _ in range(*numbers(1)):
                kind, sites = numbers(2)
                record[kind] = [site() for _ in range(sites)]
    return profile


def profdata(*args, release=22, **options):
    return support.run(f"llvm-profdata-{release}", *args, **options)


def merge(*args, release=22):
    return profdata("merge", *["--keep-vtable-symbols"] * (release > 14), *args,
                    release=release)


def merged(*inputs, release=22):
    """What LLVM makes of the inputs."""
    return parse(merge("--text", *inputs, release=release).stdout)


def version_of(path):
    return struct.unpack_from("<I", path.read_bytes(), 8)[0]


class TestCase(support.TestCase):
    def setUp(self):
        super().setUp()
        self.numbers = itertools.count()

    def path(self, suffix=""):
        return self.dir / f"{next(self.numbers)}{suffix}"

    def file(self, content, suffix=""):
        path = self.path(suffix)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def store(self, *inputs):
        """Goes on with a new store that has the inputs."""
        self.db = self.path(".db")
        self.ingest("add", *inputs)

    def export(self, *options):
        path = self.path(".profdata")
        self.notes = self.query("export", "--format", "profdata", "-o", path,
                                *options).stderr
        return path

    def text(self, *options):
        done = self.query("export", "--format", "proftext", *options)
        self.notes = done.stderr
        return done.stdout

    def refusal(self, content):
        """Why `content` is rejected."""
        return self.ingest("add", self.file(content), status=1).stderr

    def assert_merges_as_llvm(self, *inputs, release=22):
        """Compares records and summaries; gives our file and LLVM's."""
        theirs = self.path(".profdata")
        merge(*inputs, "-o", theirs, release=release)
        self.store(*inputs)
        ours = self.export("--llvm", release)
        self.assertEqual(merged(ours, release=release),
                         merged(theirs, release=release))
        self.assertEqual(ours.read_bytes()[:16], theirs.read_bytes()[:16])
        summary = ("show", "--detailed-summary",
                   *["--binary-ids"] * (release > 14))
        self.assertEqual(*(
            sorted(profdata(*summary, path, release=release).stdout.splitlines())
            for path in (ours, theirs)))
        return ours, theirs

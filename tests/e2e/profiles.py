"""Contextual profiles as plain dictionaries, independent of the C code.

A profile maps each context's path to its list of counters. A path is a tuple
of steps, (where, guid), and `where` is a callsite's index or one of:

    ROOT       the first step of a tree
    FLAT       the only step of a flat context
    UNHANDLED  the second step, below a root, from no known callsite
"""

import ctypes
import hashlib
import os
import random
import re
import struct
import time

ROOT, FLAT, UNHANDLED = "root", "flat", "unhandled"
COUNT_MAX = 2**64 - 3
HEADER = struct.Struct("<8sIIQ16s16s9Q7I")


def guid_of(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def width(guid):
    """How many counters the random profiles give a function."""
    return 1 + guid % 5


def random_profile(seed, contexts=30, functions=12, roots=2):
    """Profiles of any seed share their functions, and many of their paths."""
    names = random.Random("guids")
    guids = [names.getrandbits(64) for _ in range(functions)]
    rng = random.Random(seed)
    trees = [((ROOT, guid),) for guid in guids[:roots]]
    paths = dict.fromkeys(trees)
    while len(paths) < contexts:
        guid, chance = rng.choice(guids[roots:]), rng.random()
        if chance < 0.08:
            path = ((FLAT, guid),)
        elif chance < 0.16:
            path = rng.choice(trees[:roots]) + ((UNHANDLED, guid),)
        else:
            path = rng.choice(trees) + ((rng.randrange(3), guid),)
            trees.append(path)
        paths[path] = None
    return {path: [rng.getrandbits(rng.choice((1, 4, 12, 44))) + (index == 0)
                   for index in range(width(path[-1][1]))]
            for path in paths}


def add(profiles, weights=None):
    """The node-wise sum."""
    total = {}
    for index, profile in enumerate(profiles):
        weight = weights[index] if weights else 1
        for path, counters in profile.items():
            before = total.get(path, [0] * len(counters))
            total[path] = [min(a + weight * b, COUNT_MAX)
                           for a, b in zip(before, counters)]
    return total


def totals(profile):
    """Each GUID's counters, summed over its contexts."""
    return add({path[-1][1]: counters} for path, counters in profile.items())


def children(profile):
    below = {path: [] for path in [(), *profile]}
    for path in profile:
        below[path[:-1]].append(path)
    return below


def to_yaml(profile, root_totals=None):
    """TotalRootEntryCount is counter 0, unless `root_totals` has the GUID."""
    below = children(profile)

    def listing(parent, where):
        return "[" + ",\n ".join(context(path) for path in below[parent]
                                 if path[-1][0] == where) + "]"

    def context(path):
        where, guid = path[-1]
        text = f"{{Guid: {guid}, Counters: {profile[path]}"
        if where == ROOT:
            total = (root_totals or {}).get(guid, profile[path][0])
            text += (f", TotalRootEntryCount: {total}"
                     f", Unhandled: {listing(path, UNHANDLED)}")
        sites = [child[-1][0] for child in below[path]
                 if child[-1][0] != UNHANDLED]
        if sites:
            lists = [listing(path, site) for site in range(max(sites) + 1)]
            text += f", Callsites: [{', '.join(lists)}]"
        return text + "}"

    return f"Contexts: {listing((), ROOT)}\nFlatProfiles: {listing((), FLAT)}\n"


def from_yaml(text, root_totals=None):
    """Parses what ctxprof-query and llvm-ctxprof-util write.

    Fills `root_totals`, if given, with each root's TotalRootEntryCount.
    """
    profile = {}
    stack = [{"column": 0, "path": ()}]  # the open mappings
    for dashes, key, value in re.findall(
            r"^([ -]*)(?:(\w+):)? *(\[[^]]*]|\d*)$", text, re.MULTILINE):
        if not key and not value:
            continue
        first = dashes.find("-") if "-" in dashes else len(dashes)
        while stack[-1]["column"] > first:
            stack.pop()
        top = stack[-1]
        if "-" in dashes and isinstance(top["where"], int):
            top["where"] += first == top["column"] + 2
        if key == "Guid":
            path = top["path"] + ((top["where"], int(value)),)
            assert path not in profile, f"{path} is there twice"
            stack.append({"column": len(dashes), "path": path})
        elif key == "Counters":
            profile[top["path"]] = [int(n) for n in re.findall(r"\d+", value)]
        elif key == "TotalRootEntryCount":
            if root_totals is not None:
                root_totals[top["path"][0][1]] = int(value)
        elif key:
            top["where"] = {"Contexts": ROOT, "FlatProfiles": FLAT,
                            "Unhandled": UNHANDLED, "Callsites": -1}[key]
    return profile


def exported(case, *selectors, **options):
    """What the store of a support.TestCase holds."""
    return from_yaml(case.query("export", "--format", "yaml", *selectors,
                                **options).stdout)


def new_id(when=None):
    """A UUID of version 7, as 16 bytes."""
    value = bytearray(int((when or time.time()) * 1000).to_bytes(6, "big") +
                      os.urandom(10))
    value[6] = 0x70 | value[6] & 0x0f
    value[8] = 0x80 | value[8] & 0x3f
    return bytes(value)


_xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
_xxh3.restype = ctypes.c_uint64
_xxh3.argtypes = ctypes.c_char_p, ctypes.c_size_t


def _section(kind, data, module=0):
    return struct.pack("<IQQQ", kind, module, len(data), len(data)) + data


def _packed(values):
    """Every value in its widest form, whose two-bit code is 3."""
    whole, rest = divmod(len(values), 4)
    codes = b"\xff" * whole + (bytes([4**rest - 1]) if rest else b"")
    return codes + struct.pack(f"<{len(values)}Q", *values)


def to_ctxraw(profile, links=None, sizes=None, **header):
    """A raw profile, as ctxraw(5) describes it, with a new id by default.

    Contexts may stand below unhandled ones here, and `links` maps paths whose
    last step is folded recursion to counts. So does `sizes` for last steps that
    are a memory operation and its length.
    """
    links, sizes = links or {}, sizes or {}
    tallies = links | sizes
    below = children(profile | tallies)
    functions, nodes, counters = {}, [], []
    pending = [(path, None) for path in below[()]]
    while pending:
        path, parent = pending.pop()
        (where, guid), index = path[-1], len(nodes) // 3
        if path in profile:
            kind = {ROOT: 0, UNHANDLED: 2, FLAT: 3}.get(where, 1)
            counts, shape = profile[path], (guid, len(profile[path]))
        else:
            kind = 9 if path in sizes else 4
            counts, shape = [tallies[path]], (guid, 0)
        nodes += [(0 if parent is None else index - parent) << 4 | kind,
                  where if isinstance(where, int) else 0,
                  functions.setdefault(shape, len(functions))]
        counters += counts
        pending += [(child, index) for child in below[path]]
    return pack_ctxraw(functions, nodes, counters,
                       folded=sum(links.values()), **header)


def pack_ctxraw(functions, nodes, counters, id=None, service="test",
                build=b"\xb1" * 20, labels="", when=None, names=None, folded=0,
                pool=False, version=2, table=None):
    """From the columns of the format. `names` maps GUIDs to text."""
    when = when or time.time()
    module = int.from_bytes(build[:8], "little")
    fields = [field for index, (guid, count) in enumerate(functions)
              for field in (guid, 0 if index else module, count)]
    texts = [text.encode() + b"\0" for text in (service, labels)]
    body = (build + b"".join(texts) + _section(1, _packed(fields)) +
            _section(2, _packed(nodes)) + _section(3, _packed(counters)))
    if table:
        body += _section(4, table, module)
    if names:
        body += _section(5, b"".join(
            struct.pack("<Q", guid) + os.fsencode(name) + b"\0"
            for guid, name in names.items()))
    data = HEADER.pack(
        b"\x89CTXRAW\n", version, 2 * pool, HEADER.size + len(body) + 8,
        id or new_id(when), b"", 0, 0, 0, int(when * 1e9), int(when * 1e9), 1,
        folded, 0, len(counters), len(nodes) // 3,
        len(functions), 0, 1, len(build), *map(len, texts)) + body
    return sealed(data)


def sealed(data):
    """A raw profile with its checksum added."""
    return data + struct.pack("<Q", _xxh3(data, len(data)))


def refiled(data, build=None, labels="", when=None):
    """A raw profile under a new id, in another series or hour."""
    fields = list(HEADER.unpack_from(data))
    build_size, service_size, labels_size = fields[-3:]
    rest, when = data[HEADER.size:-8], when or time.time()
    build = build or rest[:build_size]
    rest = (build + rest[build_size:][:service_size] + labels.encode() + b"\0" +
            rest[build_size + service_size + labels_size:])
    fields[3:5] = HEADER.size + len(rest) + 8, new_id(when)
    fields[9:11] = [int(when * 1e9)] * 2
    fields[-3], fields[-1] = len(build), len(labels) + 1
    return sealed(HEADER.pack(*fields) + rest)


def publish(directory, data, name=None):
    """Renames a raw profile into place, by default under its id."""
    path = directory / (name or f"{data[24:40].hex()}.ctxraw")
    temporary = directory / f"{os.urandom(8).hex()}.tmp"
    temporary.write_bytes(data)
    temporary.rename(path)
    return path

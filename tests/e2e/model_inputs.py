"""Random inputs of every format, each with what it should add to a store."""

import collections
import dataclasses
import os
import struct
import time

import llvm_support as llvm
import profiles
import support
from profiles import FLAT, ROOT, UNHANDLED

HOUR, DAY = 3600, 86400

# Recent enough that the default retention leaves them alone.
FIRST_DAY = (int(time.time()) // DAY - 4) * DAY
HOURS = [FIRST_DAY + hour * HOUR for hour in (0, 1, 23, 24, 30, 47, 60)]

SERVICES = "api", "batch"
BUILDS = "a1" * 20, "b2" * 20, "c3" * 20
LABELS = {"zone": ("east", "west"), "canary": ("yes",)}

# Contextual and ordinary profiles share these, and so the store's names.
NAMES = {profiles.guid_of(name): name for name in map("f{}".format, range(60))}
GUIDS = list(NAMES)
VTABLES = "_ZTV1A", "_ZTV1B", "_ZTV1C"
LENGTHS = 0, 1, 8, 17, 513
INDIRECT_CALLSITE = 1
CONTEXTUAL, SAMPLED = "contextual", "contextual+sampled"
ORDINARY_KINDS = {"ir": llvm.IR, "front-end": 0}

Series = collections.namedtuple("Series", "service build kind labels origin",
                                defaults=((), None))


@dataclasses.dataclass
class Input:
    path: os.PathLike
    series: Series  # what the file says of itself
    time: int
    id: bytes = None

    # Of an ordinary profile: the same counts for LLVM, whose reader of text
    # gives one function's bitmap to the next.
    profraw: os.PathLike = None

    # Of a contextual profile. CTXP and YAML have no module.
    module: str = None
    has_table: bool = False
    contexts: dict = dataclasses.field(default_factory=dict)
    links: dict = dataclasses.field(default_factory=dict)
    sizes: dict = dataclasses.field(default_factory=dict)
    root_totals: dict = dataclasses.field(default_factory=dict)


def width(guid):
    """One function is wider than a chunk of counts."""
    return 600 if guid == GUIDS[7] else profiles.width(guid)


def hash_of(guid, build):
    """Some functions have changed in the last build."""
    return guid % 1000 + (build == BUILDS[-1] and guid % 3 == 0)


def table(build):
    body = b"main.c\0\0" + b"".join(
        struct.pack("<QQ6I", guid, hash_of(guid, build), 0, width(guid), 3, 2,
                    1, INDIRECT_CALLSITE) + name.encode() + b"\0"
        for guid, name in NAMES.items())
    return struct.pack("<4s3I", b"CXFT", 1, 16 + len(body), 22) + body


def link_binary(path, build):
    """Makes an ELF file with nothing but a build id and its table."""
    support.run("cc", "-shared", "-nostdlib", f"-Wl,--build-id=0x{build}",
                "-o", path, "-x", "assembler", "-",
                input='.section ctxprof_table,"a"\n'
                      f".byte {','.join(map(str, table(build)))}\n")


def some_labels(rng, chance):
    return {key: rng.choice(values) for key, values in sorted(LABELS.items())
            if rng.random() < chance}


def some_guids(rng):
    return rng.sample(GUIDS, rng.choice((2, 5, 12, 40)))


def count(rng):
    return rng.getrandbits(rng.choice((0, 1, 4, 12, 36)))


def random_contexts(rng):
    """A few counters are large enough to saturate, but none of entries."""
    guids, size = some_guids(rng), rng.choice((1, 4, 4, 20, 20, 120))
    trees = [((ROOT, guid),) for guid in rng.sample(GUIDS[:3], 2)]
    paths = trees[:]
    for _ in range(size):
        guid, chance = rng.choice(guids), rng.random()
        if chance < 0.1:
            paths.append(((FLAT, guid),))
        elif chance < 0.2:
            paths.append(trees[0] + ((UNHANDLED, guid),))
        else:
            trees.append(rng.choice(trees) + ((rng.randrange(3), guid),))
            paths.append(trees[-1])
    contexts = {path: [1 + count(rng)] + [count(rng) for _ in
                                          range(width(path[-1][1]) - 1)]
                for path in paths}
    counters = contexts[rng.choice(paths)]
    if len(counters) > 1 and rng.random() < 0.05:
        counters[-1] = 2**63
    return contexts


def add_tallies(rng, made):
    for path in made.contexts:
        if rng.random() < 0.2:
            step = rng.randrange(2), rng.choice(LENGTHS)
            made.sizes[path + (step,)] = 1 + count(rng)
        link = path + ((rng.randrange(3), rng.choice(path)[1]),)
        if rng.random() < 0.1 and link not in made.contexts:
            made.links[link] = 1 + count(rng)
            made.contexts[ancestor_of(link)][0] += made.links[link]


def ancestor_of(link):
    """The context whose entries include a link's calls."""
    path = link[:-1]
    while path[-1][1] != link[-1][1]:
        path = path[:-1]
    return path


def ctxraw(rng, stem, when, claimed=None):
    """With `claimed`, its host's clock is wrong, and it arrives at `when`."""
    build, labels = rng.choice(BUILDS), some_labels(rng, 0.3)
    contexts = random_contexts(rng) if rng.random() < 0.95 else {}
    made = Input(stem.with_suffix(".ctxraw"),
                 Series(rng.choice(SERVICES), build, CONTEXTUAL,
                        tuple(labels.items())),
                 when, profiles.new_id(claimed or when), module=build,
                 contexts=contexts,
                 has_table=bool(contexts) and rng.random() < 0.4)
    add_tallies(rng, made)
    made.path.write_bytes(profiles.to_ctxraw(
        made.contexts, made.links, made.sizes, id=made.id, when=claimed or when,
        service=made.series.service, build=bytes.fromhex(build),
        labels=",".join(map("=".join, labels.items())),
        table=made.has_table and table(build)))
    return made


def yaml(rng, stem, when):
    kind = rng.choice((CONTEXTUAL, CONTEXTUAL, SAMPLED))
    made = Input(stem.with_suffix(".yaml"), Series("default", "", kind), when,
                 contexts=random_contexts(rng))
    if kind == SAMPLED:
        made.root_totals = {path[0][1]: 3 * counters[0]
                            for path, counters in made.contexts.items()
                            if path[-1][0] == ROOT}
    made.path.write_text(profiles.to_yaml(made.contexts, made.root_totals))
    return made


def ctxp(rng, stem, when):
    made, path = yaml(rng, stem, when), stem.with_suffix(".ctxp")
    support.run("llvm-ctxprof-util-22", "fromYAML", f"--input={made.path}",
                f"--output={path}")
    return dataclasses.replace(made, path=path)


def random_function(rng, guid, build, kind, addresses, vtables):
    def site(values):
        return [(value, 1 + count(rng))
                for value in rng.sample(values, rng.randrange(3))]

    function = llvm.Function(NAMES[guid], [count(rng) for _ in range(width(guid))],
                             hash_of(guid, build), addresses[guid])
    if guid % 2:
        function.values[0] = [site(list(addresses.values())) for _ in range(2)]
    if guid % 3 == 1:
        function.values[1] = [site(LENGTHS)]
    if guid % 4 == 1:
        function.values[2] = [site([address for _, address, _ in vtables])]
    if guid % 5 == 1 and kind == "front-end":
        function.bitmap = bytes(1 << rng.randrange(8) for _ in range(2))
    return function


def random_programs(rng):
    """Several share a build id, and so a series.

    A program's modules have the same vtables, since LLVM names only one's.
    """
    return [(rng.choice(BUILDS), rng.choice(("ir", "ir", "front-end")),
             [some_guids(rng) for _ in range(rng.choice((1, 1, 2)))],
             rng.sample(VTABLES, 2)) for _ in range(5)]


def segment(rng, build, kind, guids, vtables):
    base = rng.randrange(1, 100) << 20
    addresses = {guid: base + 16 * i for i, guid in enumerate(guids)}
    vtables = [(name, 2 * base + 64 * i, 64) for i, name in enumerate(vtables)]
    return llvm.raw(
        [random_function(rng, guid, build, kind, addresses, vtables)
         for guid in guids],
        kind=ORDINARY_KINDS[kind], ids=[bytes.fromhex(build)], vtables=vtables)


def profraw(rng, stem, when, program):
    build, kind, modules, vtables = program
    path = stem.with_suffix(".profraw")
    path.write_bytes(b"".join(segment(rng, build, kind, guids, vtables)
                              for guids in modules))
    return Input(path, Series("default", build, kind), when, profraw=path)


def profdata(rng, stem, when, program):
    made, path = profraw(rng, stem, when, program), stem.with_suffix(".profdata")
    llvm.merge(made.path, "-o", path)
    return dataclasses.replace(made, path=path)


def proftext(rng, stem, when, program):
    made, path = profraw(rng, stem, when, program), stem.with_suffix(".proftext")
    llvm.merge("--text", made.path, "-o", path)
    return dataclasses.replace(made, path=path,
                               series=made.series._replace(build=""))


def random_input(rng, stem, hours, programs, now, raw_only=False):
    if rng.random() < 0.05:
        return ctxraw(rng, stem, now, rng.choice((1000, now + 400 * DAY)))
    when = rng.choice(hours) + rng.randrange(HOUR)
    form = rng.choice((ctxraw, profraw) if raw_only or rng.random() < 0.75 else
                      (yaml, yaml, ctxp, profdata, proftext))
    program = [rng.choice(programs)] * (form in (profraw, profdata, proftext))
    made = form(rng, stem, when, *program)
    os.utime(made.path, (when, when))
    return made

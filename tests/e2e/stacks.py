"""Contextual profiles made from stacks of names, for pictures and the page.

A profile here is {(root, callee, ...): counters}. A callee may be a pair of a
name and a callsite; "..." before it makes its caller unknown.
"""

import hashlib
import os
import random

import profiles
import support

# Each name as its bytes, and as people should see it.
AWKWARD = {
    b"<img src=x onerror=document.title=1>":
        "<img src=x onerror=document.title=1>",
    b"]]></script><script>document.title=1</script>":
        "]]></script><script>document.title=1</script>",
    b"say \"a\" 'b' \\ %s &amp;": "say \"a\" 'b' \\ %s &amp;",
    b"clear\x1b[2J\nit": "clear\\x1b[2J\\x0ait",
    b"latin\xe9\xff": "latin\\xe9\\xff",
    "größe_函数".encode(): "größe_函数",
    "flip\u202eped\uffff".encode(): "flip\\xe2\\x80\\xaeped\\xef\\xbf\\xbf",
    b"_ZN4json6parserIiE4nextEPKc": "json::parser<int>::next(char const*)",
}


def guid(name):
    return int.from_bytes(hashlib.md5(os.fsencode(name)).digest()[:8], "little")


def name_of(step):
    return step[0] if isinstance(step, tuple) else step


def random_profile(seed, contexts, functions=12):
    """Has repeated functions, several callsites and contexts with no count."""
    rng = random.Random(seed)
    paths, profile = [("f0",), ("f1",), ("f0", "...", "f2")], {}
    while len(paths) < contexts:
        step = (f"f{rng.randrange(functions)}", rng.randrange(3))
        paths.append((*rng.choice(paths), step))
    for path in paths:
        width = 1 + int(name_of(path[-1])[1:]) % 3
        scale = rng.choice((0, 1, 10, 1000)) if len(path) > 1 else 100
        profile[path] = [scale * rng.randint(1, 99) for _ in range(width)]
    return profile


def chain(depth, name="rec", **header):
    """A raw profile of one path: main, and then a function calling itself."""
    return profiles.pack_ctxraw(
        [(guid("main"), 1), (guid(name), 1)], [0, 0, 0] + [17, 0, 1] * (depth - 1),
        [1] * (depth - 1) + [2], names={guid(name): name}, **header)


def add(db, profile, *options, when=None):
    """Adds it to a store, by default to the service "app"."""
    def steps(path):
        yield profiles.ROOT, guid(path[0])
        for above, step in zip(path, path[1:]):
            if above == "...":
                yield profiles.UNHANDLED, guid(step)
            elif step != "...":
                yield step[1] if isinstance(step, tuple) else 0, guid(name_of(step))

    raw = profiles.to_ctxraw(
        {tuple(steps(path)): counters for path, counters in profile.items()},
        service="app", when=when,
        names={guid(name_of(path[-1])): name_of(path[-1]) for path in profile})
    support.run(support.INGEST, "--db", db, "add", *options, "-", input=raw,
                text=False)

"""Contextual profiles made from stacks of names, for pictures and the page.

A profile here is {(root, callee, ...): counters}. A callee may be a pair of a
name and a callsite; "..." before it makes its caller unknown.
"""

import hashlib
import os
import random

import support

# Each name as its bytes, and as people should see it.
AWKWARD = {
    b"<img src=x onerror=document.title=1>":
        "<img src=x onerror=document.title=1>",
    b"]]></script><script>document.title=1</script>":
        "]]></script><script>document.title=1</script>",
    b"say \"a\" &amp; 'b' \\ %s": "say \"a\" &amp; 'b' \\ %s",
    b"clear\x1b[2J\x07": "clear\\x1b[2J\\x07",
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
        parent = rng.choice(paths)
        if "..." not in parent:
            paths.append((*parent, step))
    for path in paths:
        width = 1 + int(name_of(path[-1])[1:]) % 3
        scale = rng.choice((0, 1, 10, 1000)) if len(path) > 1 else 100
        profile[path] = [scale * rng.randint(1, 99) for _ in range(width)]
    return profile


def yaml(profile):
    children = {}
    for path in profile:
        children.setdefault(path[:-1], []).append(path)

    def context(path):
        sites = {}
        for child in children.get(path, []):
            site = child[-1][1] if isinstance(child[-1], tuple) else 0
            sites.setdefault(site, []).append(child)
        text = f"Guid: {guid(name_of(path[-1]))}, Counters: {profile[path]}"
        if len(path) == 1:
            text += f", TotalRootEntryCount: {profile[path][0]}"
        if unhandled := children.get((*path, "...")):
            text += f", Unhandled: {contexts(unhandled)}"
        if sites:
            calls = (contexts(sites.get(i, [])) for i in range(max(sites) + 1))
            text += f", Callsites: [{', '.join(calls)}]"
        return f"{{{text}}}\n  "

    def contexts(paths):
        return f"[{', '.join(map(context, paths))}]"

    return f"Contexts: {contexts(children[()])}\n"


def add(db, profile, *options, time=None):
    """Adds it to the service "app", and its names to the service "names"."""
    names = {name_of(path[-1]) for path in profile}
    files = {
        "names": b":ir\n" + b"".join(
            os.fsencode(name) + b"\n1\n1\n1\n\n" for name in names),
        "app": yaml(profile).encode(),
    }
    for service, content in files.items():
        path = db.with_name("input")
        path.write_bytes(content)
        if time:
            os.utime(path, (time, time))
        support.run(support.INGEST, "--db", db, "add", "--service", service,
                    *(options if service == "app" else ()), path)

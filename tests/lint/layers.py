"""Checks that includes and calls point one way, and that each struct has one
definition."""

import collections
import graphlib
import pathlib
import re
import sys

# What a top-level folder may include besides itself: folders or files.
MAY_INCLUDE = {
    "base": [],
    "runtime": [f"base/{name}.h" for name in (  # none of these allocates
        "hash", "assert", "clock", "guid", "hex", "id", "limits", "span", "units")],
    "compiler": ["base", "runtime/raw", "runtime/announce.h", "runtime/twin.h"],
    "store": ["base", "runtime/raw"],
    "query": ["base", "store"],
    "ingest": ["base", "runtime", "store", "query"],
}

# An external function or variable of ours, whose name has a prefix.
DEFINITION = re.compile(
    r"^(?!static|extern)(?:[a-z_][\w *]*[ *\n])"
    r"([a-z]+_\w+)(?:\([^;{]*\)\n\{|(?:\[\w*\])?(?: =|;))", re.M)


def forbidden_includes(includes):
    for source, header in includes:
        top = source.parts[0]
        if not any(header.is_relative_to(allowed)
                   for allowed in [top, *MAY_INCLUDE[top]]):
            yield f"{source}: {top}/ must not include {header}"


def references(texts):
    """Pairs of a file and another whose function or variable it names."""
    code = {path: re.sub(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"', "", text, flags=re.S)
            for path, text in texts.items() if path.suffix == ".c"}
    homes = {name: path for path, text in code.items()
             for name in DEFINITION.findall(text)}
    return [(path, homes[name]) for path, text in code.items()
            for name in sorted(set(re.findall(r"\w+", text)) & homes.keys())]


def cycles(uses, unit):
    """The first cycle among the units that `unit` groups files into."""
    graph = collections.defaultdict(dict)
    for user, used in uses:
        if unit(user) != unit(used):
            graph[unit(user)][unit(used)] = f"{user} uses {used}"
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        ring = error.args[1]
        yield "a cycle: " + ", ".join(
            graph[user][used] for used, user in zip(ring, ring[1:]))


def ambiguous_structs(texts):
    homes = collections.defaultdict(set)
    for path, text in texts.items():
        for name in re.findall(r"\b(?:struct|union) (\w+) \{", text):
            homes[name].add(str(path))
    for name, paths in sorted(homes.items()):
        if len(paths) > 1:
            yield f"struct {name} is defined in " + " and ".join(sorted(paths))


def main():
    texts = {path: path.read_text() for top in MAY_INCLUDE
             for path in pathlib.Path(top).rglob("*")
             if path.suffix in (".c", ".h", ".cpp")}
    includes = [(path, pathlib.Path(header)) for path, text in texts.items()
                for header in re.findall(r'^#include "(.*/.*)"', text, re.M)]
    # In store/ and ingest/, several files share a private header that includes
    # their public ones, which this check would take for a cycle.
    between_files = [(user, used) for user, used in includes
                     if user.parts[0] not in ("store", "ingest")]
    between_files += [(user, used) for user, used in references(texts)
                      if user.parts[0] == used.parts[0] == "runtime"]
    faults = [*forbidden_includes(includes),
              *cycles(includes, lambda path: path.parent),
              *cycles(between_files, lambda path: path.with_suffix("")),
              *ambiguous_structs(texts)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()

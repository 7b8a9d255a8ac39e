"""Raw profiles as the runtime's tests read them, without a store."""

import collections
import hashlib
import itertools

import support

RAWTEXT = support.BUILD / "test" / "rawtext"
ROOT, CALL, UNHANDLED, FLAT, LINK_ANCESTOR, LINK_ROOT, LINK_FLAT = range(7)

Node = collections.namedtuple("Node", "depth kind callsite guid counters")


def guid(symbol):
    return int.from_bytes(hashlib.md5(symbol.encode()).digest()[:8], "little")


class Counts:
    """The nodes of one or more profiles, in preorder, and their headers."""

    def __init__(self, text):
        self.headers = []
        self.nodes = []
        repeated = False
        for line in text.splitlines():
            if line.startswith("#"):
                header = dict(field.split("=", 1)
                              for field in line[1:].split("\t"))
                # As in a store, a profile's id is counted once.
                repeated = any(header["id"] == other["id"]
                               for other in self.headers)
                if not repeated:
                    self.headers.append(header)
            elif not repeated:
                numbers = [int(word) for word in line.split()]
                self.nodes.append(Node(*numbers[:4], numbers[4:]))

    def totals(self):
        """Each function's counters, summed over its contexts."""
        totals = {}
        for node in self.nodes:
            if node.kind <= FLAT:
                totals[node.guid] = [
                    a + b for a, b in itertools.zip_longest(
                        totals.get(node.guid, ()), node.counters, fillvalue=0)]
        return {key: value for key, value in totals.items() if any(value)}

    def entries(self, symbol):
        return self.totals().get(guid(symbol), [0])[0]

    def paths(self, names):
        """Entry counts by path, written as in scenario.h, with callsites."""
        counts = collections.Counter()
        stack = []
        for node in self.nodes:
            if node.kind > LINK_FLAT:
                continue
            name = names.get(node.guid, hex(node.guid))
            step = {ROOT: name, FLAT: f"flat:{name}", UNHANDLED: f"/.../{name}",
                    CALL: f"/{name}@{node.callsite}"}.get(node.kind, f"->{name}")
            stack[node.depth:] = [(stack[node.depth - 1] if node.depth else "")
                                  + step]
            counts[stack[-1]] += node.counters[0]
        return +counts


def read(*paths):
    """What files hold, or the *.ctxraw in folders; live files are recovered."""
    files = [file for path in paths for file in
             (sorted(path.glob("*.ctxraw")) if path.is_dir() else [path])]
    return Counts(support.run(RAWTEXT, *files).stdout)

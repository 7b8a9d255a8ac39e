"""Every verb, format and endpoint, on inputs that nothing was tuned to.

Each shape of input comes in three sizes: 20 contexts, 10,000 and 100,000. A line
gives an operation's slowest shape at the largest size, with its times for all
three, and then the shape on which ten times the input costs the most. Times are
those of whole processes and requests, the best of two; a process takes about a
millisecond to start.
"""

import collections
import shutil
import subprocess
import time

import measure
from measure import support
import fleet
import profiles

SIZES = 20, 10_000, 100_000
HOME = measure.scratch("survey")
DB = HOME / "db"
ROOT, LEAF = 1, 2  # GUIDs that every shape has


def raw(size, parent, guid, name=None, **header):
    """Node i calls from parent(i) into guid(i), and node 0 is the root."""
    functions, nodes = {(ROOT, 2): 0}, [0, 0, 0]
    for i in range(1, size):
        nodes += [(i - parent(i)) << 3 | 1, i % 7,
                  functions.setdefault((guid(i), 2), len(functions))]
    names = {guid: (name or "f{}".format)(guid) for guid, _ in functions}
    counters = [count for i in range(size) for count in (1 + i % 97, i % 13)]
    return profiles.pack_ctxraw(functions, nodes, counters, names=names, **header)


def bushy(size, **options):
    return raw(size, lambda i: (i - 1) // 4, lambda i: 1 + i % 4999 + (i % 4999 == 0),
               **options)


def template_name(guid):
    """About 1,000 bytes, as a deeply templated C++ function has."""
    parts = "".join(f"N3lib6detail{len(word)}{word}IJiPKcEEE"
                    for word in (f"Policy{guid + i}" for i in range(30)))
    return f"_ZN3app{len(str(guid)) + 4}step{guid}IJ{parts}EEEvv"


SHAPES = {
    "bushy": lambda size: [bushy(size)],
    "one level wide": lambda size: [raw(size, lambda i: 0, lambda i: 1 + i)],
    "one path deep": lambda size: [
        raw(size, lambda i: i - 1, lambda i: 2 + (i - 1) % 4999)],
    "long C++ names": lambda size: [
        raw(size, lambda i: (i - 1) // 4, lambda i: 2 + (i - 1) // 4,
            template_name)],
    "many builds": lambda size: [
        bushy(min(size, 100), build=(i + 1).to_bytes(20, "little"))
        for i in range(size // 100 or 1)],
    "many labels": lambda size: [bushy(min(size, 100), labels=f"host={i}")
                                 for i in range(size // 100 or 1)],
    "ordinary": lambda size: ["".join(
        [":ir\n", *(f"f{i}\n7\n2\n{i % 97}\n{i % 13}\n" for i in range(size))]
    ).encode()],
}

QUESTIONS = (["list"], ["rejects"], ["top"], ["top", "--contexts"],
             ["top", "--by", "divergence"], ["top", "--filter", "12"],
             ["tree", "--depth", "50"], ["callers", "--guid"],
             ["callees", "--guid"], ["--guid"], ["--name", "no_such_name"],
             ["diff", "--base-since", "1d"])
FORMATS = "ctxp", "yaml", "ctxraw", "profdata", "proftext", "order", "pprof", \
    "folded", "svg"


def best(action):
    """Seconds, or None if the operation does not apply to this input."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        if not action():
            return None
        times.append(time.perf_counter() - start)
    return min(times)


def operations(folder, guid):
    def program(path, *args, statuses=(0,)):
        return lambda: subprocess.run(
            [path, "--db", DB, *map(str, args)], stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL).returncode in statuses

    def afresh(path, action):
        return lambda: shutil.rmtree(path, ignore_errors=True) or action()

    yield "check", program(support.INGEST, "check", *folder.iterdir())
    yield "add", afresh(DB, program(support.INGEST, "add", folder))
    for words in QUESTIONS:
        yield " ".join(words), program(
            support.QUERY, *words, *[guid] * (words[-1] == "--guid"),
            statuses=(1,) if "--name" in words else (0,))
    for name in FORMATS:
        yield f"export --format {name}", program(
            support.QUERY, "export", "--format", name,
            *["--llvm", 22] * (name == "profdata"))
    for verb in "verify", "prune", "compact":
        yield verb, program(support.INGEST, verb)
    yield "backup", afresh(HOME / "copy",
                           program(support.INGEST, "backup", HOME / "copy"))
    yield "delete --dry-run", program(support.INGEST, "delete", "--all", "-n")

    server = fleet.Server(HOME / "log", support.INGEST, "--db", DB, "serve",
                          "--listen", "127.0.0.1:0")
    try:
        for path in ("/", "/metrics", "/readyz", "/v1/list", "/v1/top",
                     "/v1/tree?depth=50", "/v1/functions/GUID",
                     "/v1/export?format=folded"):
            yield f"GET {path}", lambda: server.get(
                path.replace("GUID", str(guid))).status == 200
    finally:
        server.stop()


def main():
    times = collections.defaultdict(lambda: collections.defaultdict(list))
    for shape, make in SHAPES.items():
        guid = profiles.guid_of("f2") if shape == "ordinary" else LEAF
        for size in SIZES:
            folder = HOME / "inputs"
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            for number, data in enumerate(make(size)):
                (folder / f"{number}.ctxraw").write_bytes(data)
            for name, action in operations(folder, guid):
                times[name][shape].append(best(action))
    for name, shapes in times.items():
        shapes = {shape: runs for shape, runs in shapes.items() if all(runs)}
        slowest = max(shapes, key=lambda shape: shapes[shape][2])
        growth, steepest = max((runs[2] / runs[1], shape)
                               for shape, runs in shapes.items())
        measure.detail(f"`{name}`, {slowest}",
                       ", ".join(map(measure.seconds, shapes[slowest])),
                       f"{growth:.0f}x for 10x, {steepest}")


if __name__ == "__main__":
    main()

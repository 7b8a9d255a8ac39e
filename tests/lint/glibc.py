"""Checks that the given programs and libraries need no newer glibc than the
README says."""

import collections
import re
import subprocess
import sys

VERSIONED = re.compile(r"(\w+)@+GLIBC_([\d.]+)$", re.M)


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE,
                          text=True).stdout


def numbers(version):
    return tuple(map(int, version.split(".")))


def first_versions():
    """The release in which glibc first had each of its symbols."""
    versions = collections.defaultdict(list)
    for library in "libc.so.6", "libm.so.6":
        path = output("cc", f"-print-file-name={library}").strip()
        for name, version in VERSIONED.findall(
                output("nm", "--dynamic", "--defined-only", path)):
            versions[name].append(version)
    return {name: min(each, key=numbers) for name, each in versions.items()}


def needs(path, first):
    """Symbols with their versions. An archive's get theirs when it is linked."""
    if path.endswith(".a"):
        names = output("nm", "--undefined-only", "--quiet", path).split()
        return {(name, first[name]) for name in names if name in first}
    return VERSIONED.findall(output("nm", "--dynamic", path))


def main():
    with open("README.md") as readme:
        oldest = re.search(r"glibc (\d+\.\d+) or later", readme.read())[1]
    first = first_versions()
    faults = [f"{path}: {name} needs glibc {version}, and README.md says {oldest}"
              for path in sys.argv[1:] for name, version in sorted(needs(path, first))
              if numbers(version) > numbers(oldest)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()

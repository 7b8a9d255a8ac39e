"""Runs each bench_*.py whose name has one of the given words, or all.

The lines that start with "|" are the rows of docs/performance.md, and RECORD=1
in the environment writes them there.
"""

import os
import pathlib
import subprocess
import sys
import time

HERE = pathlib.Path(__file__).resolve().parent
PAGE = HERE.parents[1] / "docs" / "performance.md"


def record(row):
    """Replaces the page's row of the same first cell; false if it has none."""
    work = row[:row.index(" | ") + 2]
    lines = PAGE.read_text().splitlines(keepends=True)
    PAGE.write_text("".join(row if line.startswith(work) else line
                            for line in lines))
    return any(line.startswith(work) for line in lines)


def run_section(path):
    name, start = path.stem.removeprefix("bench_"), time.monotonic()
    print(f"\n# {name}", flush=True)
    with subprocess.Popen([sys.executable, path], stdout=subprocess.PIPE,
                          text=True) as section:
        for line in section.stdout:
            print(line, end="", flush=True)
            if line[0] == "|" and os.environ.get("RECORD") and not record(line):
                print(f"    not recorded: {PAGE.name} has no such row")
    print(f"# {name} {'failed after' if section.returncode else 'took'} "
          f"{time.monotonic() - start:.0f} s", flush=True)
    return section.returncode == 0


def main():
    passed = [run_section(path) for path in sorted(HERE.glob("bench_*.py"))
              if any(word in path.stem for word in sys.argv[1:] or [""])]
    if not passed:
        return f"no benchmark has {' or '.join(sys.argv[1:])} in its name"
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())

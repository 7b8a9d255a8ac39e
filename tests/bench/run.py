"""Runs each bench_*.py whose name has one of the given words, or all."""

import pathlib
import subprocess
import sys

failed = False
for path in sorted(pathlib.Path(__file__).parent.glob("bench_*.py")):
    if any(word in path.stem for word in sys.argv[1:] or [""]):
        print(f"\n{path.stem}\n\n| Work | ctxprof | Peer | Result | Target | |"
              "\n|---|---|---|---|---|---|", flush=True)
        failed |= subprocess.run([sys.executable, path]).returncode != 0
sys.exit(failed)

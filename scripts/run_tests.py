"""Run the tests, and beside them the conformance suite with numba's bounds checks on.

Both start from an empty kernel cache. The exit status is 0 only if both pass.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
WORKERS = ["--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]


def main() -> int:
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as log:
        plain = os.environ | {"NUMBA_CACHE_DIR": cache}
        checked = plain | {"NUMBA_BOUNDSCHECK": "1"}
        command = [*PYTEST, "tests/conformance"]
        with subprocess.Popen(command, cwd=ROOT, env=checked, stdout=log, stderr=log) as bounds:
            status = subprocess.call([*PYTEST, *WORKERS, *sys.argv[1:]], cwd=ROOT, env=plain)
        log.seek(0)
        print(f"\nConformance with bounds checks:\n{log.read()}", end="")
        return status or bounds.returncode


if __name__ == "__main__":
    sys.exit(main())

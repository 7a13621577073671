"""Running a script in a new Python, with a kernel cache of its own."""

import os
import subprocess
import sys


def run_script(folder, cache, script):
    (folder / "caller.py").write_text(script)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [sys.executable, "caller.py"],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split(), done.stderr

"""Runs on a Dask cluster, all of it on the loopback interface."""

import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from experiments import SEEDS, evolve, outcome

distributed = pytest.importorskip("distributed")

PAGE = Path(__file__).parents[2] / "docs" / "evolution.md"
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
    "n_workers": 1,
    "threads_per_worker": 1,
}
# The job's commands, on one machine. Before the run, a caller with no key tries its scheduler.
ONE_NODE = f"""
hostname() {{ echo 127.0.0.1; }}
srun() {{ shift; exec "$@" --host 127.0.0.1; }}
ecoenvs() {{
    {sys.executable} -c 'from ecoenvs.cli import main; main()' "$@"
    DASK_CONFIG= {sys.executable} stranger.py "$file"
}}
"""
STRANGER = """
import json, socket, ssl, sys
protocol, host, port = json.load(open(sys.argv[1]))["address"].replace("//", "").split(":")
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
try:
    greeting = context.wrap_socket(socket.create_connection((host, int(port)), 20)).recv(1)
except (ssl.SSLError, ConnectionResetError):
    greeting = b""
print(protocol, host, "welcomed" if greeting else "turned away")
"""


@pytest.mark.skipif(not shutil.which("openssl") or not shutil.which("bash"), reason="needs both")
def test_the_slurm_job_runs_and_turns_strangers_away(tmp_path):
    job = re.search(r"^#!/bin/bash\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.M | re.S)[1]
    (tmp_path / "stranger.py").write_text(STRANGER)
    shutil.copy(
        PAGE.parents[1] / "configs/evolution/bet-hedging.toml", tmp_path / "experiment.toml"
    )
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    options = {"cwd": tmp_path, "env": os.environ | path, "capture_output": True, "text": True}
    done = subprocess.run(["bash", "-c", ONE_NODE + job], timeout=300, check=False, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "The champion's fitness" in done.stdout and "tls 127.0.0.1 turned away" in done.stdout
    assert not list(tmp_path.glob(".dask*"))


def test_a_run_waits_for_its_scheduler_file(tmp_path, monkeypatch):
    file = tmp_path / "scheduler.json"
    with monkeypatch.context() as patch, pytest.raises(ConnectionError, match="no Dask scheduler"):
        patch.setattr("ecoenvs.core.run.pools.SECONDS_TO_WAIT", 0)
        evolve(SEEDS, scheduler=file)
    with distributed.LocalCluster(processes=False, protocol="tcp", **LOOPBACK) as cluster:
        file.write_text('{"addr')
        threading.Timer(
            2, file.write_text, [f'{{"address": "{cluster.scheduler_address}"}}']
        ).start()
        assert outcome(evolve(SEEDS, scheduler=file)) == outcome(evolve(SEEDS))


def test_lives_that_kill_their_workers_get_one_message():
    fatal = {"life": {"function": lambda env, genes, seed: os._exit(1)}, "genes": {"x": {}}}
    impatient = {"scheduler_kwargs": {"dashboard": False, "allowed_failures": 0}}
    with (
        distributed.LocalCluster(**LOOPBACK | impatient) as cluster,
        pytest.raises(ChildProcessError, match=r"workers died.*rerun to resume"),
    ):
        evolve(fatal, env="SeedBank-v0", scheduler=cluster.scheduler_address)

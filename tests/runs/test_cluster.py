"""Jobs go to whatever `sbatch` is on PATH: here a stand-in that runs them in the background."""

import os
import sys

import pytest

import jaxgram as jg
from tests.runs.small import assert_same, induce

SBATCH = """\
import os, re, subprocess, sys
script = open(sys.argv[1]).read()
if "--partition=missing" in script:
    sys.exit("sbatch: error: invalid partition specified: missing")
for task in range(int(re.search(r"--array=0-(\\d+)", script)[1]) + 1):
    names = {"JOB_ID": 7 + task, "ARRAY_JOB_ID": 7, "ARRAY_TASK_ID": task}
    environment = os.environ | {f"SLURM_{name}": str(value) for name, value in names.items()}
    quiet = subprocess.DEVNULL
    subprocess.Popen(["bash", "-c", script], env=environment, stdout=quiet, stderr=quiet)
print("Submitted batch job 7")
"""


@pytest.fixture(autouse=True)
def slurm(tmp_path, monkeypatch):
    for name, code in {
        "sbatch": SBATCH,
        "srun": "",
        "sacct": "print('JobID|State|NodeList')",
    }.items():
        (tmp_path / name).write_text(f"#!{sys.executable}\n{code}")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


def test_a_job_for_each_chain_gives_the_local_result(tmp_path):
    local = induce(chains=2)
    run = induce(out=tmp_path / "run", chains=2, slurm="time=10 cpus-per-task=2")
    for theirs, ours in zip(run.chains, local.chains, strict=True):
        assert_same(theirs, ours)
    (script,) = (tmp_path / "run" / "slurm").glob("7_*.sh")
    assert "#SBATCH --cpus-per-task=2\n" in script.read_text()


def test_refused_and_failed_jobs_are_reported(tmp_path):
    with pytest.raises(jg.JaxgramError, match="invalid partition"):
        jg.run_jobs(int, ["1", "2"], {"partition": "missing"}, tmp_path / "a")
    with pytest.raises(jg.JaxgramError, match="1 of 2 jobs failed"):
        jg.run_jobs(int, ["1", "two"], "", tmp_path / "b")

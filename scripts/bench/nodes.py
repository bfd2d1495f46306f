#!/usr/bin/env python3
"""How busy one run keeps the cores of several nodes. Needs Slurm, and a current folder that the nodes share.

Usage: nodes.py ./msnsweep [--nodes 2] [--cpus 4] [--steps 20]

Each evaluation sleeps for a second, and the population is four times the processes.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

OBJECTIVE = """import os, sys, time
for line in sys.stdin:
    began = time.time()
    time.sleep(1)
    with open(os.path.join(sys.argv[1], f"{os.uname().nodename}-{os.getpid()}"), "a") as log:
        print(began, time.time(), file=log)
    print(sum(float(word) ** 2 for word in line.split()), flush=True)
"""

SWEEP = """seeds = 1
population = {population}
max_steps = {steps}
algorithm = [{{name = "random"}}]
problem = [{{name = "sleep", command = ["python3", "f.py", "{times}"], bounds = [[-1, 1]], dim = 5, seconds = 1}}]
slurm = {{nodes = {nodes}, cpus = {cpus}, setup = "date +%s.%N > {times}.began"}}
"""

WANTED = 0.9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--nodes", type=int, default=2)
    parser.add_argument("--cpus", type=int, default=4)
    parser.add_argument("--steps", type=int, default=20)
    options = parser.parse_args()
    cores = options.nodes * options.cpus

    with tempfile.TemporaryDirectory(dir=".") as name, tempfile.TemporaryDirectory(dir=".") as logs:
        study, times = Path(name).resolve(), Path(logs).resolve() / "times"
        times.mkdir()
        (study / "f.py").write_text(OBJECTIVE)
        (study / "s.toml").write_text(SWEEP.format(population=4 * cores, times=times, **vars(options)))
        plan = [options.binary.resolve(), "plan", "s.toml"]
        script = subprocess.run(plan, cwd=study, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["sbatch", "--wait"], cwd=study, input=script, stdout=sys.stderr, check=True)
        lines = [line.split() for log in times.iterdir() for line in log.read_text().splitlines()]
        job_began = float(times.with_suffix(".began").read_text())
        job_seconds = max(log.stat().st_mtime for log in study.glob("out/s/logs/*")) - job_began

    spans = sorted((float(began), float(ended)) for began, ended in lines)
    search = spans[: 4 * cores * options.steps]
    search_seconds = max(ended for _, ended in search) - search[0][0]
    in_search = sum(ended - began for began, ended in search) / (cores * search_seconds)
    in_job = sum(ended - began for began, ended in spans) / (cores * job_seconds)
    print(f"{options.nodes} nodes of {options.cpus} cores, {len(spans)} evaluations")
    print(f"busy during the search, {search_seconds:.1f} s: {in_search:.1%}")
    print(f"busy during the whole job, {job_seconds:.1f} s: {in_job:.1%}")
    if in_job < WANTED:
        sys.exit(f"that is under {WANTED:.0%}")


if __name__ == "__main__":
    main()

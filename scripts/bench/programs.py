#!/usr/bin/env python3
"""Time what it costs to reach a Python objective through msnsweep, each beside the same work without it.

All are wall-clock times of whole commands, the best of three. Run it with a Python that has NumPy and Optuna.

    programs.py ./msnsweep [function] [vector] [optuna] [runs] [command]
"""

import argparse
import functools
import json
import os
import random
import runpy
import shutil
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
from measure import measure

POPULATION = 50
PYTHON = json.dumps(sys.executable)
FUNCTION = f'function = "model.py:cost"\npython = {PYTHON}'
SWEEP = """
seeds = {seeds}
population = {population}
max_evaluations = {evaluations}

[[algorithm]]
{algorithm}

[[problem]]
name = "mine"
{program}
bounds = [[-5, 5]]
dim = {dim}
"""
BUSY_FUNCTION = """
def cost(x):
    total = 0.0
    for i in range({rounds}):
        total += i * 0.5
    return float(x @ x) + 0 * total
"""
PLAIN_LOOP = """
import sys
import numpy as np
from model import cost

points = list(np.random.default_rng(0).uniform(-5, 5, (1000, 10)))
for _ in range(int(sys.argv[1]) // len(points)):
    for x in points:
        cost(x)
"""
OPTUNA = """
import sys
import numpy as np
import optuna
from model import cost

optuna.logging.set_verbosity(optuna.logging.ERROR)
study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
study.optimize(lambda trial: cost(np.array([trial.suggest_float(f"x{i}", -5, 5) for i in range(10)])), int(sys.argv[1]))
"""
NUDGE = """
import numpy as np

def search(f, run):
    x = np.zeros(run.dim)
    while True:
        x[0] += 1e-6
        f(x)
"""
COMMAND = """
import sys

for line in sys.stdin:
    print(sum(float(word) ** 2 for word in line.split()), flush=True)
"""


class Bench:
    def __init__(self, msnsweep: Path, folder: Path) -> None:
        self.msnsweep = msnsweep
        self.folder = folder

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def sweep(
        self,
        evaluations: int,
        dim: int = 10,
        program: str = FUNCTION,
        algorithm: str = 'name = "random"',
        population: int = POPULATION,
        seeds: int = 1,
        cores: int = 1,
    ) -> float:
        """Returns the seconds of a sweep."""
        settings = {"dim": dim, "program": program, "algorithm": algorithm, "population": population, "seeds": seeds}
        path = self.write("sweep.toml", SWEEP.format(evaluations=evaluations, **settings))
        out = self.folder / "out"

        def once() -> float:
            shutil.rmtree(out, ignore_errors=True)
            return measure(self.msnsweep, "run", path, "--jobs", cores, "--out", out).seconds

        return best(once)

    def script(self, text: str, *arguments: object, stdin: Path | str = os.devnull) -> float:
        path = self.write("script.py", text)
        return best(lambda: measure(sys.executable, path, *arguments, stdin=stdin).seconds)

    def write_busy_function(self) -> None:
        """Writes a cost that takes about 20 microseconds on this machine."""
        rounds = 500
        for _ in range(3):
            cost = runpy.run_path(str(self.write("model.py", BUSY_FUNCTION.format(rounds=rounds))))["cost"]
            each = min(timeit.repeat(functools.partial(cost, np.ones(10)), number=50, repeat=100)) / 50
            rounds = round(rounds * 20e-6 / each)

    def function(self) -> None:
        calls = 200_000
        self.write_busy_function()
        plain = self.script(PLAIN_LOOP, calls)
        print(f"a function of {1e6 * plain / calls:.1f} us in a plain loop: {calls / plain:,.0f} /s")
        for name in "random", "de":
            seconds = self.sweep(calls, algorithm=f'name = "{name}"')
            print(f"  under {name}: {calls / seconds:,.0f} /s, {plain / seconds:.2f} of that", flush=True)

    def vector(self) -> None:
        """Takes the difference of two budgets, which leaves out starting up and storing the best point."""
        few, many, dim = 50, 550, 1_000_000
        self.write("model.py", "def cost(x):\n    return x[0]\n")
        self.write("nudge.py", NUDGE)
        for name, algorithm in (
            ("from random, which also draws it", 'name = "random"'),
            ("from a Python optimizer", f'name = "nudge"\nfunction = "nudge.py:search"\npython = {PYTHON}'),
        ):
            short, long = (self.sweep(count, dim, algorithm=algorithm, population=2) for count in (few, many))
            each = (long - short) / (many - few)
            print(f"a vector of {dim:,} to a function, {name}: {1e3 * each:.2f} ms", flush=True)

    def optuna(self) -> None:
        """Leaves out start-up on both sides, and Optuna's line of log for each trial."""
        trials, evaluations = 5000, 200_000
        self.write_busy_function()
        theirs = trials / (self.script(OPTUNA, trials + 1) - self.script(OPTUNA, 1))
        print(f"Optuna's RandomSampler: {theirs:,.0f} /s")
        for cores in 1, 2:
            ours = evaluations / (self.sweep(evaluations + POPULATION, cores=cores) - self.sweep(POPULATION))
            print(f"  one run of random with --jobs {cores}: {ours:,.0f} /s, {ours / theirs:.1f} times that", flush=True)

    def runs(self) -> None:
        seeds = 20
        self.write("model.py", "def cost(x):\n    return float(x @ x)\n")
        each, importing = self.sweep(100, seeds=seeds) / seeds, self.script("import numpy")
        print(f"a run of 100 evaluations: {1e3 * each:.0f} ms; Python importing NumPy: {1e3 * importing:.0f} ms")

    def command(self) -> None:
        rng = random.Random(0)
        for dim, steps in (2, 4000), (10, 2000), (100, 400):
            batch = "".join(" ".join(repr(rng.uniform(-5, 5)) for _ in range(dim)) + "\n" for _ in range(POPULATION))
            alone = self.script(COMMAND, stdin=self.write("points", batch * steps))
            evaluations = POPULATION * steps
            piped = self.sweep(evaluations, dim, program=f'command = [{PYTHON}, "script.py"]')
            rates = f"{evaluations / alone:,.0f} /s from a file, {evaluations / piped:,.0f} /s piped"
            print(f"a command of dimension {dim}: {rates}, {alone / piped:.2f} of that", flush=True)


def best(timed: Callable[[], float]) -> float:
    return min(timed() for _ in range(3))


def main() -> None:
    parts = ["function", "vector", "optuna", "runs", "command"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("msnsweep", type=Path, help="path of the binary")
    parser.add_argument("parts", nargs="*", choices=parts, help="default: all")
    arguments = parser.parse_args()
    for part in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            getattr(Bench(arguments.msnsweep.resolve(), Path(folder)), part)()


if __name__ == "__main__":
    main()

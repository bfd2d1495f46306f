#!/usr/bin/env python3
"""Compare built-in optimizers with Optuna's default sampler on mixed and constrained problems.

    designs.py ./msnsweep                            surrogate and msn-plus, each with its defaults
    designs.py ./msnsweep --algorithms cmaes,de
    designs.py ./msnsweep --cache optuna.json        keep Optuna's results for the next time

Needs optuna, scikit-learn and pyarrow.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import warnings
from math import inf
from pathlib import Path
from typing import Any

import designs_problems
import optuna
import pyarrow.parquet
from designs_problems import PROBLEMS, Problem

OPTUNA_TRIALS = 500
# Our runs may take this many evaluations to match Optuna, and to come within the share of a published optimum.
MATCH_EVALUATIONS, OPTIMUM_EVALUATIONS, SHARE = 1000, 20_000, 0.001


def suggest(trial: optuna.Trial, variable: dict[str, Any]) -> Any:
    if "choices" in variable:
        return trial.suggest_categorical(variable["name"], variable["choices"])
    if variable.get("integer"):
        return trial.suggest_int(variable["name"], *variable["range"])
    return trial.suggest_float(variable["name"], *variable["range"], log=variable["log"])


def run_optuna(problem: Problem, seed: int) -> float:
    """Return the best feasible value that TPE finds."""
    best = inf

    def objective(trial: optuna.Trial) -> float:
        nonlocal best
        result = problem.function({variable["name"]: suggest(trial, variable) for variable in problem.variables})
        value, constraints = result if isinstance(result, tuple) else (result, [])
        trial.set_user_attr("constraints", constraints)
        if all(g <= 0 for g in constraints):
            best = min(best, value)
        return value

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    constraints = (lambda trial: trial.user_attrs["constraints"]) if problem.constraints else None
    with warnings.catch_warnings(action="ignore"):  # that constraints are experimental
        sampler = optuna.samplers.TPESampler(seed=seed, constraints_func=constraints)
    optuna.create_study(sampler=sampler).optimize(objective, n_trials=OPTUNA_TRIALS)
    return best


def optuna_result(problem: Problem, seed: int, cache: Path) -> float:
    known: dict[str, float] = json.loads(cache.read_text()) if cache.exists() else {}
    key = f"{problem.name}, seed {seed}, Optuna {optuna.__version__}"
    if key not in known:
        known[key] = run_optuna(problem, seed)
        cache.write_text(json.dumps(known, indent=1))
    return known[key]


def toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value)


def evaluations_to(
    target: float, budget: int, algorithm: str, problem: Problem, args: argparse.Namespace
) -> list[float]:
    """Return, for each seed, the number of the first feasible evaluation at or below the target, or infinity."""
    table = {
        "name": problem.name,
        "function": f"{designs_problems.__file__}:{problem.name}",
        "python": sys.executable,
        "variables": problem.variables,
        "constraints": problem.constraints,
        "target": target,
    }
    settings = {"seeds": args.seeds, "max_evaluations": budget, "log_evaluations": True}
    settings |= {"algorithm": [{"name": algorithm}], "problem": [table]}
    with tempfile.TemporaryDirectory() as folder:
        sweep, out = Path(folder, "sweep.toml"), Path(folder, "out")
        sweep.write_text("".join(f"{key} = {toml(value)}\n" for key, value in settings.items()))
        done = subprocess.run([args.msnsweep, "run", sweep, "--out", out], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stderr)
        rows = pyarrow.parquet.read_table(out / "evaluations", columns=["run_id", "evaluation", "value", "feasible"])
    firsts: dict[str, float] = {}
    for row in rows.to_pylist():
        hit = row["evaluation"] if row["feasible"] and row["value"] <= target else inf
        firsts[row["run_id"]] = min(firsts.get(row["run_id"], inf), hit)
    return list(firsts.values())


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print_row("---", *["--:"] * (len(names) - 1))


def summary(counts: list[float], budget: int) -> str:
    """The median, and in brackets the runs that arrived if not all did."""
    median, arrived = statistics.median(counts), sum(count < inf for count in counts)
    text = f"{median:.0f}" if median < inf else f"over {budget}"
    return text if arrived == len(counts) else f"{text} ({arrived})"


def match_optuna(problems: list[Problem], args: argparse.Namespace) -> None:
    print(f"Median evaluations to reach the median result of Optuna after {OPTUNA_TRIALS}\n")
    print_header("Problem", "Optuna's result", *args.algorithms)
    medians: dict[str, list[float]] = {algorithm: [] for algorithm in args.algorithms}
    for problem in problems:
        target = statistics.median(optuna_result(problem, seed, args.cache) for seed in range(args.seeds))
        cells = []
        for algorithm in args.algorithms:
            counts = evaluations_to(target, MATCH_EVALUATIONS, algorithm, problem, args)
            medians[algorithm].append(min(statistics.median(counts), 2 * MATCH_EVALUATIONS))
            cells.append(summary(counts, MATCH_EVALUATIONS))
        print_row(problem.name, f"{target:.5g}", *cells)
    print_row("Geometric mean", "", *(f"{statistics.geometric_mean(column):.0f}" for column in medians.values()))


def reach_optima(problems: list[Problem], args: argparse.Namespace) -> None:
    print(f"\nMedian evaluations to come within {SHARE:.1%} of the published optimum\n")
    print_header("Problem", "Optimum", *args.algorithms)
    for problem in problems:
        if problem.optimum is not None:
            target = problem.optimum * (1 + SHARE)
            counts = (evaluations_to(target, OPTIMUM_EVALUATIONS, name, problem, args) for name in args.algorithms)
            print_row(problem.name, f"{problem.optimum:.7g}", *(summary(c, OPTIMUM_EVALUATIONS) for c in counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("msnsweep", type=lambda text: Path(text).resolve())
    parser.add_argument("--algorithms", type=lambda text: text.split(","), default=["surrogate", "msn-plus"])
    parser.add_argument("--problems", nargs="+", choices=[problem.name for problem in PROBLEMS])
    parser.add_argument("--seeds", type=int, default=9)
    parser.add_argument("--cache", type=Path)
    args = parser.parse_args()
    problems = [problem for problem in PROBLEMS if problem.name in (args.problems or [problem.name])]
    with tempfile.TemporaryDirectory() as folder:
        args.cache = args.cache or Path(folder, "optuna.json")
        match_optuna(problems, args)
    reach_optima(problems, args)


if __name__ == "__main__":
    main()

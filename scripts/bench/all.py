#!/usr/bin/env python3
"""Time every optimizer, problem family and command through the command line, beside its peer if it has one.

Needs Linux, GNU time, an otherwise idle machine, and duckdb; the peers' parts need what their own scripts name.

    all.py ./msnsweep                    everything, in about a quarter of an hour
    all.py ./msnsweep optimizers cores   some parts
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import duckdb
from measure import Cost, measure

OPTIMIZERS = ["msn", "msn-plus", "es", "pso", "de", "sa", "fem", "pgpe", "random", "cmaes", "lshade"]
FUNCTIONS = ["ackley", "rastrigin", "rosenbrock", "schwefel", "bukin6", "easom", "eggholder", "bbob-f1", "bbob-f10", "bbob-f15", "bbob-f21", "bbob-f23"]
# Dimension and population.
SHAPES = [(2, 10), (2, 50), (10, 50), (100, 50), (1000, 50), (10, 1000)]
# A rate is taken from a command that lasts at least this long.
SECONDS = 0.5


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(title: str, *cells: object) -> None:
    print(f"\n{title}\n")
    row(*cells)
    row(*["---"] * len(cells))


def short(number: float) -> str:
    for size, suffix in (1e6, "M"), (1e3, "k"):
        if number >= size:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"


class Bench:
    def __init__(self, binary: Path, scratch: Path, data: str | None) -> None:
        self.binary, self.scratch = binary, scratch
        self.data = ["--data", data] if data else []

    def fresh(self, name: str = "out") -> Path:
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        return self.scratch / name

    def sweep(self, text: str) -> Path:
        (self.scratch / "sweep.toml").write_text(text)
        return self.scratch / "sweep.toml"

    def rate(self, algorithm: str, problem: str, dim: int, population: int) -> str:
        """Evaluations a second of a whole command on one core, in runs of 200 steps or as many as there is time for."""
        work = 2.0
        while True:
            steps, seeds = int(min(work, 200)), max(1, int(work / 200))
            sweep = self.sweep(
                f"seeds = {seeds}\nmax_steps = {steps}\npopulation = {population}\ntolerance = -inf\n"
                f"algorithm = [{{name = '{algorithm}'}}]\nproblem = [{{name = '{problem}', dim = {dim}}}]"
            )
            cost = measure(self.binary, "run", sweep, "--jobs", 1, "--device", "cpu", "--out", (out := self.fresh()))
            if cost.seconds >= SECONDS:
                ((evaluations,),) = duckdb.sql(f"select sum(evaluations) from '{out}/runs/*.parquet'").fetchall()
                return short(evaluations / cost.seconds)
            work *= min(20, max(1.5, 1.3 * SECONDS / cost.seconds))

    def optimizers(self) -> None:
        header("Evaluations a second on Rastrigin, one core; dimension x population", "", *(f"{d} x {p}" for d, p in SHAPES))
        for algorithm in OPTIMIZERS:
            row(algorithm, *(self.rate(algorithm, "rastrigin", *shape) for shape in SHAPES))

    def problems(self) -> None:
        header("Evaluations a second under random search, one core", "", "2-D", "10-D", "40-D")
        for problem in FUNCTIONS:
            dims = [2] if problem in ("bukin6", "easom", "eggholder") else [2, 10, 40]
            row(problem, *(self.rate("random", problem, dim, 50) for dim in dims), *[""] * (3 - len(dims)))

    def cores(self) -> None:
        header("Seconds on one core and on two, the best of three", "Sweep", "1", "2", "Ratio")
        for name, flags in ("paper", ["--seeds", 100]), ("bbob", ["--seeds", 2, "--algorithms", "pso,de", "--max-steps", 1000]):
            one, two = (
                min(measure(self.binary, "run", name, *flags, "--device", "cpu", "--jobs", jobs, "--out", self.fresh()) for _ in range(3))
                for jobs in (1, 2)
            )
            row(" ".join(map(str, [name, *flags])), f"{one.seconds:.2f}", f"{two.seconds:.2f}", f"{one.seconds / two.seconds:.2f}")

    def commands(self) -> None:
        sizes = [100, 100_000, 1_000_000]
        table: dict[str, list[str]] = {}

        def note(name: str, cost: Cost) -> Cost:
            table.setdefault(name, []).append(f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB")
            return cost

        for runs in sizes:
            out = self.fresh(str(runs))
            grid = ["--algorithms", "pso,de,es,random,sa", "--problems", "ackley,rastrigin,rosenbrock,easom", "--max-steps", 10]
            flags = [*grid, "--seeds", runs // 20, "--out", out]
            script = note("`plan`", measure(self.binary, "plan", *flags, "--tasks", 10)).output
            note("`run`", measure(self.binary, "run", *flags))
            note("`run` again", measure(self.binary, "run", *flags))
            assert json.loads(note("`status`", measure(self.binary, "status", out, "--json")).output)["done"] == runs
            note("`compact`", measure(self.binary, "compact", out))
            for form in "csv", "text":
                note(f"`report`, {form}", measure(self.binary, "report", out, "--format", form))
            points = self.scratch / "points"
            points.write_text("0.123456789012345 -1.23456789012345\n" * runs)
            note("`eval`, as many points", measure(self.binary, "eval", "--problem", "ackley", stdin=points))
            table.setdefault("script, bytes", []).append(str(len(script)))
            table.setdefault("files", []).append(str(sum(path.is_file() for path in out.rglob("*"))))
        header("Commands on runs of at most 10 steps, all cores", "", *(f"{runs:,} runs" for runs in sizes))
        for name, cells in table.items():
            row(name, *cells)
        cost = measure(self.binary, "run", "--device", "cpu", "--out", self.fresh())
        print(f"\nThe default sweep: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB")
        self.script("reports.py", self.binary, self.scratch / "100000", self.scratch / "1000000")

    def script(self, name: str, *arguments: object) -> None:
        print(f"\n{name}\n", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(name), *map(str, arguments)], check=False)

    def peers(self) -> None:
        self.script("peers.py", "throughput", self.binary)

    def programs(self) -> None:
        self.script("programs.py", self.binary)

    def networks(self) -> None:
        self.script("networks.py", self.binary, *self.data, "--cases", "small", "cnn", "strided", "mlp", "regression", "wide")
        self.script("networks.py", self.binary, *self.data, "--cases", "paper", "--steps", 2, "--repeats", 1, "--torch-pool", 4)
        self.script("networks.py", self.binary, *self.data, "--cases", "openes")


PARTS: Iterable[Callable[[Bench], None]] = (Bench.peers, Bench.optimizers, Bench.problems, Bench.cores, Bench.commands, Bench.programs, Bench.networks)


def main() -> None:
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("msnsweep", type=Path, help="path of the binary")
    parser.add_argument("parts", nargs="*", choices=list(parts))
    parser.add_argument("--data", help="folder of the MNIST files (default: msnsweep's cache)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.parts or parts:
            parts[name](Bench(args.msnsweep.resolve(), Path(scratch), args.data))


if __name__ == "__main__":
    main()

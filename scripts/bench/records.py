#!/usr/bin/env python3
"""Print ERTs on BBOB over those of the best algorithm of 2009, for each function and dimension.

    records.py ./msnsweep --dims 2 5 10 20 40
    records.py ./msnsweep --algorithm 'name = "cmaes", bipop = [false, true]'

A figure is a geometric mean over six targets. A target that the record does not reach within the
budget is left out, and one that no run reached counts as half a success. The sweep resumes in --out.
"""

import argparse
import json
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path

TARGETS = "10,1,0.1,1e-3,1e-5,1e-7"
EVALUATIONS_PER_DIM = 20_000
SWEEP = """
seeds = 15
population = 10
max_evaluations = "{budget}*dim"
tolerance = 1e-7
algorithm = [{{{algorithm}}}]
problem = [{{name = "bbob", dim = {dims}}}]
"""

# The ratios of each algorithm and dimension, by function.
Ratios = dict[tuple[str, int], dict[int, list[float]]]


def read_ratios(binary: Path, out: Path) -> Ratios:
    report = subprocess.check_output([str(binary), "report", str(out), "--targets", TARGETS, "--format", "json"])
    ratios: Ratios = defaultdict(lambda: defaultdict(list))
    for pair in json.loads(report)["targets"]:
        number, _, size = pair["problem_label"].removeprefix("bbob-f").partition(" dim=")
        function, dim = int(number), int(size or 2)
        if pair["best_2009"] is None or pair["best_2009"] > EVALUATIONS_PER_DIM * dim:
            continue
        ert = pair["ert"] if pair["reached"] else 2 * pair["ert_lower_bound"]
        ratios[pair["algorithm_label"], dim][function].append(ert / pair["best_2009"])
    return ratios


def print_row(name: str, cells: list[list[float]]) -> None:
    means = [f"{statistics.geometric_mean(cell):.2f}" if cell else "" for cell in cells]
    print(f"| {name} | {' | '.join(means)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    parser.add_argument("--dims", nargs="+", type=int, default=[5])
    parser.add_argument("--algorithm", default='name = "msn-plus"', help="the keys of its table in a sweep file")
    parser.add_argument("--out", type=Path, default=Path("out/records"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    source = args.out / "records.toml"
    source.write_text(SWEEP.format(budget=EVALUATIONS_PER_DIM, algorithm=args.algorithm, dims=args.dims))
    subprocess.run([args.binary, "run", source, "--out", args.out], stdout=subprocess.DEVNULL, check=True)

    ratios = read_ratios(args.binary, args.out)
    print("| |", *(f"{algorithm}, {dim}-D |" for algorithm, dim in ratios))
    print("|---|" + "--:|" * len(ratios))
    print_row("all", [[ratio for cell in column.values() for ratio in cell] for column in ratios.values()])
    for function in range(1, 25):
        print_row(f"f{function}", [column[function] for column in ratios.values()])


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Measure `msnsweep report`: on a million cells, and beside DuckDB. study.py times a BBOB study.

Needs duckdb. The comparison with it takes the output folders of two finished sweeps:

  reports.py ./msnsweep [out/runs-100k out/runs-1m]

Each time is the best of several tries. DuckDB's is its query alone, in a
process that has already started; ours is the whole command. Exits with status 1
if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import duckdb
from measure import Cost, measure

QUERY = """select algorithm_label, problem_label, count(distinct run_id), sum(steps),
    sum(solved::int), median(steps), avg(area) from read_parquet(?) left join (
        select run_id, avg(ln(step)) filter (best_value < 100) as area from read_parquet(?) group by all
    ) using (run_id) group by all"""

GRID = f"""seeds = 1
max_steps = 1
population = 4
algorithm = [{{name = "pso", inertia = {[i / 2000 for i in range(1, 1001)]}}}]
problem = [{{name = "bbob-f1", dim = [2, 3, 4, 5], instance = {list(range(1, 251))}}}]
"""

# What is measured, its figure and its limit.
Target = tuple[str, float, float]


def time_report(binary: Path, folder: Path, output: Path) -> Cost:
    return measure(binary.resolve(), "report", folder, "--output", output)


def time_duckdb(folder: Path) -> tuple[Cost, int, int]:
    """Return the query's cost, and the cells and runs that it found."""
    with duckdb.connect() as connection:
        start, cpu = time.perf_counter(), time.process_time()
        rows = connection.execute(QUERY, [str(folder / part / "*.parquet") for part in ("runs", "traces")]).fetchall()
        cost = Cost(time.perf_counter() - start, time.process_time() - cpu)
    return cost, len(rows), sum(row[2] for row in rows)


def show(what: str, cost: Cost) -> None:
    memory = f"{cost.megabytes:6.0f} MB" if cost.megabytes else ""
    print(f"{what:<44} {cost.seconds:6.2f} s {cost.cpu_seconds:6.2f} CPU s {memory}")


def million_cells(binary: Path, scratch: Path) -> list[Target]:
    (scratch / "grid.toml").write_text(GRID)
    measure(binary.resolve(), "run", scratch / "grid.toml", "--out", scratch / "grid")
    targets: list[Target] = []
    for extension in "csv", "txt":
        cost = time_report(binary, scratch / "grid", scratch / f"grid.{extension}")
        show(f"{extension.upper()}, 1,000,000 cells", cost)
        targets.append((f"{extension.upper()} of a million cells, in MB", cost.megabytes, 600))
    return targets


def beside_duckdb(binary: Path, small: Path, large: Path, tries: range) -> list[Target]:
    with tempfile.TemporaryDirectory() as scratch:
        table, page = Path(scratch, "report.csv"), Path(scratch, "report.html")
        small_csv = min(time_report(binary, small, table) for _ in tries)
        large_csv = min(time_report(binary, large, table) for _ in tries)
        html = min(time_report(binary, small, page) for _ in tries)
        page_megabytes = page.stat().st_size / 1e6
    small_peer, small_cells, small_runs = min(time_duckdb(small) for _ in tries)
    large_peer, large_cells, large_runs = min(time_duckdb(large) for _ in tries)

    small_words, large_words = f"{small_runs:,} runs in {small_cells:,} cells", f"{large_runs:,} runs in {large_cells:,} cells"
    show(f"CSV, {small_words}", small_csv)
    show(f"DuckDB, {small_words}", small_peer)
    show(f"HTML, {small_words}", html)
    show(f"CSV, {large_words}", large_csv)
    show(f"DuckDB, {large_words}", large_peer)
    growth = large_runs / small_runs
    return [
        ("CSV time over DuckDB's, large", large_csv.seconds / large_peer.seconds, 5),
        ("CSV time, large over small", large_csv.seconds / small_csv.seconds, growth),
        ("CSV memory, large over small", large_csv.megabytes / small_csv.megabytes, growth),
        ("HTML time, small, over CSV time, large", html.seconds / large_csv.seconds, 10),
        ("HTML memory in MB", html.megabytes, 1000),
        ("HTML page in MB", page_megabytes, 10),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("small", type=Path, nargs="?", help="output folder with 100,000 runs")
    parser.add_argument("large", type=Path, nargs="?", help="output folder with 1,000,000 runs")
    parser.add_argument("--tries", type=int, default=3)
    args = parser.parse_args()
    if args.small and not args.large:
        parser.error("give both output folders, or neither")
    tries = range(args.tries)

    with tempfile.TemporaryDirectory() as scratch:
        targets = million_cells(args.binary, Path(scratch))
    if args.large:
        targets += beside_duckdb(args.binary, args.small, args.large, tries)
    print()
    for what, figure, limit in targets:
        print(f"{what:<44} {figure:8.2f}   at most {limit:<6g} {'ok' if figure <= limit else 'MISSED'}")
    return int(any(figure > limit for _, figure, limit in targets))


if __name__ == "__main__":
    sys.exit(main())

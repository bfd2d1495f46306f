#!/usr/bin/env python3
"""Time the whole report of a BBOB study, plots included, beside its sweep.

  study.py ./msnsweep

The report's time is the best of three tries, each into a new folder. Exits with
status 1 if it is over a tenth of the sweep's.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import measure

SWEEP = """
seeds = 15
population = "auto"
max_evaluations = "2000*dim"
tolerance = 1e-8
algorithm = [{name = "cmaes"}, {name = "msn-plus"}, {name = "lshade"}, {name = "de"}, {name = "pso"}, {name = "random"}]
problem = [{name = "bbob", dim = [2, 5, 10]}]
"""
TRIES = 3
MOST_SHARE = 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    binary = parser.parse_args().binary.resolve()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        source, out, page = work / "study.toml", work / "out", work / "report.html"
        source.write_text(SWEEP)
        sweep = measure(binary, "run", source, "--out", out)
        report = min(measure(binary, "report", out, "-o", page, "--plots", work / f"plots{i}") for i in range(TRIES))
        files = len(list((work / "plots0").iterdir()))
        megabytes = page.stat().st_size / 1e6
    share = report.seconds / sweep.seconds
    print(f"sweep   {sweep.seconds:6.2f} s, {sweep.cpu_seconds:.2f} s of CPU")
    print(f"report  {report.seconds:6.2f} s, {report.cpu_seconds:.2f} s of CPU: a page of {megabytes:.1f} MB and {files} files")
    print(f"share   {share:6.3f}, at most {MOST_SHARE}")
    sys.exit(share > MOST_SHARE)


if __name__ == "__main__":
    main()

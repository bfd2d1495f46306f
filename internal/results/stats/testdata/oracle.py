"""Read cases as JSON on stdin, and print SciPy's figures for them."""

import json
import math
import sys
from typing import Any

import numpy as np
from scipy import stats


def order(cell: dict[str, list[float]]) -> list[float]:
    """Put unsolved runs after all solved ones."""
    return cell["Solved"] + [1e9 + value for value in cell["Values"]]


def ert(costs: Any, solved: Any, axis: int) -> Any:
    return costs.sum(axis) / solved.sum(axis)


def resample(cell: dict[str, list[float]], seed: int) -> Any:
    costs = np.array(cell["Solved"] + cell["Unsolved"])
    solved = np.arange(len(costs)) < len(cell["Solved"])
    found = stats.bootstrap((costs, solved), ert, paired=True, method="percentile", n_resamples=5000, rng=seed)
    return found.bootstrap_distribution


def share_below(replicates: Any, ends: list[float]) -> list[float]:
    return [float(np.mean(replicates < end) + np.mean(replicates == end) / 2) for end in ends]


def check(case: dict[str, Any]) -> dict[str, Any]:
    a, b = case["A"], case["B"]
    test = stats.mannwhitneyu(order(a), order(b))
    spent = a["Solved"] + a["Unsolved"]
    success = stats.binomtest(len(a["Solved"]), len(spent)).proportion_ci(method="wilson")
    figures = {
        # No p-value is under that of the most extreme ordering, which SciPy's can be with ties.
        "P": min(1, max(test.pvalue, 2 / math.comb(len(order(a) + order(b)), len(spent)))),
        "Wins": 1 - test.statistic / len(order(a)) / len(order(b)),
        "Success": [success.low, success.high],
        "Quartile": np.quantile(spent, 0.25),
        "Median": np.median(spent),
        "Mean": np.mean(spent),
    }
    if case["Intervals"]:
        own, base = resample(a, 1), resample(b, 2)
        figures["Shares"] = share_below(own, case["Intervals"][:2]) + share_below(own / base, case["Intervals"][2:])
    return figures


given = json.load(sys.stdin)
table = np.array(given["Table"])
json.dump(
    {
        "Cases": [check(case) for case in given["Cases"]],
        "Ranks": stats.rankdata(table, axis=1).mean(0).tolist(),
        "Friedman": stats.friedmanchisquare(*table.T).pvalue,
        "GeometricMean": stats.gmean(table[0]),
    },
    sys.stdout,
)

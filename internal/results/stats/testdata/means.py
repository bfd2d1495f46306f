"""Read samples and numbers of algorithms as JSON on stdin, and print SciPy's figures for them."""

import json
import math
import sys

import numpy as np
from scipy import stats

given = json.load(sys.stdin)
samples = [np.array(sample) for sample in given["Samples"]]
first, second = samples[:2]
# The mean of two means is half the difference between one and the other's negative.
welch = stats.ttest_ind(first, -second, equal_var=False).confidence_interval()
resampled = stats.bootstrap(
    samples, lambda *drawn, axis: np.mean([s.mean(axis) for s in drawn], 0), method="percentile", n_resamples=4000, rng=1
)
json.dump(
    {
        "Means": [stats.tmean(sample) for sample in samples],
        "Deviations": [stats.tstd(sample) for sample in samples],
        "One": stats.ttest_1samp(first, 0).confidence_interval(),
        "Two": [welch.low / 2, welch.high / 2],
        "All": resampled.confidence_interval,
        "Critical": [
            stats.studentized_range.ppf(0.95, k, math.inf) / math.sqrt(2) * math.sqrt(k * (k + 1) / 6 / given["Problems"])
            for k in given["Algorithms"]
        ],
    },
    sys.stdout,
)

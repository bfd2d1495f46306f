"""SciPy's differential evolution under msnsweep. Any other minimize(f) plugs in the same way."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import differential_evolution


def search(f: Callable[[Any], float], run: Any) -> None:
    rng = np.random.default_rng(run.seed)
    members_per_coordinate = max(1, run.population // run.dim)
    while True:  # start again whenever SciPy has converged
        differential_evolution(f, run.bounds, popsize=members_per_coordinate, seed=rng, **run.params)

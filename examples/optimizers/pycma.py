"""pycma under msnsweep, asking for a whole generation at once."""

from collections.abc import Callable
from typing import Any

import cma
import numpy as np


def search(f: Callable[[Any], Any], run: Any) -> None:
    rng = np.random.default_rng(run.seed)
    while True:  # start again whenever pycma stops; it searches the unit cube
        seed = int(rng.integers(1, 2**31))  # pycma takes 0 to mean the clock
        options = {"popsize": run.population, "bounds": [0, 1], "seed": seed, "verbose": -9}
        strategy = cma.CMAEvolutionStrategy(rng.random(run.dim), run.params.get("sigma", 0.25), options)
        while not strategy.stop():
            generation = strategy.ask()
            strategy.tell(generation, f(run.lower + (run.upper - run.lower) * np.array(generation)).tolist())

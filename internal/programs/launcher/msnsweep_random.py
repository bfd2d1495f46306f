"""Seeds the global generators of random and NumPy, without paying for those that the user's code leaves alone."""

import sys
import time
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, List, Optional

NAMES = ("random", "numpy.random")
# Seeding takes as long as a quick function. So after its first calls, a generator that has not
# been used is seeded and looked at only this often, in seconds.
FIRST_CALLS, INTERVAL = 100, 1e-3


class Generator:
    def __init__(self, module: Any, used: bool) -> None:
        self.module = module
        self.used = used
        self.untouched: Optional[float] = None  # its next number, unless something draws from it

    def prepare(self, seed: int, look: bool) -> None:
        if look and not self.used:
            self.used = self.untouched is not None and self.module.random() != self.untouched
            self.module.seed(seed)
            self.untouched = self.module.random()
        if look or self.used:
            self.module.seed(seed)


class Generators:
    """Gives each generator the current seed as its module is imported. It is a finder on sys.meta_path."""

    def __init__(self, seed: int, noisy: bool = False) -> None:
        self.seed = seed % 2**32
        self.noisy = noisy
        self.loaded: List[Generator] = []
        self.calls = 0
        self.next_look = 0.0
        self.due = 0.0  # when prepare next has work, by time.perf_counter
        for name in NAMES:
            if name in sys.modules:
                self.adopt(sys.modules[name])
        sys.meta_path.insert(0, self)

    def adopt(self, module: ModuleType) -> None:
        if hasattr(module, "seed"):  # else it is the user's own random.py
            module.seed(self.seed)
            self.loaded.append(Generator(module, self.noisy))
            self.due = self.next_look = 0.0

    def find_spec(self, name: str, path: Any, target: Optional[ModuleType] = None) -> Optional[ModuleSpec]:
        spec = PathFinder.find_spec(name, path) if name in NAMES else None
        if spec is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_seed(module: ModuleType) -> None:
            execute(module)
            self.adopt(module)

        loader.exec_module = execute_and_seed
        return spec

    def prepare(self) -> None:
        """Readies the generators for a call under the current seed."""
        self.calls += 1
        now = time.perf_counter()
        look = now >= self.next_look
        if look and self.calls >= FIRST_CALLS:
            self.next_look = now + INTERVAL
        self.due = self.next_look
        for generator in self.loaded:
            generator.prepare(self.seed, look)
            if generator.used:
                self.due = 0.0

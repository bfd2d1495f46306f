"""Calls a user's search(f, run). Each call of f sends a line of points and receives a block of values."""

import os
import sys
import threading
from array import array
from typing import Any, BinaryIO, Dict, List, Optional

from msnsweep_channel import Channel
from msnsweep_loader import Mistake, check_signature, explain, find_numpy, load
from msnsweep_random import Generators

# A search that catches the end of its run so often would never return.
MOST_CALLS_AFTER_THE_END = 100
IN_ANOTHER_PROCESS = "f cannot be used in another process; give it a list of points, and msnsweep spreads them"


class RunEnded(BaseException):
    """Unwinds the search when the run is solved or its budget spent. `except Exception` lets it through."""


class Run:
    """What a search knows of its run, as attributes or by indexing."""

    def __init__(self, briefing: Dict[str, Any], limits: "memoryview[float]", numpy: Any) -> None:
        self.seed: int = briefing["seed"]
        self.dim: int = briefing["dim"]
        self.params: Dict[str, Any] = briefing["params"]
        self.population: int = briefing["population"]
        self.max_steps: int = briefing["max_steps"]
        self.max_evaluations: int = briefing["max_evaluations"]
        self.budget = self.max_evaluations
        self.integer: List[bool] = briefing.get("integer") or [False] * self.dim
        parts = [limits[first : first + self.dim] for first in range(0, len(limits), self.dim)]
        vectors = [numpy.array(part) if numpy else part.tolist() for part in parts]
        self.lower, self.upper = vectors[:2]
        self.guess = vectors.pop() if len(vectors) % 2 else None
        self._limits = {"bounds": vectors[:2], "start": vectors[-2:]}

    def __getattr__(self, name: str) -> List[List[float]]:
        """Makes bounds and start on first use: a million pairs take a second."""
        if name not in ("bounds", "start"):
            raise AttributeError(f"run has no {name}; it has {', '.join(self.keys())}")
        pairs = [[float(lower), float(upper)] for lower, upper in zip(*self._limits[name])]
        setattr(self, name, pairs)
        return pairs

    def keys(self) -> List[str]:
        return sorted({"bounds", "start", *vars(self)} - {"_limits"})

    def __contains__(self, name: str) -> bool:
        return name in self.keys()

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return getattr(self, name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default


class Evaluate:
    """The search's f: a point gives a float, a list of points a list, and an array of points an array."""

    def __init__(self, channel: Channel, numpy: Any) -> None:
        self.channel = channel
        self.numpy = numpy
        self.dim: int = channel.greeting["dim"]
        self.lock = threading.Lock()
        self.calls_after_the_end = 0

    def __reduce__(self) -> str:
        raise TypeError(IN_ANOTHER_PROCESS)

    def __deepcopy__(self, memo: Any) -> "Evaluate":
        return self

    def __call__(self, x: Any) -> Any:
        if self.channel.forked:
            raise RuntimeError(IN_ANOTHER_PROCESS)
        if hasattr(x, "tolist") and not (self.numpy and isinstance(x, self.numpy.ndarray)):
            x = x.tolist()
        elif not hasattr(x, "__len__") and hasattr(x, "__iter__"):
            x = list(x)
        shape, numbers = self.pack(x)
        if shape[:1] == [0]:
            return x[:0]
        if len(shape) > 2 or (shape or [1])[-1] != self.dim:
            raise Mistake(f"called f with the shape {tuple(shape)}, want {self.dim} numbers or a list of such points")
        values = self.exchange(memoryview(numbers).cast("B"))
        if len(shape) < 2:
            return values[0]
        return self.numpy.array(values) if hasattr(x, "dtype") else values

    def pack(self, x: Any) -> Any:
        """Returns the shape of x, and its numbers one after another."""
        try:
            if self.numpy:
                points = self.numpy.asarray(x)
                return list(points.shape), points.astype(float, casting="same_kind", copy=False).ravel()
            if not hasattr(x, "__len__"):
                return [], array("d", [x])
            if not x or not hasattr(x[0], "__len__"):
                return [len(x)], array("d", x)
            (length,) = set(map(len, x))
            return [len(x), length], array("d", (number for point in x for number in point))
        except (TypeError, ValueError, KeyError):
            raise Mistake(f"called f with {x!r:.200}, want a point of {self.dim} numbers or a list of such") from None

    def exchange(self, numbers: memoryview) -> List[float]:
        with self.lock:
            block: Optional[memoryview[float]] = None
            if not self.calls_after_the_end:
                self.channel.send_points(numbers)
                block = self.channel.receive()
            if block is not None:
                values: List[Any] = block.tolist()
                return values
            self.calls_after_the_end += 1
            if self.calls_after_the_end > MOST_CALLS_AFTER_THE_END:
                sys.stderr.flush()
                os._exit(0)
            raise RunEnded


def main(requests: BinaryIO) -> None:
    channel = Channel(requests)
    try:
        Generators(channel.greeting["seed"])
        search = load(channel.greeting["function"])
        check_signature(search, "f, run", {})
        numpy = find_numpy()
        channel.report_ready()
        limits = channel.receive()
        if limits is not None:
            search(Evaluate(channel, numpy), Run(channel.greeting["details"], limits, numpy))
    except RunEnded:
        pass
    except Mistake as mistake:
        channel.report("failed", str(mistake))
    except Exception as error:
        channel.report("failed", "raised an exception:\n" + explain(error))

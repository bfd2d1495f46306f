"""Calls a user's objective. A request is a block of seeds and a block of designs, and each design gets outputs."""

import functools
import itertools
import math
import sys
import time
from typing import Any, BinaryIO, Callable, Dict, Iterator, List, Optional

from msnsweep_channel import Channel
from msnsweep_loader import (
    Mistake,
    check_signature,
    explain,
    find_numpy,
    load,
    takes_seed,
)
from msnsweep_random import Generators

REPORT_EVERY = 0.02  # seconds: a timeout counts from the last line, so entries in the ledger are reported this often


def flatten(result: Any) -> List[Any]:
    """Returns the items of nested lists, tuples, arrays and tensors as Python's own scalars."""
    if hasattr(result, "tolist"):
        result = result.tolist()
    if isinstance(result, (list, tuple)):
        return [number for item in result for number in flatten(item)]
    return [result]


def shown(result: Any) -> str:
    return f"{result!r:.200}"


def reader(variable: Dict[str, Any]) -> Callable[[float], Any]:
    """Returns what turns a number of a design into the variable's value."""
    if "value" in variable:
        return lambda _: variable["value"]
    if "choices" in variable:
        return lambda index: variable["choices"][int(index)]
    return int if variable.get("integer") else float


class Objective:
    def __init__(self, channel: Channel) -> None:
        greeting, details = channel.greeting, channel.greeting["details"]
        self.channel = channel
        self.ledger = channel.ledger() if channel.shares else None
        self.width: int = greeting["dim"]
        self.constraints: int = details["constraints"]
        self.vectorized: bool = details["vectorized"]
        self.readers = {v["name"]: reader(v) for v in details["variables"] if "name" in v}
        self.generators = Generators(greeting["seed"], details["noisy"])
        function, params = load(greeting["function"]), greeting["params"]
        self.wants_seed = "seed" not in params and takes_seed(function)
        check_signature(function, "x", dict(params, seed=0) if self.wants_seed else params)
        self.function = functools.partial(function, **params) if params else function
        # NumPy comes after the user's module, which may have set the variables that it reads on import.
        self.numpy = None if self.readers else find_numpy()
        self.floats = {float, self.numpy.float64} if self.numpy else {float}

    def designs(self, block: "memoryview[float]") -> Iterator[Any]:
        """Yields each design as an object of its own, which the function may change or keep."""
        if self.numpy:
            return map(self.numpy.ndarray.copy, self.numpy.frombuffer(block).reshape(-1, self.width))
        if self.readers:
            columns = [map(read, block[i :: self.width]) for i, read in enumerate(self.readers.values())]
            return (dict(zip(self.readers, row)) for row in zip(*columns))
        return (block[first : first + self.width].tolist() for first in range(0, len(block), self.width))

    def outputs(self, result: Any) -> List[float]:
        """Returns the value and then the constraints."""
        if isinstance(result, tuple) and len(result) == 2 and type(result[1]) is list:
            usual = [result[0], *result[1]]  # the usual form needs none of the checks below
            if len(usual) == 1 + self.constraints and self.floats.issuperset(map(type, usual)):
                return usual
        items = flatten(result)
        numbers = []
        for i, item in enumerate(items):
            if isinstance(item, bool) and i > 0:
                raise Mistake(f"returned {shown(result)}; a constraint is a number, 0 or less where it is met")
            if isinstance(item, complex) or not hasattr(item, "__float__") or hasattr(item, "encode"):
                advice = "; is a return missing? A design without a value can return nan" if item is None else ""
                raise Mistake(f"returned {shown(result)}, want {self.wanted()}{advice}")
            numbers.append(float(item))
        if len(numbers) == 1 and not math.isfinite(numbers[0]):  # a design that failed has no constraints to give
            return numbers + [math.nan] * self.constraints
        value_is_first = not isinstance(result, (list, tuple)) or not result or len(flatten(result[0])) == 1
        if len(numbers) != 1 + self.constraints or not value_is_first:
            raise Mistake(f"returned {shown(result)}, want {self.wanted()}")
        return numbers

    def line(self, result: Any) -> bytes:
        return " ".join(map(float.__repr__, self.outputs(result))).encode() + b"\n"

    def wanted(self) -> str:
        if self.constraints:
            return f"(value, [g1, ...]) with as many constraints as its table says: constraints = {self.constraints}"
        return "one number, as its table has no constraints"

    def answer_each(self, seeds: List[int], block: "memoryview[float]") -> None:
        """Passes on each answer before the next call, so that a crash or a hang is known to be at that one."""
        function, wants_seed, generators, ledger = self.function, self.wants_seed, self.generators, self.ledger
        channel, clock = self.channel, time.perf_counter
        plain = () if self.constraints else float
        place, now = 1, clock()
        report_at = now + REPORT_EVERY
        for count, seed, x in zip(itertools.count(1), seeds, self.designs(block)):
            generators.seed = seed
            if now >= generators.due:
                generators.prepare()
            result = function(x, seed=seed) if wants_seed else function(x)
            now = clock()
            if channel.forked:
                sys.exit()  # a child that returns from the function has no answer to give
            if ledger is None:
                channel.send(self.line(result))
                continue
            for number in (result,) if isinstance(result, plain) else self.outputs(result):
                ledger[place] = number
                place += 1
            ledger[0] = count
            if now >= report_at or count == len(seeds):
                channel.send(b"!entered %d\n" % count)
                report_at = now + REPORT_EVERY

    def answer_together(self, seeds: List[int], block: "memoryview[float]") -> None:
        """Makes one call for all the designs. If that raises, a call for each finds the one at fault."""
        if self.numpy:
            population = self.numpy.frombuffer(block).reshape(-1, self.width).copy()
        else:
            population = list(self.designs(block))
        self.generators.seed = seeds[0]
        self.generators.prepare()
        try:
            results = self.function(population, seed=list(seeds)) if self.wants_seed else self.function(population)
        except (Exception, SystemExit):
            if len(seeds) == 1:
                raise
        else:
            self.channel.send(self.lines(results, len(seeds)))
            return
        for i, seed in enumerate(seeds):
            self.answer_together([seed], block[i * self.width : (i + 1) * self.width])

    def lines(self, results: Any, count: int) -> bytes:
        if self.constraints and isinstance(results, tuple) and len(results) == 2:
            values, constraints = (self.rows(part, count) for part in results)
            return b"".join(map(self.line, zip(values, constraints)))
        rows = self.rows(results, count)
        if not self.constraints and all(type(row) is float for row in rows):
            return "\n".join(map(repr, rows)).encode() + b"\n"
        return b"".join(map(self.line, rows))

    def rows(self, results: Any, count: int) -> List[Any]:
        rows = results.tolist() if hasattr(results, "tolist") else results
        if count == 1 and isinstance(rows, float):
            rows = [rows]  # as squeeze leaves it
        if not isinstance(rows, (list, tuple)) or len(rows) != count:
            raise Mistake(f"is vectorized and got {count} designs, but returned {shown(results)}; want a row for each")
        return list(rows)

    def request(self) -> Optional[List[int]]:
        block = self.channel.receive()
        return None if block is None else list(map(int, block))

    def serve(self) -> None:
        answer = self.answer_together if self.vectorized else self.answer_each
        for seeds in iter(self.request, None):
            block = self.channel.receive()
            if block is None:
                return
            try:
                answer(seeds, block)
            except (Exception, SystemExit) as error:
                if self.channel.forked:
                    raise
                self.channel.report("raised", explain(error))


def main(requests: BinaryIO) -> None:
    channel = Channel(requests)
    try:
        objective = Objective(channel)
        channel.report_ready()
        objective.serve()
    except Mistake as mistake:
        channel.report("failed", str(mistake))

#!/usr/bin/env python3
"""Time Adam's steps in msnsweep and in PyTorch, on the same cores, networks and batch sizes.

A step draws a mini-batch of seeded random data, computes its gradient and updates the weights.
msnsweep's time is the difference between a long and a short run of the binary, which leaves out
their start and their last measurement. PyTorch's is that of its fastest eager form: fused or foreach,
in either memory layout. Both are the best of the repeats. Needs Linux, torch, safetensors and pyarrow.

    gradients.py ./msnsweep
    gradients.py ./msnsweep --cases mlp cnn --batches 32 128 512
"""

import argparse
import itertools
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch
from measure import measure
from networks import CASES, Case, problem_table
from safetensors import safe_open
from torch import nn

EXAMPLES = 512
DIGIT = (1, 28, 28)
SHORT_STEPS = 3
SWEEP = """
seeds = 1
max_steps = {steps}

[[algorithm]]
name = "adam"
batch = {batch}
check_every = 1_000_000

[[problem]]
{problem}
network = "{network}"
"""
ROW = "{:11} {:>6} {:>5}  {:22} {:>11} {:>12} {:>6}"


class Runs:
    """Runs of the binary on one case's data."""

    def __init__(self, case: Case, folder: Path, args: argparse.Namespace) -> None:
        self.case, self.folder, self.args = case, folder, args
        self.problem = problem_table(case, folder)
        self.out = folder

    def seconds(self, batch: int, steps: int) -> float:
        sweep, self.out = self.folder / "step.toml", Path(tempfile.mkdtemp(dir=self.folder))
        sweep.write_text(SWEEP.format(steps=steps, batch=batch, problem=self.problem, network=self.case.network))
        measure(self.args.msnsweep, "run", sweep, "--out", self.out, "--device", "cpu", "--jobs", self.args.cores)
        (row,) = pq.read_table(list(self.out.glob("runs/*.parquet")), columns=["seconds"]).to_pylist()
        return float(row["seconds"])

    def module(self) -> str:
        """Return the latest run's network as PyTorch writes it."""
        (path,) = self.out.glob("weights/*.safetensors")
        with safe_open(path, "np") as weights:  # type: ignore[no-untyped-call, unused-ignore]
            return str(weights.metadata()["module"])


def time_torch(module: str, data: Path, batch: int, form: str, layout: str, args: argparse.Namespace) -> float:
    arrays = np.load(data)
    inputs, answers = torch.from_numpy(arrays["x"]), torch.from_numpy(arrays["y"])
    criterion = nn.CrossEntropyLoss()
    if answers.is_floating_point():
        criterion, answers = nn.MSELoss(), answers.float()  # type: ignore[assignment, unused-ignore]
    net = eval(module, {"nn": nn})
    if layout == "channels-last":
        net, inputs = net.to(memory_format=torch.channels_last), inputs.to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(net.parameters(), fused=form == "fused", foreach=form == "foreach")
    batches = itertools.cycle(torch.split(torch.randperm(EXAMPLES)[: EXAMPLES // batch * batch], batch))

    def mean_step(seconds: float) -> float:
        start, steps = time.perf_counter(), 0
        while steps < 2 or time.perf_counter() < start + seconds:
            picked = next(batches)
            optimizer.zero_grad()
            criterion(net(inputs[picked]), answers[picked]).backward()
            optimizer.step()
            steps += 1
        return (time.perf_counter() - start) / steps

    mean_step(0)
    return min(mean_step(args.seconds) for _ in range(args.repeats))


def compare(name: str, batch: int, runs: Runs, args: argparse.Namespace) -> None:
    short = min(runs.seconds(batch, SHORT_STEPS) for _ in range(args.repeats))
    layouts = ["nchw", "channels-last"] if len(runs.case.shape) == 3 else ["nchw"]
    theirs, strategy = min(
        (time_torch(runs.module(), runs.folder / "train.npz", batch, form, layout, args), f"{form} {layout}")
        for form, layout in itertools.product(args.forms, layouts)
    )
    steps = max(round(4 * args.seconds / theirs), 4)
    ours = (min(runs.seconds(batch, SHORT_STEPS + steps) for _ in range(args.repeats)) - short) / steps
    figures = f"{1e3 * theirs:.3f}", f"{1e3 * ours:.3f}", f"{theirs / ours:.2f}"
    print(ROW.format(name, batch, args.cores, strategy, *figures), flush=True)


def main() -> None:
    available = sorted(os.sched_getaffinity(0))
    names = [name for name, case in CASES.items() if case.peer == "PyTorch"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("msnsweep", help="path of the binary")
    parser.add_argument("--cases", nargs="+", choices=names, default=names, help="the networks of networks.py")
    parser.add_argument("--batches", type=int, nargs="+", default=[64])
    parser.add_argument("--cores", type=int, default=len(available))
    parser.add_argument("--forms", nargs="+", choices=["fused", "foreach"], default=["fused", "foreach"])
    parser.add_argument("--seconds", type=float, default=1, help="of one repeat in PyTorch")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if not 1 <= args.cores <= len(available):
        parser.error(f"--cores is {args.cores}, want 1 to {len(available)}")
    if not all(1 <= batch <= EXAMPLES for batch in args.batches):
        parser.error(f"--batches are {args.batches}, want 1 to {EXAMPLES}")
    os.sched_setaffinity(0, available[: args.cores])
    torch.set_num_threads(args.cores)
    torch.set_flush_denormal(True)

    print(ROW.format("case", "batch", "cores", "strategy", "PyTorch ms", "msnsweep ms", "ratio"))
    for name in args.cases:
        known = CASES[name]
        case = Case(known.network, EXAMPLES, 0, known.shape or DIGIT, known.task)
        with tempfile.TemporaryDirectory() as folder:
            runs = Runs(case, Path(folder), args)
            for batch in args.batches:
                compare(name, batch, runs, args)


if __name__ == "__main__":
    main()

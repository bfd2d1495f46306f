#!/usr/bin/env python3
"""Time whole steps of msnsweep beside PyTorch and JAX, on the same cores.

msnsweep's time is the mean step of a real run, optimizer work included. PyTorch only scores
the population, in its fastest way; JAX runs a whole generation. Needs Linux, torch, safetensors
and pyarrow, and for the cases on MNIST its files, from `msnsweep fetch mnist` or --data.

    networks.py ./msnsweep --cases small cnn mlp
    networks.py ./msnsweep --cases paper --steps 2 --repeats 1 --torch-pool 5
    networks.py ./msnsweep --cases openes --jax-python jax/bin/python
    networks.py ./msnsweep --cases mlp --network "dense 32, tanh, dense 4" --shape 12 --examples 900
"""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from measure import measure
from safetensors import safe_open


@dataclass(frozen=True)
class Case:
    network: str
    examples: int
    steps: int
    # Of one input of seeded random data. Without one, the data is MNIST.
    shape: tuple[int, ...] = ()
    task: str = "classify"
    algorithm: str = "openes"
    population: int = 64
    peer: str = "PyTorch"


CASES = {
    "small": Case("small", 2000, 20, algorithm="msn", population=50),
    "paper": Case("paper", 2000, 3, algorithm="msn", population=50),
    "openes": Case("small", 2048, 20, peer="JAX"),
    "cnn": Case("conv 3x3 24 pad 1, relu, maxpool 2, conv 3x3 48 pad 1, relu, maxpool 2, dense 96, relu, dense 10", 256, 8, (3, 32, 32)),
    "strided": Case("conv 5x5 12 stride 2 pad 2, tanh, conv 3x3 40 stride 2 pad 1, tanh, dense 20", 512, 20, (3, 32, 32)),
    "mlp": Case("dense 100, tanh, dense 50, tanh, dense 6", 5000, 100, (37,)),
    "regression": Case("dense 48, sigmoid, dense 1", 1500, 500, (11,), "regress"),
    "wide": Case("dense 384, relu, dense 192, relu, dense 26", 2000, 15, (617,)),
}
ROW = "{:11} {:>8} {:>5}  {:22} {:>10} {:>12} {:>6} {:>8} {:>12}"


@dataclass
class Timing:
    seconds: float
    megabytes: float
    # The peer's fastest strategy, or the PyTorch module that msnsweep saved.
    detail: str


def problem_table(case: Case, folder: Path) -> str:
    if not case.shape:
        return f'name = "mnist"\nimages = {case.examples}\ntarget = 1e-9'
    random, outputs = np.random.default_rng(0), 10 if case.network in ("small", "paper") else int(case.network.split()[-1])
    for name, count in ("train", case.examples), ("validation", 100):
        x = random.standard_normal((count, *case.shape), dtype=np.float32)
        y = random.standard_normal((count, outputs)) if case.task == "regress" else np.arange(count) % outputs
        np.savez(folder / name, x=x, y=y)
    return f'name = "dataset"\ntrain = "train.npz"\nvalidation = "validation.npz"\ntask = "{case.task}"'


def time_msnsweep(case: Case, args: argparse.Namespace) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        sweep, out = Path(folder, "step.toml"), Path(folder, "out")
        sweep.write_text(
            f"seeds = 1\npopulation = {case.population}\nmax_steps = {case.steps}\n"
            f'[[algorithm]]\nname = "{case.algorithm}"\n'
            f'[[problem]]\nnetwork = "{case.network}"\n{problem_table(case, Path(folder))}\n'
        )
        data = ["--data", args.data] if args.data else []
        cost = measure(args.msnsweep, "run", sweep, "--out", out, "--device", "cpu", "--jobs", args.cores, *data)
        (row,) = pq.read_table(list(out.glob("runs/*.parquet")), columns=["seconds", "steps"]).to_pylist()
        (weights,) = out.glob("weights/*.safetensors")
        module = safe_open(weights, "numpy").metadata()["module"]  # type: ignore[no-untyped-call, unused-ignore]
    return Timing(row["seconds"] / row["steps"], cost.megabytes, module)


def time_torch(case: Case, module: str, args: argparse.Namespace) -> Timing:
    pool = args.torch_pool or case.population
    strategies = ["--strategies", *args.strategies] if args.strategies else []
    # Which number of examples at once suits PyTorch depends on the network, so it tries several.
    chunks = [32, 128] if len(case.shape) == 3 else [128, 512, case.examples] if case.shape else [0]
    cost = measure(
        sys.executable, Path(__file__).with_name("torch_baseline.py"), "--module", module, "--task", case.task,
        "--shape", *(case.shape or (1, 28, 28)), "--pool", pool, "--images", case.examples, "--chunks", *chunks,
        "--threads", args.cores, "--repeats", args.repeats, *strategies,
    )  # fmt: skip
    fastest = json.loads(cost.output.splitlines()[-1])["fastest"]
    return Timing(fastest["seconds"] * case.population / pool, cost.megabytes, fastest["strategy"])


def time_jax(case: Case, args: argparse.Namespace) -> Timing:
    cost = measure(
        args.jax_python, Path(__file__).with_name("jax_baseline.py"), "--net", case.network,
        "--pool", case.population, "--images", case.examples, "--repeats", args.repeats, "--at-once", 1, 8,
    )  # fmt: skip
    fastest = json.loads(cost.output.splitlines()[-1])["fastest"]
    return Timing(fastest["seconds"], cost.megabytes, f"{fastest['at_once']} at once")


def main() -> None:
    available = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("msnsweep", help="path of the binary")
    parser.add_argument("--data", help="folder of the MNIST files (default: msnsweep's cache)")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--network", help="in place of the case's own, as are the next four")
    parser.add_argument("--shape", type=int, nargs="+", help="of one input")
    parser.add_argument("--examples", type=int, help="fewer give the optimizer's work more weight")
    parser.add_argument("--steps", type=int, help="of msnsweep's run")
    parser.add_argument("--algorithm")
    parser.add_argument("--cores", type=int, default=len(available))
    parser.add_argument("--repeats", type=int, default=3, help="of the peer's pass, after one to warm up")
    parser.add_argument("--strategies", nargs="+", help="of torch_baseline.py (default: all that suit)")
    parser.add_argument("--torch-pool", type=int, help="time so many networks, and scale to the population")
    parser.add_argument("--jax-python", default=sys.executable, help="a Python that has JAX")
    args = parser.parse_args()
    if not 1 <= args.cores <= len(available):
        parser.error(f"--cores is {args.cores}, want 1 to {len(available)}")
    os.sched_setaffinity(0, available[: args.cores])
    changes = {key: getattr(args, key) for key in ("network", "shape", "examples", "steps", "algorithm") if getattr(args, key)}

    print(ROW.format("case", "examples", "cores", "peer", "peer ms", "msnsweep ms", "ratio", "peer MB", "msnsweep MB"))
    for name in args.cases:
        case = replace(CASES[name], **changes)
        ours = time_msnsweep(case, args)
        theirs = time_jax(case, args) if case.peer == "JAX" else time_torch(case, ours.detail, args)
        figures = f"{1000 * theirs.seconds:.2f}", f"{1000 * ours.seconds:.2f}", f"{theirs.seconds / ours.seconds:.2f}"
        memory = "-" if args.torch_pool else f"{theirs.megabytes:.0f}", f"{ours.megabytes:.0f}"
        print(ROW.format(name, case.examples, args.cores, f"{case.peer} {theirs.detail}", *figures, *memory), flush=True)
    if args.torch_pool:
        print(f"PyTorch's times are scaled from {args.torch_pool} networks.")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Time PyTorch scoring one pool of networks: the baseline for msnsweep's engines.

Prints one JSON line per strategy, then the fastest. Seconds are the median for
one pass of every candidate over every image, loss included. No optimizer work
is counted, which favours PyTorch.

    torch_baseline.py --net small --device cpu --threads 2
    torch_baseline.py --net paper --device cuda --compile
    torch_baseline.py --shape 20 --module 'nn.Sequential(nn.Linear(20, 64), nn.Tanh(), nn.Linear(64, 3))'
"""

import argparse
import copy
import itertools
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap

Pass = Callable[[], Tensor]


def paper() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 32, 3), nn.PReLU(),
        nn.Conv2d(32, 64, 3), nn.PReLU(), nn.MaxPool2d(2),
        nn.Conv2d(64, 128, 3, padding=1), nn.PReLU(),
        nn.Conv2d(128, 128, 5), nn.PReLU(),
        nn.Flatten(), nn.Linear(8192, 512), nn.PReLU(), nn.Linear(512, 10),
    )  # fmt: skip


def small() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 10, 5), nn.MaxPool2d(2), nn.PReLU(),
        nn.Conv2d(10, 20, 5), nn.MaxPool2d(2), nn.PReLU(),
        nn.Flatten(), nn.Linear(320, 50), nn.PReLU(), nn.Linear(50, 10),
    )  # fmt: skip


NETWORKS = {"paper": paper, "small": small}


@dataclass
class Work:
    pool: list[nn.Module]
    images: Tensor
    # The classes, or a regression's targets.
    labels: Tensor
    # The examples that go through a network at once; 0 leaves that to the strategy.
    chunk: int

    def chunks(self, on_cpu: int, on_gpu: int) -> list[tuple[Tensor, Tensor]]:
        size = self.chunk or (on_gpu if self.images.is_cuda else on_cpu)
        return list(zip(torch.split(self.images, size), torch.split(self.labels, size), strict=True))

    def score(self, weights: dict[str, Tensor], images: Tensor, labels: Tensor) -> Tensor:
        return loss(functional_call(self.pool[0], weights, (images,)), labels)


def loss(outputs: Tensor, labels: Tensor) -> Tensor:
    function = nn.functional.mse_loss if labels.is_floating_point() else nn.functional.cross_entropy
    return function(outputs.float(), labels, reduction="sum")


def one_by_one(work: Work, layout: torch.memory_format, compiled: bool = False) -> Pass:
    pool = [copy.deepcopy(net).to(memory_format=layout) for net in work.pool]  # type: ignore[call-overload, unused-ignore]
    weights: list[dict[str, Tensor]] = [dict(net.named_parameters()) for net in pool]
    chunks = [(x.clone(memory_format=layout), y) for x, y in work.chunks(100, len(work.images))]
    score = torch.compile(work.score) if compiled else work.score

    def total(w: dict[str, Tensor]) -> Tensor:
        first, *others = (score(w, x, y) for x, y in chunks)
        return sum(others, first)

    return lambda: torch.stack([total(w) for w in weights])


def vectorized(work: Work) -> Pass:
    weights, _ = stack_module_state(work.pool)
    score = vmap(work.score, in_dims=(0, None, None))
    chunks = work.chunks(20, 250)
    return lambda: torch.stack([score(weights, x, y) for x, y in chunks]).sum(0)


def modules(work: Work) -> Pass:
    """Call each module as it is, which spares a small network the cost of swapping its weights."""
    chunks = work.chunks(len(work.images), len(work.images))
    return lambda: torch.stack([loss(net(x), y) for net in work.pool for x, y in chunks]).view(len(work.pool), -1).sum(1)


def batched_products(work: Work) -> Pass:
    """Run a network of dense layers as one batched product for each, with the examples as columns."""
    stacked, _ = stack_module_state(work.pool)
    chunks = [(x.flatten(1).T.contiguous(), y.movedim(0, -1)) for x, y in work.chunks(len(work.images), len(work.images))]

    def score(x: Tensor, labels: Tensor) -> Tensor:
        x = x.expand(len(work.pool), -1, -1)
        for name, layer in work.pool[0].named_children():
            if isinstance(layer, nn.Linear):
                x = torch.baddbmm(stacked[f"{name}.bias"][..., None], stacked[f"{name}.weight"], x)
            elif isinstance(layer, nn.PReLU):
                x = torch.prelu(x.flatten(1)[None], stacked[f"{name}.weight"].flatten()).view_as(x)
            elif not isinstance(layer, nn.Flatten):
                x = IN_PLACE[type(layer)](x)
        if labels.is_floating_point():
            return (x.float() - labels).square().sum((1, 2))
        return nn.functional.cross_entropy(x.float(), labels.expand(len(x), -1), reduction="none").sum(1)

    return lambda: torch.stack([score(x, y) for x, y in chunks]).sum(0)


IN_PLACE: dict[type, Callable[[Tensor], Tensor]] = {nn.ReLU: torch.relu_, nn.Tanh: torch.tanh_, nn.Sigmoid: torch.sigmoid_}
STRATEGIES: dict[str, Callable[[Work], Pass]] = {
    "nchw": lambda work: one_by_one(work, torch.contiguous_format),
    "channels-last": lambda work: one_by_one(work, torch.channels_last),
    "vmap": vectorized,
    "loop": modules,
    "bmm": batched_products,
    "compiled": lambda work: one_by_one(work, torch.channels_last, compiled=True),
}
EAGER = [name for name in STRATEGIES if name != "compiled"]
FOR_IMAGES, FOR_VECTORS = ["nchw", "channels-last", "vmap"], ["loop", "vmap", "bmm"]


def median_seconds(run: Pass, repeats: int) -> float:
    run().cpu()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run().cpu()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--net", choices=NETWORKS, default="small")
    parser.add_argument("--module", help="a Python expression over torch.nn, as in saved weights, in place of --net")
    parser.add_argument("--shape", type=int, nargs="+", default=[1, 28, 28], help="of one input")
    parser.add_argument("--task", choices=["classify", "regress"], default="classify")
    parser.add_argument("--chunks", type=int, nargs="+", default=[0], help="examples at once to try (0: the strategy's own)")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--pool", type=int, default=50)
    parser.add_argument("--images", type=int, default=2000)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--strategies", nargs="+", choices=EAGER, help="default: those that suit the network")
    parser.add_argument("--compile", action="store_true", help="also try torch.compile")
    args = parser.parse_args()

    torch.set_num_threads(args.threads)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    dtype = torch.half if args.device == "cuda" else torch.float
    pool = [eval(args.module, {"nn": nn}) if args.module else NETWORKS[args.net]() for _ in range(args.pool)]
    pool = [net.to(args.device, dtype) for net in pool]
    images = torch.rand(args.images, *args.shape, device=args.device, dtype=dtype)
    outputs = pool[0](images[:1]).shape[1]
    if args.task == "regress":
        labels = torch.randn(args.images, outputs, device=args.device)
    else:
        labels = torch.randint(outputs, (args.images,), device=args.device)
    has_windows = any(isinstance(layer, nn.Conv2d | nn.MaxPool2d) for layer in pool[0].children())
    strategies = args.strategies or (FOR_IMAGES if has_windows else FOR_VECTORS)

    rows: list[dict[str, Any]] = []
    for name, chunk in itertools.product(strategies + ["compiled"] * args.compile, args.chunks):
        seconds = median_seconds(STRATEGIES[name](Work(pool, images, labels, chunk)), args.repeats)
        rows.append({
            "net": args.module or args.net,
            "parameters": sum(p.numel() for p in pool[0].parameters()),
            "strategy": name,
            "chunk": chunk,
            "seconds": round(seconds, 6),
            "images_per_second": round(args.pool * args.images / seconds),
        })  # fmt: skip
        print(json.dumps(rows[-1]), flush=True)
    print(json.dumps({"fastest": min(rows, key=lambda row: row["seconds"])}))


if __name__ == "__main__":
    main()

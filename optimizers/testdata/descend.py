"""Answer a JSON list of settings with the weights after each of PyTorch's steps down a rippled slope."""

import json
import sys
from typing import Any

import torch
from torch import optim
from torch.optim import lr_scheduler


def new_optimizer(weights: torch.Tensor, name: str, params: dict[str, Any]) -> optim.Optimizer:
    if name == "sgd":
        return optim.SGD([weights], lr=params.get("lr", 0.01), momentum=params.get("momentum", 0.9))
    settings = {key: params[key] for key in ("lr", "weight_decay") if key in params}
    if "epsilon" in params:
        settings |= {"eps": params["epsilon"], "betas": (float(params["beta1"]), params["beta2"])}
    return (optim.AdamW if "weight_decay" in params else optim.Adam)([weights], **settings)


def new_scheduler(optimizer: optim.Optimizer, params: dict[str, Any], steps: int) -> lr_scheduler.LRScheduler:
    decay = params.get("decay", 1)
    if params.get("schedule") == "cosine":
        return lr_scheduler.CosineAnnealingLR(optimizer, steps, decay * params["lr"])
    if params.get("schedule") == "linear":
        return lr_scheduler.LinearLR(optimizer, 1, decay, steps)
    return lr_scheduler.ExponentialLR(optimizer, decay ** (1 / steps))


def descend(case: dict[str, Any]) -> list[list[float]]:
    weights = torch.tensor(case["Start"], dtype=torch.float64, requires_grad=True)
    scales = 10.0 ** -(torch.arange(len(weights), dtype=torch.float64) % 10)
    optimizer = new_optimizer(weights, case["Name"], case["Params"])
    scheduler = new_scheduler(optimizer, case["Params"], case["Steps"])
    path = []
    for update in range(case["Steps"]):
        weights.grad = scales * (weights.detach() + torch.sin(torch.arange(len(weights)).double() + update))
        optimizer.step()
        scheduler.step()
        path.append(weights.tolist())
    return path


json.dump([descend(case) for case in json.load(sys.stdin)], sys.stdout)

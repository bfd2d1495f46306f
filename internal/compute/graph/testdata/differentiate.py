"""Answer a JSON list of networks and examples with PyTorch's outputs, mean losses and summed losses' gradients."""

import json
import sys
from typing import Any

import torch
from torch import nn


def differentiate(case: dict[str, Any]) -> dict[str, Any]:
    net = eval(case["Module"], {"nn": nn}).double()
    nn.utils.vector_to_parameters(torch.tensor(case["Weights"]).double(), net.parameters())
    outputs = net(torch.tensor(case["Inputs"]).double().reshape(-1, *case["Shape"]))
    if case["Labels"]:
        loss = nn.functional.cross_entropy(outputs, torch.tensor(case["Labels"]))
    else:
        loss = nn.functional.mse_loss(outputs, torch.tensor(case["Targets"]).double().reshape(outputs.shape))
    torch.autograd.backward(loss * len(outputs))
    gradient = torch.cat([p.grad.flatten() for p in net.parameters()])
    return {"Outputs": outputs.flatten().tolist(), "Loss": loss.item(), "Gradient": gradient.tolist()}


torch.set_num_threads(1)
json.dump([differentiate(case) for case in json.load(sys.stdin)], sys.stdout)

"""Answer a JSON list of networks and examples with PyTorch's outputs and gradients."""

import base64
import json
import sys
from typing import Any

import torch
from torch import nn


def differentiate(case: dict[str, Any]) -> dict[str, list[float]]:
    net = eval(case["Module"], {"nn": nn}).double()
    nn.utils.vector_to_parameters(torch.tensor(case["Weights"]).double(), net.parameters())
    outputs = net(torch.tensor(case["Inputs"]).double().reshape(-1, *case["Shape"]))
    labels = torch.tensor(list(base64.b64decode(case["Labels"])))
    torch.autograd.backward(nn.functional.cross_entropy(outputs, labels, reduction="sum"))
    gradient = torch.cat([p.grad.flatten() for p in net.parameters()])
    return {"Outputs": outputs.flatten().tolist(), "Gradient": gradient.tolist()}


torch.set_num_threads(1)
json.dump([differentiate(case) for case in json.load(sys.stdin)], sys.stdout)

"""Load saved weights into PyTorch, and report their accuracy and loss on MNIST."""

import gzip
import json
import sys
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import nn


def read(name: str, header: int) -> torch.Tensor:
    data = gzip.decompress(Path(request["Data"], name + "-ubyte.gz").read_bytes())
    return torch.frombuffer(bytearray(data), dtype=torch.uint8, offset=header)


def outputs(images: torch.Tensor) -> torch.Tensor:
    return torch.cat([small(chunk / 255) for chunk in torch.split(images, 250)])


request = json.load(sys.stdin)
torch.set_num_threads(1)
torch.set_grad_enabled(False)

small = nn.Sequential(
    nn.Conv2d(1, 10, 5), nn.MaxPool2d(2), nn.PReLU(),
    nn.Conv2d(10, 20, 5), nn.MaxPool2d(2), nn.PReLU(),
    nn.Flatten(), nn.Linear(320, 50), nn.PReLU(), nn.Linear(50, 10),
)
small.load_state_dict(load_file(request["Small"]))
for path in request["Others"]:
    with safe_open(path, "pt") as file:  # type: ignore[no-untyped-call, unused-ignore]
        module = eval(file.metadata()["module"], {"nn": nn})
    module.load_state_dict(load_file(path))
    assert module(torch.zeros(3, 1, 28, 28)).shape == (3, 10)

guesses = outputs(read("t10k-images-idx3", 16).reshape(-1, 1, 28, 28)).argmax(1)
picked = request["Picked"]
logits = outputs(read("train-images-idx3", 16).reshape(-1, 1, 28, 28)[picked])
json.dump({
    "Accuracy": (guesses == read("t10k-labels-idx1", 8)).double().mean().item(),
    "Loss": nn.functional.cross_entropy(logits, read("train-labels-idx1", 8)[picked].long()).item(),
}, sys.stdout)

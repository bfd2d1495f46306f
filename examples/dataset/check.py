"""Print the loss of saved weights on the rows of a table that they were trained on: check.py WEIGHTS TABLE."""

import base64
import csv
import json
import sys

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import nn

weights, table = sys.argv[1:]
with safe_open(weights, "pt") as file:  # type: ignore[no-untyped-call, unused-ignore]
    metadata = file.metadata()
encoding = json.loads(metadata["encoding"])
net = eval(metadata["module"], {"nn": nn})
net.load_state_dict(load_file(weights))

used = np.unpackbits(np.frombuffer(base64.b64decode(metadata["training_rows"]), np.uint8))
with open(table, newline="") as text:
    rows = [row for row, bit in zip(csv.DictReader(text), used) if bit]


def inputs(row: dict[str, str]) -> list[float]:
    values: list[float] = []
    for column in encoding["columns"]:
        cell = row[column["name"]]
        if "categories" in column:
            values += [float(cell == category) for category in column["categories"]]
        else:
            values.append((float(cell) - column["mean"]) / column["scale"])
    return values


outputs = net(torch.tensor([inputs(row) for row in rows]).reshape(-1, *encoding["shape"]))
if "classes" in encoding:
    labels = [encoding["classes"].index(row[encoding["predicted"][0]]) for row in rows]
    print(nn.functional.cross_entropy(outputs, torch.tensor(labels)).item())
else:
    scalings = list(zip(encoding["predicted"], encoding["targets"]))
    targets = [[(float(row[name]) - s["mean"]) / s["scale"] for name, s in scalings] for row in rows]
    print(nn.functional.mse_loss(outputs, torch.tensor(targets)).item())

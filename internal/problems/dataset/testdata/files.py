"""Save the same data in every way that NumPy, pyarrow and PyTorch offer."""

import json
import os
import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import torch
from safetensors.torch import save_file
from torch import nn

os.chdir(json.load(sys.stdin))
rng = np.random.default_rng(0)

x = rng.integers(0, 100, (30, 3, 5, 6))
y = np.arange(30) % 3
np.savez("plain.npz", x=x.astype("f4"), y=y)
np.savez_compressed("same-compressed.npz", x=x.astype("f2"), y=y.astype("u1")[:, None])
np.savez("same-big-endian.npz", X=x.astype(">i2"), Y=y.astype(">f8"))
np.savez("same-fortran.npz", x=np.asfortranarray(x), y=np.asfortranarray(np.eye(3, dtype=bool)[y]))
np.savez("same-channels-last.npz", x=x.transpose(0, 2, 3, 1).astype("f8"), y=np.array(["a", "b", "é"])[y])
np.savez("keras.npz", x_train=x.astype("u1"), y_train=y, x_test=x[:4].astype("u1"), y_test=y[:4])
np.savez("parts.npz", train_images=x, train_labels=y, X_valid=x[:5], y_valid=y[:5], x_test=x[:2], y_test=y[:2])
np.savez("letters.npz", x=np.ones((78, 2)), y=np.arange(78) % 26 + 1)
signals = np.arange(30.0 * 3 * 20).reshape(30, 3, 20)
np.savez("signals.npz", x=signals, y=y)
np.savez("signals-last.npz", x=signals.transpose(0, 2, 1), y=y)
np.savez("pickled.npz", x=x, y=y.astype(object))
np.savez("unnamed.npz", x, y)
np.savez("short.npz", x=x, y=y[1:])
np.savez("nan.npz", x=np.where(np.arange(30)[:, None] == 7, np.nan, np.ones((30, 2))), y=y)

columns = {
    "a": rng.integers(-9, 9, 30).astype("i1"), "b": rng.normal(size=30), "flag": rng.random(30) < 0.5,
    "town": pa.array(rng.choice(["Oslo", "Köln"], 30)).dictionary_encode(), "y": y,
}
pyarrow.csv.write_csv(pa.table(columns), "table.csv")
pq.write_table(pa.table(columns | {"__index_level_0__": np.arange(30)}), "table.parquet", row_group_size=7)
pq.write_table(pa.table(columns | {"b": [None if row == 11 else 1.5 for row in range(30)]}), "null.parquet")
pq.write_table(pa.table(columns | {"b": [[1.0]] * 30}), "lists.parquet")

torch.manual_seed(0)
conv, slope, first, last = nn.Conv2d(3, 2, 3), nn.PReLU(), nn.Linear(24, 4, bias=False), nn.Linear(4, 3)
net = nn.Sequential(conv, slope, nn.Flatten(), nn.Dropout(), first, nn.Tanh(), last).eval()
for parameter in net.parameters():
    parameter.data = parameter.data.bfloat16().half().float()  # exact in every dtype
for name, dtype in {"f16": torch.half, "bf16": torch.bfloat16, "f32": torch.float, "f64": torch.double}.items():
    save_file({key: tensor.to(dtype) for key, tensor in net.state_dict().items()}, f"start-{name}.safetensors")
named = nn.ModuleDict({"stem": conv, "bend": slope, "middle": first, "head": last})
save_file(named.state_dict(), "start-named.safetensors")
twins = nn.ModuleDict({"enter": nn.Linear(90, 3), "left": nn.Linear(3, 3), "right": nn.Linear(3, 3)})
save_file(twins.state_dict(), "twins.safetensors")
torch.save(net.state_dict(), "pickled.pt")
json.dump(nn.functional.cross_entropy(net(torch.tensor(x).float()), torch.tensor(y)).item(), sys.stdout)

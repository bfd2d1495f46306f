"""Adds columns of many types to the batches b, c and d, or checks that they are there.

The values follow from a row's key, so both steps can work them out.
"""

import datetime
import decimal
import glob
import sys
import uuid
import zlib
from collections.abc import Callable
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

START = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
POINT = pa.struct([("a", pa.list_(pa.string())), pa.field("b", pa.int8(), False)])
ARROW: dict[str, tuple[Any, Callable[[int], Any]]] = {
    "flag": (pa.bool_(), lambda n: n % 2 == 0),
    "small": (pa.int8(), lambda n: n % 200 - 100),
    "unsigned": (pa.uint64(), lambda n: 2**64 - 1 - n if n % 2 else n),
    "single": (pa.float32(), lambda n: n % 1000 / 8),
    "infinite": (pa.float64(), lambda n: float("inf")),
    "note": (pa.string(), lambda n: "é" * (n % 5) + str(n)),
    "large": (pa.large_string(), str),
    "bytes": (pa.binary(), lambda n: bytes([n % 256]) * (n % 3)),
    "fixed": (pa.binary(4), lambda n: n.to_bytes(4)),
    "id": (pa.uuid(), lambda n: uuid.UUID(int=n).bytes),
    "category": (pa.dictionary(pa.int32(), pa.string()), lambda n: "xyz"[n % 3]),
    "money": (pa.decimal128(20, 3), lambda n: decimal.Decimal(-n) / 1000),
    "day": (pa.date32(), lambda n: (START + datetime.timedelta(n % 999)).date()),
    "when": (pa.timestamp("ms", "Asia/Tokyo"), lambda n: n),
    "naive": (pa.timestamp("ns"), lambda n: 1000 * n),
    "span": (pa.duration("s"), lambda n: n),
    "list": (pa.list_(pa.float64()), lambda n: [1.5, None, n][: n % 4]),
    "pair": (pa.list_(pa.int64(), 2), lambda n: [n, -n]),
    "nested": (pa.list_(pa.list_(pa.int32())), lambda n: [[], None, [n % 9]][: n % 4]),
    "point": (POINT, lambda n: {"a": [str(n)] * (n % 3), "b": n % 7}),
    "map": (pa.map_(pa.string(), pa.int64()), lambda n: [("k", n), ("l", None)]),
    "nothing": (pa.null(), lambda n: None),
}
DUCKDB = {
    "wait": "to_seconds(n % 1000)",
    "token": "md5(n::text)::uuid",
    "document": "json_object('n', n)",
    "clock": "time '01:02:03' + to_seconds(n % 1000)",
    "count": "n::uinteger",
}


def number(row: dict[str, Any]) -> int:
    return zlib.crc32(f"{row['run_id']} {row.get('step')}".encode())


def column(name: str, numbers: list[int | None]) -> Any:
    kind, value = ARROW[name]
    # Arrow cannot read a null in a list of fixed size.
    never_null = name == "pair"
    values = [
        None if n is None or n % 11 == 0 and not never_null else value(n)
        for n in numbers
    ]
    return pa.array(values, kind)


def read(path: str) -> tuple[Any, list[Any]]:
    table = pq.read_table(path)
    return table, [number(row) for row in table.to_pylist()]


def add(kind: str) -> None:
    table, numbers = read(f"{kind}/b.parquet")
    for name in ARROW:
        table = table.append_column(name, column(name, numbers))
    table = table.append_column(pa.field("required", pa.int64(), False), [numbers])
    table = table.replace_schema_metadata({"lab": "ours"})
    pq.write_table(table, f"{kind}/b.parquet", row_group_size=1300, data_page_size=500)

    table, numbers = read(f"{kind}/c.parquet")
    table = table.append_column("n", [numbers])
    added = ", ".join(f"{value} as {name}" for name, value in DUCKDB.items())
    rows = f"select * exclude n, {added}, n as required from table_c order by n"
    duckdb.register("table_c", table)
    duckdb.sql(f"copy ({rows}) to '{kind}/c.parquet'")

    table, numbers = read(f"{kind}/d.parquet")
    table = table.append_column("note", [numbers])  # the name is b's, the type is not
    table = table.replace_schema_metadata({"lab": "theirs"})
    pq.write_table(table, f"{kind}/d.parquet", data_page_version="2.0")


def check(kind: str) -> None:
    (path,) = glob.glob(f"{kind}/*.parquet")
    table, numbers = read(path)
    seeds = [int(run.split("-")[1]) for run in table["run_id"].to_pylist()]

    def within(start: int, end: int) -> list[int | None]:
        return [n if start <= seed < end else None for n, seed in zip(numbers, seeds)]

    for name in ARROW:
        got, want = table[name], column(name, within(400, 850))
        kept = pa.list_(pa.int64()) if name == "pair" else want.type
        assert got.type == kept, (name, got.type)
        assert got.to_pylist() == want.to_pylist(), name
    assert table["required"].to_pylist() == within(400, 1250)
    assert table["note_2"].to_pylist() == within(1200, 1650)
    metadata = table.schema.metadata
    assert (metadata[b"lab"], metadata[b"lab_2"]) == (b"ours", b"theirs"), metadata

    keys = pa.table({"n": pa.array(within(800, 1250), pa.int64())})
    duckdb.register("keys", keys)
    for name, value in DUCKDB.items():
        expected = f"case when n is not null then {value} end"
        same = f"{name} is not distinct from {expected}"
        same += f" and typeof({name}) = typeof({value})"
        query = f"select bool_and({same}) from '{path}' positional join keys"
        assert duckdb.sql(query).fetchone() == (True,), name
    # Wrong statistics would make DuckDB skip these rows.
    large = sum(n is not None and n > 2**63 for n in table["unsigned"].to_pylist())
    query = f"select count(*) from '{path}' where unsigned > {2**63}"
    assert large > 0 and duckdb.sql(query).fetchone() == (large,)


for folder in ("runs", "traces"):
    {"add": add, "check": check}[sys.argv[1]](folder)

"""Writes one batch as Parquet, in the types that each loader picks: `rewrite.py BATCH_ID`."""

import sys
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl

name = f"{sys.argv[1]}.parquet"
raw, exported = f"batches/{sys.argv[1]}.jsonl", f"dataset/data/{name}"
writers = {
    "pandas-guessing": pd.read_json(raw, lines=True, precise_float=True).to_parquet,
    "pandas-plain": pd.read_json(raw, lines=True, precise_float=True, dtype=False, convert_dates=False).to_parquet,
    "pandas-categories": pd.read_parquet(exported).astype({"model": "category"}).to_parquet,
    "polars-raw": pl.read_ndjson(raw).write_parquet,
    "polars-reversed": pl.read_parquet(exported).select(pl.all().reverse()).write_parquet,
    "duckdb": duckdb.read_json(raw).write_parquet,
}
for folder, write in writers.items():
    Path("rewritten", folder).mkdir(parents=True)
    write(f"rewritten/{folder}/{name}")

"""Saves the same two operations in each way that pandas and polars have, into the current folder."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl

Path("same").mkdir()
rows = [
    {"operation": "What is 347 × 82?", "result": 28454.0, "tags": {"x": 347}},
    {"operation": " 1 / 10 =", "result": 0.1, "tags": {"x": 1}},
]

frame = pd.DataFrame(rows, index=[3, 8])
frame.to_parquet("same/pandas.parquet")
frame.astype({"operation": "category", "result": "float32"}).to_parquet("same/category.parquet", compression="gzip")
frame.to_csv("same/pandas.csv")
frame.to_csv("same/german.csv", sep=";", decimal=",", encoding="cp1252")
pd.json_normalize(rows).to_excel("same/pandas.xlsx")
frame.to_json("same/pandas.jsonl", orient="records", lines=True)
for orient in ["columns", "records", "index"]:
    frame.to_json(f"same/{orient}.json", orient=orient)
frame.to_json("same/table.json", orient="table", index=False)

frame = pl.DataFrame(rows)
frame.write_parquet("same/polars.parquet")
frame.cast({"result": pl.Decimal(20, 4)}).write_parquet("same/decimal.parquet", compression="lz4")
frame.cast({"result": pl.String, "operation": pl.Categorical}).write_parquet("same/text.parquet")
frame.write_json("same/polars.json")
frame.write_ndjson("same/polars.jsonl")
frame.unnest("tags").write_csv("same/polars.tsv", separator="\t")

pd.DataFrame({"operation": ["2^100"], "result": [Decimal(2**100)]}).to_parquet("long.parquet")
dates = pd.DataFrame({"operation": ["1/3"], "result": [date(2026, 1, 3)]})
dates.to_excel("dates.xlsx", index=False)
dates.to_parquet("dates.parquet")

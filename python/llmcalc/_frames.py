"""A data frame as a Parquet file that the program can read, with every number exact."""

import datetime
import enum
import json
import math
import numbers
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ._program import Error

# What pyarrow raises for a value or a type that it cannot take.
UNFIT = (pa.ArrowException, OverflowError, TypeError, ValueError)


def write(frame: Any, file: Path) -> None:
    """Writes a frame of pandas or polars, an Arrow table, or a dict of columns."""
    names, columns = [], []
    for name, column in _columns(frame):
        try:
            columns.append(_array(column))
        except UNFIT as cause:
            raise Error(
                f'the column "{name}" cannot be read ({cause}); make it text or numbers, or drop it', 2
            ) from None
        names.append(str(name))
    try:
        pq.write_table(pa.table(columns, names=names), file)
    except UNFIT as cause:
        raise Error(f"the questions make no table ({cause}); give columns of one length", 2) from None


def _columns(frame: Any) -> list[tuple[object, Any]]:
    if isinstance(frame, Mapping) or hasattr(frame, "select_dtypes"):
        return list(frame.items())
    if hasattr(frame, "get_columns"):
        return [(column.name, column) for column in frame.get_columns()]
    try:
        table = pa.table(frame)
    except UNFIT:
        cure = "collect() it" if hasattr(frame, "collect") else "give a file's path, a data frame or an Arrow table"
        raise Error(f"the questions are a {type(frame).__name__}, which is no table; {cure}", 2) from None
    return list(zip(table.column_names, table.columns, strict=True))


def _array(column: Any) -> Any:
    """The column with its own type where Parquet has that, and otherwise made anew from its values."""
    # Arrow would guess at a column of objects, and round its long numbers.
    if not isinstance(column, list | tuple) and str(getattr(column, "dtype", "")).lower() != "object":
        try:
            array = _as_arrow(column)
            if _is_plain(array.type):
                return array
        except UNFIT:
            pass
    values = [_plain(value) for value in _values(column)]
    if len({type(value) for value in values if value is not None}) <= 1:
        try:
            array = pa.array(values)
            if _is_plain(array.type):
                return array
        except UNFIT:
            pass
    return pa.array([_text(value) for value in values], pa.large_string())


def _as_arrow(column: Any) -> Any:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    return column.to_arrow() if hasattr(column, "to_arrow") else pa.array(column)


def _is_plain(kind: Any) -> bool:
    if pa.types.is_struct(kind) or pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return kind.num_fields > 0 and all(_is_plain(kind.field(at).type) for at in range(kind.num_fields))
    kinds = ["null", "boolean", "integer", "floating", "decimal", "string", "large_string", "temporal"]
    return any(getattr(pa.types, f"is_{name}")(kind) for name in kinds)


def _values(column: Any) -> Any:
    if hasattr(column, "isna"):
        if hasattr(column, "cat"):
            # Beside a missing value, pandas would turn the bounds of (0, 2] into floats.
            categories = list(column.cat.categories)
            return [categories[code] if code >= 0 else None for code in column.cat.codes]
        return [None if is_missing else value for value, is_missing in zip(column, column.isna(), strict=True)]
    if hasattr(column, "to_list"):
        return column.to_list()
    return column.to_pylist() if hasattr(column, "to_pylist") else column


def _plain(value: Any) -> Any:
    """`value` in a type that Arrow has. Any other number becomes text, which is exact."""
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float | Decimal) and math.isnan(value):
        return None
    if value is None or isinstance(value, bool | float | str | datetime.date | datetime.time | datetime.timedelta):
        return value
    if isinstance(value, int):
        # Python refuses to spell an int of more than 4,300 digits, but not a Decimal.
        return value if abs(value) < 2**63 else str(Decimal(value))
    if isinstance(value, numbers.Rational):
        return f"{_plain(value.numerator)}/{_plain(value.denominator)}".removesuffix("/1")
    if isinstance(value, Mapping):
        return {str(name): _plain(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes) or str(value) == object.__repr__(value):
        raise TypeError(f"it holds a value of the type {type(value).__name__}")
    return str(value)


def _text(value: object) -> str | None:
    if isinstance(value, bool | dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)

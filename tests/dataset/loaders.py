"""Runs the Python snippets of a docs page and of an export's card, and checks what they load.

The current folder holds `batches/` and their export, `dataset/`.
"""

import contextlib
import json
import re
import sys
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa


def snippets(path):
    return re.findall(
        r"^```python\n(.*?)^```$",
        Path(path).read_text("utf-8"),
        re.MULTILINE | re.DOTALL,
    )


def run(snippet):
    names = {}
    with contextlib.redirect_stdout(sys.stderr):
        exec(snippet, names)  # noqa: S102
    return names


def as_arrow(rows):
    if isinstance(rows, pd.DataFrame):
        return pa.Table.from_pandas(rows, preserve_index=False)
    if hasattr(rows, "to_arrow_table"):
        return rows.to_arrow_table()
    if hasattr(rows, "to_arrow"):
        return rows.to_arrow()
    return rows.data.table


def key(row):
    return row["batch_id"], row["experiment_id"]


def check_type(field, exported, is_pandas):
    if field.name == "timestamp":
        assert not exported or (pa.types.is_timestamp(field.type) and field.type.unit in ("ms", "us") and field.type.tz)
    elif field.name.endswith("_tokens"):
        assert field.type == pa.int64() or (is_pandas and field.type == pa.float64())
    elif field.name.endswith(("_result", "difference", "_seconds", "_cost")):
        assert field.type == pa.float64() or (not exported and field.type == pa.int64())
    else:
        assert field.type in (pa.string(), pa.large_string(), pa.string_view())


def check(rows, records, exported):
    table = as_arrow(rows)
    assert table.column_names == list(records[0])
    for field in table.schema:
        with note(field):
            check_type(field, exported, isinstance(rows, pd.DataFrame))
    # Python has no zone database on some systems, and UTC needs none.
    times = table["timestamp"].cast(pa.timestamp("us", "+00:00"))
    table = table.set_column(2, "timestamp", times)
    for row, record in zip(sorted(table.to_pylist(), key=key), records, strict=True):
        for name, value in record.items():
            if name == "timestamp":
                value = datetime.fromisoformat(value)
                assert value.utcoffset() == timedelta(0)
            elif isinstance(value, Decimal):
                value = float(value)
            assert row[name] == value, (key(record), name, row[name], value)


def check_details(details, records):
    for row, record in zip(sorted(details.to_list(), key=key), records, strict=True):
        assert key(row) == key(record)
        exact = row["llm_only_result_exact"]
        assert (exact and Decimal(exact)) == record["llm_only_result"]


@contextlib.contextmanager
def note(what):
    try:
        yield
    except Exception as error:
        error.add_note(str(what))
        raise


def main():
    lines = [line for path in Path("batches").glob("*.jsonl") for line in path.read_bytes().splitlines()]
    records = sorted((json.loads(line, parse_float=Decimal) for line in lines), key=key)
    documented = snippets(sys.argv[1])
    for snippet in documented:
        with note(snippet):
            check(run(snippet)["rows"], records, exported=".jsonl" not in snippet)

    with contextlib.chdir("dataset"):
        hub, frames, selection = map(run, snippets("README.md"))
        for rows in hub["observations"], frames["frame"], frames["relation"]:
            check(rows, records, exported=True)
        check_details(hub["details"], records)
    assert selection["answers"].error.dropna().isin(["truncated"]).all()
    counts = selection["answers"].groupby(["model", "mode", "setup_id"], dropna=False).size()
    answers = sorted([model, mode, int(count)] for (model, mode, _), count in counts.items())
    print(json.dumps({"snippets": len(documented), "rows": len(records), "answers": answers}))


main()

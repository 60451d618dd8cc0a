"""Measure how language models do arithmetic, alone and with a calculator.

Each function runs the `llmcalc` command of its name, and takes that command's flags as keywords:
`max_cost=2` is `--max-cost 2`, `logprobs=True` is `--logprobs`, and a list repeats its flag.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from . import _frames
from ._program import Error, Option, StrPath, call

__all__ = ["Error", "answers", "import_logs", "records", "report", "resume", "run", "study", "verify"]


class _Frame(Protocol):
    """A data frame of pandas or polars, or any other table that Arrow can take."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def run(questions: StrPath | _Frame | None = None, **options: Option) -> dict[str, Any]:
    """Asks models the `questions`, which are a file or a data frame, and appends a batch for each model.

    Returns what `llmcalc run --json` prints: under "batches", each one's "path", counts and cost.
    """
    with _file(questions) as file:
        return _json("run", [] if file is None else [file], options)


def resume(batch_id: str | None = None, **options: Option) -> dict[str, Any]:
    """Finishes one batch, or every unfinished one. Returns the same as `run`."""
    return _json("resume", [] if batch_id is None else [batch_id], options)


def study(name: StrPath, questions: StrPath | _Frame | None = None, **options: Option) -> dict[str, Any]:
    """Runs a built-in study, or the one in a TOML file, and returns its report. `questions` replace its own."""
    with _file(questions) as file:
        return _json("study", [name], {"operations": file, **options})


def import_logs(*logs: StrPath | _Frame, **options: Option) -> dict[str, Any]:
    """Makes batches of the `logs` of lm-eval or Inspect, or with `answer_field` of tables or data frames.

    Returns what `llmcalc import --json` prints: the "batches", and the "differences" from the tool's own verdicts.
    """
    with ExitStack() as stack:
        files = [stack.enter_context(_file(log)) for log in logs]
        return _json("import", [file for file in files if file is not None], options)


def report(*paths: StrPath, **options: Option) -> dict[str, Any]:
    """Scores the batches at `paths`, by default the folder "batches". Returns what `llmcalc report --json` prints."""
    return _json("report", list(paths), options)


def answers(*paths: StrPath, **options: Option) -> pa.Table:
    """A row for each answer in the batches at `paths`, with its verdict."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "answers.parquet")
        call("answers", list(paths), {**options, "out": file}, shows_notes=False)
        return _table(file)


def records(
    batches: StrPath = "batches",
    table: Literal["data", "details", "faulty_calculator/data", "faulty_calculator/details"] = "data",
) -> pa.Table:
    """The 28 fields of each record in the folder `batches`, or another `table` of its export."""
    with TemporaryDirectory() as folder:
        call("export", [], {"batches": batches, "out": folder, "include_unfinished": True}, shows_notes=False)
        files = sorted(Path(folder, table).glob("*.parquet"))
        if not files:
            raise Error(f'{os.fspath(batches)}: its batches have no rows for the table "{table}"', 2)
        return pa.concat_tables(map(_table, files))


def verify(text: str, question: str | None = None, tags: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
    """Checks the equations in `text`. Each has its "start" and "end" there, whether it "holds", and the "exact"
    value of its left side as a string. The `question` and its `tags` show the language and the base.
    """
    with TemporaryDirectory() as folder:
        file = Path(folder, "reply.jsonl")
        file.write_text(json.dumps({"answer": text, "question": question, "tags": dict(tags or {})}))
        equations: list[dict[str, Any]] = _json("verify", [file], {})["equations"]
        return equations


def _json(command: str, arguments: list[StrPath], options: dict[str, Option]) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(call(command, arguments, {**options, "json": True}))
    return result


def _table(file: Path) -> pa.Table:
    with pq.ParquetFile(file) as parquet:
        return parquet.read().replace_schema_metadata()


@contextmanager
def _file(questions: StrPath | _Frame | None) -> Iterator[StrPath | None]:
    """`questions` as a file. A batch keeps its own copy of them, so a temporary one will do."""
    if questions is None or isinstance(questions, str | os.PathLike):
        yield questions
        return
    with TemporaryDirectory() as folder:
        file = Path(folder, "questions.parquet")
        _frames.write(questions, file)
        yield file

"""The Python module. python.rs starts these, with a mock on which acme/large takes its time."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import llmcalc

SMALL = "acme/small"
SLOW_RUN = """
import asyncio, signal, threading, time, llmcalc, pyarrow as pa
from concurrent.futures import ThreadPoolExecutor
# A test that runs in the background inherits an ignored Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
rows = [{"question": f"What is {x} * 7?", "result": x * 7} for x in range(300)]
def run(**more):
    llmcalc.run(pa.Table.from_pylist(rows), model="acme/large", modes="llm-only", concurrency=2, **more)
"""
IN_A_THREAD = {
    "pool with a queue": """
with ThreadPoolExecutor(1) as pool:
    futures = [pool.submit(run), pool.submit(run, seed=1)]
    futures[0].result()
""",
    "pool left open": "pool = ThreadPoolExecutor(1); [f.result() for f in [pool.submit(run), pool.submit(run, seed=1)]]",
    "asyncio": "asyncio.run(asyncio.to_thread(run))",
    "plain thread": "threading.Thread(target=run).start(); time.sleep(600)",
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sums(count=4):
    rows = range(count)
    return {
        "question": [f"What is {x} + 5?" for x in rows],
        "answer": [x + 5 for x in rows],
        "even": [x % 2 == 0 for x in rows],
    }


def command(*words):
    return subprocess.run(["llmcalc", *words], capture_output=True, text=True, check=False)


def example_in(page):
    text = (Path(__file__).parents[2] / f"docs/{page}.md").read_text("utf-8")
    (example,) = re.findall(r"^```python\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    return example


@pytest.mark.parametrize("frame", [pd.DataFrame(sums(), index=[9, 3, 5, 1]), pl.DataFrame(sums())])
def test_a_frame_becomes_a_batch_whose_tables_load_in_one_call(frame):
    outcome = llmcalc.run(frame, model=[SMALL, "acme/large"], max_cost=1)
    assert [(batch["records"], batch["finished"]) for batch in outcome["batches"]] == [(4, True)] * 2
    answers = llmcalc.answers().to_pandas()
    assert list(answers.outcome) == ["right"] * 16
    assert {tuple(json.loads(tags)) for tags in answers.tags} == {("even",)}
    records = pl.from_arrow(llmcalc.records())
    first = json.loads(Path(outcome["batches"][0]["path"]).read_text().splitlines()[0])
    assert records.shape == (8, 28) and records.columns == list(first)
    assert "correct_result_exact" in llmcalc.records(table="details").column_names
    assert llmcalc.report(by="even") == json.loads(command("report", "--by", "even", "--json").stdout)


def test_the_manuals_example_runs():
    names = {}
    exec(example_in("python"), names)  # noqa: S102
    assert set(names["answers"]["outcome"]) == {"right"}


def test_the_manuals_lines_give_the_reports_accuracy(capsys):
    questions = sums()
    questions["answer"][0] = 99
    llmcalc.run(pd.DataFrame(questions), model=SMALL, modes="llm-only")
    command("answers", "--out", "answers.parquet")
    exec(example_in("reports"), {})  # noqa: S102
    assert re.search(r"acme/small +llm_only +0\.75\n", capsys.readouterr().out)


def test_long_numbers_and_fractions_in_pandas_stay_exact():
    long = 10**30 + 1
    frame = pd.DataFrame({"question": [f"What is {long} + 2?", "What is 1 / 3?"], "result": [long + 2, Fraction(1, 3)]})
    llmcalc.run(frame, model=SMALL, modes="llm-only")
    assert set(llmcalc.answers()["correct_result"].to_pylist()) == {str(long + 2), "1/3"}
    assert frame.result[1] == Fraction(1, 3)


def asked(frame):
    llmcalc.run(frame, model=SMALL, modes="llm-only")
    return sorted(llmcalc.answers().to_pylist(), key=lambda row: row["experiment_id"])


TWO = ["What is 1 + 5?", "What is 2 + 5?"]
LONG = 10**30 + 1


def with_column(name, column):
    frame = (
        pl.DataFrame if isinstance(column, pl.Series) else pa.table if isinstance(column, pa.Array) else pd.DataFrame
    )
    return frame({"question": TWO, "result": [6, 7], name: column})


@pytest.mark.parametrize(
    "column, tags",
    [
        (pl.Series(["a", None], dtype=pl.Categorical), ["a", None]),
        (pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"])), ["a", "b"]),
        (pl.Series([1, 5]).cut([2]), ["(-inf, 2]", "(2, inf]"]),
        # As in a file, a list is no tag.
        (pl.Series([["a"], ["b"]], dtype=pl.List(pl.Categorical)), [None, None]),
        (pl.Series([[1, 2], [3, 4]], dtype=pl.Array(pl.Int8, 2)), [None, None]),
        (pd.Series([[], [Fraction(1, 3)]]), [None, None]),
        (pd.cut([1, 5], [0, 2]), ["(0, 2]", None]),
        (pd.Categorical([3, None]), [3, None]),
        (pd.period_range("2026-01", periods=2, freq="M"), ["2026-01", "2026-02"]),
        (pd.arrays.SparseArray([0, 4]), [0, 4]),
        (pd.Series([1, "b"]), ["1", "b"]),
        (pa.array(["a", "b"]).dictionary_encode(), ["a", "b"]),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_a_column_of_any_type_is_read(column, tags):
    assert [json.loads(row["tags"]).get("kind") for row in asked(with_column("kind", column))] == tags


def test_a_struct_of_long_integers_gives_its_members_as_tags():
    column = pl.Series([{"n": 1}, {"n": LONG}], dtype=pl.Struct({"n": pl.Int128}))
    assert str(LONG) in asked(with_column("tags", column))[1]["tags"]


@pytest.mark.parametrize(
    "column, results",
    [
        (pl.Series([LONG, 7], dtype=pl.Int128), [LONG, 7]),
        (pl.Series([2**64 - 1, 7], dtype=pl.UInt64), [2**64 - 1, 7]),
        (pl.Series([Decimal(LONG), Decimal("0.25")]), [LONG, 0.25]),
        (pl.Series([LONG**2, Fraction(1, 3)], dtype=pl.Object), [LONG**2, "1/3"]),
        (pl.Series([0.1, 7], dtype=pl.Float32), [0.1, 7]),
        (pd.Series([2**53 + 1, 0.5], dtype=object), [2**53 + 1, 0.5]),
        (pd.Series([10**5000, Decimal("0.1")], dtype=object), ["1" + "0" * 5000, 0.1]),
        (pd.Categorical([LONG, 7]), [LONG, 7]),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_a_result_of_any_type_stays_exact(column, results):
    assert [row["correct_result"] for row in asked(with_column("result", column))] == [*map(str, results)]


@pytest.mark.parametrize(
    "questions, says",
    [
        (with_column("thing", pd.Series([object(), None])), 'the column "thing" cannot be read'),
        (with_column("raw", pl.Series([b"a", b"b"])), 'the column "raw" cannot be read'),
        (pl.LazyFrame(sums()), "a LazyFrame, which is no table; collect"),
        (TWO, "a list, which is no table"),
        ({"question": TWO, "result": [6]}, "columns of one length"),
        ({"question": "What is 1 + 5?", "result": 6}, 'the column "result" cannot be read'),
        (pd.DataFrame([["What is 1 + 5?", 6, 7]], columns=["question", "result", "result"]), "result"),
        (pd.DataFrame({"question": [], "result": []}), "no "),
    ],
    ids=lambda value: type(value).__name__,
)
def test_questions_that_make_no_table_are_an_error_of_ours(questions, says):
    with pytest.raises(llmcalc.Error, match=says) as caught:
        llmcalc.run(questions, model=SMALL)
    assert caught.value.exit_code == 2 and not Path("batches").exists()


@pytest.mark.parametrize(
    "function, options, name",
    [
        (llmcalc.run, {"model": []}, "model"),
        (llmcalc.run, {"model": pd.Series([]).unique()}, "model"),
        (llmcalc.run, {"model": SMALL, "tag": {"step": ()}}, "tag['step']"),
        (llmcalc.answers, {"where": {"level": []}}, "where['level']"),
        (llmcalc.answers, {"outcome": set()}, "outcome"),
        (llmcalc.report, {"by": pl.Series([])}, "by"),
    ],
)
def test_an_empty_list_is_refused(function, options, name):
    with pytest.raises(llmcalc.Error, match=re.escape(f"{name} is an empty list")):
        function(**options)


def test_a_column_serves_as_a_list():
    frame = pd.DataFrame(sums())
    llmcalc.run(frame, model=pl.Series([SMALL]), modes="llm-only")
    assert llmcalc.answers(where={"even": frame.even[:1].unique()}).num_rows == 2


def test_tags_become_flags_as_conditions_do(monkeypatch, tmp_path):
    echo = tmp_path / "llmcalc"
    echo.write_text(f"#!{sys.executable}\nimport json, sys; print(json.dumps(sys.argv[1:]))")
    echo.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    words = llmcalc.run(tag={"step": 2000, "ema": True})
    assert words == ["run", "--tag=step=2000", "--tag=ema=true", "--json", "--"]


def test_keywords_become_flags():
    Path("-q.csv").write_text("question,answer,even\nWhat is 1 + 1?,2,true\nWhat is 1 + 2?,3,false\n")
    options = {"thinking": False, "seed": -3, "stop": ["--", "x"], "extra_body": {"top_p": 0.5}, "new": False}
    llmcalc.run("-q.csv", model="acme/large", batches=Path("my batches"), provider=None, **options)
    (manifest,) = Path("my batches/.meta").glob("*/manifest.json")
    settings = json.loads(manifest.read_text())["settings"]
    assert all(settings[name] == options[name] for name in ["thinking", "seed", "stop", "extra_body"])
    chosen = llmcalc.answers("my batches", where={"even": True, "mode": ["llm_only"]}, outcome=["right", "wrong"])
    assert chosen["question"].to_pylist() == ["What is 1 + 1?"]
    assert llmcalc.answers("my batches", outcome="wrong").num_rows == 0


def test_context_fields_go_before_the_question():
    frame = pd.DataFrame({"question": ["What is 1 + 2?"], "answer": [3], "a": ["First."], "b": ["Second."]})
    llmcalc.run(frame, model=SMALL, modes="llm-only", context_field=["a", "b"])
    assert llmcalc.answers()["question"].to_pylist() == ["First.\n\nSecond.\n\nWhat is 1 + 2?"]


def test_a_study_returns_its_report_and_takes_a_frame():
    assert llmcalc.study("prompts", pd.DataFrame(sums(2)), model=SMALL) == llmcalc.report()
    assert set(llmcalc.answers()["question"].to_pylist()) == set(sums(2)["question"])


@pytest.mark.parametrize(
    "options, words",
    [({}, []), ({"max_costs": 1}, ["--max-costs=1"]), ({"temperature": 9}, ["--temperature=9"])],
)
def test_an_error_has_the_commands_own_message_and_code(options, words):
    with pytest.raises(llmcalc.Error) as caught:
        llmcalc.run("missing.csv", **options)
    failed = command("run", *words, "--json", "--", "missing.csv")
    assert (f"error: {caught.value}\n", caught.value.exit_code) == (failed.stderr, 2)


def test_a_table_without_rows_is_an_error():
    llmcalc.run(model=SMALL, limit=1)
    with pytest.raises(llmcalc.Error, match="no rows"):
        llmcalc.records(table="faulty_calculator/data")


def test_progress_is_redrawn_in_place_and_warnings_are_shown(capsys):
    questions = sums(20)
    questions["answer"][0] = 99
    llmcalc.run(pd.DataFrame(questions), model="acme/large", modes="llm-only", concurrency=1)
    shown = capsys.readouterr().err
    assert "warning: " in shown and "{" not in shown
    assert shown.endswith("\n") and shown.split("\r")[-1].strip() == "acme/large: 20/20"
    assert " a second" in shown.split("\r")[0]


def test_verbose_shows_the_trace_and_keeps_it_out_of_an_error(capsys):
    llmcalc.run(model=SMALL, limit=1, verbose=True)
    assert re.search(r"^[0-9.]+s llmcalc::http::trace: #\d POST http", capsys.readouterr().err, re.MULTILINE)
    with pytest.raises(llmcalc.Error) as caught:
        llmcalc.run(model="acme/smal", verbose=True)
    assert " GET " in capsys.readouterr().err and " GET " not in str(caught.value)


def started(script="run()"):
    words = [sys.executable, "-c", SLOW_RUN + script]
    python = subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while not any(file.stat().st_size for file in Path("batches").glob("*.jsonl")):
        assert python.poll() is None, python.stderr.read()
        time.sleep(0.01)
    return python


def test_an_interrupt_saves_the_calls_in_flight_and_a_resume_finishes():
    python = started()
    python.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt: interrupted\nEvery answer so far is saved" in python.communicate()[1]
    assert 0 < llmcalc.records().num_rows < 300
    llmcalc.resume(concurrency=100)
    assert llmcalc.answers()["outcome"].to_pylist() == ["right"] * 300


def assert_stopped_in_good_order(python):
    said = python.communicate(timeout=60)[1]
    (batch,) = json.loads(command("status", "--json").stdout)["batches"]
    assert 0 < batch["records"] < 300 and "waiting for the calls in flight" in said
    return said


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["at the terminal", "to Python alone"])
@pytest.mark.parametrize("script", IN_A_THREAD)
def test_an_interrupt_stops_a_run_in_any_thread_and_starts_no_other(script, send):
    python = started(IN_A_THREAD[script])
    send(python.pid, signal.SIGINT)
    assert_stopped_in_good_order(python)


def test_ctrl_c_that_the_main_thread_catches_is_raised_in_the_runs_thread_too():
    python = started("""
import sys
future = ThreadPoolExecutor().submit(run)
try:
    time.sleep(600)
except KeyboardInterrupt:
    pass
print(repr(future.exception()), file=sys.stderr)
""")
    os.killpg(python.pid, signal.SIGINT)
    assert "KeyboardInterrupt('interrupted" in assert_stopped_in_good_order(python)


def test_a_run_in_a_thread_returns_its_result():
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(llmcalc.run, model=SMALL, limit=2).result()
    assert outcome["batches"][0]["records"] == 2


def test_a_run_ends_when_python_is_killed():
    python = started()
    python.kill()
    python.communicate()
    # A resume is refused while the run holds the batch, and has nothing to do if the run went on to its end.
    while (resumed := command("resume", "--concurrency", "100", "--json")).returncode == 1:
        time.sleep(0.05)
    assert [batch["records"] for batch in json.loads(resumed.stdout)["batches"]] == [300]


def test_a_frame_of_replies_is_imported_once():
    frame = pd.DataFrame({"question": ["3 + 4", "1 + 1"], "result": [7, 2], "reply": ["7, from 3 and 4", None]})
    for is_new in (True, False):
        outcome = llmcalc.import_logs(frame.assign(correct=False), answer_field="reply", model="mine")
        assert outcome["batches"][0]["new"] == is_new
        assert [answer["question"] for answer in outcome["differences"]] == ["3 + 4"]
    assert llmcalc.answers()["outcome"].to_pylist() == ["right", "infrastructure_error"]


def test_verify_returns_false_equations_and_raises_nothing():
    text = "Größe: 7 × 8 = 54, und 1,5 + 1 = 2,5"
    false, true = llmcalc.verify(text, tags={"language": "de"})
    assert (text[false["start"] : false["end"]], false["holds"], false["exact"]) == ("7 × 8 = 54", False, "56")
    assert true["holds"]

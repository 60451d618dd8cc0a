"""The Python module. python.rs starts these, with a mock on which acme/large takes its time."""

import json
import re
import signal
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import llmcalc

SMALL = "acme/small"
SLOW_RUN = """
import llmcalc, pyarrow as pa
rows = [{"question": f"What is {x} * 7?", "result": x * 7} for x in range(300)]
llmcalc.run(pa.Table.from_pylist(rows), model="acme/large", modes="llm-only", concurrency=2)
"""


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


@pytest.mark.parametrize("page", ["getting-started", "python"])
def test_the_manuals_example_runs(page):
    names = {}
    exec(example_in(page), names)  # noqa: S102
    assert set(names["answers"]["outcome"]) == {"right"}


def test_the_manuals_lines_give_the_reports_accuracy(capsys):
    questions = sums()
    questions["answer"][0] = 99
    llmcalc.run(pd.DataFrame(questions), model=SMALL, modes="llm-only")
    command("answers", "--out", "answers.parquet")
    exec(example_in("answers"), {})  # noqa: S102
    assert re.search(r"acme/small +llm_only +0\.75\n", capsys.readouterr().out)


def test_long_numbers_and_fractions_in_pandas_stay_exact():
    long = 10**30 + 1
    frame = pd.DataFrame({"question": [f"What is {long} + 2?", "What is 1 / 3?"], "result": [long + 2, Fraction(1, 3)]})
    llmcalc.run(frame, model=SMALL, modes="llm-only")
    assert set(llmcalc.answers()["correct_result"].to_pylist()) == {str(long + 2), "1/3"}
    assert frame.result[1] == Fraction(1, 3)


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


def started():
    python = subprocess.Popen([sys.executable, "-c", SLOW_RUN], stderr=subprocess.PIPE, text=True)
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


def test_a_run_ends_when_python_is_killed():
    python = started()
    python.kill()
    python.communicate()
    # A resume is refused while the run holds the batch, and has nothing to do if the run went on to its end.
    while (resumed := command("resume", "--concurrency", "100", "--json")).returncode == 1:
        time.sleep(0.05)
    assert [batch["records"] for batch in json.loads(resumed.stdout)["batches"]] == [300]

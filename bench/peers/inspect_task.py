"""The same job in inspect-ai, with no display and no scorer.

Usage: inspect_task.py run CONCURRENCY, in a folder with operations.jsonl. Then
`inspect_task.py latencies` turns its log into answers.jsonl, outside the measurement.
"""

import json
import sys
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.log import list_eval_logs, read_eval_log
from inspect_ai.solver import generate


def run(concurrency: int) -> None:
    dataset = json_dataset(str(Path("operations.jsonl").resolve()), FieldSpec(input="operation"))
    task = inspect_ai.Task(dataset=dataset, solver=generate())
    model = "openai-api/bench/mock"
    inspect_ai.eval(task, model=model, max_connections=concurrency, display="none", log_dir="logs", temperature=0)


def latencies() -> None:
    with open("answers.jsonl", "w") as out:
        for sample in read_eval_log(list_eval_logs("logs")[0]).samples or []:
            print(json.dumps({"latency": sample.output.time}), file=out)


if __name__ == "__main__":
    if sys.argv[1] == "run":
        run(int(sys.argv[2]))
    else:
        latencies()

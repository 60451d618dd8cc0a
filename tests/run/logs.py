"""Has lm-evaluation-harness and Inspect evaluate a mock model, and so write their logs into the current folder.

The mock follows OpenAI's chat and completions APIs, and replies as replies.jsonl says. Each line of that has a
`question`, its `answer` in the manner of GSM8K, a `reply`, and perhaps a `finish_reason` or an HTTP `status`.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

CASES = [json.loads(line) for line in Path("replies.jsonl").read_text().splitlines()]
# lm-eval gives up at a failed call, so it is not asked those questions.
ANSWERED = [case for case in CASES if "status" not in case]


class Mock(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        sent = json.dumps(body.get("prompt") or body["messages"])
        # Solved examples come first.
        case = max(CASES, key=lambda case: sent.rfind(json.dumps(case["question"])[1:-1]))
        message = {"role": "assistant", "content": case["reply"], "reasoning_content": case.get("reasoning")}
        choice = {"index": 0, "finish_reason": case.get("finish_reason", "stop")}
        choice |= {"text": case["reply"]} if "prompt" in body else {"message": message}
        usage = {"prompt_tokens": 30, "completion_tokens": 12, "total_tokens": 42}
        reply = {"id": "1", "object": "chat.completion", "created": 0, "model": body["model"]}
        reply = {"error": {"message": "No."}} if "status" in case else reply | {"choices": [choice], "usage": usage}
        self.send_response(case.get("status", 200))
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


def start_lm_eval(url):
    """Its own GSM8K task, on our questions."""
    rows = [{"question": case["question"], "answer": case["answer"]} for case in ANSWERED]
    Path("tasks").mkdir()
    Path("tasks/rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    task = {
        "include": str(Path(find_spec("lm_eval").origin).parent / "tasks/gsm8k/gsm8k.yaml"),
        "task": "stories",
        "dataset_path": "json",
        "dataset_name": None,
        "dataset_kwargs": {"data_files": {"train": "tasks/rows.jsonl", "test": "tasks/rows.jsonl"}},
    }
    Path("tasks/stories.yaml").write_text(json.dumps(task))
    common = ["--include_path", "tasks", "--tasks", "stories", "--log_samples", "--output_path", "lm-eval"]
    runs = [
        ("local-chat-completions", "chat", "chat/completions", ["--apply_chat_template", "--num_fewshot", "2"]),
        ("local-completions", "base", "completions", ["--num_fewshot", "0"]),
    ]
    for kind, name, path, flags in runs:
        model = f"model=acme/{name},base_url={url}/{path},tokenizer_backend=None,api_key=sk-secret"
        command = [sys.executable, "-m", "lm_eval", "--model", kind, "--model_args", model, *common, *flags]
        yield subprocess.Popen(command)


def run_inspect(url):
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import match
    from inspect_ai.solver import generate, prompt_template, system_message

    samples = [
        Sample(input=case["question"], target=case["answer"].split("#### ")[-1], metadata={"level": "easy"})
        for case in CASES
    ]
    solver = [system_message("You are careful. " * 20), prompt_template("Solve this.\n\n{prompt}"), generate()]
    task = inspect_ai.Task(name="stories", dataset=samples, solver=solver, scorer=match(numeric=True))
    for name, log_format, epochs in [("twice", "eval", 2), ("once", "json", 1)]:
        inspect_ai.eval(
            task,
            model=f"openai-api/mock/{name}",
            model_base_url=url,
            log_dir="inspect",
            log_format=log_format,
            epochs=epochs,
            temperature=0.5,
            max_tokens=300,
            max_retries=0,
            fail_on_error=False,
            display="none",
        )


home = str(Path("home").resolve())
os.environ |= {"MOCK_API_KEY": "sk-secret", "HF_HUB_OFFLINE": "1", "HF_HOME": home, "XDG_DATA_HOME": home}
server = ThreadingHTTPServer(("127.0.0.1", 0), Mock)
threading.Thread(target=server.serve_forever, daemon=True).start()
address = f"http://127.0.0.1:{server.server_port}/v1"
harnesses = list(start_lm_eval(address))
run_inspect(address)
assert [harness.wait() for harness in harnesses] == [0, 0]

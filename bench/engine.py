"""The local engine against llama-server, transformers and its own `--fast`, by turns.

Times run from a batch's manifest to its last record, so loading the model is left out.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import BENCH, LLMCALC, print_table

# A few replies that run to the default limit would otherwise be most of a sample this small.
MAX_TOKENS = 96
LONG_TOKENS = 256
LONG_QUESTIONS = ["What is 4839 * 2764? Show your working.", "What is 918273 / 457? Show your working."]


@dataclass
class Workload:
    name: str
    operations: list[Any]
    flags: list[str]
    # llama-server's settings that are worth trying, each as SLOTS or SLOTS:SPECULATION.
    servers: list[str]
    max_tokens: int = MAX_TOKENS


@dataclass
class Run:
    seconds: float
    calls: list[Any]
    stderr: str

    def replies(self) -> dict[tuple[str, str], str]:
        return {(call["experiment_id"], call["step"]): call["reply"]["content"] for call in self.calls}

    def tokens(self) -> int:
        return sum(call["reply"]["usage"]["completion_tokens"] for call in self.calls)


def output_of(command: list[str], stdin: str = "") -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done


def table(*flags: str) -> list[Any]:
    return list(json.loads(output_of([str(LLMCALC), "generate", "table", *flags, "--out", "-"]).stdout))


def workloads(size: int) -> dict[str, Workload]:
    # A stretch from the middle of the table, in the order in which a study asks it.
    sums = table("--operator", "add", "--notation", "digits")[3700:][:size]
    standard = json.loads((BENCH.parent / "operations/standard.json").read_bytes())
    count = min(len(standard), max(2, size // 4))
    sample = [standard[i * len(standard) // count] for i in range(count)]
    # Their results are not judged.
    long = [{"operation": question, "result": 0} for question in LONG_QUESTIONS]
    alone, briefly = ["--modes", "llm-only"], ["--thinking", "off"]
    return {
        "table": Workload("few-shot table", sums, [*alone, *briefly, "--prompt", "few-shot"], ["1", "8", "16"]),
        "standard": Workload("standard, both modes", sample, briefly, ["1", "8", "16"]),
        "one": Workload("one long reply", long[:1], alone, ["1", "1:ngram-simple", "1:ngram-mod"], LONG_TOKENS),
        "two": Workload("two long replies", long, alone, ["2", "2:ngram-simple", "2:ngram-mod"], LONG_TOKENS),
    }


def run(workload: Workload, flags: list[str], program: str = str(LLMCALC)) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        operations, batches = Path(folder, "operations.json"), Path(folder, "batches")
        operations.write_text(json.dumps(workload.operations))
        words = ["run", str(operations), "--batches", str(batches), "--max-tokens", str(workload.max_tokens)]
        done = output_of([program, *words, *workload.flags, *flags])
        (batch,) = batches.glob("*.jsonl")
        side = batches / ".meta" / batch.stem
        lines = map(json.loads, (side / "calls.jsonl").read_bytes().splitlines())
        calls = [line for line in lines if line["type"] == "call"]
        if failed := [call["error"] for call in calls if call["reply"] is None]:
            sys.exit(f"a call failed, so the times mean nothing: {failed[0]}")
        return Run(batch.stat().st_mtime - (side / "manifest.json").stat().st_mtime, calls, done.stderr)


@contextlib.contextmanager
def llama_server(program: str, gguf: str, threads: int, setting: str, log: Path) -> Iterator[str]:
    slots, _, speculation = setting.partition(":")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --threads {threads} --parallel {slots} --ctx-size {768 * int(slots)}"
    flags += f" --spec-type {speculation or 'none'}"
    command = [program, "--model", gguf, *flags.split()]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            while True:
                if server.poll() is not None:
                    sys.exit(f"llama-server has ended:\n{log.read_text()}")
                with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def gguf_of(done: Run, model: str) -> str:
    converted = re.search("The converted model is (.+)", done.stderr)
    gguf = converted[1] if converted else model
    if not Path(gguf).is_file():
        sys.exit("--model must be a GGUF file, or a model that llmcalc converts")
    return gguf


def by_server(workload: Workload, options: argparse.Namespace, gguf: str, settings: list[str]) -> dict[str, float]:
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for setting in settings:
            with llama_server(options.llama_server, gguf, options.threads, setting, Path(folder, "log")) as url:
                seconds[setting] = run(workload, ["--base-url", url]).seconds
    return seconds


def by_transformers(ours: Run, options: argparse.Namespace, settings: list[str]) -> dict[str, float]:
    script = [str(BENCH / "peers/transformers_generate.py"), options.model.split(":")[1]]
    command = [options.transformers, *script, str(options.threads), str(MAX_TOKENS), *settings]
    return dict(json.loads(output_of(command, json.dumps([call["messages"] for call in ours.calls])).stdout))


def column(workload: Workload, options: argparse.Namespace) -> dict[str, str]:
    """One column of the table, by the names of its rows. A peer's best setting is found in the first round."""
    model, slots, settings = ["--model", options.model], options.slots, options.generate
    runs, times = [], defaultdict(list)
    for turn in range(options.rounds):
        ours = run(workload, model)
        runs.append(ours)
        times["`--fast`"].append(run(workload, [*model, "--fast"]).seconds)
        if options.earlier:
            times["the earlier release"].append(run(workload, model, options.earlier).seconds)
        if options.llama_server:
            tried = by_server(workload, options, gguf_of(ours, options.model), slots)
            slots = [min(tried, key=tried.__getitem__)]
            times["llama-server"].append(tried[slots[0]])
            print(f"{workload.name}, llama-server: {tried}", file=sys.stderr)
        # It is too slow to be run in every round.
        if options.transformers and turn == 0:
            tried = by_transformers(ours, options, settings)
            settings = [min(tried, key=tried.__getitem__)]
            times["transformers"].append(tried[settings[0]])
            print(f"{workload.name}, transformers: {tried}", file=sys.stderr)

    alone = run(workload, [*model, "--concurrency", "1"])
    times["one call at a time"].append(alone.seconds)
    same = len(runs[0].replies().items() & alone.replies().items())
    rows = {
        "Questions, and tokens in a reply": f"{len(workload.operations)}, {alone.tokens() / len(alone.calls):.1f}",
        "Questions a second": f"{len(workload.operations) / statistics.median(one.seconds for one in runs):.1f}",
        "Replies that are the same one at a time": f"{same} of {len(alone.calls)}",
    }
    chosen = {"llama-server": f", {slots[0]} slots", "transformers": f", {settings[0]}"}
    for name, seconds in times.items():
        ratios = [theirs / ours.seconds for theirs, ours in zip(seconds, runs, strict=False)]
        spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
        rows[f"Speed against {name}"] = f"{statistics.median(ratios):.2f}×{spread}{chosen.get(name, '')}"
    return rows


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="hf:HuggingFaceTB/SmolLM2-360M-Instruct:Q8_0")
    parser.add_argument("--size", type=int, default=200, help="table questions; a quarter as many standard ones")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="set it to the physical cores")
    parser.add_argument("--llama-server", default=shutil.which("llama-server"), help="the program; empty for none")
    parser.add_argument("--slots", nargs="+", default=["1", "8", "16"], help="llama-server's settings to try")
    python = os.environ.get("LLMCALC_BENCH_TRANSFORMERS")
    parser.add_argument("--transformers", default=python, help="a Python that has it; empty for none")
    parser.add_argument("--generate", nargs="+", default=["bfloat16:8", "bfloat16:32"], help="its DTYPE:BATCH_SIZE")
    parser.add_argument("--earlier", help="an earlier llmcalc to compare with")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    os.environ["LLMCALC_THREADS"] = str(options.threads)
    columns = {workload.name: column(workload, options) for workload in workloads(options.size)}
    names = next(iter(columns.values()))
    print_table(["", *columns], ([name, *(rows[name] for rows in columns.values())] for name in names))
    print(f"\n`{options.model}`, {options.threads} threads, replies of at most {MAX_TOKENS} tokens.")


if __name__ == "__main__":
    main()

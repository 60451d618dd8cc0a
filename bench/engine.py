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

WORKLOADS = ["table", "standard", "one", "two"]
# A few replies that run to the default limit would otherwise be most of a sample this small.
MAX_TOKENS = 96
LONG_TOKENS = 256
# What the engine must trace for `shares_of_limits`.
TRACE = "llmcalc::engine::schedule=trace,llmcalc::engine::native=debug"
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
class Limits:
    """The most that this machine does in a second."""

    bytes_read: float
    products: float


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


def by_transformers(workload: Workload, ours: Run, options: argparse.Namespace) -> dict[str, float]:
    script = [str(BENCH / "peers/transformers_generate.py"), options.model.split(":")[1]]
    command = [options.transformers, *script, str(options.threads), str(workload.max_tokens), *options.generate]
    return dict(json.loads(output_of(command, json.dumps([call["messages"] for call in ours.calls])).stdout))


def machine_limits() -> Limits:
    with tempfile.TemporaryDirectory() as folder:
        program = str(Path(folder, "limits"))
        output_of(["cc", "-O3", "-march=native", "-fopenmp", str(BENCH / "limits.c"), "-o", program])
        return Limits(*map(float, output_of([program]).stdout.split()))


def shares_of_limits(done: Run, gguf: str, limits: Limits) -> tuple[float, float]:
    """The shares of the memory's bandwidth and of the peak rate of products that a run's weights took.

    Each step reads all weights once. Each token meets every weight, but the output layer's only if it predicts.
    This holds for a model without experts whose output layer is its embeddings.
    """

    def traced(pattern: str) -> re.Match[str]:
        return re.search(pattern, done.stderr) or sys.exit(f"the trace has no {pattern!r}:\n{done.stderr}")

    count, unit = traced(r"model params += ([\d.]+) ([MB])").groups()
    output = int(traced(r"n_vocab += (\d+)")[1]) * int(traced(r"n_embd += (\d+)")[1])
    layers = float(count) * {"M": 1e6, "B": 1e9}[unit] - output
    steps = re.findall(r"computed (\d+) tokens, and predicted after (\d+)", done.stderr)
    products = sum(int(tokens) * layers + int(predictions) * output for tokens, predictions in steps)
    bytes_read = len(steps) * Path(gguf).stat().st_size
    return bytes_read / done.seconds / limits.bytes_read, products / done.seconds / limits.products


def best(workload: Workload, peer: str, seconds: dict[str, float]) -> str:
    print(f"{workload.name}, {peer}: {seconds}", file=sys.stderr)
    return min(seconds, key=seconds.__getitem__)


def column(workload: Workload, options: argparse.Namespace, limits: Limits) -> dict[str, str]:
    """One column of the table, by the names of its rows. A peer's best setting is found in the first round."""
    model = ["--model", options.model]
    chosen: dict[str, str] = {}
    runs, times = [], defaultdict(list)
    for turn in range(options.rounds):
        ours = run(workload, model)
        runs.append(ours)
        gguf = gguf_of(ours, options.model)
        if options.llama_server:
            settings = [chosen["llama-server"]] if turn else workload.servers
            tried = by_server(workload, options, gguf, settings)
            chosen["llama-server"] = best(workload, "llama-server", tried)
            times["llama-server"].append(min(tried.values()))
        if options.earlier:
            times["the earlier release"].append(run(workload, ["--model", gguf], options.earlier).seconds)
        # The others are too slow, or too plain, to be run in every round.
        if turn == 0:
            times["`--fast`"].append(run(workload, [*model, "--fast"]).seconds)
        if turn == 0 and options.transformers:
            tried = by_transformers(workload, ours, options)
            chosen["transformers"] = best(workload, "transformers", tried)
            times["transformers"].append(min(tried.values()))

    typical = sorted(runs, key=lambda one: one.seconds)[len(runs) // 2]
    alone = run(workload, [*model, "--concurrency", "1"]) if len(typical.calls) > 1 else runs[0]
    same = len(typical.replies().items() & alone.replies().items())
    bandwidth, peak = shares_of_limits(typical, gguf, limits)
    rows = {
        "Questions, and tokens in a reply": f"{len(workload.operations)}, {alone.tokens() / len(alone.calls):.1f}",
        "Seconds": f"{typical.seconds:.1f}",
        "Share of the memory's bandwidth": f"{bandwidth:.0%}",
        "Share of the peak rate of products": f"{peak:.0%}",
        "Replies that are the same one at a time": f"{same} of {len(alone.calls)}",
    }
    for name, seconds in times.items():
        ratios = [theirs / ours.seconds for theirs, ours in zip(seconds, runs, strict=False)]
        spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
        rows[f"Speed against {name}"] = f"{statistics.median(ratios):.2f}×{spread}"
        if name in chosen:
            rows[f"Best setting of {name}"] = chosen[name]
    print(f"{workload.name}: {rows}", file=sys.stderr)
    return rows


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="hf:HuggingFaceTB/SmolLM2-360M-Instruct:Q8_0")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--size", type=int, default=200, help="table questions; a quarter as many standard ones")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="set it to the physical cores")
    parser.add_argument("--llama-server", default=shutil.which("llama-server"), help="the program; empty for none")
    python = os.environ.get("LLMCALC_BENCH_TRANSFORMERS")
    parser.add_argument("--transformers", default=python, help="a Python that has it; empty for none")
    parser.add_argument("--generate", nargs="+", default=["bfloat16:8", "bfloat16:32"], help="its DTYPE:BATCH_SIZE")
    parser.add_argument("--earlier", help="an earlier llmcalc to compare with")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    threads = str(options.threads)
    os.environ.update(LLMCALC_THREADS=threads, OMP_NUM_THREADS=threads, LLMCALC_LOG=TRACE)
    limits, every = machine_limits(), workloads(options.size)
    columns = {every[key].name: column(every[key], options, limits) for key in options.workloads}
    names = next(iter(columns.values()))
    print_table(["", *columns], ([name, *(rows[name] for rows in columns.values())] for name in names))
    print(
        f"\n`{options.model}` with {threads} threads, on a machine that reads {limits.bytes_read / 1e9:.1f} GB", end=""
    )
    print(f" and makes {limits.products / 1e9:.0f} billion 8-bit products a second.")


if __name__ == "__main__":
    main()

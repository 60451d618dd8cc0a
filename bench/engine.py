"""In-process llama.cpp against one call at a time, llama-server and its own limit.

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
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import BENCH, LLMCALC, RELEASE, print_table

# A few replies that run to the default limit would otherwise be most of a sample this small.
MAX_TOKENS = 96


@dataclass
class Workload:
    name: str
    operations: list[Any]
    flags: list[str]
    # How often it is run batched and one at a time. A long run evens out the noise by itself.
    rounds: int


@dataclass
class Run:
    seconds: float
    concurrency: int
    records: list[Any]
    calls: list[Any]
    stderr: str

    def differing(self, other: "Run") -> str:
        """How many final answers differ from the other run's, as text and as numbers."""
        pairs = [
            (mine, theirs, mode)
            for mine, theirs in zip(self.records, other.records, strict=True)
            for mode in ("llm_only", "llm_with_calculator")
            if mine[f"{mode}_total_tokens"] is not None
        ]
        text, number = (
            sum(a[f"{mode}_{field}"] != b[f"{mode}_{field}"] for a, b, mode in pairs) for field in ("answer", "result")
        )
        return f"{text} ({number}) of {len(pairs)}"


def output_of(command: list[str], stdin: str = "") -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done


def lines_of(file: Path) -> list[Any]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def workloads(size: int) -> list[Workload]:
    generate = ["generate", "table", "--operator", "add", "--notation", "digits", "--out", "-"]
    # A stretch from the middle of the table, in the order in which a study asks it.
    table = json.loads(output_of([str(LLMCALC), *generate]).stdout)[3700:][:size]
    standard = json.loads((BENCH.parent / "operations/standard.json").read_bytes())
    count = min(len(standard), max(2, size // 4))
    alone = ["--modes", "llm-only", "--prompt"]
    return [
        Workload("few-shot table", table, [*alone, "few-shot"], 5),
        Workload("the same, with the sum repeated", table, [*alone, str(BENCH / "repeating-prompt.json")], 3),
        Workload("standard, both modes", [standard[i * len(standard) // count] for i in range(count)], [], 1),
    ]


def run(workload: Workload, way: str, flags: list[str]) -> Run:
    print(f"{workload.name}: {way}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        operations, batches = Path(folder, "operations.json"), Path(folder, "batches")
        operations.write_text(json.dumps(workload.operations))
        command = [str(LLMCALC), "run", str(operations), "--batches", str(batches)]
        done = output_of([*command, "--max-tokens", str(MAX_TOKENS), *workload.flags, *flags])
        (batch,) = batches.glob("*.jsonl")
        side = batches / ".meta" / batch.stem
        calls = [line for line in lines_of(side / "calls.jsonl") if line["type"] == "call"]
        if failed := [call["error"] for call in calls if call["reply"] is None]:
            sys.exit(f"a call failed, so the times mean nothing: {failed[0]}")
        return Run(
            seconds=batch.stat().st_mtime - (side / "manifest.json").stat().st_mtime,
            concurrency=json.loads((side / "manifest.json").read_bytes())["concurrency"],
            records=sorted(lines_of(batch), key=lambda record: record["experiment_id"]),
            calls=calls,
            stderr=done.stderr,
        )


def limit(batched: Run, gguf: str, threads: int) -> Any:
    calls = [
        {"messages": call["messages"], "reply": call["reply"]["content"], **call["reply"]["usage"]}
        for call in batched.calls
    ]
    command = [str(RELEASE / "examples/engine-limit"), gguf, str(threads)]
    return json.loads(output_of(command, json.dumps(calls)).stdout)


@contextlib.contextmanager
def llama_server(program: str, gguf: str, threads: int, slots: int, log: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --threads {threads} --parallel {slots} --ctx-size {512 * slots}"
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


def column(workload: Workload, options: argparse.Namespace, log: Path) -> dict[str, str]:
    """One column of the table, by the names of its rows."""
    # The three take turns, so that a machine whose speed drifts treats them alike.
    batched: list[Run] = []
    alone: list[Run] = []
    limits = []
    for _ in range(workload.rounds):
        batched.append(run(workload, "batched", ["--model", options.model]))
        gguf = gguf_of(batched[0], options.model)
        limits.append(limit(batched[0], gguf, options.threads))
        alone.append(run(workload, "one at a time", ["--model", options.model, "--concurrency", "1"]))
        limits.append(limit(batched[0], gguf, options.threads))
    while len(limits) < 5:
        limits.append(limit(batched[0], gguf, options.threads))

    seconds, lone = (statistics.median(one.seconds for one in runs) for runs in (batched, alone))
    gains = [slow.seconds / fast.seconds for slow, fast in zip(alone, batched, strict=True)]
    spread = f" ({min(gains):.2f} to {max(gains):.2f})" if len(gains) > 1 else ""
    raw = max(map(statistics.median, zip(*(one["batched_rates"] for one in limits), strict=True)))
    peak = statistics.median(one["peak_rate"] for one in limits)
    questions, tokens = len(workload.operations), limits[0]["tokens"]
    usages = [call["reply"]["usage"] for call in batched[0].calls]
    rows = {
        "Questions, and rounds": f"{questions}, {workload.rounds}",
        "Tokens in a reply": f"{statistics.mean(usage['completion_tokens'] for usage in usages):.1f}",
        "Tokens, and those that must be computed": f"{sum(usage['total_tokens'] for usage in usages):,}, {tokens:,}",
        f"Questions a second, {batched[0].concurrency} at once": f"{questions / seconds:.2f}",
        "Against one at a time": f"{lone / seconds:.2f}×{spread}",
        "The limit against one at a time": f"{lone * raw / tokens:.2f}×",
        "Share of the limit": f"{tokens / raw / seconds:.0%}",
        "Raw and peak rate, tokens a second": f"{raw:.0f}, {peak:.0f}",
        "Answers that differ from one at a time (in their number)": batched[0].differing(alone[0]),
    }
    if options.llama_server:
        served = {}
        for slots in options.slots:
            with llama_server(options.llama_server, gguf, options.threads, slots, log) as url:
                served[slots] = run(workload, f"llama-server, --parallel {slots}", ["--base-url", url]).seconds
        best = min(served, key=lambda slots: served[slots])
        rows["Against llama-server"] = f"{served[best] / seconds:.2f}× (`--parallel {best}`)"
        # It is slow, so the other workloads take the setting that suited the first.
        options.slots = [best]
    return rows


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="hf:HuggingFaceTB/SmolLM2-360M-Instruct:Q8_0")
    parser.add_argument("--size", type=int, default=200, help="table questions; a quarter as many standard ones")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="set it to the physical cores")
    parser.add_argument("--slots", type=int, nargs="+", default=[1, 4, 16], help="llama-server's settings to try")
    found = os.environ.get("LLMCALC_TEST_LLAMA_SERVER") or shutil.which("llama-server")
    parser.add_argument("--llama-server", default=found, help="the program; empty leaves it out")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    tried = ", ".join(map(str, options.slots))
    os.environ["LLMCALC_THREADS"] = str(options.threads)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "llama-server.log")
        columns = {workload.name: column(workload, options, log) for workload in workloads(options.size)}
        system = re.search(r"CPU : (.*)", log.read_text(errors="replace")) if log.exists() else None

    names = next(iter(columns.values()))
    print_table(["", *columns], ([name, *(rows[name] for rows in columns.values())] for name in names))
    print(f"\n`{options.model}`, {options.threads} threads, replies of at most {MAX_TOKENS} tokens.")
    if not options.llama_server:
        print("llama-server was not measured: name the program with `--llama-server`.")
    elif system:
        features = ", ".join(re.findall(r"(\w+) = 1\b", system[1]))
        slow = "" if re.search("AVX|NEON", features) else " It has no AVX, so part of its gap is its build."
        print(f"llama-server was tried with {tried} slots, and was built with {features}.{slow}")


if __name__ == "__main__":
    main()

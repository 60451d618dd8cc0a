#!/usr/bin/env python3
"""Measure in-process llama.cpp against one call at a time, llama-server and its own limit.

It builds llmcalc, asks the same questions in every way, and prints Markdown. Run it on an idle
machine. Times run from a batch's manifest to its last record, so loading the model is left out.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RELEASE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
# A few replies that run to the default limit would otherwise be most of a sample this small.
MAX_TOKENS = 96


@dataclass
class Workload:
    name: str
    operations: list[Any]
    flags: list[str]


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
    table = json.loads(output_of([str(RELEASE / "llmcalc"), *generate]).stdout)
    standard = json.loads((ROOT / "operations/standard.json").read_bytes())
    count = min(len(standard), max(2, size // 6))
    return [
        # A stretch from the middle of the table, in the order in which a study asks it.
        Workload("Few-shot table", table[3700:][:size], ["--prompt", "few-shot", "--modes", "llm-only"]),
        Workload("Standard, both modes", [standard[i * len(standard) // count] for i in range(count)], []),
    ]


def run(workload: Workload, way: str, flags: list[str]) -> Run:
    print(f"{workload.name}: {way}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        operations, batches = Path(folder, "operations.json"), Path(folder, "batches")
        operations.write_text(json.dumps(workload.operations))
        command = [str(RELEASE / "llmcalc"), "run", str(operations), "--batches", str(batches)]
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


def limit(batched: Run, gguf: str, threads: int) -> dict[str, float]:
    calls = [
        {"messages": call["messages"], "reply": call["reply"]["content"], **call["reply"]["usage"]}
        for call in batched.calls
    ]
    command = [str(RELEASE / "examples/engine-limit"), gguf, str(threads)]
    figures: dict[str, float] = json.loads(output_of(command, json.dumps(calls)).stdout)
    return figures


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


def measure(workload: Workload, options: argparse.Namespace, log: Path) -> dict[str, str]:
    """One column of the table, by the names of its rows."""
    batched = run(workload, "batched", ["--model", options.model])
    converted = re.search("The converted model is (.+)", batched.stderr)
    gguf = converted[1] if converted else options.model
    if not Path(gguf).is_file():
        sys.exit("--model must be a GGUF file, or a model that llmcalc converts")
    raw = limit(batched, gguf, options.threads)
    alone = run(workload, "one at a time", ["--model", options.model, "--concurrency", "1"])
    questions = len(workload.operations)
    asked = sum(call["reply"]["usage"]["total_tokens"] for call in batched.calls)
    least, at_peak = (raw["tokens"] / raw["batched_rate"], raw["tokens"] / raw["peak_rate"])
    column = {
        "Questions": str(questions),
        "Tokens, and those that must be computed": f"{asked:,}, {raw['tokens']:,}",
        f"Batched, {batched.concurrency} at once: questions a second": f"{questions / batched.seconds:.2f}",
        "Batched against one at a time": f"{alone.seconds / batched.seconds:.2f}×",
        "The limit against one at a time": f"{alone.seconds / least:.2f}×",
        "Batched as a share of the limit": f"{least / batched.seconds:.0%}",
        "The same, at the peak rate": f"{at_peak / batched.seconds:.0%}",
        "Raw and peak rate, tokens a second": f"{raw['batched_rate']:.0f}, {raw['peak_rate']:.0f}",
        "Answers (their numbers) that differ from one at a time": batched.differing(alone),
    }
    if options.llama_server:
        seconds = {}
        for slots in options.slots:
            with llama_server(options.llama_server, gguf, options.threads, slots, log) as url:
                seconds[slots] = run(workload, f"llama-server, --parallel {slots}", ["--base-url", url]).seconds
        best = min(seconds, key=lambda slots: seconds[slots])
        ratio = seconds[best] / batched.seconds
        column["Batched against llama-server at its best"] = f"{ratio:.2f}× (`--parallel {best}`)"
    return column


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="hf:HuggingFaceTB/SmolLM2-360M-Instruct:Q8_0")
    parser.add_argument("--size", type=int, default=100, help="table questions; a sixth as many standard ones")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="set it to the physical cores")
    parser.add_argument("--slots", type=int, nargs="+", default=[1, 4], help="llama-server's settings to try")
    found = os.environ.get("LLMCALC_TEST_LLAMA_SERVER") or shutil.which("llama-server")
    parser.add_argument("--llama-server", default=found, help="the program; empty leaves it out")
    parser.add_argument("--no-build", action="store_true", help="use the release build as it is")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    os.environ["LLMCALC_THREADS"] = str(options.threads)
    if not options.no_build:
        subprocess.run([ROOT / "scripts/build-tools"], check=True)
        build = "cargo build --release --features embedded --bin llmcalc --example engine-limit"
        subprocess.run(build.split(), cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "llama-server.log")
        columns = {workload.name: measure(workload, options, log) for workload in workloads(options.size)}
        system = re.search(r"CPU : (.*)", log.read_text(errors="replace")) if log.exists() else None

    print(f"| | {' | '.join(columns)} |\n|---{'|---:' * len(columns)}|")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |")
    print(
        f"\n`{options.model}`, {options.threads} threads, replies of at most {MAX_TOKENS} tokens. The limit is"
        " the tokens that must be computed, with each shared prefix counted once, at the raw rate: that of"
        " llama.cpp on full batches as deep into their prompts as the workload's. The peak rate is that of"
        " one sequence in an empty cache, where attention costs next to nothing."
    )
    if not options.llama_server:
        print("llama-server was not measured: name the program with `--llama-server`.")
    elif system:
        features = ", ".join(re.findall(r"(\w+) = 1\b", system[1]))
        slow = "" if re.search("AVX|NEON", features) else " It has no AVX, so part of its gap is its build."
        slots = " and ".join(map(str, options.slots))
        print(f"llama-server was tried with {slots} slots, and was built with {features}.{slow}")


if __name__ == "__main__":
    main()

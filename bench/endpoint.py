"""llmcalc and its peers against a loopback endpoint: CPU, memory, wall time and recorded latency."""

import argparse
import json
import math
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import BENCH, LLMCALC, MODEL, Command, Cost, measure, mock, print_table, write_operations

CLIENTS = ["llmcalc", "aiohttp script", "lm-eval", "inspect-ai"]
INSPECT: Command = [sys.executable, BENCH / "peers/inspect_task.py"]
DELAY_MS = 200


@dataclass(frozen=True)
class Trial:
    cost: Cost
    # For each call, the recorded latency less the time that the server held it, in milliseconds.
    excess: list[float]
    peak: int


def command(client: str, url: str, concurrency: int) -> Command:
    if client == "llmcalc":
        return [
            LLMCALC,
            "run",
            "operations.jsonl",
            "--model",
            MODEL,
            "--modes",
            "llm-only",
            "--concurrency",
            concurrency,
        ]
    if client == "aiohttp script":
        return [sys.executable, BENCH / "peers/aiohttp_script.py", url, concurrency]
    if client == "inspect-ai":
        return [*INSPECT, "run", concurrency]
    model = f"model={MODEL},base_url={url}/chat/completions,num_concurrent={concurrency},tokenizer_backend=None"
    task: Command = ["--include_path", BENCH / "peers", "--tasks", "arithmetic_bench", "--apply_chat_template"]
    return [sys.executable, "-m", "lm_eval", "--model", "local-chat-completions", "--model_args", model, *task]


def excess(client: str, folder: Path) -> list[float]:
    if client == "inspect-ai":
        measure([*INSPECT, "latencies"], folder)
    files = [*folder.glob("answers.jsonl"), *folder.glob("batches/.meta/*/calls.jsonl")]
    lines = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    if client == "llmcalc":
        calls = [line for line in lines if line["type"] == "call"]
        return [call["latency_seconds"] * 1e3 - int(call["reply"]["generation_id"]) / 1e3 for call in calls]
    # inspect-ai's output has no id, so it is held against the nominal delay.
    return [line["latency"] * 1e3 - int(line.get("id", DELAY_MS * 1000)) / 1e3 for line in lines]


def trial(client: str, calls: int, concurrency: int, delay_ms: int) -> Trial:
    with tempfile.TemporaryDirectory() as name, mock(delay_ms) as server:
        folder = Path(name)
        write_operations(folder / "operations.jsonl", calls)
        environment = server.environment() | {"HF_HOME": name}
        cost = measure(command(client, server.url, concurrency), folder, environment)
        if server.count("calls") != calls:
            sys.exit(f"{client} made {server.count('calls')} calls, not {calls}")
        return Trial(cost, excess(client, folder) if delay_ms else [], server.count("peak"))


def median_trial(client: str, calls: int, concurrency: int, delay_ms: int, repeats: int) -> Trial:
    trials = [trial(client, calls, concurrency, delay_ms) for _ in range(repeats)]
    trials.sort(key=lambda one: one.cost.wall if delay_ms else one.cost.cpu)
    return trials[repeats // 2]


def percentiles(values: list[float]) -> str:
    if not values:
        return "none recorded"
    cuts = statistics.quantiles(values, n=100)
    return f"{cuts[49]:.1f} / {cuts[98]:.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=3000)
    parser.add_argument("--quick", action="store_true", help="leave out the two slow peers")
    options = parser.parse_args()
    calls: int = options.calls
    ideal = math.ceil(calls / 256) * DELAY_MS / 1e3

    results = {}
    for client in CLIENTS[:2] if options.quick else CLIENTS:
        repeats = 5 if client in CLIENTS[:2] else 1
        results[client] = [median_trial(client, calls, *load, repeats) for load in [(64, 0), (256, DELAY_MS)]]
    script = results["aiohttp script"][0].cost
    print_table(
        ["client", "CPU a call", "peak memory", f"wall (ideal {ideal:.1f} s)", "latency excess, p50 / p99"],
        (
            [
                client,
                f"{fast.cost.cpu / calls * 1e3:.3f} ms ({fast.cost.cpu / script.cpu:.2f}×)",
                f"{fast.cost.megabytes:.0f} MB ({fast.cost.megabytes / script.megabytes:.2f}×)",
                f"{slow.cost.wall:.2f} s ({slow.cost.wall / ideal:.3f}×)",
                percentiles(slow.excess),
            ]
            for client, (fast, slow) in results.items()
        ),
    )

    started = statistics.median(measure([LLMCALC, "--version"], BENCH).wall for _ in range(21))
    one = statistics.median(trial("llmcalc", 1, 1, 0).cost.wall for _ in range(21))
    print(f"\nStart-up: {started * 1e3:.1f} ms for --version, {one * 1e3:.1f} ms for a whole run of one call.")
    wide = trial("llmcalc", 6000, 2000, 1000)
    print(
        f"At --concurrency 2000, with 6,000 replies of 1 s: {wide.peak} calls at once, {wide.cost.wall:.2f} s, "
        f"{wide.cost.megabytes:.0f} MB, latency excess {percentiles(wide.excess)}."
    )


if __name__ == "__main__":
    main()

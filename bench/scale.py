"""Each command on a batch of some size and on one ten times as large, in both modes."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import LLMCALC, MODEL, Command, Cost, Mock, measure, mock, print_table, write_operations

RUN: Command = [LLMCALC, "run", "operations.jsonl", "--model", MODEL, "--concurrency", 64]
POLARS = """
import pathlib, sys, time, polars
began = time.perf_counter()
polars.scan_ndjson(sys.argv[1]).sink_parquet("polars.parquet")
pathlib.Path("polars.seconds").write_text(str(time.perf_counter() - began))
"""


def interrupt(folder: Path, records: Path) -> None:
    """Leaves the batch as a crash near its end would: the last hundredth gone, and both files torn."""
    for file in [records, folder / "batches/.meta" / records.stem / "calls.jsonl"]:
        os.truncate(file, file.stat().st_size * 99 // 100)


def costs(folder: Path, server: Mock) -> dict[str, Cost]:
    """Each command once, on the folder's operations."""

    def step(*command: str | int | Path) -> Cost:
        os.sync()
        return measure(command, folder, server.environment())

    found = {"run": step(*RUN)}
    records = next(folder.glob("batches/*.jsonl"))
    interrupt(folder, records)
    found["resume (the last 1%)"] = step(LLMCALC, "resume")
    found["status"] = step(LLMCALC, "status")
    found["check"] = step(LLMCALC, "check", "batches")
    found["report"] = step(LLMCALC, "report")
    found["answers, to Parquet"] = step(LLMCALC, "answers", "--out", "answers.parquet")
    found["export"] = step(LLMCALC, "export", "--out", "whole")
    # Exporting a folder's own batches into it makes no raw copy, which leaves the conversion alone.
    (folder / "own/batches").mkdir(parents=True)
    os.link(records, folder / "own/batches" / records.name)
    (folder / "whole/README.md").rename(folder / "own/README.md")
    found["export, JSONL to Parquet alone"] = step(LLMCALC, "export", "--batches", "own/batches", "--out", "own")
    polars = step(sys.executable, "-c", POLARS, records)
    seconds = float((folder / "polars.seconds").read_text())
    found["polars, JSONL to Parquet, import left out"] = Cost(seconds, polars.cpu, polars.megabytes)
    for made in ["batches", "whole", "own"]:
        shutil.rmtree(folder / made)
    return found


def sizes(server: Mock, size: int, rounds: int) -> None:
    small: defaultdict[str, list[Cost]] = defaultdict(list)
    large: defaultdict[str, list[Cost]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        write_operations(Path(one, "operations.jsonl"), size)
        write_operations(Path(other, "operations.jsonl"), size * 10)
        for _ in range(rounds):
            for folder, found in [(one, small), (other, large)]:
                for name, cost in costs(Path(folder), server).items():
                    found[name].append(cost)

    def row(name: str) -> list[str]:
        a, b = (statistics.median(cost.wall for cost in found[name]) for found in (small, large))
        peak = max(cost.megabytes for cost in large[name])
        return [name, f"{a:.2f} s", f"{b:.2f} s", f"{b / a:.1f}×", f"{peak:.0f} MB"]

    print_table(["command", f"{size:,} records", f"{size * 10:,} records", "ratio", "peak memory"], map(row, small))


def starts(server: Mock) -> None:
    """How long a one-question run takes, by turns in a new folder and in one with a thousand batches."""

    def wall(folder: Path, batches: str) -> float:
        return measure([*RUN, "--batches", batches], folder, server.environment()).wall * 1e3

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_operations(folder / "operations.jsonl", 1)
        for _ in range(1000):
            wall(folder, "full")
        pairs = [(wall(folder, f"new{turn // 10}"), wall(folder, "full")) for turn in range(50)]
    new, full = map(statistics.median, zip(*pairs, strict=True))
    print(f"\nA run of one question takes {new:.1f} ms beside a few batches, and {full:.1f} ms beside 1,000.")


def many_batches(server: Mock) -> None:
    """The processor time of one run that makes many batches under a cap, with few open files allowed."""

    def cpu(batches: int) -> float:
        sweep = [word for step in range(batches // 100) for word in ["--temperature", f"{0.5 + step / 100:.2f}"]]
        limited: Command = ["sh", "-c", 'ulimit -n 256; exec "$@"', "sh", *RUN]
        with tempfile.TemporaryDirectory() as name:
            write_operations(Path(name, "operations.jsonl"), 2)
            return measure([*limited, *sweep, "--repeats", 100, "--max-cost", 10], Path(name), server.environment()).cpu

    few, many = cpu(200), cpu(2000)
    print(f"Under a cap, 200 batches take {few:.2f} CPU seconds, and 2,000 take {many / few:.1f} times that.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000, help="the smaller size")
    parser.add_argument("--rounds", type=int, default=3, help="each time is the median of so many")
    options = parser.parse_args()
    with mock(0) as server:
        sizes(server, options.records, options.rounds)
        starts(server)
        many_batches(server)


if __name__ == "__main__":
    main()

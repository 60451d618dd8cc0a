"""Each command on a batch of some size and on one ten times as large, in both modes."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from measure import LLMCALC, MODEL, Command, Cost, Mock, measure, mock, print_table, write_operations

RUN: Command = [LLMCALC, "run", "operations.jsonl", "--model", MODEL, "--concurrency", 64]
POLARS = "import polars, sys; polars.scan_ndjson(sys.argv[1]).sink_parquet('polars.parquet')"


def interrupt(folder: Path, records: Path) -> None:
    """Leaves the batch as a crash near its end would: the last hundredth gone, and both files torn."""
    for file in [records, folder / "batches/.meta" / records.stem / "calls.jsonl"]:
        os.truncate(file, file.stat().st_size * 99 // 100)


def costs(size: int, server: Mock) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def step(*command: str | int | Path) -> Cost:
            os.sync()
            return measure(command, folder, server.environment())

        write_operations(folder / "operations.jsonl", size)
        found = {"run": step(*RUN)}
        records = next(folder.glob("batches/*.jsonl"))
        interrupt(folder, records)
        found["resume (the last 1%)"] = step(LLMCALC, "resume")
        found["status"] = step(LLMCALC, "status")
        found["check"] = step(LLMCALC, "check", "batches")
        found["report"] = step(LLMCALC, "report")
        found["export"] = step(LLMCALC, "export", "--out", "whole")
        (folder / "bare").mkdir()
        os.link(records, folder / "bare" / records.name)
        found["export, without side files"] = step(LLMCALC, "export", "--batches", "bare", "--out", "records")
        # Exporting a folder's own batches into it makes no raw copy, which leaves the conversion alone.
        (folder / "own").mkdir()
        (folder / "bare").rename(folder / "own/batches")
        (folder / "records/README.md").rename(folder / "own/README.md")
        found["export, JSONL to Parquet alone"] = step(LLMCALC, "export", "--batches", "own/batches", "--out", "own")
        found["polars, JSONL to Parquet"] = step(sys.executable, "-c", POLARS, records)
        return found


def starts(server: Mock) -> str:
    """How long a one-question run takes as a folder fills with a thousand batches."""
    with tempfile.TemporaryDirectory() as name:
        write_operations(Path(name) / "operations.jsonl", 1)
        walls = [measure(RUN, Path(name), server.environment()).wall * 1e3 for _ in range(1010)]
    medians = [f"{statistics.median(walls[at : at + 10]):.1f} ms beside {at:,}" for at in [0, 100, 1000]]
    return f"A run of one question takes {', '.join(medians)} batches."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000, help="the smaller size")
    size: int = parser.parse_args().records
    with mock(0) as server:
        small, large = costs(size, server), costs(size * 10, server)
        print_table(
            ["command", f"{size:,} records", f"{size * 10:,} records", "ratio", "peak memory"],
            (
                [name, f"{a.wall:.2f} s", f"{b.wall:.2f} s", f"{b.wall / a.wall:.1f}×", f"{b.megabytes:.0f} MB"]
                for (name, a), b in zip(small.items(), large.values(), strict=True)
            ),
        )
        print(f"\n{starts(server)}")


if __name__ == "__main__":
    main()

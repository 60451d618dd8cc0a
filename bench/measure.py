"""What the benchmarks share: the mock, and measuring one process."""

import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", BENCH.parent / "target")).resolve() / "release"
LLMCALC = RELEASE / "llmcalc"
MODEL = "bench/mock"

Command = Sequence[str | int | Path]


@dataclass(frozen=True)
class Cost:
    """What a process took, from its start to its end."""

    wall: float
    cpu: float
    megabytes: float


@dataclass(frozen=True)
class Mock:
    """A running bench-mock."""

    url: str

    def count(self, what: str) -> int:
        """How many `calls` it has answered, or the `peak` that it held at once."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.url}/models") as reply:
            return int(json.load(reply)[what])

    def environment(self) -> dict[str, str]:
        """Points every client at the mock, and keeps it off the network."""
        return {
            "OPENROUTER_BASE_URL": self.url,
            "OPENROUTER_API_KEY": "unused",
            "BENCH_BASE_URL": self.url,
            "BENCH_API_KEY": "unused",
            "OPENAI_API_KEY": "unused",
            "NO_PROXY": "127.0.0.1",
            "HF_HUB_OFFLINE": "1",
        }


@contextmanager
def mock(delay_ms: int) -> Iterator[Mock]:
    """Serves on the loopback address for as long as the block lasts."""
    command = [str(RELEASE / "examples/bench-mock"), str(delay_ms)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        yield Mock(f"http://127.0.0.1:{int(server.stdout.readline())}/v1")


def measure(command: Command, folder: Path, environment: dict[str, str] | None = None) -> Cost:
    """Runs a command that must succeed."""
    # A child of this process would inherit its peak memory, so a small program starts the command.
    with tempfile.NamedTemporaryFile("r") as memory, tempfile.TemporaryFile("w+") as errors:
        words = ["time", "--format=%M", f"--output={memory.name}", *map(str, command)]
        variables = os.environ | (environment or {})
        began = time.perf_counter()
        child = subprocess.Popen(words, cwd=folder, env=variables, stdout=subprocess.DEVNULL, stderr=errors)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - began
        if child.returncode != 0:
            errors.seek(0)
            sys.exit(f"{words[3:]} failed:\n{errors.read()[-3000:]}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, int(memory.read()) * 1024 / 1e6)


def write_operations(path: Path, count: int) -> None:
    """Distinct multiplications with tags, one to a line."""
    with path.open("w") as file:
        for index in range(count):
            x, y = 100 + index % 1000, 100 + index // 1000
            tags = {"operator": "mul", "x": x, "y": y, "notation": "digits"}
            print(json.dumps({"operation": f"What is {x} * {y}?", "result": x * y, "tags": tags}), file=file)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints Markdown, each row as soon as it is known."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)

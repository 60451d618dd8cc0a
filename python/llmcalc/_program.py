"""Running the llmcalc program: its command line, its messages, and its end."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from tempfile import TemporaryFile
from typing import IO, TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]
Option: TypeAlias = StrPath | float | bool | Sequence[StrPath | float] | Mapping[str, object] | None

# These end the calls in flight when their stdin closes. The other commands have nothing to lose.
ASKING = ("run", "resume", "study")


class Error(Exception):
    """The command failed. The text is its own message, and `exit_code` is its exit code."""

    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def call(command: str, arguments: list[StrPath], options: Mapping[str, Option], shows_notes: bool = True) -> bytes:
    """Runs a command, shows its messages, and returns its output."""
    flags = [flag for name, value in options.items() for flag in _flags(name, value)]
    screen = _Screen(shows_notes)
    with TemporaryFile() as output:
        # In a group of its own, it gets no Ctrl-C but the one that is passed on below.
        child = subprocess.Popen(
            [_program(), command, *flags, "--", *arguments],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.PIPE,
            env={**os.environ, "LLMCALC_FOR_PYTHON": "1"},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert child.stdin and child.stderr
        with child:
            try:
                screen.follow(child.stderr)
                child.wait()
            except KeyboardInterrupt as interrupt:
                if command in ASKING:
                    child.stdin.close()
                    screen.follow(child.stderr)
                    interrupt.args = (screen.error(),)
                raise
            finally:
                child.kill()
                screen.end_line()
        if child.returncode != 0:
            raise Error(screen.error() or f"llmcalc ended with the code {child.returncode}", child.returncode)
        output.seek(0)
        return output.read()


def _program() -> StrPath:
    """The program that was installed with this module, or else the one on the PATH."""
    files = (file for package in metadata.distributions(name="llmcalc") for file in package.files or [])
    return next((str(file.locate()) for file in files if file.name in ("llmcalc", "llmcalc.exe")), "llmcalc")


def _flags(name: str, value: object) -> Iterator[str]:
    flag = "--" + name.replace("_", "-")
    if name == "thinking" and isinstance(value, bool):
        yield f"{flag}={'on' if value else 'off'}"
    elif name == "where" and isinstance(value, Mapping):
        for tag, wanted in value.items():
            for one in wanted if isinstance(wanted, list | tuple) else [wanted]:
                yield f"{flag}={tag}={json.dumps(one) if isinstance(one, bool) else one}"
    elif isinstance(value, Mapping):
        yield f"{flag}={json.dumps(dict(value))}"
    elif isinstance(value, Sequence) and not isinstance(value, str):
        for one in value:
            yield from _flags(name, one)
    elif value is True:
        yield flag
    elif value is not None and value is not False:
        yield f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}"


class _Screen:
    """Shows the program's messages on `sys.stderr`, which a notebook puts under the cell."""

    def __init__(self, shows_notes: bool) -> None:
        self.shows_notes = shows_notes
        self.errors: list[str] = []
        # The length of the line of progress that is showing, which the next message covers.
        self.width = 0

    def follow(self, lines: IO[bytes]) -> None:
        for line in lines:
            # Only the complaints about a command line are plain text.
            plain = {"kind": "error", "text": line.decode(errors="replace").rstrip().removeprefix("error: ")}
            message = json.loads(line) if line.startswith(b'{"kind"') else plain
            kind, text = message["kind"], message["text"]
            if kind == "error":
                self.errors.append(text)
            elif kind == "warning":
                self.show(f"warning: {text}", is_kept=True)
            elif self.shows_notes or kind == "trace":
                self.show(text, is_kept=kind != "progress")

    def show(self, text: str, is_kept: bool) -> None:
        line = "\r" + text.ljust(self.width) if self.width else text
        self.width = 0 if is_kept else len(text)
        print(line, end="\n" if is_kept else "", file=sys.stderr, flush=True)

    def end_line(self) -> None:
        if self.width:
            print(file=sys.stderr)

    def error(self) -> str:
        return "\n".join(self.errors)

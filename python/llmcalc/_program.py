"""Running the llmcalc program: its command line, its messages, and its end."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from importlib import metadata
from tempfile import TemporaryFile
from typing import IO, TypeAlias

from ._interrupts import Interrupts

StrPath: TypeAlias = str | os.PathLike[str]
Option: TypeAlias = StrPath | float | bool | Iterable[StrPath | float] | Mapping[str, object] | None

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
    # The main thread passes its KeyboardInterrupt on. No other gets one, so there the program
    # stays in our process group, where Ctrl-C reaches it by itself.
    interrupts = None if threading.current_thread() is threading.main_thread() else Interrupts()
    if interrupts and interrupts.have_come():
        raise KeyboardInterrupt
    is_apart = interrupts is None or signal.getsignal(signal.SIGINT) == signal.SIG_IGN
    with TemporaryFile() as output:
        child = subprocess.Popen(
            [_program(), command, *flags, "--", *arguments],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.PIPE,
            env={**os.environ, "LLMCALC_FOR_PYTHON": "1"},
            start_new_session=is_apart,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0) if is_apart else 0,
        )
        assert child.stderr
        stopped = threading.Event()
        with child:
            try:
                if interrupts:
                    threading.Thread(target=_watch, args=(child, command, interrupts, stopped), daemon=True).start()
                screen.follow(child.stderr)
                child.wait()
            except KeyboardInterrupt as interrupt:
                _stop(child, command)
                screen.follow(child.stderr)
                interrupt.args = (screen.error(),)
                raise
            finally:
                child.kill()
                screen.end_line()
        if interrupts and (stopped.is_set() or child.returncode in (130, -signal.SIGINT)):
            raise KeyboardInterrupt(screen.error())
        # With the code 4 the work was done, and its output says what did not pass.
        if child.returncode not in (0, 4):
            raise Error(screen.error() or f"llmcalc ended with the code {child.returncode}", child.returncode)
        output.seek(0)
        return output.read()


def _stop(child: "subprocess.Popen[bytes]", command: str) -> None:
    if command in ASKING and child.stdin:
        child.stdin.close()
    else:
        child.kill()


def _watch(child: "subprocess.Popen[bytes]", command: str, interrupts: Interrupts, stopped: threading.Event) -> None:
    """Stops `child` at an interrupt that went to Python alone, such as an editor's stop button sends."""
    while child.returncode is None:
        if interrupts.have_come():
            stopped.set()
            return _stop(child, command)
        time.sleep(0.02)


def _program() -> StrPath:
    """The program that was installed with this module, or else the one on the PATH."""
    files = (file for package in metadata.distributions(name="llmcalc") for file in package.files or [])
    return next((str(file.locate()) for file in files if file.name in ("llmcalc", "llmcalc.exe")), "llmcalc")


def _flags(name: str, value: object) -> Iterator[str]:
    flag = "--" + name.replace("_", "-")
    if name in ("where", "tag") and isinstance(value, Mapping):
        for key, wanted in value.items():
            for one in _items(f"{name}[{key!r}]", wanted):
                if one is None:
                    raise Error(f"{name}[{key!r}] is None; give it a value, or leave it out", 2)
                yield f"{flag}={key}={json.dumps(one) if isinstance(one, bool) else one}"
        return
    if name == "price" and value is not None:
        value = ",".join(map(str, _items(name, value)))
    for one in _items(name, value):
        if name == "thinking" and isinstance(one, bool):
            yield f"{flag}={'on' if one else 'off'}"
        elif isinstance(one, Mapping):
            yield f"{flag}={json.dumps(dict(one))}"
        elif one is True:
            yield flag
        elif one is not None and one is not False:
            yield f"{flag}={os.fspath(one) if isinstance(one, os.PathLike) else one}"


def _items(name: str, value: object) -> list[object]:
    """The values of a keyword, which may be one, or a list, a set or a column of them."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return [value]
    items = [item for one in value for item in _items(name, one)]
    if not items:
        # No flag at all would mean the default model, or every row.
        raise Error(f"{name} is an empty list; give at least one value, or leave it out", 2)
    return items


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

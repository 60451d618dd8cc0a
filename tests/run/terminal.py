"""Runs a command on a terminal that Ctrl-S holds until batches/ has so many records."""

import json
import os
import pty
import subprocess
import sys
import termios
import time
from pathlib import Path


def records():
    return sum(file.read_bytes().count(b"\n") for file in Path("batches").glob("*.jsonl"))


keyboard, terminal = pty.openpty()
termios.tcsetwinsize(terminal, (24, 120))
os.write(keyboard, b"\x13")
child = subprocess.Popen(sys.argv[2:], stdin=terminal, stdout=terminal, stderr=terminal)
os.close(terminal)
deadline = time.monotonic() + 60
while records() < int(sys.argv[1]) and time.monotonic() < deadline:
    time.sleep(0.05)
while_held = records()
os.write(keyboard, b"\x11")
screen = b""
try:
    while piece := os.read(keyboard, 65536):
        screen += piece
except OSError:  # Linux says so when the other end has closed.
    pass
print(json.dumps({"records_while_held": while_held, "code": child.wait(), "screen": screen.decode()}))

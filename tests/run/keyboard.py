"""Runs a command on a terminal, and types the first argument once it has asked a question."""

import json
import os
import pty
import sys

child, keyboard = pty.fork()
if child == 0:
    os.execvp(sys.argv[2], sys.argv[2:])
screen, has_typed = b"", False
try:
    while piece := os.read(keyboard, 65536):
        screen += piece
        if b"[y/N]" in screen and not has_typed:
            has_typed = os.write(keyboard, sys.argv[1].encode()) > 0
except OSError:  # Linux says so when the other end has closed.
    pass
code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
print(json.dumps({"asked": has_typed, "code": code, "screen": screen.decode()}))

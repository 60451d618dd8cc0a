"""Learning in another thread that the main thread was interrupted, since Python tells that one alone."""

import sys
import threading


class Interrupts:
    """Watches from now on."""

    def __init__(self) -> None:
        # At a prompt or in a notebook, the last uncaught exception may be long past. In a script it is the end.
        self.past = getattr(sys, "last_value", None) if hasattr(sys, "ps1") else None

    def have_come(self) -> bool:
        """Whether a KeyboardInterrupt went uncaught, or is being handled, as while a pool waits for its threads."""
        uncaught = getattr(sys, "last_value", None)
        if isinstance(uncaught, KeyboardInterrupt) and uncaught is not self.past:
            return True
        handled: object = sys._current_exceptions().get(threading.main_thread().ident or 0)
        # Before Python 3.12 it comes with its type and its traceback.
        return isinstance(handled[1] if isinstance(handled, tuple) else handled, KeyboardInterrupt)

"""One thread at a time runs a stretch of small NumPy calls.

Each such call lets go of the interpreter for a few microseconds. Two threads would hand it back and forth a
thousand times an image, and waking the other costs more than the call. Nothing that waits may run in turn.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Turn(threading.local):
    lock = threading.Lock()
    """Like the interpreter's own, it is one for all threads."""
    held = False

    def set(self, held: bool) -> None:
        if held and not self.held:
            self.lock.acquire()
        elif self.held and not held:
            self.lock.release()
        self.held = held


_TURN = _Turn()


@contextmanager
def in_turn(held: bool = True) -> Iterator[None]:
    """It may be nested. `in_turn(False)` lets others run during a long call that needs no interpreter."""
    before = _TURN.held
    try:
        _TURN.set(held)
        yield
    finally:
        _TURN.set(before)

"""Limit the running time and the printed output of an answer."""

import _thread
import io
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import override

from course_kit.homework.errors import Cause, LimitExceeded, Mistake

# All empirical.
CALL_TIMEOUT_SECONDS = 20.0
POLL_INTERVAL_SECONDS = 0.1
MAX_PRINTED_CHARACTERS = 600


@contextmanager
def limit_time(seconds: float) -> Iterator[None]:
    """Interrupt the main thread after `seconds`, and raise LimitExceeded.

    Both clocks must exceed it: wall time overstates the work on a busy machine, and
    CPU time does for an answer that uses many cores. SIGINT must not be ignored.
    """
    start_times = {clock: clock() for clock in (time.monotonic, time.process_time)}
    finished, expired = threading.Event(), threading.Event()

    def poll_clocks() -> None:
        while not finished.wait(POLL_INTERVAL_SECONDS):
            if all(clock() - start > seconds for clock, start in start_times.items()):
                expired.set()
                _thread.interrupt_main()

    # A shell's background job ignores SIGINT, and interrupt_main() then has no effect.
    is_ignored = (
        signal.getsignal(signal.SIGINT) is signal.SIG_IGN
        and threading.current_thread() is threading.main_thread()
    )
    if is_ignored:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    watchdog = threading.Thread(target=poll_clocks, daemon=True)
    watchdog.start()
    try:
        yield
    except KeyboardInterrupt:
        if not expired.is_set():
            raise
        mistake = Mistake(
            f"Your code was stopped, still running after {seconds:g} seconds.",
            "Can its loop ever end? If so, it is only slow: let numpy work on whole "
            "arrays, and call scipy.stats outside your loops.",
            Cause.TIMEOUT,
        )
        raise LimitExceeded(mistake) from None
    finally:
        finished.set()
        watchdog.join()
        if is_ignored:
            signal.signal(signal.SIGINT, signal.SIG_IGN)


class TruncatedBuffer(io.StringIO):
    """Keeps the first `capacity` characters written to it."""

    def __init__(self, capacity: int = MAX_PRINTED_CHARACTERS) -> None:
        super().__init__()
        self._capacity = capacity

    @override
    def write(self, text: str, /) -> int:
        remaining = self._capacity - self.tell()
        if remaining >= 0:
            super().write(text if len(text) <= remaining else f"{text[:remaining]} …")
        return len(text)

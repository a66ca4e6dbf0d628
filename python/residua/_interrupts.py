"""Lets Ctrl-C through during a long call of the extension."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

T = TypeVar("T")

LONG = 1e8
"""About that many operations take long enough to hide the start of a thread."""

_NO_TURN = nullcontext()


def interruptibly(
    work: Callable[[], T], operations: float, turn: AbstractContextManager[object] = _NO_TURN
) -> T:
    """Python handles signals only in its main thread, so that one waits while another works, within `turn`.

    The solvers cannot be cancelled. After an interrupt the thread runs on, and keeps its arrays alive. Work
    that still awaits its turn is dropped, as it could come after a later call, and overwrite what that left.
    """
    if operations < LONG or threading.current_thread() is not threading.main_thread():
        with turn:
            return work()
    outcome: Future[T] = Future()

    def run() -> None:
        with turn:
            if not outcome.set_running_or_notify_cancel():
                return
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

    try:
        threading.Thread(target=run, name="residua", daemon=True).start()
        while not outcome.done():
            wait([outcome], timeout=0.1)  # A signal that another thread receives would not end the wait.
    finally:
        outcome.cancel()
    return outcome.result()

"""Lets Ctrl-C through during a long call of the extension."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

LONG = 1e8
"""About that many operations take long enough to hide the start of a thread."""


def interruptibly(work: Callable[[], T], operations: float) -> T:
    """Python handles signals only in its main thread, so that one waits while another works.

    The solvers cannot be cancelled. After an interrupt the thread runs on, and keeps its arrays alive.
    """
    if operations < LONG or threading.current_thread() is not threading.main_thread():
        return work()
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="residua", daemon=True).start()
    while not outcome.done():
        wait([outcome], timeout=0.1)  # A signal that another thread receives would not end the wait.
    return outcome.result()

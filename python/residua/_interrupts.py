"""Lets Ctrl-C through during a long call of the extension."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

LONG = 1e8
"""About that many operations take long enough to hide the start of a thread."""


def interruptibly(work: Callable[[], T], operations: float, cancel: Callable[[], None] | None = None) -> T:
    """Python handles signals only in its main thread, so that one waits while another works.

    After an interrupt, `cancel` is called until the work has ended. Work that has none runs on unseen.
    """
    if operations < LONG or threading.current_thread() is not threading.main_thread():
        return work()
    outcome: Future[T] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

    try:
        threading.Thread(target=run, name="residua", daemon=True).start()
        while not outcome.done():
            wait([outcome], timeout=0.1)  # A signal that another thread receives would not end the wait.
    finally:
        outcome.cancel()  # If it has not started, it never does.
        while cancel is not None and not outcome.done():
            cancel()
            wait([outcome], timeout=0.01)
    return outcome.result()

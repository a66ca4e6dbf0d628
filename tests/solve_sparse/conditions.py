"""Awkward surroundings for a program. Each is set up in its process, before it starts."""

import fcntl
import os
import resource
import signal
from collections.abc import Callable
from pathlib import Path

Condition = Callable[[], object]


def memory_cap() -> None:
    """1 GiB, of which the CUDA libraries take hundreds of megabytes as they load."""
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


def disk_full_at(size: int) -> Condition:
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def signal_at(event: int, number: signal.Signals) -> Condition:
    """Linux sends the signal at the first such event in the current folder: DN_MODIFY or DN_RENAME."""

    def watch() -> None:
        if number != signal.SIGKILL:
            signal.signal(number, signal.SIG_DFL)  # A shell starts a background job with some ignored.
        folder = os.open(".", os.O_RDONLY)
        os.set_inheritable(folder, True)
        fcntl.fcntl(folder, fcntl.F_SETSIG, number)
        fcntl.fcntl(folder, fcntl.F_NOTIFY, event)

    return watch


def contents_of(folder: Path) -> dict[str, bytes]:
    """But for drafts, which an interrupt leaves on a file system that has no nameless files."""
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
        files = list(folder.iterdir())
    except OSError:
        files = [path for path in folder.iterdir() if not path.name.startswith(".residua-")]
    return {path.name: path.read_bytes() for path in files if path.is_file()}

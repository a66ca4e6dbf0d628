"""Runs a program on several ranks. MPIEXEC names the launcher, and CMakeLists.txt sets its environment."""

import os
import subprocess
from pathlib import Path

Finished = subprocess.CompletedProcess[bytes]


def ranks_of(count: int, program: str, words: str = "", options: str = "") -> list[str]:
    """`program` is the variable that names it."""
    return ["-n", str(count), *options.split(), os.environ[program], *words.split()]


def launch(arguments: list[str], folder: Path | None = None, piped: bytes = b"") -> Finished:
    """A hang ends in SIGTERM, on which the launcher ends its ranks, and in the exit status 124."""
    command = ["timeout", "120", os.environ["MPIEXEC"], *arguments]
    return subprocess.run(command, cwd=folder, input=piped, capture_output=True)


def messages(done: Finished, name: str) -> list[str]:
    """What the program said in refusing, without the launcher's own notices."""
    lines = done.stderr.decode().splitlines()
    return [line.removeprefix(f"{name}: ") for line in lines if line.startswith(f"{name}: ")]

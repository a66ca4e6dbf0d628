"""Runs a check that only reads sources, unless it has passed on the same contents: unchanged.py COMMAND...

RESIDUA_PASSED_CHECKS names a folder that gets an empty file for each pass. Without it every check runs.
The folder must be another whenever the system's packages are, as their headers are not read here.
"""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = [ROOT / name for name in ("include", "tests", "tests/headers", "examples", "bench")]

# Also within `#if 0`, a comment or a script's string, so that these find too much and never too little.
INCLUDE = re.compile(rb'(?:#\s*include|__has_include\s*\()\s*[<"]([\w./-]+)[>"]')
INCLUDE_BY_MACRO = re.compile(rb"^\s*#\s*include\s+\w", re.M)
IMPORT = re.compile(rb"^\s*(?:from|import) (\w+)", re.M)


def digest(command: Sequence[str], inputs: Sequence[Path]) -> str | None:
    """Of the command, the inputs, the files that it names by absolute path, and all that those include.

    An include is sought beside its file, in FOLDERS and in the command's -I. None if a macro names one.
    """
    folders = FOLDERS + [Path(word[2:]) for word in command if word.startswith("-I")]
    waiting = [*inputs, *(Path(word[word.index("/") :]) for word in command if "/" in word)]
    contents: dict[Path, str] = {}
    sought: set[tuple[Path, bytes]] = set()
    while waiting:
        file = waiting.pop()
        if not file.is_file() or (file := file.resolve()) in contents:
            continue
        text = file.read_bytes()
        contents[file] = hashlib.sha256(text).hexdigest()
        if b"\0" in text:  # A compiler, which stands for its toolkit.
            continue
        if INCLUDE_BY_MACRO.search(text):
            return None
        names = INCLUDE.findall(text) + [module + b".py" for module in IMPORT.findall(text)]
        new = {(folder, name) for name in names for folder in [file.parent, *folders]} - sought
        sought |= new
        waiting += [folder / name.decode() for folder, name in new]
    return hashlib.sha256(repr((list(command), sorted(contents.items()))).encode()).hexdigest()


def passes(command: Sequence[str], check: Callable[[], bool], inputs: Sequence[Path] = ()) -> bool:
    """`check` runs the command. A failure is never remembered, nor a pass during which a file changed."""
    folder = os.environ.get("RESIDUA_PASSED_CHECKS")
    before = folder and digest(command, inputs)
    if not folder or not before:
        return check()
    record = Path(folder, before)
    if not record.exists() and not check():
        return False
    if digest(command, inputs) == before:
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()
    return True


if __name__ == "__main__":
    sys.exit(0 if passes(sys.argv[1:], lambda: subprocess.run(sys.argv[1:]).returncode == 0) else 1)

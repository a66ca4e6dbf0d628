"""A folder of files, and the tool to run on them. SOLVE_CONTROL names the program."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from conditions import Condition, contents_of
from plants import Arrays, free_problem, judge, load, npy, place_of

OUTPUTS = ("x", "u", "costate", "K", "u_multipliers", "x_multipliers", "g_multipliers")


class Desk(unittest.TestCase):
    """The problem is in `in`, and the outputs go to `out`."""

    device = "cpu"

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.condition: Condition | None = None
        self.errors = ""
        if self.device == "gpu":
            self.save(free_problem())
            if b"no GPU is usable" in self.run_tool("in -o probe --device gpu").stderr:
                self.skipTest("needs a CUDA device")
            shutil.rmtree(self.folder / "in")

    def put(self, name: str, content: bytes) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content)

    def save(self, problem: Arrays, dtype: str = "<f8") -> None:
        shutil.rmtree(self.folder / "in", ignore_errors=True)
        for name, array in problem.items():
            self.put(f"in/{place_of(name)}", npy(array, dtype))

    def run_tool(self, words: str | list[str]) -> subprocess.CompletedProcess[bytes]:
        command = [os.environ["SOLVE_CONTROL"], *(words.split() if isinstance(words, str) else words)]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, preexec_fn=self.condition, close_fds=False
        )
        self.errors = done.stderr.decode(errors="replace")
        return done

    def solve(self, flags: str = "", status: str = "converged", exit_status: int | None = None) -> Any:
        """Checks how the solve ended, and returns the JSON report."""
        done = self.run_tool(f"in -o out --json --device {self.device} {flags}")
        expected = int(status != "converged") if exit_status is None else exit_status
        self.assertEqual(done.returncode, expected, self.errors)
        report = json.loads(done.stdout)
        self.assertEqual((report["status"], report["device"]), (status, self.device), self.errors)
        return report

    def solution(self, folder: str = "out") -> Arrays:
        return {name: load(self.folder / folder / f"{name}.npy") for name in OUTPUTS}

    def assert_optimal(self, problem: Arrays, solution: Arrays, tolerance: float = 1e-8) -> None:
        self.assertLess(judge(problem, solution)[1], tolerance)

    def everything(self) -> dict[Path, dict[str, bytes]]:
        return {path: contents_of(path) for path in [self.folder, *self.folder.rglob("*")] if path.is_dir()}

    def assert_refused(self, cause: str, words: str = "in -o out --device cpu") -> None:
        """Exit status 2, the cause on standard error, and no trace in any folder or on standard output."""
        before = self.everything()
        done = self.run_tool(words)
        self.assertEqual((done.returncode, done.stdout), (2, b""), done)
        self.assertIn(cause, self.errors)
        self.assertEqual(self.everything(), before)

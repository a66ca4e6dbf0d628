"""A folder of files, and the tool to run on them. SOLVE_SPARSE names the program."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from conditions import Condition, contents_of
from systems import Array, Matrix, Vector, format_matrix, parse_npy, relative_residual


class Workspace(unittest.TestCase):
    device = "cpu"

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = dict(os.environ)
        self.condition: Condition | None = None
        self.errors = ""
        if self.device == "gpu":
            self.save({(0, 0): 1})
            if b"no GPU is usable" in self.run_tool("A.mtx -o /dev/null --device gpu").stderr:
                self.skipTest("needs a CUDA device")

    def save(self, A: Matrix, b: Array | None = None) -> None:
        (self.folder / "A.mtx").write_text(format_matrix(A))
        if b:
            (self.folder / "b.npy").write_bytes(b.npy())

    def run_tool(self, words: str | list[str], piped: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = [os.environ["SOLVE_SPARSE"], *(words.split() if isinstance(words, str) else words)]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            input=piped,
            capture_output=True,
            preexec_fn=self.condition,
            close_fds=False,
        )
        self.errors = done.stderr.decode(errors="replace")
        return done

    def solve(self, flags: str = "", status: str = "converged", exit_status: int | None = None) -> Any:
        """Solves A.mtx into x.npy, checks how that ended, and returns the JSON report."""
        done = self.run_tool(f"A.mtx -o x.npy --json --device {self.device} {flags}")
        self.assertEqual(
            done.returncode, int(status != "converged") if exit_status is None else exit_status, done
        )
        report = json.loads(done.stdout)
        self.assertRegex(report["status"], f"^({status})$")
        self.assertEqual(report["device"], self.device)
        return report

    def x(self) -> Array:
        return parse_npy((self.folder / "x.npy").read_bytes())

    def assert_solution(self, expected: Vector) -> None:
        for found, wanted in zip(self.x().values, expected, strict=True):
            self.assertAlmostEqual(found, wanted, delta=1e-9)

    def assert_truthful(self, report: Any, A: Matrix, b: Vector, tolerance: float) -> None:
        """The reported residual is the exact one, and the status agrees with it."""
        residual = relative_residual(A, b, self.x().values)
        self.assertAlmostEqual(report["residual"], residual, delta=1e-5 * residual)
        self.assertEqual(report["status"] == "converged", residual <= tolerance, report)

    def assert_refused(self, words: str, cause: str, piped: bytes = b"") -> None:
        """Exit status 2, the cause on standard error, and no trace in the folder or on standard output."""
        for earlier in ("x.npy", "history.svg"):
            (self.folder / earlier).write_text("earlier")
        before = contents_of(self.folder)
        done = self.run_tool(words, piped)
        self.assertEqual((done.returncode, done.stdout), (2, b""), done)
        self.assertIn(cause, self.errors)
        self.assertEqual(contents_of(self.folder), before)

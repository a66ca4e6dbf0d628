"""A folder of BART files, and the tool to run on them. RECON_SENSE names the program."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from conditions import Condition
from scans import Array, load

PROGRAM = os.environ["RECON_SENSE"]


@functools.cache
def why_unusable(device: str) -> str | None:
    if device == "cpu":
        return None if os.environ["RECON_SENSE_HAS_FFTW"] == "1" else "needs a build with FFTW"
    done = subprocess.run([PROGRAM, "--device", "gpu", "--max-iters", "0"], capture_output=True)
    return "needs a CUDA device" if b"no GPU is usable" in done.stderr else None


class Workbench(unittest.TestCase):
    device: str | None = "cpu"  # None for cases that reconstruct nothing.

    def setUp(self) -> None:
        if self.device and (reason := why_unusable(self.device)):
            self.skipTest(reason)
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.condition: Condition | None = None
        self.errors = ""

    def save(self, files: dict[str, Array]) -> str:
        """Writes each array under the name of its flag, and returns those flags."""
        for name, array in files.items():
            array.save(self.folder / name)
        return " ".join(f"--{name} {name}" for name in files)

    def run_tool(self, words: str | list[str], **environment: str) -> subprocess.CompletedProcess[bytes]:
        command = [PROGRAM, *(words.split() if isinstance(words, str) else words)]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            preexec_fn=self.condition,
            close_fds=False,
        )
        self.errors = done.stderr.decode()
        return done

    def reconstruct(self, flags: str, status: str = "iteration_limit", exit_status: int = 0) -> Any:
        """Checks how the run ended, and returns its JSON report."""
        done = self.run_tool(f"-o image --json --device {self.device} {flags}")
        self.assertEqual(done.returncode, exit_status, done)
        report = json.loads(done.stdout)
        self.assertEqual((report["device"], report["status"]), (self.device, status))
        return report

    def image(self) -> list[complex]:
        return load(self.folder / "image").values

    def costs(self) -> list[float]:
        title, *rows = (line.split(",") for line in (self.folder / "costs.csv").read_text().splitlines())
        self.assertEqual(title, ["iterate", "cost"])
        self.assertEqual([int(iterate) for iterate, _ in rows], list(range(len(rows))))
        return [float(cost) for _, cost in rows]

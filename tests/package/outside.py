"""A case that works in an empty folder outside the checkout. CMakeLists.txt sets the environment."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
BUILD = Path(os.environ["RESIDUA_BUILD_DIR"])
CMAKE = os.environ["CMAKE_COMMAND"]
HAS_CUFFT = os.environ["HAS_CUFFT"] == "1"
HAS_MPI = os.environ["HAS_MPI"] == "1"
HAS_FFTW = "FFTW_ROOT" in os.environ

# The flag of nvcc by which a quick build spares kernels that cannot run here, or nothing.
UNOPTIMISED_PTX = os.environ["UNOPTIMISED_PTX"]

# Of every system that these tests solve.
SOLUTION = [1.0, 2.0, 3.0]


class Outside(unittest.TestCase):
    def setUp(self) -> None:
        # The same in every run of this build, as paths are part of what a compiler cache compares.
        name = hashlib.sha256(f"{BUILD} {self.id()}".encode()).hexdigest()[:16]
        self.folder = Path(tempfile.gettempdir(), f"residua-package-{name}")
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(mode=0o700)
        self.addCleanup(shutil.rmtree, self.folder)

    def attempt(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        print(shlex.join(map(str, command)), flush=True)
        return subprocess.run(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def output(self, *command: str | Path) -> str:
        done = self.attempt(*command)
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def install_and_move(self, component: str) -> Path:
        first = self.folder / "first"
        self.output(CMAKE, "--install", BUILD, "--component", component, "--prefix", first)
        return first.rename(self.folder / "moved prefix")

    def assert_solution(self, x: list[float]) -> None:
        self.assertEqual(len(x), len(SOLUTION))
        for found, expected in zip(x, SOLUTION, strict=True):
            self.assertAlmostEqual(found, expected, delta=1e-4)

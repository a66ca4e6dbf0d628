"""The command-line solvers, once installed and moved, solve without the build folder."""

import json
import os
import struct
import unittest
from pathlib import Path

from outside import BUILD, HAS_FFTW, SOLUTION, Outside

HAS_RECON_SENSE = os.environ["HAS_RECON_SENSE"] == "1"


def write_npy(file: Path, shape: tuple[int, ...], values: list[float]) -> None:
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    file.write_bytes(
        b"\x93NUMPY\1\0" + struct.pack(f"<H{len(header)}s{len(values)}d", len(header), header, *values)
    )


class InstalledSolvers(Outside):
    def installed(self, name: str) -> Path:
        program = self.install_and_move("solvers") / "bin" / name
        libraries = self.output("ldd", program)
        self.assertNotIn("not found", libraries)
        self.assertNotIn(f"{BUILD}/", libraries)
        return program

    def assert_wrote_solution(self) -> None:
        elements = struct.Struct(f"<{len(SOLUTION)}d")
        self.assert_solution(list(elements.unpack((self.folder / "x.npy").read_bytes()[-elements.size :])))

    def test_solve_tridiag(self) -> None:
        write_npy(self.folder / "S.npy", (3, 1, 3), [0, 4, -1, -1, 4, -1, -1, 4, 0])
        write_npy(self.folder / "b.npy", (3, 1), [2, 4, 10])
        self.output(self.installed("solve_tridiag"), "S.npy", "b.npy", "-o", "x.npy")
        self.assert_wrote_solution()

    def test_solve_sparse(self) -> None:
        entries = "3 3 5\n1 1 4\n2 1 -1\n2 2 4\n3 2 -1\n3 3 4\n"
        (self.folder / "A.mtx").write_text(f"%%MatrixMarket matrix coordinate real symmetric\n{entries}")
        write_npy(self.folder / "b.npy", (3,), [2, 4, 10])
        self.output(self.installed("solve_sparse"), "A.mtx", "--rhs", "b.npy", "-o", "x.npy")
        self.assert_wrote_solution()

    def test_solve_control(self) -> None:
        # Only the inputs cost, so they are zero, and each step adds c.
        first, second, third = SOLUTION
        for name in "ABR":
            write_npy(self.folder / f"{name}.npy", (2, 1, 1), [1, 1])
        write_npy(self.folder / "Q.npy", (3, 1, 1), [0, 0, 0])
        write_npy(self.folder / "c.npy", (2, 1), [second - first, third - second])
        write_npy(self.folder / "x0.npy", (1,), [first])
        self.output(self.installed("solve_control"), ".", "-o", ".")
        self.assert_wrote_solution()

    @unittest.skipUnless(HAS_RECON_SENSE and HAS_FFTW, "needs cuFFT, libpng and FFTW")
    def test_recon_sense(self) -> None:
        printed = self.output(self.installed("recon_sense"), "--device", "cpu", "--png", "head.png", "--json")
        self.assertLess(json.loads(printed)["nrmse"], 0.1)
        self.assertTrue((self.folder / "head.png").read_bytes().startswith(b"\x89PNG"))

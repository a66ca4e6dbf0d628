"""Systems, their files and an exact residual, none of which uses the library."""

import ast
import itertools
import math
import struct
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

# Keyed by row and column, counted from 0.
Matrix = dict[tuple[int, int], complex]
Vector = list[complex]

PART_CODES = {"<f4": "f", "<f8": "d", "<c8": "f", "<c16": "d", "<i8": "q"}


def npy_header(
    dtype: str, shape: tuple[int, ...], fortran_order: bool = False, version: int = 1, padding: int = 0
) -> bytes:
    text = f"{ {'descr': dtype, 'fortran_order': fortran_order, 'shape': shape} }{' ' * padding}\n".encode()
    return b"\x93NUMPY" + bytes([version, 0]) + struct.pack("<H" if version == 1 else "<I", len(text)) + text


@dataclass
class Array:
    values: Vector
    shape: tuple[int, ...]
    dtype: str = "<f8"

    def npy(self) -> bytes:
        parts = [part for z in self.values for part in ((z.real, z.imag) if "c" in self.dtype else (z.real,))]
        data = struct.pack(f"<{len(parts)}{PART_CODES[self.dtype]}", *parts)
        return npy_header(self.dtype, self.shape) + data


def parse_npy(content: bytes) -> Array:
    start = 10 + int.from_bytes(content[8:10], "little")
    header = ast.literal_eval(content[10:start].decode())
    dtype = header["descr"]
    parts = [part for (part,) in struct.iter_unpack("<" + PART_CODES[dtype], content[start:])]
    return Array(
        list(map(complex, parts[::2], parts[1::2])) if "c" in dtype else parts, header["shape"], dtype
    )


def table_of(*columns: Vector, dtype: str = "<f8") -> Array:
    rows = list(zip(*columns, strict=True))
    return Array([value for row in rows for value in row], (len(rows), len(columns)), dtype)


def columns_of(table: Array) -> list[Vector]:
    return [table.values[j :: table.shape[1]] for j in range(table.shape[1])]


def order(A: Matrix) -> int:
    return max((max(position) + 1 for position in A), default=0)


def format_matrix(A: Matrix) -> str:
    field = "complex" if any(z.imag for z in A.values()) else "real"
    lines = [f"%%MatrixMarket matrix coordinate {field} general", f"{order(A)} {order(A)} {len(A)}"]
    for (i, j), z in A.items():
        lines.append(f"{i + 1} {j + 1} {z.real!r}" + (f" {z.imag!r}" if field == "complex" else ""))
    return "\n".join(lines) + "\n"


def read_matrix(path: Path) -> Matrix:
    """Of a tidy coordinate file that lists one triangle. A pattern's entries are 1."""
    lines = [line.split() for line in path.read_text().splitlines() if not line.startswith("%")]
    A: Matrix = {}
    for row, column, *parts in filter(None, lines[1:]):
        z = complex(*map(float, parts)) if parts else 1
        A[int(column) - 1, int(row) - 1] = z.conjugate()
        A[int(row) - 1, int(column) - 1] = z
    return A


def chain(n: int, diagonal: float = 4, upper: complex = -1) -> Matrix:
    """A Hermitian tridiagonal matrix."""
    A: Matrix = {(i, i): diagonal for i in range(n)}
    for i in range(1, n):
        A[i - 1, i], A[i, i - 1] = upper, upper.conjugate()
    return A


def free_grid(side: int) -> Matrix:
    """The Laplacian of a square grid with no boundary condition."""
    A: Matrix = {(i, i): 0 for i in range(side * side)}
    for i in range(side * side):
        for j in [i - 1] * (i % side > 0) + [i - side] * (i >= side):
            A[i, j] = A[j, i] = -1
            A[i, i] += 1
            A[j, j] += 1
    return A


def truss(side: int) -> tuple[Matrix, list[Vector]]:
    """A square of crossed bars with no support, and its two shifts and its turn about the centre."""
    A: Matrix = {}
    for row, column, (dx, dy) in itertools.product(
        range(side), range(side), ((1, 0), (0, 1), (1, 1), (-1, 1))
    ):
        if 0 <= column + dx < side and row + dy < side:
            first, second = 2 * (row * side + column), 2 * ((row + dy) * side + column + dx)
            stretch = (first, -dx), (first + 1, -dy), (second, dx), (second + 1, dy)
            for (i, a), (j, b) in itertools.product(stretch, stretch):
                A[i, j] = A.get((i, j), 0) + a * b
    places = [(node % side - (side - 1) / 2, node // side - (side - 1) / 2) for node in range(side * side)]
    return A, [[1, 0] * len(places), [0, 1] * len(places), [part for x, y in places for part in (-y, x)]]


def shifted_laplacian(graph: Matrix) -> Matrix:
    """D - W + diag(i / n), for i from 1."""
    n = order(graph)
    A: Matrix = {(i, i): (i + 1) / n for i in range(n)}
    for i, j in graph:
        if i != j:
            A[i, j] = -1
            A[i, i] += 1
    return A


def subtract_product(b: Vector, A: Matrix, x: Vector) -> Vector:
    """b - A x, rounded once."""
    real, imag = [Fraction(z.real) for z in b], [Fraction(z.imag) for z in b]
    x_real, x_imag = [Fraction(z.real) for z in x], [Fraction(z.imag) for z in x]
    for (i, j), z in A.items():
        part = Fraction(z.real)
        real[i] -= part * x_real[j]
        if x_imag[j]:
            imag[i] -= part * x_imag[j]
        if z.imag:
            real[i] += Fraction(z.imag) * x_imag[j]
            imag[i] -= Fraction(z.imag) * x_real[j]
    return list(map(complex, real, imag))


def times(A: Matrix, x: Vector) -> Vector:
    return [z.real if z.imag == 0 else z for z in subtract_product([0] * len(x), A, [-z for z in x])]


def times_ones(A: Matrix) -> Vector:
    return subtract_product([0] * order(A), A, [-1] * order(A))


def relative_residual(A: Matrix, b: Vector, x: Vector) -> float:
    return math.hypot(*map(abs, subtract_product(b, A, x))) / math.hypot(*map(abs, b))

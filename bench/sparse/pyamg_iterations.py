#!/usr/bin/env python3
"""Prints the iterations of CG with pyamg's smoothed aggregation, on the problems of multigrid_bench.cu.

It needs pyamg. The first column has pyamg's defaults, and the second adds residua's strength threshold.
Both smooth by symmetric Gauss-Seidel, which does more in a step than a polynomial, but is sequential.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
import pyamg
from scipy import sparse
from scipy.sparse.linalg import cg

WITH_THRESHOLD = {
    "strength": [("symmetric", {"theta": 0.08 / 2**level}) for level in range(10)],
    "smooth": ("jacobi", {"filter_entries": True}),
}


def diffusion(side: int, dimensions: int, conductivity: Callable[[Any, Any, int], Any]) -> Any:
    """As in model_problems.hpp: the sum over the axes of G' K G, with harmonic means on the faces."""
    cells = np.arange(side**dimensions)
    x, y = (cells % side + 0.5) / side, (cells // side % side + 0.5) / side
    across = sparse.eye(side + 1, side) - sparse.eye(side + 1, side, k=-1)
    terms = []
    for axis in range(dimensions):
        G = reduce(
            sparse.kron, [across if a == axis else sparse.eye(side) for a in reversed(range(dimensions))]
        )
        G = G.tocsr()
        G.eliminate_zeros()
        faces = (abs(G) @ np.ones(cells.size)) / (abs(G) @ (np.ones(cells.size) / conductivity(x, y, axis)))
        terms.append(G.T @ sparse.diags(faces) @ G)
    return sparse.csr_matrix(sum(terms))


def problems() -> Iterator[tuple[str, Any, Any]]:
    """Each with its name and its near-null vectors, if it has any."""
    for side, dimensions in (128, 2), (256, 2), (512, 2), (1024, 2), (2048, 2), (96, 3):
        yield f"Poisson {side}^{dimensions}", diffusion(side, dimensions, lambda _x, _y, _axis: 1), None
    yield "anisotropy 512^2", diffusion(512, 2, lambda _x, _y, axis: 1e-3**axis), None
    yield "jumps 512^2", diffusion(512, 2, lambda x, y, _axis: 1e6 ** ((8 * x // 1 + 8 * y // 1) % 2)), None
    A, modes = pyamg.gallery.linear_elasticity((256, 256), E=1, nu=0.3)
    yield "elasticity 256^2", A, None
    yield "elasticity 256^2 with its modes", A, modes


def iterations(A: Any, near_null: Any, settings: dict[str, Any]) -> str:
    b = np.sin(np.arange(A.shape[0], dtype=np.int64) ** 2 % 1000003)
    levels = pyamg.smoothed_aggregation_solver(A, B=near_null, **settings)
    steps: list[Any] = []
    _, failed = cg(
        A, b, rtol=1e-8, maxiter=500, M=levels.aspreconditioner(), callback=lambda _x: steps.append(None)
    )
    return f"{'over ' if failed else ''}{len(steps)} (complexity {levels.operator_complexity():.2f})"


def main() -> None:
    print("| Problem | Defaults | With a threshold |\n|---|---|---|")
    for name, A, near_null in problems():
        print(
            f"| {name} | {iterations(A, near_null, {})} | {iterations(A, near_null, WITH_THRESHOLD)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

"""`cg` and its solver object, on the CPU."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import residua

sparse = pytest.importorskip("scipy.sparse")


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_cg(dtype: str) -> None:
    side = 1 + 1j if "complex" in dtype else 1
    dense = (np.diag(np.arange(4.0, 44)) + side * np.eye(40, k=1) + np.conj(side) * np.eye(40, k=-1)).astype(
        dtype
    )
    x = np.cos(np.arange(40) * side / 20).astype(dtype)
    result = residua.cg(sparse.coo_array(dense), dense @ x)
    assert result.x.dtype == dtype
    assert_allclose(result.x, x, atol=1e-4 if dtype in ("float32", "complex64") else 1e-8)

    solver = residua.CgSolver(sparse.coo_matrix(dense), jacobi=False)
    gc.collect()  # The solver alone has the CSR arrays.
    assert solver.solve(dense @ x).iterations > result.iterations
    assert solver.solve(dense @ x, guess=x, tolerance=1e-4).iterations == 0
    assert solver.solve(x, tolerance=0, max_iterations=3).status == residua.Status.ITERATION_LIMIT
    with pytest.raises(residua.SolveError, match="the solve ended as iteration_limit"):
        solver.solve(x, max_iterations=3)
    with pytest.raises(ValueError, match="b has shape"):
        solver.solve(x[1:])


@pytest.mark.parametrize("index", ["int32", "int64"])
def test_cg_takes_unsorted_and_repeated_entries(index: str) -> None:
    pattern = np.array([1, 0, 0, 1, 0], index), np.array([0, 3, 5], index)
    A = sparse.csr_array((np.array([1.0, 3, 2, 4, 1]), *pattern))
    solver = residua.CgSolver(A)
    assert_allclose(solver.solve([7, 9]).x, [1, 2])
    assert abs(A).max() == 5  # SciPy sorts A for this.
    assert_allclose(solver.solve([7, 9]).x, [1, 2])


def test_cg_refusals() -> None:
    with pytest.raises(TypeError, match="A must be a sparse matrix"):
        residua.cg(np.eye(2), [1, 1])
    with pytest.raises(ValueError, match="square"):
        residua.cg(sparse.eye(2, 3), [1, 1])
    with pytest.raises(ValueError, match="diagonal of row 1"):
        residua.cg(sparse.diags([1.0, 0.0]), [1, 1])
    with pytest.raises(TypeError, match="b is complex"):
        residua.CgSolver(sparse.eye(2)).solve(np.ones(2, complex))

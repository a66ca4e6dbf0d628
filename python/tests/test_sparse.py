"""`cg` and its solver object, on the CPU."""

import gc
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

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

    solver = residua.CgSolver(sparse.coo_matrix(dense), precond="none")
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


def free_chain(n: int) -> Any:
    difference = sparse.diags([-1.0, 1.0], [0, 1], shape=(n - 1, n))
    return difference.T @ difference


def test_each_preconditioner_solves_columns() -> None:
    A = sparse.kron(free_chain(200) + 1e-4 * sparse.eye(200), [[2, 1], [1, 2]]).tocsr()
    X = np.random.default_rng(0).normal(size=(400, 3))
    choices: list[dict[str, Any]] = [
        {},
        {"precond": "block-jacobi", "block_size": 2},
        {"precond": "amg", "block_size": 2, "near_null": np.tile(np.eye(2), (200, 1))},
    ]
    results = [residua.cg(A, A @ X, **choice) for choice in choices]
    for result in results:
        assert_allclose(result.x, X, atol=1e-4)
        assert_allclose(result.residual, np.linalg.norm(A @ (X - result.x), axis=0), rtol=1e-3, atol=1e-13)
        assert result.null_share is None
    plain, blocks, multigrid = (result.iterations.max() for result in results)
    assert plain > blocks > 4 * multigrid


def test_each_column_has_its_status() -> None:
    A = free_chain(30) + sparse.eye(30)
    B = np.cos(np.arange(90.0)).reshape(30, 3)
    solver = residua.CgSolver(A)
    X = solver.solve(B).x
    assert_array_equal(solver.solve(np.asfortranarray(B)).x, X)
    assert_array_equal(solver.solve(B[:, 1]).x, X[:, 1])
    assert solver.solve(B[:, :1]).x.shape == (30, 1)
    assert solver.solve(B, guess=X * [1, 0, 1]).iterations.astype(bool).tolist() == [False, True, False]
    B[4, 2] = np.nan
    with pytest.raises(residua.SolveError, match="1 of 3 failed: column 2 ended as non_finite"):
        solver.solve(B)
    assert_array_equal(solver.solve(B, check=False).x[:, :2], X[:, :2])


@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-3), ("complex128", 1e-8)])
def test_null_space(dtype: str, error: float) -> None:
    A = sparse.block_diag([free_chain(10), free_chain(20)]).astype(dtype)
    parts = np.repeat(np.eye(2), [10, 20], axis=0)
    b = (np.cos(np.arange(30.0)) + 0.1).astype(dtype)
    x = np.linalg.pinv(A.toarray().astype(complex)) @ b
    with pytest.raises(residua.SolveError, match=r"infeasible: b has an imbalance of 0\.\d+"):
        residua.cg(A, b, null_space=parts)
    result = residua.cg(A, b, null_space=parts, max_imbalance=1)
    assert_allclose(result.x, x, atol=error)
    assert_allclose(result.null_share, np.linalg.norm(b - A @ x) / np.linalg.norm(b), rtol=error)
    assert_allclose(result.imbalance, max(abs(b @ parts) / (abs(b) @ parts)), rtol=0.01)
    with pytest.raises(residua.SolveError, match="give its whole null_space"):
        residua.cg(A, b - b.mean(), null_space="constant")
    balanced = residua.cg(A, (A @ np.c_[b, 2 * b]), null_space=parts, precond="amg")
    assert_allclose(parts.T @ balanced.x, 0, atol=error)
    assert balanced.imbalance.shape == (2,)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"precond": "ilu"}, 'no preconditioner is named "ilu"'),
        ({"precond": "block-jacobi"}, "needs block_size"),
        ({"precond": "amg", "block_size": 3}, "block_size is 3, .* divide the 4 rows"),
        ({"block_size": 2}, "block_size needs"),
        ({"near_null": np.ones(4)}, "near_null needs"),
        ({"null_space": "constants"}, 'must be "constant" or an array'),
        ({"null_space": np.ones((1, 4))}, r"null_space has shape \(1, 4\)"),
        ({"null_space": np.arange(4)}, "vector 0 .* is not null"),
        ({"null_space": np.ones((4, 2))}, "vector 1 .* depends on those before it"),
        ({"null_space": "constant", "max_imbalance": -1}, "max_imbalance must be"),
        ({"max_imbalance": 1}, "needs a null_space"),
        ({"b": np.ones((4, 257))}, "b has 257 columns"),
        ({"b": np.ones((4, 0))}, "b has shape"),
        ({"guess": np.ones((4, 2))}, r"guess has shape \(4, 2\), but b has \(4,\)"),
    ],
)
def test_bad_choices_are_named(choice: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        residua.cg(free_chain(4), **{"b": np.array([1, 0, 0, -1])} | choice)

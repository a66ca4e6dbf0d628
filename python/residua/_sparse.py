"""Conjugate gradients for a sparse Hermitian definite matrix."""

from typing import Any

from ._dtypes import Array, working_dtype
from ._iterative import IterativeSolver
from ._places import place_of
from ._plans import Plan, core
from ._results import Result


def _csr_arrays(A: Any) -> tuple[Array, Array, Array]:
    """The offsets, the indices and the values."""
    if hasattr(A, "tocsr"):
        A = A.tocsr()
        if not A.has_canonical_format:  # Even abs(A) would sort its arrays in place, under the solver.
            A = A.copy()
        return A.indptr, A.indices, A.data
    if str(getattr(A, "layout", "")) == "torch.sparse_csr":
        return A.crow_indices(), A.col_indices(), A.values()
    raise TypeError("A must be a sparse matrix of SciPy or CuPy, or a CSR tensor of PyTorch")


class CgSolver(IterativeSolver):
    """Keeps the plan of `cg` for A, which must not change. The types of A and of a sample `b` set its own."""

    def __init__(self, A: Any, b: Array = None, *, jacobi: bool = True) -> None:
        offsets, indices, values = _csr_arrays(A)
        if len(A.shape) != 2 or A.shape[0] != A.shape[1]:
            raise ValueError(f"A has shape {tuple(A.shape)}, but must be square")
        rows, entries = A.shape[0], len(values)
        if max(rows, entries) >= 2**31:
            raise ValueError(f"A has {rows} rows and {entries} entries, but may have 2**31 - 1 of each")
        place, dtype = place_of({"A": values}), working_dtype({"A": values, "b": b}, allow_complex=True)
        types = (offsets, "int32"), (indices, "int32"), (values, dtype)
        matrix = [place.take("A", array, kind) for array, kind in types]
        plan = Plan(getattr(core, f"sparse_{dtype}"), place, *map(place.export, matrix), bool(jacobi))
        plan.borrowed = matrix
        super().__init__(plan, dtype, ("b", (rows,)), (rows,), rows * entries)


def cg(
    A: Any,
    b: Array,
    *,
    jacobi: bool = True,
    guess: Array = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    check: bool = True,
) -> Result:
    """Solves A x = b, by default with the diagonal of A as the preconditioner."""
    solver = CgSolver(A, b, jacobi=jacobi)
    return solver.solve(b, guess=guess, tolerance=tolerance, max_iterations=max_iterations, check=check)

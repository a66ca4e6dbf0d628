"""Conjugate gradients for a sparse Hermitian definite or semidefinite matrix."""

from typing import Any

from ._dtypes import REAL_PART, Array, working_dtype
from ._places import Place, place_of
from ._plans import Plan, core, require_settings
from ._results import RESULT_WORDS, CgResult

_MAX_COLUMNS = 256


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


def _take_columns(
    place: Place, name: str, value: Array, dtype: str, rows: int, *, may_round: bool = True
) -> Array:
    """A vector, or the columns of a matrix as the rows of a contiguous one."""
    array = place.take(name, value, dtype, contiguous=False, may_round=may_round)
    if array.ndim not in (1, 2) or array.shape[0] != rows or 0 in array.shape[1:]:
        raise ValueError(f"{name} has shape {tuple(array.shape)}, but must be ({rows},) or ({rows}, columns)")
    if array.ndim == 2 and array.shape[1] > _MAX_COLUMNS:
        raise ValueError(f"{name} has {array.shape[1]} columns, but may have {_MAX_COLUMNS}")
    return place.take(name, array.T if array.ndim == 2 else array, dtype)


def _require_choices(precond: str, block_size: int | None, near_null: Array, rows: int) -> None:
    if near_null is not None and precond != "amg":
        raise ValueError('near_null needs precond="amg"')
    if block_size is None:
        if precond == "block-jacobi":
            raise ValueError('precond="block-jacobi" needs block_size, the number of unknowns of a node')
    elif precond not in ("amg", "block-jacobi"):
        raise ValueError('block_size needs precond="block-jacobi" or "amg"')
    elif not 1 <= block_size <= 32 or rows % block_size:
        raise ValueError(
            f"block_size is {block_size}, but must be from 1 to 32 and divide the {rows} rows of A"
        )


class CgSolver:
    """Keeps the plan of `cg` for A, which must not change. The types of A and of a sample `b` set its own.

    It is planned for as many columns as that b has. A solve with another number plans again, and so waits.
    """

    def __init__(
        self,
        A: Any,
        b: Array = None,
        *,
        precond: str = "jacobi",
        block_size: int | None = None,
        near_null: Array = None,
        null_space: Array = None,
        max_imbalance: float | None = None,
    ) -> None:
        offsets, indices, values = _csr_arrays(A)
        if len(A.shape) != 2 or A.shape[0] != A.shape[1]:
            raise ValueError(f"A has shape {tuple(A.shape)}, but must be square")
        rows, entries = A.shape[0], len(values)
        if max(rows, entries) >= 2**31:
            raise ValueError(f"A has {rows} rows and {entries} entries, but may have 2**31 - 1 of each")
        _require_choices(precond, block_size, near_null, rows)
        constant = isinstance(null_space, str)
        if constant and null_space != "constant":
            raise ValueError(f'null_space is "{null_space}", but must be "constant" or an array')
        if max_imbalance is not None and null_space is None:
            raise ValueError("max_imbalance needs a null_space")

        place, dtype = place_of({"A": values}), working_dtype({"A": values, "b": b}, allow_complex=True)
        types = (offsets, "int32"), (indices, "int32"), (values, dtype)
        matrix = [place.take("A", array, kind) for array, kind in types]
        near, null = (
            place.empty((0,), dtype) if given is None else _take_columns(place, name, given, dtype, rows)
            for name, given in (("near_null", near_null), ("null_space", None if constant else null_space))
        )
        sample = None if b is None else place.take("b", b, dtype, contiguous=False)
        columns = sample.shape[1] if sample is not None and sample.ndim == 2 else 1
        self._plan = Plan(
            getattr(core, f"sparse_{dtype}"),
            place,
            *map(place.export, matrix),
            precond,
            block_size or 1,
            place.export(near),
            constant,
            place.export(null),
            max_imbalance,
            columns if 1 <= columns <= _MAX_COLUMNS else 1,  # `solve` refuses any other.
        )
        self._plan.borrowed = matrix
        self._dtype, self._rows, self._entries = dtype, rows, entries
        self._has_null_space = null_space is not None

    def solve(
        self,
        b: Array,
        /,
        *,
        guess: Array = None,
        tolerance: float | None = None,
        max_iterations: int | None = None,
        check: bool = True,
    ) -> CgResult:
        """Solves for another b, from `guess` or from zero."""
        require_settings(tolerance, max_iterations)
        plan, place, dtype = self._plan, self._plan.place, self._dtype
        b = _take_columns(place, "b", b, dtype, self._rows, may_round=False)
        batch = tuple(b.shape[:-1])
        x = place.empty(tuple(b.shape), dtype)
        if guess is not None:
            start = _take_columns(place, "guess", guess, dtype, self._rows)
            if start.shape != b.shape:
                raise ValueError(
                    f"guess has shape {tuple(start.shape)[::-1]}, but b has {tuple(b.shape)[::-1]}"
                )
            place.assign(x, start)
        report = place.empty((*batch, RESULT_WORDS[dtype]), "int32")
        balance = place.empty((*batch, 2), REAL_PART[dtype]) if self._has_null_space else None
        columns = batch[0] if batch else 1
        arrays = [None if array is None else place.export(array) for array in (b, x, report, balance)]
        operations = self._rows * self._entries * columns
        plan.run("solve", operations, *arrays, columns, tolerance, max_iterations, guess is not None)
        result = CgResult(report, x.T if batch else x, balance)
        return plan.finish(result, check, tolerance)


def cg(
    A: Any,
    b: Array,
    *,
    precond: str = "jacobi",
    block_size: int | None = None,
    near_null: Array = None,
    null_space: Array = None,
    max_imbalance: float | None = None,
    guess: Array = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    check: bool = True,
) -> CgResult:
    """Solves A x = b, for a vector b or for up to 256 as the columns of a matrix.

    precond: "jacobi", "block-jacobi", "amg" (multigrid) or "none".
    block_size: the unknowns of a node, for "block-jacobi" and "amg".
    near_null: for "amg", up to 8 columns that A nearly annihilates, such as the rigid motions.
    null_space: for a singular A, "constant" or up to 8 columns that span it. x is orthogonal to it.
    max_imbalance: a b whose net load is a larger share of its gross load is `INFEASIBLE`. The default is
        1e-5, and 1 gives the least-squares solution of any b.
    """
    solver = CgSolver(
        A,
        b,
        precond=precond,
        block_size=block_size,
        near_null=near_null,
        null_space=null_space,
        max_imbalance=max_imbalance,
    )
    return solver.solve(b, guess=guess, tolerance=tolerance, max_iterations=max_iterations, check=check)

"""Batches of symmetric definite block-tridiagonal systems."""

import functools
import math
from typing import Any, NamedTuple

from ._dtypes import Array, working_dtype
from ._places import Place, place_of
from ._plans import Plan, core, own_plan, plan_for_call, require_settings
from ._results import RESULT_WORDS, Result

NATIVE: dict[str, Any] = {"float32": core.tridiagonal_float32, "float64": core.tridiagonal_float64}


class Sizes(NamedTuple):
    batch: tuple[int, ...]
    knots: int
    n: int
    shares_matrix: bool

    @property
    def of_x(self) -> tuple[int, ...]:
        return (*self.batch, self.knots, self.n)

    def for_plan(self) -> tuple[int, ...]:
        return math.prod(self.batch), self.knots, self.n, self.shares_matrix


def sizes_of(S: Array, b: Array) -> Sizes:
    if S.ndim not in (3, 4) or S.shape[-1] != 3 * S.shape[-2]:
        raise ValueError(
            f"S has shape {tuple(S.shape)}, but must be (knots, n, 3 n) or (batch, knots, n, 3 n)"
        )
    knots, n = S.shape[-3], S.shape[-2]
    if b.ndim not in (2, 3) or tuple(b.shape[-2:]) != (knots, n):
        raise ValueError(f"b has shape {tuple(b.shape)}, but must be ({knots}, {n}) or (batch, {knots}, {n})")
    of_S, of_b = tuple(S.shape[:-3]), tuple(b.shape[:-2])
    batch = of_S if of_b == () or (of_b == (1,) and of_S != ()) else of_b
    if of_S not in ((), (1,), batch):
        raise ValueError(f"b has a batch of {of_b[0]}, but S has one of {of_S[0]}")
    return Sizes(batch, knots, n, of_S in ((), (1,)) and batch not in ((), (1,)))


@functools.lru_cache(64)
def _layout_of(sizes: Sizes, dtype: str) -> tuple[tuple[int, ...], tuple[int, ...], int]:
    """The shapes of x and the report, and the operations of a solve."""
    operations = math.prod(sizes.batch) * sizes.knots * (sizes.n + 4) ** 3
    return sizes.of_x, (*sizes.batch, RESULT_WORDS[dtype]), operations


def run(
    plan: Plan,
    sizes: Sizes,
    dtype: str,
    S: Array,
    b: Array,
    tolerance: float | None,
    max_iterations: int | None,
    workspace: Array = None,
    is_factored: bool = False,
) -> Result:
    """S and b are contiguous, and of that type. If the call `is_factored`, the workspace has the factor."""
    place, export = plan.place, plan.place.export
    of_x, of_report, operations = _layout_of(sizes, dtype)
    x, report = place.empty(of_x, dtype), place.empty(of_report, "int32")
    if b.shape != of_x:
        place.assign(x, b)
        b = x
    arrays = export(S), export(b), export(x), export(report)
    lent = None if workspace is None else export(workspace)
    plan.run("solve", operations, *arrays, tolerance, max_iterations, lent, is_factored)
    return Result(report, x)


def _taken(S: Array, b: Array) -> tuple[Place, str, Array, Array]:
    given = {"S": S, "b": b}
    place, dtype = place_of(given), working_dtype(given)
    return place, dtype, place.take("S", S, dtype), place.take("b", b, dtype)


def solve_tridiagonal(
    S: Array,
    b: Array,
    *,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    check: bool = True,
) -> Result:
    """Solves S x = b by block Cholesky. S is (knots, n, 3 n): a strip [L | D | R] a knot. b is (knots, n).

    Either may have a batch axis in front. With no `tolerance`, x is as right as the condition of S allows.
    """
    require_settings(tolerance, max_iterations)
    place, dtype, S, b = _taken(S, b)
    sizes = sizes_of(S, b)
    plan, workspace = plan_for_call(NATIVE[dtype], place, sizes.for_plan())
    return plan.finish(run(plan, sizes, dtype, S, b, tolerance, max_iterations, workspace), check, tolerance)


class TridiagonalSolver:
    """Keeps the plan of `solve_tridiagonal` for arrays of the shapes, type and device of S and b."""

    def __init__(self, S: Array, b: Array) -> None:
        place, self._dtype, S, b = _taken(S, b)
        self._shapes = tuple(S.shape), tuple(b.shape)
        self._sizes = sizes_of(S, b)
        self._plan = own_plan(NATIVE[self._dtype], place, self._sizes.for_plan())

    def solve(
        self,
        S: Array,
        b: Array,
        *,
        tolerance: float | None = None,
        max_iterations: int | None = None,
        check: bool = True,
    ) -> Result:
        require_settings(tolerance, max_iterations)
        plan = self._plan
        S, b = plan.place.take("S", S, self._dtype), plan.place.take("b", b, self._dtype)
        for name, array, shape in ("S", S, self._shapes[0]), ("b", b, self._shapes[1]):
            if array.shape != shape:
                raise ValueError(f"{name} has shape {tuple(array.shape)}, but the solver is for {shape}")
        result = run(plan, self._sizes, self._dtype, S, b, tolerance, max_iterations)
        return plan.finish(result, check, tolerance)

"""The operator residua::tridiagonal, for [report, x, figures, workspace], and its adjoint."""

from typing import Any

import torch
from torch import Tensor

from ._dtypes import Array, dtype_name
from ._gradients import tridiagonal_gradients
from ._places import place_of_array
from ._plans import BorrowingPlan, Plan, shared_plan
from ._results import RESULT_WORDS, Result
from ._torch_support import figures_of, is_unused, merged, needs_gradient, split, traced_workspace, workspaces
from ._tridiagonal import NATIVE, run, sizes_of


def _plan(S: Tensor, b: Tensor, keep_factors: bool) -> BorrowingPlan:
    place = place_of_array("b", b.detach())
    return shared_plan(NATIVE[dtype_name(b)], place, sizes_of(S, b).for_plan(), keep_factors)


def _run(
    plan: Plan,
    S: Tensor,
    b: Tensor,
    tolerance: float | None,
    max_iterations: int | None,
    workspace: Array,
    is_factored: bool,
) -> Result:
    dtype = dtype_name(b)
    S, b = plan.place.take("S", S.detach(), dtype), plan.place.take("b", b.detach(), dtype)
    return run(plan, sizes_of(S, b), dtype, S, b, tolerance, max_iterations, workspace, is_factored)


def _solve(
    S: Tensor, b: Tensor, tolerance: float | None, max_iterations: int | None, check: bool, keep_factors: bool
) -> list[Tensor]:
    plan = _plan(S, b, keep_factors)
    workspace, kept = workspaces(plan, keep_factors)
    result = plan.finish(_run(plan, S, b, tolerance, max_iterations, workspace, False), check, tolerance)
    return [result.report, result.x, figures_of(result), kept]


def _solve_adjoint(S: Tensor, gradient: Tensor, workspace: Tensor) -> list[Tensor]:
    result = _run(_plan(S, gradient, True), S, gradient, None, None, workspace, True)
    return [result.report, result.x]


def _adjoint_outputs(S: Tensor, b: Tensor, *options: object) -> list[Tensor]:
    return [b.new_empty((b.shape[0], RESULT_WORDS[dtype_name(b)]), dtype=torch.int32), b.new_empty(b.shape)]


def _outputs(
    S: Tensor, b: Tensor, tolerance: float | None, max_iterations: int | None, check: bool, keep_factors: bool
) -> list[Tensor]:
    workspace = traced_workspace(NATIVE[dtype_name(b)], b, sizes_of(S, b).for_plan(), keep_factors)
    return [*_adjoint_outputs(S, b), b.new_empty((b.shape[0], len(Result.FIGURES))), workspace]


def result_of(outputs: list[Tensor]) -> Result:
    return Result(outputs[0], outputs[1], figures=outputs[2])


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    ctx.has_factors = inputs[-1]
    ctx.save_for_backward(inputs[0], *output[:2], output[-1])
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, gradients: list[Tensor]) -> tuple[Tensor | None, ...]:
    S, report, x, workspace = ctx.saved_tensors

    def adjoint(transposed: Tensor, gradient: Tensor) -> Result:
        if not ctx.has_factors:  # The call was traced without gradients, as for an export.
            return result_of(solve(transposed.detach(), gradient.detach(), None, None, False, False))
        return Result(*solve_adjoint(transposed, gradient, workspace))

    of_S, of_b = tridiagonal_gradients(torch, S, Result(report, x), result_of(gradients), adjoint, is_unused)
    return of_S.sum_to_size(S.shape), of_b, *[None] * 4


def _vmap(info: Any, axes: tuple[Any, ...], S: Tensor, b: Tensor, *options: object) -> object:
    b = merged(b, axes[1], info.batch_size)
    if axes[0] is not None or S.shape[0] != 1:
        S = merged(S, axes[0], info.batch_size)
        S = S.repeat_interleave(b.shape[0] // S.shape[0], 0)
    return split(solve(S, b, *options[:-1], needs_gradient([S, b])), info.batch_size)


solve = torch.library.custom_op("residua::tridiagonal", _solve, mutates_args=())
solve_adjoint = torch.library.custom_op("residua::tridiagonal_adjoint", _solve_adjoint, mutates_args=())
solve.register_fake(_outputs)
solve_adjoint.register_fake(_adjoint_outputs)
solve.register_autograd(_backward, setup_context=_save)
solve.register_vmap(_vmap)

"""The operators residua::control and residua::control_adjoint. Both return the fields of a ControlResult.

The first adds its figures. `names` says which of the problem's arrays the tensors are. Each has all its axes.
"""

from typing import Any

import torch
from torch import Tensor

from ._control import NATIVE, Settings, run
from ._control_outputs import Layout, layout_of
from ._control_shapes import FIRST_MULTIPLIER, PROBLEM, SOLUTION, Sizes
from ._dtypes import dtype_name
from ._gradients import ControlGradients
from ._places import place_of_array
from ._results import CONTROL_WORDS, ControlResult
from ._torch_support import Turn, figures_of, is_unused, merged, split


def _sizes(tensors: list[Tensor], names: str) -> Sizes:
    lengths = {"rows": 0}
    for name, tensor in zip(names.split(), tensors, strict=True):
        lengths.update(zip(("batch", *PROBLEM[name]), tensor.shape, strict=True))
    row_knots = lengths.get("row_knots", lengths["steps"])
    return Sizes(
        (lengths["batch"],), lengths["steps"], lengths["n"], lengths["m"], lengths["rows"], row_knots
    )


def _prepare(
    tensors: list[Tensor], names: str, keep_factors: bool, pooled: bool
) -> tuple[Turn, Layout, dict[str, Tensor]]:
    place, sizes, dtype = (
        place_of_array("A", tensors[0].detach()),
        _sizes(tensors, names),
        dtype_name(tensors[0]),
    )
    problem = {
        name: place.take(name, tensor.detach(), dtype, contiguous=False).expand(sizes.shape(PROBLEM[name]))
        for name, tensor in zip(names.split(), tensors, strict=True)
    }
    turn = Turn(NATIVE[dtype], place, pooled, *sizes.for_plan(keep_factors))
    return turn, layout_of(sizes, dtype), problem


def _solve(
    tensors: list[Tensor],
    names: str,
    tolerance: float | None,
    max_iterations: int,
    regularisation: float,
    check: bool,
    keep_factors: bool,
    pooled: bool,
) -> list[Tensor]:
    turn, layout, problem = _prepare(tensors, names, keep_factors, pooled)
    outputs = _fields(tensors, names)
    with turn:
        run(turn.plan, layout, problem, outputs, Settings(tolerance, max_iterations, regularisation), False)
        turn.leaves_factor_of(outputs[0])
    return [*outputs, figures_of(turn.plan.finish(ControlResult(*outputs), check, tolerance))]


def _solve_adjoint(
    tensors: list[Tensor],
    names: str,
    tolerance: float | None,
    max_iterations: int,
    regularisation: float,
    solved: list[Tensor],
    terms: list[Tensor],
    pooled: bool,
) -> list[Tensor]:
    turn, layout, problem = _prepare(tensors, names, True, pooled)
    plan, place, outputs = turn.plan, turn.plan.place, _fields(tensors, names)
    with turn:
        if not turn.has_factor_of(solved[0]):
            for i in range(1 + FIRST_MULTIPLIER, len(outputs)):
                place.assign(outputs[i], solved[i])
            run(plan, layout, problem, outputs, Settings(tolerance, max_iterations, regularisation), True)
        given = [place.export(place.convert(term.detach(), layout.dtype, False)) for term in terms]
        plan.run("resolve", layout.operations, given, layout.export(place, outputs))
        turn.leaves_factor_of(solved[0])
    return outputs


def _fields(tensors: list[Tensor], names: str, *options: object) -> list[Tensor]:
    """Each is an allocation of its own, as an operator's outputs may not share memory."""
    sizes, A = _sizes(tensors, names), tensors[0]
    report = A.new_empty((*sizes.batch, CONTROL_WORDS[dtype_name(A)]), dtype=torch.int32)
    return [report, *(A.new_empty(sizes.shape(axes)) for axes in SOLUTION.values())]


def _outputs(tensors: list[Tensor], names: str, *options: object) -> list[Tensor]:
    A = tensors[0]
    return [*_fields(tensors, names), A.new_empty((A.shape[0], len(ControlResult.FIGURES)))]


def result_of(outputs: list[Tensor]) -> ControlResult:
    return ControlResult(*outputs[:-1], figures=outputs[-1])


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    tensors, ctx.names, *ctx.settings = inputs[:5]
    ctx.pooled = inputs[-1]
    ctx.save_for_backward(*tensors, *output[:-1])
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, gradients: list[Tensor]) -> tuple[list[Tensor | None] | None, ...]:
    names, saved = ctx.names.split(), list(ctx.saved_tensors)
    tensors, solved = saved[: len(names)], saved[len(names) :]

    def adjoint(terms: list[Tensor]) -> ControlResult:
        return ControlResult(*solve_adjoint(tensors, ctx.names, *ctx.settings, solved, terms, ctx.pooled))

    problem = dict(zip(names, tensors, strict=True))
    found = ControlGradients(torch, problem, ControlResult(*solved), result_of(gradients), adjoint, is_unused)
    needed = zip(names, ctx.needs_input_grad[0], strict=True)
    return [found.of(name) if is_needed else None for name, is_needed in needed], *[None] * 7


def _vmap(info: Any, axes: tuple[Any, ...], tensors: list[Tensor], *options: object) -> object:
    tensors = [merged(tensor, axis, info.batch_size) for tensor, axis in zip(tensors, axes[0], strict=True)]
    return split(solve(tensors, *options), info.batch_size)


solve = torch.library.custom_op("residua::control", _solve, mutates_args=())
solve_adjoint = torch.library.custom_op("residua::control_adjoint", _solve_adjoint, mutates_args=())
solve.register_fake(_outputs)
solve_adjoint.register_fake(_fields)
solve.register_autograd(_backward, setup_context=_save)
solve.register_vmap(_vmap)

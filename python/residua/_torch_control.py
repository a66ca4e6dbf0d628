"""The operators residua::control and residua::control_adjoint. Both return the fields of a ControlResult.

The first adds its figures. `names` says which of the problem's arrays the tensors are. Each has all its axes.
"""

from typing import Any

import torch
from torch import Tensor

from ._control import NATIVE, Settings, new_outputs, operations_of, run
from ._control_shapes import PROBLEM, SOLUTION, Sizes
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
    tensors: list[Tensor], names: str, keep_factors: bool
) -> tuple[Turn, Sizes, str, dict[str, Tensor]]:
    place, sizes, dtype = (
        place_of_array("A", tensors[0].detach()),
        _sizes(tensors, names),
        dtype_name(tensors[0]),
    )
    problem = {
        name: place.take(name, tensor.detach(), dtype, contiguous=False).expand(sizes.shape(PROBLEM[name]))
        for name, tensor in zip(names.split(), tensors, strict=True)
    }
    return Turn(NATIVE[dtype], place, *sizes.for_plan(keep_factors)), sizes, dtype, problem


def _solve(
    tensors: list[Tensor],
    names: str,
    tolerance: float | None,
    max_iterations: int,
    regularisation: float,
    check: bool,
    keep_factors: bool,
) -> list[Tensor]:
    turn, sizes, dtype, problem = _prepare(tensors, names, keep_factors)
    outputs = new_outputs(turn.plan.place, sizes, dtype)
    with turn:
        run(turn.plan, sizes, problem, outputs, Settings(tolerance, max_iterations, regularisation), False)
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
) -> list[Tensor]:
    turn, sizes, dtype, problem = _prepare(tensors, names, True)
    plan, place = turn.plan, turn.plan.place
    with turn:
        is_kept = turn.has_factor_of(solved[0])
        outputs = new_outputs(place, sizes, dtype, None if is_kept else solved)
        if not is_kept:
            run(plan, sizes, problem, outputs, Settings(tolerance, max_iterations, regularisation), True)
        given = [place.export(place.convert(term.detach(), dtype, False)) for term in terms]
        report, *adjoint = map(place.export, outputs)
        plan.run("resolve", operations_of(sizes), given, adjoint, report)
        turn.leaves_factor_of(solved[0])
    return outputs


def _adjoint_outputs(tensors: list[Tensor], names: str, *options: object) -> list[Tensor]:
    sizes, A = _sizes(tensors, names), tensors[0]
    report = A.new_empty((*sizes.batch, CONTROL_WORDS[dtype_name(A)]), dtype=torch.int32)
    return [report, *(A.new_empty(sizes.shape(axes)) for axes in SOLUTION.values())]


def _outputs(tensors: list[Tensor], names: str, *options: object) -> list[Tensor]:
    A = tensors[0]
    return [*_adjoint_outputs(tensors, names), A.new_empty((A.shape[0], len(ControlResult.FIGURES)))]


def result_of(outputs: list[Tensor]) -> ControlResult:
    return ControlResult(*outputs[:-1], figures=outputs[-1])


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    tensors, ctx.names, *ctx.settings = inputs[:5]
    ctx.save_for_backward(*tensors, *output[:-1])
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, gradients: list[Tensor]) -> tuple[list[Tensor | None] | None, ...]:
    names, saved = ctx.names.split(), list(ctx.saved_tensors)
    tensors, solved = saved[: len(names)], saved[len(names) :]

    def adjoint(terms: list[Tensor]) -> ControlResult:
        return ControlResult(*solve_adjoint(tensors, ctx.names, *ctx.settings, solved, terms))

    problem = dict(zip(names, tensors, strict=True))
    found = ControlGradients(torch, problem, ControlResult(*solved), result_of(gradients), adjoint, is_unused)
    needed = zip(names, ctx.needs_input_grad[0], strict=True)
    return [found.of(name) if is_needed else None for name, is_needed in needed], *[None] * 6


def _vmap(info: Any, axes: tuple[Any, ...], tensors: list[Tensor], *options: object) -> object:
    tensors = [merged(tensor, axis, info.batch_size) for tensor, axis in zip(tensors, axes[0], strict=True)]
    return split(solve(tensors, *options), info.batch_size)


solve = torch.library.custom_op("residua::control", _solve, mutates_args=())
solve_adjoint = torch.library.custom_op("residua::control_adjoint", _solve_adjoint, mutates_args=())
solve.register_fake(_outputs)
solve_adjoint.register_fake(_adjoint_outputs)
solve.register_autograd(_backward, setup_context=_save)
solve.register_vmap(_vmap)

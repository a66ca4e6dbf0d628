"""The operators residua::control and residua::control_adjoint. Both return the fields of a ControlResult.

The first adds its figures and its workspace. `names` says which of the problem's arrays the tensors are. Each
has all its axes.
"""

from typing import Any

import torch
from torch import Tensor

from ._control import NATIVE, Settings, run
from ._control_outputs import layout_of
from ._control_shapes import PROBLEM, SOLUTION, Sizes
from ._dtypes import dtype_name
from ._gradients import ControlGradients
from ._places import place_of_array
from ._plans import shared_plan
from ._results import CONTROL_WORDS, ControlResult
from ._torch_support import figures_of, is_unused, merged, needs_gradient, split, traced_workspace, workspaces


def _sizes(tensors: list[Tensor], names: str) -> Sizes:
    lengths = {"rows": 0}
    for name, tensor in zip(names.split(), tensors, strict=True):
        lengths.update(zip(("batch", *PROBLEM[name]), tensor.shape, strict=True))
    row_knots = lengths.get("row_knots", lengths["steps"])
    return Sizes(
        (lengths["batch"],), lengths["steps"], lengths["n"], lengths["m"], lengths["rows"], row_knots
    )


def _solve(
    tensors: list[Tensor],
    names: str,
    tolerance: float | None,
    max_iterations: int,
    regularisation: float,
    check: bool,
    keep_factors: bool,
) -> list[Tensor]:
    place, dtype = place_of_array("A", tensors[0].detach()), dtype_name(tensors[0])
    sizes = _sizes(tensors, names)
    problem = {
        name: place.take(name, tensor.detach(), dtype, contiguous=False).expand(sizes.shape(PROBLEM[name]))
        for name, tensor in zip(names.split(), tensors, strict=True)
    }
    plan = shared_plan(NATIVE[dtype], place, sizes.for_plan(), keep_factors)
    outputs, settings = _fields(tensors[0], sizes), Settings(tolerance, max_iterations, regularisation)
    workspace, kept = workspaces(plan, keep_factors)
    run(plan, layout_of(sizes, dtype), problem, outputs, settings, False, workspace)
    return [*outputs, figures_of(plan.finish(ControlResult(*outputs), check, tolerance)), kept]


def _adjoint_sizes(terms: list[Tensor], rows: int, row_knots: int) -> Sizes:
    """The terms are c, q, r and x0."""
    batch, steps, m = terms[2].shape
    return Sizes((batch,), steps, terms[3].shape[1], m, rows, row_knots)


def _solve_adjoint(terms: list[Tensor], rows: int, row_knots: int, workspace: Tensor) -> list[Tensor]:
    place, dtype = place_of_array("c", terms[0].detach()), dtype_name(terms[0])
    sizes = _adjoint_sizes(terms, rows, row_knots)
    layout, outputs = layout_of(sizes, dtype), _fields(terms[0], sizes)
    given = [place.export(place.convert(term.detach(), dtype, False)) for term in terms]
    arrays = given, layout.export(place, outputs), layout.has_terminal_rows, place.export(workspace)
    shared_plan(NATIVE[dtype], place, sizes.for_plan(), True).run("resolve", layout.operations, *arrays)
    return outputs


def _fields(like: Tensor, sizes: Sizes) -> list[Tensor]:
    """Each is an allocation of its own, as an operator's outputs may not share memory."""
    report = like.new_empty((*sizes.batch, CONTROL_WORDS[dtype_name(like)]), dtype=torch.int32)
    return [report, *(like.new_empty(sizes.shape(axes)) for axes in SOLUTION.values())]


def _outputs(tensors: list[Tensor], names: str, *options: Any) -> list[Tensor]:
    sizes, A = _sizes(tensors, names), tensors[0]
    workspace = traced_workspace(NATIVE[dtype_name(A)], A, sizes.for_plan(), options[-1])
    return [*_fields(A, sizes), A.new_empty((A.shape[0], len(ControlResult.FIGURES))), workspace]


def _adjoint_outputs(terms: list[Tensor], rows: int, row_knots: int, workspace: Tensor) -> list[Tensor]:
    return _fields(terms[0], _adjoint_sizes(terms, rows, row_knots))


def result_of(outputs: list[Tensor]) -> ControlResult:
    """Of the outputs but the workspace."""
    return ControlResult(*outputs[:-1], figures=outputs[-1])


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    tensors, ctx.names, *ctx.settings = inputs[:5]
    ctx.has_factors = inputs[-1]
    ctx.save_for_backward(*tensors, *output[:-2], output[-1])
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, gradients: list[Tensor]) -> tuple[list[Tensor | None] | None, ...]:
    names, (*saved, workspace) = ctx.names.split(), ctx.saved_tensors
    tensors, solved = saved[: len(names)], ControlResult(*saved[len(names) :])

    def adjoint(terms: list[Tensor]) -> ControlResult:
        factors = workspace
        if not ctx.has_factors:  # The call was traced without gradients, as for an export.
            detached = [tensor.detach() for tensor in tensors]
            factors = solve(detached, ctx.names, *ctx.settings, False, True)[-1]
        row_knots, rows = solved.g_multipliers.shape[1:]
        return ControlResult(*solve_adjoint(terms, rows, row_knots, factors))

    problem = dict(zip(names, tensors, strict=True))
    found = ControlGradients(torch, problem, solved, result_of(gradients[:-1]), adjoint, is_unused)
    needed = zip(names, ctx.needs_input_grad[0], strict=True)
    return [found.of(name) if is_needed else None for name, is_needed in needed], *[None] * 6


def _vmap(info: Any, axes: tuple[Any, ...], tensors: list[Tensor], *options: object) -> object:
    tensors = [merged(tensor, axis, info.batch_size) for tensor, axis in zip(tensors, axes[0], strict=True)]
    return split(solve(tensors, *options[:-1], needs_gradient(tensors)), info.batch_size)


solve = torch.library.custom_op("residua::control", _solve, mutates_args=())
solve_adjoint = torch.library.custom_op("residua::control_adjoint", _solve_adjoint, mutates_args=())
solve.register_fake(_outputs)
solve_adjoint.register_fake(_adjoint_outputs)
solve.register_autograd(_backward, setup_context=_save)
solve.register_vmap(_vmap)

"""`solve_tridiagonal` and `solve_control` as PyTorch operators, with gradients and for `torch.compile`."""

from collections.abc import Mapping
from typing import Unpack

import torch

from . import _control_shapes, _torch_control, _torch_tridiagonal, _tridiagonal
from ._control_shapes import PROBLEM, Problem
from ._dtypes import Array, working_dtype
from ._plans import require_settings
from ._results import ControlResult, Result

__all__ = ["solve_control", "solve_tridiagonal"]


def _taken(given: Mapping[str, Array]) -> dict[str, Array]:
    tensors = {name: value for name, value in given.items() if isinstance(value, torch.Tensor)}
    device = next((tensor.device for tensor in tensors.values()), None)
    for name, tensor in tensors.items():
        if tensor.device != device:
            raise ValueError(f"{name} is on {tensor.device}, but {next(iter(tensors))} is on {device}")
    dtype = getattr(torch, working_dtype(given))
    return {
        # A number is filled in on the device, as a graph cannot capture a copy from the host.
        name: torch.full((), value, dtype=dtype, device=device)
        if isinstance(value, int | float)
        else torch.as_tensor(value, dtype=dtype, device=device)
        for name, value in given.items()
    }


def _needs_gradient(tensors: list[Array]) -> bool:
    return bool(torch.is_grad_enabled()) and any(tensor.requires_grad for tensor in tensors)


def solve_tridiagonal(
    S: Array,
    b: Array,
    *,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    check: bool = True,
) -> Result:
    """As `residua.solve_tridiagonal`. x has gradients in S and b."""
    require_settings(tolerance, max_iterations)
    S, b = _taken({"S": S, "b": b}).values()
    sizes = _tridiagonal.sizes_of(S, b)
    S, b = S if S.ndim == 4 else S[None], b.expand(*(sizes.batch or (1,)), -1, -1)
    report, x = _torch_tridiagonal.solve(S, b, tolerance, max_iterations, check, _needs_gradient([S, b]))
    return Result(report, x) if sizes.batch else Result(report[0], x[0])


def solve_control(
    *,
    steps: int | None = None,
    tolerance: float | None = None,
    max_iterations: int = 100,
    regularisation: float = 0.0,
    check: bool = True,
    **problem: Unpack[Problem],
) -> ControlResult:
    """As `residua.solve_control`. x, u and costate have gradients in every array. The rest are constants."""
    require_settings(tolerance, max_iterations)
    arrays = _taken(_control_shapes.given_arrays(problem))
    sizes = _control_shapes.sizes_of(arrays, steps)
    batched = _control_shapes.Sizes((sizes.members,), *sizes[1:])
    tensors = [array.expand(batched.shape(PROBLEM[name])) for name, array in arrays.items()]
    settings = tolerance, max_iterations, regularisation
    outputs = _torch_control.solve(tensors, " ".join(arrays), *settings, check, _needs_gradient(tensors))
    return ControlResult(*(outputs if sizes.batch else [output[0] for output in outputs]))

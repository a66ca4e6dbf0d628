"""`solve_tridiagonal` and `solve_control` as PyTorch operators, with gradients and for `torch.compile`."""

from collections.abc import Mapping
from typing import Unpack

import torch

from . import _control_shapes, _torch_control, _torch_tridiagonal, _tridiagonal
from ._control_shapes import PROBLEM, Problem
from ._dtypes import Array, dtype_name, working_dtype
from ._places import has_tangent
from ._plans import require_settings
from ._results import ControlResult, Result
from ._torch_support import needs_gradient

__all__ = ["solve_control", "solve_tridiagonal"]


def _require_constant(name: str, value: object) -> None:
    """For a list or a setting, which is read as plain real numbers."""
    if isinstance(value, list | tuple):
        for entry in value:
            _require_constant(name, entry)
    elif isinstance(value, torch.Tensor) and (needs_gradient([value]) or has_tangent(torch, value)):
        raise TypeError(f"{name} would lose its gradient: only an array that is one tensor has any")
    elif isinstance(value, complex) or (hasattr(value, "dtype") and "complex" in dtype_name(value)):
        raise TypeError(f"{name} is complex, but must hold real numbers")


def _taken(given: Mapping[str, Array]) -> dict[str, Array]:
    for name, value in given.items():
        if not isinstance(value, torch.Tensor):
            _require_constant(name, value)
        elif has_tangent(torch, value):  # An operator would drop it.
            raise TypeError(f"{name} has a tangent, but the gradients are for reverse mode only")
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
    outputs = _torch_tridiagonal.solve(S, b, tolerance, max_iterations, check, needs_gradient([S, b]))[:-1]
    return _torch_tridiagonal.result_of(outputs if sizes.batch else [output[0] for output in outputs])


def solve_control(
    *,
    steps: int | None = None,
    tolerance: float | None = None,
    max_iterations: int = 100,
    regularisation: float = 0.0,
    check: bool = True,
    **problem: Unpack[Problem],
) -> ControlResult:
    """As `residua.solve_control`. x, u, costate and cost have gradients in every array."""
    _require_constant("regularisation", regularisation)
    require_settings(tolerance, max_iterations)
    arrays = _taken(_control_shapes.given_arrays(problem))
    sizes = _control_shapes.sizes_of(arrays, steps)
    batched = _control_shapes.Sizes(sizes.batch or (1,), *sizes[1:])
    tensors = [array.expand(batched.shape(PROBLEM[name])) for name, array in arrays.items()]
    settings = tolerance, max_iterations, regularisation
    outputs = _torch_control.solve(tensors, " ".join(arrays), *settings, check, needs_gradient(tensors))[:-1]
    return _torch_control.result_of(outputs if sizes.batch else [output[0] for output in outputs])

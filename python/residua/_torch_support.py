"""What the PyTorch operators share. Each takes and returns tensors with exactly one batch axis.

A solve's last output is the workspace that has its factors, which is empty unless it was to `keep_factors`.
An adjoint writes to that without saying so. It changes only scratch, which no later call reads, and to
declare it would cost a copy or forbid a second backward pass.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._dtypes import Array
from ._gradients import no_gradient
from ._places import CPU
from ._plans import BorrowingPlan, workspace_bytes
from ._results import Outcome


def needs_gradient(tensors: Sequence[Tensor]) -> bool:
    return bool(torch.is_grad_enabled()) and any(tensor.requires_grad for tensor in tensors)


def workspaces(plan: BorrowingPlan, keep_factors: bool) -> tuple[Array, Tensor]:
    """The one to solve in, and the one to return."""
    kept = plan.place.empty((plan.workspace_bytes if keep_factors else 0,), "uint8")
    return kept if keep_factors else plan.scratch(), kept


def traced_workspace(native: Any, like: Tensor, sizes: tuple[int, ...], keep_factors: bool) -> Tensor:
    """No formula gives its length, so where a size is symbolic that is found only at run time."""
    if not keep_factors:
        length: Any = 0
    elif any(isinstance(size, torch.SymInt) for size in sizes):
        length = torch.library.get_ctx().new_dynamic_size()
    else:
        length = workspace_bytes(native, like.get_device() if like.is_cuda else CPU, sizes, True)
    return like.new_empty((length,), dtype=torch.uint8)


def figures_of(result: Outcome) -> Tensor:
    """A copy, as an operator's outputs may not share memory."""
    return result.reported_figures().clone(memory_format=torch.contiguous_format)


def _is_unused(name: str, gradient: Tensor) -> Tensor:
    """An operator, so that it sees the values under `torch.compile` too. A GPU's it must not wait for."""
    if gradient.is_cpu and gradient.any():
        raise no_gradient(name)
    return (gradient == 0).contiguous()


_is_unused_op = torch.library.custom_op("residua::is_unused", _is_unused, mutates_args=())
_is_unused_op.register_fake(lambda name, gradient: gradient.new_empty(gradient.shape, dtype=torch.bool))


def is_unused(name: str, gradient: Tensor) -> Tensor:
    return _is_unused_op(name, gradient.detach())


def merged(tensor: Array, axis: int | None, length: int) -> Array:
    """The tensor with the axis of `vmap` merged into its batch."""
    return (tensor.expand(length, *tensor.shape) if axis is None else tensor.movedim(axis, 0)).flatten(0, 1)


def split(outputs: list[Array], length: int) -> tuple[list[Array], list[int | None]]:
    """Undoes `merged`, and says where the axis of `vmap` is. The workspace serves all, and has none."""
    *fields, workspace = outputs
    return [*(field.unflatten(0, (length, -1)) for field in fields), workspace], [*[0] * len(fields), None]

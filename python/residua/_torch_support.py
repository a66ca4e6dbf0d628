"""What the PyTorch operators share. Each takes and returns tensors with exactly one batch axis."""

import threading
import weakref
from typing import Any, Self

import torch
from torch import Tensor

from ._dtypes import Array
from ._gradients import no_gradient
from ._places import Place
from ._plans import Plan, shared_plan
from ._results import Outcome


class _Factor:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.owner: weakref.ref[object] | None = None


_factors: weakref.WeakKeyDictionary[Plan, _Factor] = weakref.WeakKeyDictionary()


class Turn:
    """The sole use of a shared plan, within a `with` block.

    The plan's factor belongs to one forward call, which is known by the memory of the report that it
    returned. Any other call's adjoint must factor again. So must one in a graph, whose replays go unseen.
    """

    def __init__(self, native: Any, place: Place, pooled: bool, *sizes: int) -> None:
        self.plan = shared_plan(native, place, *sizes, pooled=pooled)
        self._factor = _factors.setdefault(self.plan, _Factor())

    def __enter__(self) -> Self:
        self._factor.lock.acquire()
        self._owner, self._factor.owner = self._factor.owner, None
        return self

    def __exit__(self, *error: object) -> None:
        self._factor.lock.release()

    def has_factor_of(self, report: Array) -> bool:
        is_owner = self._owner is not None and self._owner() is report.untyped_storage()
        return is_owner and not self.plan.place.is_capturing()

    def leaves_factor_of(self, report: Array) -> None:
        self._factor.owner = weakref.ref(report.untyped_storage())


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


def split(outputs: list[Array], length: int) -> tuple[list[Array], list[int]]:
    """Undoes `merged`, and says where the axis of `vmap` is."""
    return [output.unflatten(0, (length, -1)) for output in outputs], [0] * len(outputs)

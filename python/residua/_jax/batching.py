"""How a solve behaves under `vmap`, whose axis joins the batch.

A `solve` takes the batch's shape and two trees of arrays that begin with its axes. Those that are `shared`
may have one member for all, and are not copied while they do. Those that are `own` have every member.

A workspace is laid out for the whole batch, so `vmap` can neither split one nor join several. `batched`
therefore takes in the axes that it can before a solve is differentiated, as in grad(vmap(f)). For one that
comes later, as in vmap(grad(f)) or a Jacobian, the backward pass factors again.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive, jaxpr_as_fun
from jax.interpreters import ad, batching, mlir

from .._dtypes import Array

Batch = tuple[int, ...]
Solve = Callable[..., Any]


def batched(solve: Solve, batch: Batch, shared: Any, own: Any) -> Any:
    """solve(batch, shared, own). Unlike a `custom_vmap`, it has the gradients of that function."""
    arrays, tree = jax.tree.flatten((shared, own))
    trace = jax.make_jaxpr(lambda *leaves: solve(batch, *tree.unflatten(leaves)), return_shape=True)
    call, result = trace(*arrays)
    outputs = _batched.bind(*arrays, call=call, solve=solve, batch=batch, tree=tree)
    return jax.tree.structure(result).unflatten(outputs)


def _mapped(solve: Solve, batch: Batch, is_mapped: Sequence[Any], shared: Any, own: Any) -> Any:
    """`batch` has the axis of `vmap` in front, as have the arrays that are mapped."""

    def widened(may_share: bool, array: Array, has_axis: bool) -> Array:
        array = array if has_axis else array[None]
        if may_share and math.prod(array.shape[: len(batch)]) == 1:
            return array
        return jnp.broadcast_to(array, (*batch, *array.shape[len(batch) :]))

    shared = jax.tree.map(functools.partial(widened, True), shared, is_mapped[0])
    return batched(solve, batch, shared, jax.tree.map(functools.partial(widened, False), own, is_mapped[1]))


def _evaluate(*arrays: Array, call: Any, **others: object) -> Any:
    return jaxpr_as_fun(call)(*arrays)


def _map(
    arrays: Sequence[Array], axes: Sequence[Any], *, call: Any, solve: Solve, batch: Batch, tree: Any
) -> Any:
    is_mapped = [axis is not None for axis in axes]
    arrays = [a if axis is None else jnp.moveaxis(a, axis, 0) for a, axis in zip(arrays, axes, strict=True)]
    length = len(arrays[is_mapped.index(True)])
    outputs = jax.tree.leaves(
        _mapped(solve, (length, *batch), tree.unflatten(is_mapped), *tree.unflatten(arrays))
    )
    return outputs, [0] * len(outputs)


def _differentiate(arrays: Sequence[Array], tangents: Sequence[Array], *, call: Any, **others: object) -> Any:
    varied = {i: tangent for i, tangent in enumerate(tangents) if not isinstance(tangent, ad.Zero)}

    def evaluate(changed: dict[int, Array]) -> Any:
        return _evaluate(*(changed.get(i, array) for i, array in enumerate(arrays)), call=call)

    return jax.jvp(evaluate, [{i: arrays[i] for i in varied}], [varied])


_batched: Any = Primitive("residua_batched")
_batched.multiple_results = True
_batched.def_impl(_evaluate)
_batched.def_abstract_eval(lambda *arrays, call, **others: call.out_avals)
mlir.register_lowering(_batched, mlir.lower_fun(_evaluate, multiple_results=True))
batching.primitive_batchers[_batched] = _map
ad.primitive_jvps[_batched] = _differentiate


def kept_factors(solve: Solve, batch: Batch, shared: Any, own: Any) -> tuple[list[Array], Array]:
    """A forward pass: solve(batch, shared, own, keep_factors) gives the fields and the workspace.

    The function that a mapped `vjp` returns may be sliced, so under `vmap` a loop gives each slice its own
    workspace. A mapped backward pass reads none of them, and `jit` then drops that loop.
    """
    workspace_of = jax.custom_batching.sequential_vmap(lambda *given: solve(batch, *given, True)[1])

    def mapped(length: int, is_mapped: Sequence[Any], shared: Any, own: Any) -> Any:
        fields = _mapped(lambda *given: solve(*given, False)[0], (length, *batch), is_mapped, shared, own)
        axes = jax.tree.map(lambda has_axis: 0 if has_axis else None, tuple(is_mapped))
        return (fields, jax.vmap(workspace_of, axes)(shared, own)), ([True] * len(fields), True)

    call = jax.custom_batching.custom_vmap(lambda *given: solve(batch, *given, True))
    call.def_vmap(mapped)
    fields, workspace = call(shared, own)
    return fields, workspace


def with_factors(solve: Solve, batch: Batch, shared: Any, own: Any, factors: Array) -> list[Array]:
    """A backward pass: solve(batch, shared, own, factors) gives the fields. Under `vmap` it gets None."""

    def mapped(length: int, is_mapped: Sequence[Any], shared: Any, own: Any, factors: Array) -> Any:
        fields = _mapped(lambda *given: solve(*given, None), (length, *batch), is_mapped, shared, own)
        return fields, [True] * len(fields)

    call = jax.custom_batching.custom_vmap(functools.partial(solve, batch))
    call.def_vmap(mapped)
    return list(call(shared, own, factors))

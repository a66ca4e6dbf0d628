"""The calls of the extension. Their arrays all begin with the same number of axes for the batch.

A solve returns the fields of a result and its workspace, which XLA allocates as it does any other output.
"""

import contextlib
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from .. import _control, _tridiagonal
from .._control import Settings
from .._control_outputs import layout_of
from .._control_shapes import FIRST_MULTIPLIER, PROBLEM, Sizes
from .._dtypes import Array
from .._places import CPU
from .._plans import core, workspace_bytes
from .._results import RESULT_WORDS

for _name, _platform, _handler in core.xla_handlers():
    jax.ffi.register_ffi_target(_name, _handler, platform=_platform)

_NO_TOLERANCE, AUTOMATIC_LIMIT = -1, 2**32 - 1  # The library's values for None.


@functools.cache
def _gpus() -> list[int]:
    """One of each model."""
    try:
        devices = jax.local_devices(backend="cuda")
    except RuntimeError:
        return []
    return list({device.device_kind: device.local_hardware_id for device in reversed(devices)}.values())


def _workspace(native: Any, sizes: tuple[int, ...], keep_factors: bool) -> Any:
    """Large enough for any device, as that is chosen only after tracing."""
    size = workspace_bytes(native, CPU, sizes, keep_factors)
    for gpu in _gpus():
        with contextlib.suppress(RuntimeError):  # A call that does run there fails in the same way.
            size = max(size, workspace_bytes(native, gpu, sizes, keep_factors))
    return jax.ShapeDtypeStruct((size,), "uint8")


def _call(
    name: str,
    inputs: Sequence[Array],
    outputs: Sequence[Any],
    aliases: dict[int, int],
    settings: Settings,
    **flags: bool,
) -> tuple[list[Array], Array]:
    """The outputs are the solution, the report and the workspace. XLA copies an aliased input if it must."""
    tolerance = _NO_TOLERANCE if settings.tolerance is None else settings.tolerance
    options = {**settings._asdict(), "tolerance": tolerance, **flags}
    call = jax.ffi.ffi_call(name, outputs, input_output_aliases=aliases)
    *solution, report, workspace = call(*inputs, **{name: float(value) for name, value in options.items()})
    return [report, *solution], workspace


def tridiagonal(
    S: Array, b: Array, settings: Settings, check: bool, *, keep_factors: bool = False, factors: Array = None
) -> tuple[list[Array], Array]:
    """`factors` is the workspace of a call that kept them."""
    *batch, knots, n = b.shape
    is_factored = factors is not None
    keep_factors = keep_factors or is_factored
    sizes = _tridiagonal.Sizes(tuple(batch), knots, n, math.prod(S.shape[:-3]) != math.prod(batch))
    outputs = [
        jax.ShapeDtypeStruct(b.shape, b.dtype),
        jax.ShapeDtypeStruct((*batch, RESULT_WORDS[b.dtype.name]), "int32"),
        _workspace(_tridiagonal.NATIVE[b.dtype.name], sizes.for_plan(), keep_factors),
    ]
    inputs, aliases = ([S, b, factors], {2: 2}) if is_factored else ([S, b], {})
    flags = {"check": check, "keep_factors": keep_factors, "is_factored": is_factored}
    return _call("residua_tridiagonal", inputs, outputs, aliases, settings, **flags)


def _control_outputs(sizes: Sizes, dtype: str, keep_factors: bool) -> list[Any]:
    of_report, *shapes = layout_of(sizes, dtype).shapes
    return [
        *(jax.ShapeDtypeStruct(shape, dtype) for shape in shapes),
        jax.ShapeDtypeStruct(of_report, "int32"),
        _workspace(_control.NATIVE[dtype], sizes.for_plan(), keep_factors),
    ]


def control(
    sizes: Sizes,
    problem: Mapping[str, Array],
    settings: Settings,
    check: bool,
    *,
    keep_factors: bool = False,
    start: Sequence[Array] = (),
) -> tuple[list[Array], Array]:
    """`start` has the three multipliers of a warm start."""
    dtype = problem["A"].dtype.name
    left_out = jnp.empty((*[1] * len(sizes.batch), 0), dtype)
    inputs = [*(problem.get(name, left_out) for name in PROBLEM), *start]
    outputs = _control_outputs(sizes, dtype, keep_factors)
    aliases = {len(PROBLEM) + i: FIRST_MULTIPLIER + i for i in range(len(start))}
    flags = {"check": check, "keep_factors": keep_factors, "is_factored": False}
    return _call("residua_control", inputs, outputs, aliases, settings, **flags)


def control_adjoint(sizes: Sizes, terms: Sequence[Array], factors: Array) -> list[Array]:
    """The terms are c, q, r and x0. `factors` is the workspace of a call that kept them."""
    outputs = _control_outputs(sizes, terms[0].dtype.name, True)
    aliases = {len(terms): len(outputs) - 1}
    flags = {"check": False, "keep_factors": True, "is_factored": True}
    return _call("residua_control", [*terms, factors], outputs, aliases, Settings(None, 0, 0), **flags)[0]

"""`solve_tridiagonal` and `solve_control` for JAX: under `jit` and `vmap`, and with gradients."""

from collections.abc import Mapping, Sequence
from typing import Unpack

import jax
import jax.numpy as jnp

from . import _control_shapes, _tridiagonal
from ._control import Settings
from ._control_shapes import FIRST_MULTIPLIER, PROBLEM, SOLUTION, Problem, Sizes
from ._dtypes import Array, working_dtype
from ._gradients import ControlGradients, adjoint_terms, tridiagonal_gradients
from ._plans import core, require_settings
from ._results import CONTROL_WORDS, RESULT_WORDS, ControlResult, Result

__all__ = ["solve_control", "solve_tridiagonal"]

for _name, _platform, _handler in core.xla_handlers():
    jax.ffi.register_ffi_target(_name, _handler, platform=_platform)
jax.tree_util.register_dataclass(Result)
jax.tree_util.register_dataclass(ControlResult)

_NO_TOLERANCE, _AUTOMATIC_LIMIT = -1, 2**32 - 1  # The library's values for None.


def _taken(given: Mapping[str, Array]) -> dict[str, Array]:
    typed = {name: value for name, value in given.items() if not getattr(value, "weak_type", False)}
    dtype = jax.dtypes.canonicalize_dtype(working_dtype(typed))
    return {name: jnp.asarray(value, dtype) for name, value in given.items()}


def _call(
    target: str,
    outputs: Sequence[object],
    inputs: Sequence[Array],
    settings: Settings,
    check: bool,
    aliases: dict[int, int] | None = None,
) -> list[Array]:
    call = jax.ffi.ffi_call(target, outputs, vmap_method="broadcast_all", input_output_aliases=aliases)
    tolerance = _NO_TOLERANCE if settings.tolerance is None else settings.tolerance
    options = {**settings._asdict(), "tolerance": tolerance, "check": check}
    return list(call(*inputs, **{name: float(value) for name, value in options.items()}))


def _call_tridiagonal(S: Array, b: Array, settings: Settings, check: bool) -> Result:
    report = jax.ShapeDtypeStruct((*b.shape[:-2], RESULT_WORDS[b.dtype.name]), "int32")
    outputs = [jax.ShapeDtypeStruct(b.shape, b.dtype), report]
    x, report = _call("residua_tridiagonal", outputs, [S, b], settings, check)
    return Result(report, x)


def _tridiagonal_forward(
    S: Array, b: Array, settings: Settings, check: bool
) -> tuple[Result, tuple[Array, Array]]:
    result = _call_tridiagonal(S, b, settings, check)
    return result, (S, result.x)


def _tridiagonal_backward(
    settings: Settings, check: bool, saved: tuple[Array, Array], gradient: Result
) -> tuple[Array, Array]:
    S, x = saved
    return tridiagonal_gradients(
        jnp, x, _call_tridiagonal(S, gradient.x, Settings(None, _AUTOMATIC_LIMIT, 0), False)
    )


_solve_tridiagonal = jax.custom_vjp(_call_tridiagonal, nondiff_argnums=(2, 3))
_solve_tridiagonal.defvjp(_tridiagonal_forward, _tridiagonal_backward)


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
    shape = _tridiagonal.sizes_of(S, b).of_x
    settings = Settings(tolerance, _AUTOMATIC_LIMIT if max_iterations is None else max_iterations, 0)
    S, b = jnp.broadcast_to(S, (*shape, S.shape[-1])), jnp.broadcast_to(b, shape)
    result: Result = _solve_tridiagonal(S, b, settings, check)
    return result


def _control_signature(problem: Mapping[str, Array], sizes: Sizes) -> tuple[list[object], list[Array]]:
    """The shapes of the solution and its report, and every array of the problem."""
    dtype = problem["A"].dtype
    outputs: list[object] = [jax.ShapeDtypeStruct(sizes.shape(axes), dtype) for axes in SOLUTION.values()]
    outputs.append(jax.ShapeDtypeStruct((*sizes.batch, CONTROL_WORDS[dtype.name]), "int32"))
    return outputs, [problem.get(name, jnp.empty(0, dtype)) for name in PROBLEM]


def _call_control(problem: dict[str, Array], sizes: Sizes, settings: Settings, check: bool) -> ControlResult:
    *solution, report = _call("residua_control", *_control_signature(problem, sizes), settings, check)
    return ControlResult(report, *solution)


_Saved = tuple[dict[str, Array], ControlResult]


def _control_forward(
    problem: dict[str, Array], sizes: Sizes, settings: Settings, check: bool
) -> tuple[ControlResult, _Saved]:
    result = _call_control(problem, sizes, settings, check)
    return result, (problem, result)


def _control_backward(
    sizes: Sizes, settings: Settings, check: bool, saved: _Saved, gradient: ControlResult
) -> tuple[dict[str, Array]]:
    problem, solved = saved
    outputs, inputs = _control_signature(problem, sizes)
    aliases = {len(inputs) + i: FIRST_MULTIPLIER + i for i in range(3)}
    inputs += [solved.u_multipliers, solved.x_multipliers, solved.g_multipliers]
    inputs += adjoint_terms(gradient.x, gradient.u, gradient.costate)
    found = _call("residua_control", 2 * outputs, inputs, settings, False, aliases)
    *adjoint, report = found[len(outputs) :]
    gradients = ControlGradients(jnp, problem, solved, ControlResult(report, *adjoint))
    return ({name: gradients.of(name) for name in problem},)


_solve_control = jax.custom_vjp(_call_control, nondiff_argnums=(1, 2, 3))
_solve_control.defvjp(_control_forward, _control_backward)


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
    arrays = {name: jnp.broadcast_to(array, sizes.shape(PROBLEM[name])) for name, array in arrays.items()}
    result: ControlResult = _solve_control(
        arrays, sizes, Settings(tolerance, max_iterations, regularisation), check
    )
    return result

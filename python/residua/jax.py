"""`solve_tridiagonal` and `solve_control` for JAX: under `jit` and `vmap`, and with gradients."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from typing import Unpack

import jax
import jax.numpy as jnp

from . import _control_shapes, _tridiagonal
from ._control import Settings
from ._control_shapes import FIRST_MULTIPLIER, PROBLEM, SOLUTION, Problem, Sizes
from ._dtypes import Array, dtype_name, is_array, working_dtype
from ._gradients import ControlGradients, no_gradient, tridiagonal_gradients
from ._plans import AnyOutcome, core, require_settings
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
    for name, value in given.items():
        if any(jnp.iscomplexobj(entry) for entry in jax.tree.leaves(value)):
            raise TypeError(f"{name} is complex, but must hold real numbers")
    rounded = [name for name, value in typed.items() if is_array(value) and dtype_name(value) == "float64"]
    if rounded and dtype != "float64":
        warnings.warn(
            f"float64 is rounded to float32 without jax_enable_x64: {', '.join(rounded)}", stacklevel=3
        )
    return {name: jnp.asarray(value, dtype) for name, value in given.items()}


def _with_figures(result: AnyOutcome) -> AnyOutcome:
    return dataclasses.replace(result, figures=result.reported_figures())


def _without_zeros(gradient: AnyOutcome) -> AnyOutcome:
    zero = jax.custom_derivatives.SymbolicZero
    found: AnyOutcome = jax.tree.map(lambda field: None if isinstance(field, zero) else field, gradient)
    return found


def _is_unused(name: str, gradient: Array) -> Array:
    is_zero = jnp.equal(gradient, 0)
    if not isinstance(is_zero, jax.core.Tracer) and not is_zero.all():
        raise no_gradient(name)
    return is_zero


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
    return _with_figures(Result(report, x))


def _tridiagonal_forward(
    S: Array, b: Array, settings: Settings, check: bool
) -> tuple[Result, tuple[Array, Result]]:
    result = _call_tridiagonal(S.value, b.value, settings, check)
    return result, (S.value, result)


def _tridiagonal_backward(
    settings: Settings, check: bool, saved: tuple[Array, Result], gradient: Result
) -> tuple[Array, Array]:
    def adjoint(transposed: Array, of_x: Array) -> Result:
        return _call_tridiagonal(transposed, of_x, Settings(None, _AUTOMATIC_LIMIT, 0), False)

    return tridiagonal_gradients(jnp, *saved, _without_zeros(gradient), adjoint, _is_unused)


_solve_tridiagonal = jax.custom_vjp(_call_tridiagonal, nondiff_argnums=(2, 3))
_solve_tridiagonal.defvjp(_tridiagonal_forward, _tridiagonal_backward, symbolic_zeros=True)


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
    return _with_figures(ControlResult(report, *solution))


_Saved = tuple[dict[str, Array], ControlResult]


def _control_forward(
    problem: dict[str, Array], sizes: Sizes, settings: Settings, check: bool
) -> tuple[ControlResult, _Saved]:
    problem = {name: primal.value for name, primal in problem.items()}
    result = _call_control(problem, sizes, settings, check)
    return result, (problem, result)


def _control_backward(
    sizes: Sizes, settings: Settings, check: bool, saved: _Saved, gradient: ControlResult
) -> tuple[dict[str, Array]]:
    problem, solved = saved

    def adjoint(terms: list[Array]) -> ControlResult:
        outputs, inputs = _control_signature(problem, sizes)
        aliases = {len(inputs) + i: FIRST_MULTIPLIER + i for i in range(3)}
        inputs += [solved.u_multipliers, solved.x_multipliers, solved.g_multipliers, *terms]
        found = _call("residua_control", 2 * outputs, inputs, settings, False, aliases)
        *solution, report = found[len(outputs) :]
        return ControlResult(report, *solution)

    gradients = ControlGradients(jnp, problem, solved, _without_zeros(gradient), adjoint, _is_unused)
    return ({name: gradients.of(name) for name in problem},)


_solve_control = jax.custom_vjp(_call_control, nondiff_argnums=(1, 2, 3))
_solve_control.defvjp(_control_forward, _control_backward, symbolic_zeros=True)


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
    require_settings(tolerance, max_iterations)
    arrays = _taken(_control_shapes.given_arrays(problem))
    sizes = _control_shapes.sizes_of(arrays, steps)
    arrays = {name: jnp.broadcast_to(array, sizes.shape(PROBLEM[name])) for name, array in arrays.items()}
    result: ControlResult = _solve_control(
        arrays, sizes, Settings(tolerance, max_iterations, regularisation), check
    )
    return result

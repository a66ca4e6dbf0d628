"""`solve_tridiagonal` and `solve_control` for JAX: under `jit` and `vmap`, and with gradients."""

import dataclasses
import functools
import math
import warnings
from collections.abc import Mapping
from typing import Unpack

import jax
import jax.numpy as jnp

from . import _control_shapes, _tridiagonal
from ._control import Settings
from ._control_shapes import PROBLEM, Problem, Sizes
from ._dtypes import Array, dtype_name, is_array, working_dtype
from ._gradients import ControlGradients, no_gradient, tridiagonal_gradients
from ._jax import calls
from ._jax.batching import Batch, batched, kept_factors, with_factors
from ._plans import AnyOutcome, require_settings
from ._results import ControlResult, Result

__all__ = ["solve_control", "solve_tridiagonal"]

jax.tree_util.register_dataclass(ControlResult)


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


def _with_axes(array: Array, axes: int) -> Array:
    return jnp.expand_dims(array, range(axes - array.ndim))


def _summed_like(array: Array, gradient: Array) -> Array:
    """Over the axes that the array shares."""
    return gradient.sum([axis for axis, length in enumerate(array.shape) if length == 1], keepdims=True)


def _without_zeros(gradient: AnyOutcome) -> AnyOutcome:
    zero = jax.custom_derivatives.SymbolicZero
    found: AnyOutcome = jax.tree.map(lambda field: None if isinstance(field, zero) else field, gradient)
    return found


def _is_unused(name: str, gradient: Array) -> Array:
    is_zero = jnp.equal(gradient, 0)
    if not isinstance(is_zero, jax.core.Tracer) and not is_zero.all():
        raise no_gradient(name)
    return is_zero


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _tied(name: str, figure: Array, x: Array) -> Array:
    """The figure, but a loss that uses it has no gradient through the solve that gave x."""
    return figure


def _tied_backward(name: str, x: Array, gradient: Array) -> tuple[None, Array]:
    return None, jnp.where(_is_unused(name, gradient)[..., None, None], jnp.zeros_like(x), math.nan)


_tied.defvjp(lambda name, figure, x: (figure, x), _tied_backward)


@jax.tree_util.register_dataclass
class JaxResult(Result):
    """It has no `figures`, which would cost a compiled function that returns it a kernel and an array."""

    def _figure(self, name: str) -> Array:
        return _tied(name, super()._figure(name), self.x)


def _call_tridiagonal(settings: Settings, check: bool, batch: Batch, S: Array, b: Array) -> Result:
    return JaxResult(*calls.tridiagonal(S, b, settings, check)[0])


def _tridiagonal_forward(
    settings: Settings, check: bool, batch: Batch, S: Array, b: Array
) -> tuple[Result, tuple[Array, Result, Array]]:
    def solve(batch: Batch, S: Array, b: Array, keep_factors: bool) -> tuple[list[Array], Array]:
        return calls.tridiagonal(S, b, settings, check, keep_factors=keep_factors)

    fields, factors = kept_factors(solve, batch, S.value, b.value)
    result = JaxResult(*fields)
    return result, (S.value, result, factors)


def _tridiagonal_backward(
    settings: Settings, check: bool, batch: Batch, saved: tuple[Array, Result, Array], gradient: Result
) -> tuple[Array, Array]:
    S, solved, factors = saved

    def solve(batch: Batch, S: Array, b: Array, factors: Array) -> list[Array]:
        return calls.tridiagonal(S, b, Settings(None, calls.AUTOMATIC_LIMIT, 0), False, factors=factors)[0]

    def adjoint(transposed: Array, of_x: Array) -> Result:
        return Result(*with_factors(solve, batch, transposed, of_x, factors))

    of_S, of_b = tridiagonal_gradients(jnp, S, solved, _without_zeros(gradient), adjoint, _is_unused)
    return _summed_like(S, of_S), of_b


_solve_tridiagonal = jax.custom_vjp(_call_tridiagonal, nondiff_argnums=(0, 1, 2))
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
    settings = Settings(tolerance, calls.AUTOMATIC_LIMIT if max_iterations is None else max_iterations, 0)
    S, b = _with_axes(S, len(shape) + 1), jnp.broadcast_to(b, shape)
    result: Result = batched(functools.partial(_solve_tridiagonal, settings, check), shape[:-2], S, b)
    return result


def _with_figures(fields: list[Array]) -> ControlResult:
    result = ControlResult(*fields)
    return dataclasses.replace(result, figures=result.reported_figures())


def _call_control(sizes: Sizes, settings: Settings, check: bool, problem: dict[str, Array]) -> ControlResult:
    return _with_figures(calls.control(sizes, problem, settings, check)[0])


_Saved = tuple[dict[str, Array], ControlResult, Array]


def _control_forward(
    sizes: Sizes, settings: Settings, check: bool, problem: dict[str, Array]
) -> tuple[ControlResult, _Saved]:
    def solve(
        batch: Batch, problem: dict[str, Array], own: None, keep_factors: bool
    ) -> tuple[list[Array], Array]:
        return calls.control(sizes._replace(batch=batch), problem, settings, check, keep_factors=keep_factors)

    problem = {name: primal.value for name, primal in problem.items()}
    fields, factors = kept_factors(solve, sizes.batch, problem, None)
    result = _with_figures(fields)
    return result, (problem, result, factors)


def _control_backward(
    sizes: Sizes, settings: Settings, check: bool, saved: _Saved, gradient: ControlResult
) -> tuple[dict[str, Array]]:
    problem, solved, factors = saved

    def solve(
        batch: Batch, problem: dict[str, Array], own: tuple[list[Array], list[Array]], factors: Array
    ) -> list[Array]:
        (terms, start), of_batch = own, sizes._replace(batch=batch)
        if factors is None:  # From the forward call's multipliers, it finds the limits that bind at once.
            factors = calls.control(of_batch, problem, settings, False, keep_factors=True, start=start)[1]
        return calls.control_adjoint(of_batch, terms, factors)

    def adjoint(terms: list[Array]) -> ControlResult:
        multipliers = [solved.u_multipliers, solved.x_multipliers, solved.g_multipliers]
        return ControlResult(*with_factors(solve, sizes.batch, problem, (terms, multipliers), factors))

    gradients = ControlGradients(jnp, problem, solved, _without_zeros(gradient), adjoint, _is_unused)
    return ({name: _summed_like(array, gradients.of(name)) for name, array in problem.items()},)


_solve_control = jax.custom_vjp(_call_control, nondiff_argnums=(0, 1, 2))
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
    arrays = {name: _with_axes(array, len(sizes.shape(PROBLEM[name]))) for name, array in arrays.items()}
    settings = Settings(tolerance, max_iterations, regularisation)

    def solve(batch: Batch, problem: dict[str, Array], own: None) -> object:
        return _solve_control(sizes._replace(batch=batch), settings, check, problem)

    result: ControlResult = batched(solve, sizes.batch, arrays, None)
    return result

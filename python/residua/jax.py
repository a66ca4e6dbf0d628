"""`solve_tridiagonal` and `solve_control` for JAX: under `jit` and `vmap`, and with gradients."""

import dataclasses
import functools
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Unpack

import jax
import jax.numpy as jnp

from . import _control_shapes, _tridiagonal
from ._control import Settings
from ._control_outputs import layout_of
from ._control_shapes import FIRST_MULTIPLIER, PROBLEM, Problem, Sizes
from ._dtypes import Array, dtype_name, is_array, working_dtype
from ._gradients import ControlGradients, no_gradient, tridiagonal_gradients
from ._plans import AnyOutcome, core, require_settings
from ._results import RESULT_WORDS, ControlResult, Result

__all__ = ["solve_control", "solve_tridiagonal"]

for _name, _platform, _handler in core.xla_handlers():
    jax.ffi.register_ffi_target(_name, _handler, platform=_platform)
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


class _Target(NamedTuple):
    """A call of the extension. Its arrays all begin with the same number of axes for the batch."""

    name: str
    outputs: Sequence[tuple[Sequence[int], Any]]
    """The shape and the type of each. The last is a report."""
    shared_inputs: int
    """That many of the first may hold one member for the whole batch."""
    settings: Settings
    check: bool
    aliases: dict[int, int] | None = None

    def __call__(self, *inputs: Array) -> list[Array]:
        call = jax.custom_batching.custom_vmap(self._call)
        call.def_vmap(self._map)
        return list(call(*inputs))

    def _call(self, *inputs: Array) -> list[Array]:
        outputs = [jax.ShapeDtypeStruct(*output) for output in self.outputs]
        call = jax.ffi.ffi_call(self.name, outputs, input_output_aliases=self.aliases)
        tolerance = _NO_TOLERANCE if self.settings.tolerance is None else self.settings.tolerance
        options = {**self.settings._asdict(), "tolerance": tolerance, "check": self.check}
        return list(call(*inputs, **{name: float(value) for name, value in options.items()}))

    def _map(self, length: int, is_mapped: Sequence[bool], *inputs: Array) -> tuple[list[Array], list[bool]]:
        """The axis of `vmap` joins the batch. An array that all members still share is not copied."""
        outputs = [((length, *shape), dtype) for shape, dtype in self.outputs]
        batch = outputs[-1][0][:-1]
        arrays = [array if mapped else array[None] for array, mapped in zip(inputs, is_mapped, strict=True)]
        for i, array in enumerate(arrays):
            if i >= self.shared_inputs or math.prod(array.shape[: len(batch)]) != 1:
                arrays[i] = jnp.broadcast_to(array, (*batch, *array.shape[len(batch) :]))
        return self._replace(outputs=outputs)(*arrays), [True] * len(outputs)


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


def _call_tridiagonal(S: Array, b: Array, settings: Settings, check: bool) -> Result:
    outputs = [(b.shape, b.dtype), ((*b.shape[:-2], RESULT_WORDS[b.dtype.name]), "int32")]
    x, report = _Target("residua_tridiagonal", outputs, 1, settings, check)(S, b)
    return JaxResult(report, x)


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

    of_S, of_b = tridiagonal_gradients(jnp, *saved, _without_zeros(gradient), adjoint, _is_unused)
    return _summed_like(saved[0], of_S), of_b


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
    S, b = _with_axes(S, len(shape) + 1), jnp.broadcast_to(b, shape)
    result: Result = _solve_tridiagonal(S, b, settings, check)
    return result


def _control_signature(problem: Mapping[str, Array], sizes: Sizes) -> tuple[list[Any], list[Array]]:
    """The shapes and types of the solution and its report, and every array of the problem."""
    dtype = problem["A"].dtype
    of_report, *shapes = layout_of(sizes, dtype.name).shapes
    left_out = _with_axes(jnp.empty(0, dtype), len(of_report))
    outputs = [*((shape, dtype) for shape in shapes), (of_report, "int32")]
    return outputs, [problem.get(name, left_out) for name in PROBLEM]


def _call_control(problem: dict[str, Array], sizes: Sizes, settings: Settings, check: bool) -> ControlResult:
    outputs, inputs = _control_signature(problem, sizes)
    *solution, report = _Target("residua_control", outputs, len(PROBLEM), settings, check)(*inputs)
    result = ControlResult(report, *solution)
    return dataclasses.replace(result, figures=result.reported_figures())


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
        found = _Target("residua_control", 2 * outputs, len(PROBLEM), settings, False, aliases)(*inputs)
        *solution, report = found[len(outputs) :]
        return ControlResult(report, *solution)

    gradients = ControlGradients(jnp, problem, solved, _without_zeros(gradient), adjoint, _is_unused)
    return ({name: _summed_like(array, gradients.of(name)) for name, array in problem.items()},)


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
    arrays = {name: _with_axes(array, len(sizes.shape(PROBLEM[name]))) for name, array in arrays.items()}
    result: ControlResult = _solve_control(
        arrays, sizes, Settings(tolerance, max_iterations, regularisation), check
    )
    return result

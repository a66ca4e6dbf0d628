"""residua.jax, on the CPU and on a GPU."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import (
    CONTROL_PROBLEMS,
    WITHOUT_GRADIENT,
    Arrays,
    assert_gradients,
    cost_loss,
    dense_solve,
    lqr,
    mixed_loss,
    qp,
    strips,
    unsymmetric_strips,
)

import residua

jax = pytest.importorskip("jax")
jax.config.update("jax_enable_x64", True)

import residua.jax  # noqa: E402


@pytest.fixture(autouse=True, params=["cpu", "cuda"])
def platform(request: pytest.FixtureRequest) -> Iterator[str]:
    try:
        device = jax.devices(request.param)[0]
    except RuntimeError:
        pytest.skip("needs a GPU, and JAX for CUDA")
    with jax.default_device(device):
        yield request.param


def loss(problem: Arrays) -> Any:
    return mixed_loss(residua.jax.solve_control(**problem))


@pytest.mark.parametrize("shared", [False, True])
def test_tridiagonal(shared: bool) -> None:
    S, b = strips(2, 4, 3)
    arrays = {"S": S[0] if shared else S, "b": b}
    result = jax.jit(residua.jax.solve_tridiagonal)(**arrays).check()
    assert isinstance(result.x, jax.Array)
    assert_allclose(result.x, dense_solve(np.broadcast_to(arrays["S"], S.shape), b))
    assert (result.residual < 1e-13).all()
    gradients = jax.jit(jax.grad(lambda a: 1e3 * (residua.jax.solve_tridiagonal(**a).x ** 3).sum()))(arrays)
    assert_gradients(lambda a: 1e3 * (residua.solve_tridiagonal(**a).x ** 3).sum(), arrays, gradients)


@pytest.mark.parametrize("kind", CONTROL_PROBLEMS)
def test_control_gradients(kind: str) -> None:
    problem = CONTROL_PROBLEMS[kind]
    gradients = jax.jit(jax.grad(loss))(problem)
    assert_gradients(lambda p: mixed_loss(residua.solve_control(**p)), problem, gradients)


def test_cost_has_gradients_without_a_solve() -> None:
    gradient = jax.grad(lambda p: cost_loss(residua.jax.solve_control(**p, regularisation=0.5)))
    traced = jax.jit(gradient).trace(qp("soft"))
    assert str(traced.jaxpr).count("ffi_call") == 1
    found = traced.lower().compile()(qp("soft"))
    assert_gradients(lambda p: cost_loss(residua.solve_control(**p, regularisation=0.5)), qp("soft"), found)


def test_gradient_with_a_nearly_symmetric_matrix() -> None:
    S, b = unsymmetric_strips()
    gradient = jax.jit(jax.grad(lambda b: residua.jax.solve_tridiagonal(S, b).x.sum()))(b)
    assert_gradients(lambda a: residua.solve_tridiagonal(S, **a).x.sum(), {"b": b}, {"b": gradient})


def test_fields_without_gradients_say_so() -> None:
    problem = qp("soft")

    def total(x0: Any, field: str, through: Any = lambda array: array) -> Any:
        result = residua.jax.solve_control(**problem | {"x0": x0})
        return result.cost.sum() + through(getattr(result, field)).sum()

    with pytest.raises(TypeError, match="K has no gradient"):
        jax.grad(total)(problem["x0"], "K")
    used, held = jax.jit(
        lambda x0: (
            [jax.grad(total)(x0, field) for field in WITHOUT_GRADIENT],
            jax.grad(total)(x0, "K", jax.lax.stop_gradient),
        )
    )(problem["x0"])
    assert np.isnan(used).all()
    assert_allclose(held, residua.solve_control(**problem).costate[:, 0], atol=1e-9)


@pytest.mark.parametrize("field", ["residual", "relative_residual"])
def test_residual_of_a_system_has_no_gradient(field: str) -> None:
    S, b = strips(2, 4, 3)

    def total(b: Any, through: Any = lambda array: array) -> Any:
        result = jax.jit(residua.jax.solve_tridiagonal)(S, b)
        return result.x.sum() + through(getattr(result, field))[1]

    with pytest.raises(TypeError, match=f"{field} has no gradient"):
        jax.grad(total)(b)
    assert np.isnan(jax.jit(jax.grad(total))(b)).all((1, 2)).tolist() == [False, True]
    assert_allclose(jax.grad(total)(b, jax.lax.stop_gradient), dense_solve(S, np.ones_like(b)))


def test_shared_arrays_are_not_copied_for_each_member() -> None:
    S, b = strips(7, 4, 3)
    system = jax.jit(jax.vmap(lambda b: residua.jax.solve_tridiagonal(S[0], b).x))
    assert "7x4x3x9x" not in system.lower(b).as_text()
    assert "1x4x3x9x" in system.lower(b).as_text()
    assert_allclose(system(b), residua.solve_tridiagonal(S[0], b).x)

    problem: Arrays = lqr(batch=1) | {"u_max": 0.3}
    starts = np.linspace(-1, 1, 5 * 6 * 7 * 3).reshape(5, 6, 7, 3)
    control = jax.jit(jax.vmap(jax.vmap(lambda x0: residua.jax.solve_control(**problem | {"x0": x0}).u)))
    assert "7x4x3x3x" not in control.lower(starts).as_text()
    assert "1x4x3x3x" in control.lower(starts).as_text()
    expected = residua.solve_control(**problem | {"x0": starts.reshape(-1, 3)}).u
    assert_allclose(control(starts).reshape(expected.shape), expected, atol=1e-9)


@pytest.mark.parametrize("batch", [1, 2])
def test_jacobian_maps_the_backward_pass_alone(batch: int) -> None:
    problem = lqr(batch=batch)
    first_input = jax.jacrev(lambda x0: residua.jax.solve_control(**problem | {"x0": x0}).u[0, 0])
    assert_allclose(first_input(problem["x0"])[:, 0], residua.solve_control(**problem).K[0, 0], atol=1e-9)


def test_loop_may_carry_fields_without_gradients() -> None:
    """Its backward pass gets zeros for those that the loss ignores."""

    def after_two_steps(x0: Any) -> Any:
        def step(last: Any, _: None) -> Any:
            return residua.jax.solve_control(**lqr() | {"x0": last.x[:, 1]}), None

        return jax.lax.scan(step, residua.jax.solve_control(**lqr() | {"x0": x0}), length=1)[0].u.sum()

    def expected(given: Arrays) -> Any:
        return residua.solve_control(**lqr() | {"x0": residua.solve_control(**lqr() | given).x[:, 1]}).u.sum()

    x0 = lqr()["x0"]
    assert_gradients(expected, {"x0": x0}, {"x0": jax.jit(jax.grad(after_two_steps))(x0)})


def test_nothing_is_narrowed_in_silence() -> None:
    S, b = strips(1, 4, 3)
    with jax.enable_x64(False), pytest.warns(UserWarning, match="without jax_enable_x64: S, b"):
        assert_allclose(residua.jax.solve_tridiagonal(S, b).x, dense_solve(S, b), atol=1e-6)
    with pytest.raises(TypeError, match="u_max is complex"):
        jax.jit(lambda limit: residua.jax.solve_control(**lqr(), u_max=limit))(1j)


def test_vmap_of_solves_and_of_gradients() -> None:
    problem = qp("soft")
    starts = np.stack([problem["x0"], -problem["x0"], 2 * problem["x0"]])
    results = jax.vmap(lambda x0: residua.jax.solve_control(**problem | {"x0": x0}))(starts).check()
    gradients = jax.jit(jax.vmap(jax.grad(lambda x0: loss(problem | {"x0": x0}))))(starts)
    for i, x0 in enumerate(starts):
        expected = residua.solve_control(**problem | {"x0": x0})
        assert_allclose(results.u[i], expected.u, atol=1e-9)
        assert_allclose(results.cost[i], expected.cost)
        assert_gradients(
            lambda a: mixed_loss(residua.solve_control(**problem | a)), {"x0": x0}, {"x0": gradients[i]}
        )
    S, b = strips(3, 4, 2)
    assert_allclose(jax.vmap(residua.jax.solve_tridiagonal)(S, b).x, dense_solve(S, b))


def system_loss(arrays: Arrays, solvers: Any = residua.jax) -> Any:
    return 1e3 * (solvers.solve_tridiagonal(**arrays).x ** 3).sum()


SYSTEM: Arrays = dict(zip("Sb", strips(2, 4, 3), strict=True))
CASES: dict[str, tuple[Arrays, str, Any, Any]] = {
    "tridiagonal": (SYSTEM, "b", system_loss, lambda a: system_loss(a, residua)),
    "shared": (SYSTEM | {"S": SYSTEM["S"][0]}, "b", system_loss, lambda a: system_loss(a, residua)),
    "control": (qp("soft"), "x0", loss, lambda p: mixed_loss(residua.solve_control(**p))),
}
"""The arrays, the name of one to vary, and the loss in JAX and in NumPy."""


@pytest.mark.parametrize("kind", CASES)
def test_backward_has_only_the_saved_factor(kind: str) -> None:
    """It serves twice, and after another call. Once it is wiped, none is made."""
    arrays, name, function, expected = CASES[kind]
    _, backward = jax.vjp(jax.jit(function), arrays)
    jax.grad(function)({name: 2 * array for name, array in arrays.items()})
    for _ in range(2):
        assert_gradients(expected, arrays, backward(1.0)[0])
    filler = 0 if kind == "control" else 0xFF
    wiped = jax.tree.map(lambda a: jax.numpy.full_like(a, filler) if a.dtype == "uint8" else a, backward)
    assert np.isnan(wiped(1.0)[0][name]).all()


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("over", ["vmap", "vmap of jit", "two vmaps", "scan", "cond"])
def test_gradient_over_many_solves_factors_once(kind: str, over: str) -> None:
    arrays, name, function, expected = CASES[kind]
    stacked = np.stack([arrays[name], -arrays[name], 2 * arrays[name]])

    def one(value: Any) -> Any:
        return function(arrays | {name: value})

    def unless_negated(value: Any) -> Any:
        return jax.lax.cond((value * arrays[name]).sum() > 0, one, lambda value: 0.0, value)

    many = {
        "vmap": jax.vmap(one),
        "vmap of jit": jax.vmap(jax.jit(one)),
        "two vmaps": lambda values: jax.vmap(jax.vmap(one), 1)(values[None]),
        "scan": lambda values: jax.lax.map(one, values),
        "cond": jax.vmap(unless_negated),
    }[over]
    gradient = jax.jit(jax.grad(lambda values: many(values).sum()))
    assert sorted(re.findall(r"is_factored = (\d)", gradient.lower(stacked).as_text())) == ["0", "1"]
    found = gradient(stacked)
    for i in 0, 2:
        assert_gradients(lambda a: expected(arrays | a), {name: stacked[i]}, {name: found[i]})


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("jitted", [False, True])
def test_mapped_vjp_may_be_sliced(kind: str, jitted: bool) -> None:
    """By hand, by a loop, and along the axes of two vmaps."""
    arrays, name, function, expected = CASES[kind]
    stacked, scales = np.stack([arrays[name], -arrays[name]]), np.array([1.0, 2.0, 3.0])

    def one(value: Any) -> Any:
        return function(arrays | {name: value})

    mapped = jax.vmap(lambda value: jax.vjp(jax.jit(one) if jitted else one, value)[1])
    backward = (jax.jit(mapped) if jitted else mapped)(stacked)
    nested = jax.vmap(lambda scale: mapped(scale * stacked))(scales)
    for value, gradient in [
        (stacked[1], jax.tree.map(lambda leaf: leaf[1], backward)(1.0)[0]),
        (stacked[1], jax.lax.map(lambda each: each(1.0)[0], backward)[1]),
        (3 * stacked[1], jax.tree.map(lambda leaf: leaf[2, 1], nested)(1.0)[0]),
    ]:
        assert_gradients(lambda a: expected(arrays | a), {name: value}, {name: gradient})


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("of", ["a solve", "jit", "scan", "checkpoint"])
def test_compiled_vmap_of_a_gradient_solves_no_slice_alone(kind: str, of: str) -> None:
    arrays, name, function, _ = CASES[kind]

    def one(value: Any) -> Any:
        return function(arrays | {name: value})

    inner = {
        "a solve": one,
        "jit": jax.jit(one),
        "scan": lambda value: jax.lax.map(one, value[None]).sum(),
        "checkpoint": jax.checkpoint(one),
    }[of]
    lowered = jax.jit(jax.vmap(jax.grad(inner))).lower(np.stack([arrays[name]] * 7)).as_text()
    calls = [line for line in lowered.splitlines() if "custom_call @residua" in line]
    assert calls
    assert [call for call in calls if "tensor<7x2x" not in call] == []


def test_mapped_forward_pass_with_an_unmapped_gradient() -> None:
    """Neither S nor the gradient of a sum has the axis of vmap."""
    S, b = strips(3, 4, 3)
    gradient = jax.grad(jax.jit(lambda b: residua.jax.solve_tridiagonal(S[0], b).x.sum()))
    assert_allclose(jax.vmap(gradient)(b), [dense_solve(S[0], np.ones_like(b[0]))] * 3)


def test_single_precision() -> None:
    single = {name: jax.numpy.asarray(array, "float32") for name, array in lqr().items()}
    result = jax.jit(lambda limit: residua.jax.solve_control(**single, u_max=limit))(0.5)
    assert result.u.dtype == "float32"
    assert_allclose(result.u, residua.solve_control(**lqr(), u_max=0.5).u, atol=1e-5)


def test_failure(platform: str) -> None:
    problem = lqr()
    problem["Q"][1] *= -9
    if platform == "cpu":
        with pytest.raises(Exception, match="member 1 ended as not_convex"):
            jax.jit(loss)(problem).block_until_ready()
    with pytest.raises(residua.SolveError, match="member 1 ended as not_convex"):
        residua.jax.solve_control(**problem, check=False).check()
    gradient = jax.jit(jax.grad(lambda p: residua.jax.solve_control(**p, check=False).u.sum()))(problem)["x0"]
    assert np.isnan(gradient).tolist() == [[False] * 3, [True] * 3]
    with pytest.raises(TypeError, match=r"A must be .* use residua\.jax"):
        residua.solve_control(**problem | {"A": jax.numpy.asarray(problem["A"])})

"""residua.jax, on the CPU and on a GPU."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import CONTROL_PROBLEMS, Arrays, assert_gradients, control_loss, dense_solve, lqr, qp, strips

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
    return control_loss(residua.jax.solve_control(**problem))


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
    assert_gradients(lambda p: control_loss(residua.solve_control(**p)), problem, gradients)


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
            lambda a: control_loss(residua.solve_control(**problem | a)), {"x0": x0}, {"x0": gradients[i]}
        )
    S, b = strips(3, 4, 2)
    assert_allclose(jax.vmap(residua.jax.solve_tridiagonal)(S, b).x, dense_solve(S, b))


def test_second_forward_call_leaves_the_first_gradient_alone() -> None:
    problem = qp("soft")
    compiled = jax.jit(loss)
    _, backward = jax.vjp(compiled, problem)
    jax.grad(compiled)(qp("soft", seed=1))
    assert_gradients(lambda p: control_loss(residua.solve_control(**p)), problem, backward(1.0)[0])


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

"""Problems in NumPy, and their answers by dense algebra."""

from collections.abc import Callable
from typing import Any

import numpy as np

Arrays = dict[str, Any]


def strips(batch: int, knots: int, n: int, seed: int = 0) -> tuple[Any, Any]:
    random = np.random.default_rng(seed)
    right, half = random.normal(size=(2, batch, knots, n, n))
    left = np.roll(right, 1, axis=1).swapaxes(-1, -2)
    diagonal = half @ half.swapaxes(-1, -2) + 6 * n * np.eye(n)
    return np.concatenate([left, diagonal, right], -1), random.normal(size=(batch, knots, n))


def symmetric_strips(S: Any) -> Any:
    n = S.shape[-2]
    L, D, R = (S[..., i * n : (i + 1) * n].swapaxes(-1, -2) for i in range(3))
    return (S + np.concatenate([np.roll(R, 1, -3), D, np.roll(L, -1, -3)], -1)) / 2


def dense_solve(S: Any, b: Any) -> Any:
    if S.ndim == 4:
        return np.stack([dense_solve(*member) for member in zip(S, b, strict=True)])
    knots, n = b.shape
    padded = np.zeros((knots * n, (knots + 2) * n))
    for k in range(knots):
        padded[k * n : (k + 1) * n, k * n : (k + 3) * n] = S[k]
    return np.linalg.solve(padded[:, n:-n], b.ravel()).reshape(b.shape)


def lqr(batch: int = 2, steps: int = 4, seed: int = 0) -> Arrays:
    """Three states and two inputs. B is shared by the members, and R by the knots too."""
    normal = np.random.default_rng(seed).normal
    half = normal(size=(batch, steps + 1, 3, 3))
    return {
        "A": np.eye(3) + 0.2 * normal(size=(batch, steps, 3, 3)),
        "B": normal(size=(steps, 3, 2)),
        "c": 0.1 * normal(size=(batch, steps, 3)),
        "Q": half @ half.swapaxes(-1, -2) + np.eye(3),
        "R": np.array([[2.0, 0.3], [0.3, 1.0]]),
        "M": 0.1 * normal(size=(batch, steps, 2, 3)),
        "q": normal(size=(batch, steps + 1, 3)),
        "r": normal(size=(batch, steps, 2)),
        "x0": 2 * normal(size=(batch, 3)),
    }


def qp(kind: str, seed: int = 4) -> Arrays:
    """`lqr` with limits of every sort, which are "hard" or "soft". The soft ones have terminal rows."""
    normal = np.random.default_rng(seed + 100).normal
    problem = lqr(seed=seed) | {"u_min": np.full(2, -0.9), "u_max": np.full((4, 2), 0.7)}
    problem["D"] = normal(size=(4, 2, 2))
    if kind == "hard":
        rows = {"C": 0.1 * normal(size=(4, 2, 3)), "g_min": np.full(2, -0.8), "g_max": np.full(2, 0.8)}
        return (
            problem
            | rows
            | {"x_min": np.array([-np.inf, -1, -np.inf]), "x_max": np.array([np.inf, np.inf, 0.1])}
        )
    rows = {"C": normal(size=(5, 2, 3)), "g_min": np.full(2, -0.5), "g_max": np.full(2, 0.4)}
    weights = {
        "x_l1": np.full(3, 0.5),
        "x_l2": np.full(3, 2.0),
        "g_l1": np.full(2, 1.5),
        "g_l2": np.full(2, 3.0),
    }
    return problem | rows | weights | {"x_min": np.full(3, -0.6), "x_max": np.full(3, 0.5)}


CONTROL_PROBLEMS = {"lqr": lqr(), "hard": qp("hard"), "soft": qp("soft")}


def dense_inputs(p: Arrays, member: int) -> Any:
    """The optimal u of a member of `lqr`, with each x written as an affine function of u."""
    steps = len(p["B"])
    H, g = np.zeros((2 * steps, 2 * steps)), np.zeros(2 * steps)
    slope, offset = np.zeros((3, 2 * steps)), p["x0"][member]
    for k in range(steps + 1):
        Q = p["Q"][member, k]
        H, g = H + slope.T @ Q @ slope, g + slope.T @ (Q @ offset + p["q"][member, k])
        if k < steps:
            A, c, M, r = (p[name][member, k] for name in "AcMr")
            pick = np.eye(2, 2 * steps, 2 * k)
            cross = pick.T @ M @ slope
            H, g = H + pick.T @ p["R"] @ pick + cross + cross.T, g + pick.T @ (M @ offset + r)
            slope, offset = A @ slope + p["B"][k] @ pick, A @ offset + c
    return np.linalg.solve(H, -g).reshape(steps, 2)


def control_loss(result: Any) -> Any:
    return (
        (result.x**3).sum() + (result.u[..., 0] * result.u[..., 1]).sum() + 0.01 * (result.costate**2).sum()
    )


def cost_loss(result: Any) -> Any:
    return (result.cost**2).sum() / 100


def mixed_loss(result: Any) -> Any:
    return cost_loss(result) + control_loss(result)


WITHOUT_GRADIENT = ["K", "u_multipliers", "x_multipliers", "g_multipliers", "residual", "violation"]


def unsymmetric_strips() -> tuple[Any, Any]:
    """Refinement solves them, but their transpose has another solution."""
    S, b = strips(2, 4, 3)
    return S + 0.02 * np.random.default_rng(3).normal(size=S.shape), b


def assert_gradients(loss: Callable[[Arrays], float], arrays: Arrays, gradients: Arrays) -> None:
    """Against central differences, along a random direction for each array, which must change the loss."""
    random, step = np.random.default_rng(1), 1e-5
    for name, array in arrays.items():
        direction = random.normal(size=array.shape)
        if name == "S":
            direction = symmetric_strips(direction)
        ahead, behind = (loss(arrays | {name: array + sign * step * direction}) for sign in (1, -1))
        slope = (ahead - behind) / (2 * step)
        assert abs(slope) > 1e-4, name
        np.testing.assert_allclose(
            (gradients[name] * direction).sum(), slope, rtol=1e-5, atol=1e-6, err_msg=name
        )


def scan(shape: tuple[int, ...], samples: int | None = None) -> tuple[Any, Any, Any, Any]:
    """An image, three coil maps, a trajectory and the k-space, by the sum that defines it."""
    random = np.random.default_rng(2)
    image, *maps = random.normal(size=(4, *shape)) + 1j * random.normal(size=(4, *shape))
    grid = np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) // 2
    traj = grid if samples is None else random.uniform(-0.5, 0.5, (samples, len(shape))) * shape
    waves = np.exp(-2j * np.pi * traj @ (grid / shape).reshape(-1, len(shape)).T) / np.sqrt(image.size)
    return image, np.array(maps), traj, np.array([waves @ (s * image).ravel() for s in maps])

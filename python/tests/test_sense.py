"""`sense`, its solver object and `estimate_maps`, on the CPU."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import scan

import residua
from residua._scans import Scan

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("with_fftw")]

SHAPE, SAMPLES = (3, 5), (4, 9)


@pytest.mark.parametrize(("shape", "samples"), [((6, 9), None), ((6, 9), 200), ((4, 5, 6), 400), ((12,), 40)])
def test_sense(shape: tuple[int, ...], samples: int | None) -> None:
    image, maps, traj, kspace = scan(shape, samples)
    traj = traj if samples else None
    assert_allclose(residua.sense(kspace, maps, traj=traj).x, image, atol=1e-7)
    solver = residua.SenseSolver(kspace.astype("complex64"), maps.astype("complex64"), traj=traj)
    x = solver.solve(2 * kspace.astype("complex64")).x
    assert x.dtype == "complex64"
    assert_allclose(x, 2 * image, atol=5e-3)


def test_sense_options() -> None:
    image, maps, traj, kspace = scan((6, 8))
    kspace[:, 1] = 0
    assert_allclose(residua.sense(kspace, maps).x, image, atol=1e-7)
    kspace[:, 1] = 99
    weights = (np.arange(6) != 1)[:, None]
    assert_allclose(residua.sense(kspace, maps, weights=weights).x, image, atol=1e-7)
    choices: list[dict[str, Any]] = [{"beta": 5}, {"beta": 5, "delta": 0.1}, {}]
    smooth, edged, plain = (
        abs(np.diff(residua.sense(kspace, maps, weights=weights, **c).x)).sum() for c in choices
    )
    assert smooth < edged < plain
    with pytest.raises(ValueError, match="radians per pixel"):
        residua.sense(np.ones((1, 2)), np.ones((1, 64)), traj=[[-3.14], [3.14]])
    with pytest.raises(ValueError, match="traj has shape"):
        residua.sense(kspace, maps, traj=traj[..., :1])
    with pytest.raises(ValueError, match="kspace has shape"):
        residua.sense(kspace[1:], maps)


def noise(*shape: int) -> Any:
    return np.random.default_rng(shape).normal(size=(*shape, 2)) @ [1, 1j]


def uniform(low: float, high: float, *shape: int) -> Any:
    return np.random.default_rng(shape).uniform(low, high, shape)


def centred(shape: tuple[int, ...]) -> Any:
    return np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) // 2


def encoding(sens: Any, traj: Any, fieldmap: Any = 0, times: Any = 0) -> Any:
    """The matrix A, for maps of (sets, coils, *image)."""
    shape = sens.shape[2:]
    turns = traj.reshape(-1, len(shape)) @ (centred(shape) / shape).reshape(-1, len(shape)).T
    turns = turns + np.outer(np.broadcast_to(times, traj.shape[:-1]), fieldmap)
    waves = np.exp(-2j * np.pi * turns) / np.sqrt(turns.shape[1])
    return np.block([[waves * s.ravel() for s in coil] for coil in sens.swapaxes(0, 1)])


def minimiser(A: Any, kspace: Any, weights: Any = 1, roughness: float = 0, tikhonov: float = 0) -> Any:
    """Of (sets, *SHAPE)."""
    weighted = A.conj().T * np.broadcast_to(weights, kspace.shape).ravel()
    identity = np.eye(A.shape[1])
    C = np.vstack(
        [
            np.diff(identity.reshape(-1, *SHAPE, len(identity)), axis=d).reshape(-1, len(identity))
            for d in (1, 2)
        ]
    )
    hessian = weighted @ A + roughness * C.T @ C + tikhonov * identity
    return np.linalg.solve(hessian, weighted @ kspace.ravel()).reshape(-1, *SHAPE)


def test_each_input_broadcasts_along_the_batch() -> None:
    kspace, sens = noise(2, 3, 4, *SAMPLES), noise(2, 1, 2, 4, *SHAPE)
    traj, weights = uniform(-0.5, 0.5, 3, *SAMPLES, 2) * SHAPE, uniform(0.2, 2, 2, 1, 1, 9)
    fieldmap, times = uniform(-40, 110, 2, 1, *SHAPE), uniform(0, 0.012, 9)
    traj[2] = traj[0]
    solver = residua.SenseSolver(
        kspace,
        sens,
        traj=traj,
        weights=weights,
        fieldmap=fieldmap,
        times=times,
        batch_axes=2,
        sets=True,
        beta=0.3,
    )
    result = solver.solve(kspace)
    assert (result.x.shape, result.status.shape) == ((2, 3, 2, *SHAPE), (2, 3))
    for i, j in np.ndindex(2, 3):
        A = encoding(sens[i, 0], traj[j], fieldmap[i, 0], times)
        assert_allclose(result.x[i, j], minimiser(A, kspace[i, j], weights[i, 0], roughness=0.3), atol=1e-6)
    sens[...] = traj[...] = 0  # The solver has its own.
    assert_array_equal(solver.solve(kspace).x, result.x)
    assert_array_equal(solver.solve(kspace, guess=result.x, tolerance=1e-6).iterations, 0)


def test_broadcast_maps_are_kept_once_and_strided_ones_are_read_in_order() -> None:
    kspace, sens = noise(2, 50, 4, *SHAPE), noise(2, 1, 4, *SHAPE)
    broadcast = np.broadcast_to(np.asfortranarray(sens), kspace.shape)
    kept = Scan(kspace, broadcast, None, None, None, 2).maps
    assert kept is not None
    assert len(kept.values) == 2
    expected = residua.sense(kspace, sens, batch_axes=2).x
    assert_array_equal(residua.sense(kspace, broadcast, batch_axes=2).x, expected)
    assert_array_equal(residua.sense(kspace[0], broadcast[0], batch_axes=1).x, expected[0])


def test_offres64_reaches_its_minimiser_by_default() -> None:
    folder = Path(os.environ.get("RESIDUA_DATA", ""), "mri", "offres64")
    if not os.environ.get("RESIDUA_DATA") or not folder.is_dir():
        pytest.skip("needs RESIDUA_DATA with mri/offres64")

    def load(name: str) -> Any:
        extents = (folder / f"{name}.hdr").read_text().splitlines()[1].split()
        return np.fromfile(folder / f"{name}.cfl", "complex64").reshape([*map(int, extents[::-1])]).squeeze()

    traj, hertz, seconds = (load(name).real for name in ("traj", "fieldmap", "times"))
    result = residua.sense(
        load("kspace"), load("sens"), traj=traj[..., 1::-1], fieldmap=hertz, times=seconds, beta=0.01
    )
    assert result.x.dtype == "complex64"
    assert np.linalg.norm(result.x - load("minimiser_quad")) <= 2e-4 * np.linalg.norm(load("minimiser_quad"))


@pytest.mark.parametrize(("beta", "tolerance"), [(1e-3, 1e-6), (0, 1e-5)])
def test_a_field_map_tightens_the_default_tolerance_under_a_penalty(beta: float, tolerance: float) -> None:
    kspace, sens = noise(4, *SAMPLES).astype("complex64"), noise(4, *SHAPE).astype("complex64")
    field = {"fieldmap": uniform(-40, 110, *SHAPE), "times": uniform(0, 0.012, 9)}
    traj = uniform(-0.5, 0.5, *SAMPLES, 2) * SHAPE
    solver = residua.SenseSolver(kspace, sens, traj=traj, beta=beta, **field)
    tight, loose = (solver.solve(kspace, tolerance=given).iterations for given in (1e-6, 1e-5))
    assert tight > loose
    assert solver.solve(kspace).iterations == (tight if tolerance == 1e-6 else loose)


def test_undersampled_data_with_a_field_map_give_the_least_image_that_fits() -> None:
    shape = (17, 17)
    grid = centred(shape)
    fieldmap, times = 10.0 * grid[..., 1] + 0.6 * grid[..., 0] ** 2, np.arange(17) * 6e-4
    traj = grid[::2] + uniform(-0.1, 0.1, 9, 17, 2)
    A = encoding(np.ones((1, 1, *shape)), traj, fieldmap, times)
    kspace = A @ ((grid**2).sum(-1) < 40).ravel()
    expected = np.linalg.lstsq(A, kspace)[0].reshape(shape)
    solver = residua.SenseSolver(
        data := kspace.reshape(1, 9, 17).astype("complex64"),
        traj=traj,
        shape=shape,
        fieldmap=fieldmap,
        times=times,
    )
    x = solver.solve(data, tolerance=0, max_iterations=500).x
    assert np.linalg.norm(x - expected) < 0.01 * np.linalg.norm(expected)


def test_cartesian_frames_have_their_own_masks_and_statuses() -> None:
    kspace, sens = noise(4, 3, *SHAPE), noise(3, *SHAPE)
    kspace[::2, :, 0] = kspace[1::2, :, 1] = 0
    kspace[1, 0, 0, 0] = np.nan
    with pytest.raises(residua.SolveError, match="1 of 4 failed: member 1 ended as non_finite") as failure:
        residua.sense(kspace, sens, batch_axes=1, penalty="tikhonov", beta=0.5)
    assert failure.value.result is not None
    for i in (0, 2, 3):
        expected = minimiser(encoding(sens[None], centred(SHAPE)), kspace[i], kspace[i] != 0, tikhonov=0.5)
        assert_allclose(failure.value.result.x[i], expected[0], atol=1e-7)


def test_a_relative_beta_suits_any_scale_and_a_weak_one_is_pointed_out() -> None:
    kspace, sens, traj = noise(3, *SAMPLES), 1e7 * noise(3, *SHAPE), uniform(-0.5, 0.5, *SAMPLES, 2) * SHAPE
    A = encoding(sens[None], traj)
    expected = minimiser(A, kspace, roughness=0.2 * (abs(A) ** 2).sum(0).mean())
    assert_allclose(residua.sense(kspace, sens, traj=traj, relative_beta=0.2).x, expected[0], rtol=1e-6)
    with pytest.warns(UserWarning, match="a beta of 0.01 is under a millionth.*little effect.*relative_beta"):
        residua.sense(kspace, sens, traj=traj, beta=0.01)


def test_one_coil_has_a_map_of_ones() -> None:
    kspace, traj = noise(1, *SAMPLES), uniform(-0.5, 0.5, *SAMPLES, 2) * SHAPE
    expected = minimiser(encoding(np.ones((1, 1, *SHAPE)), traj), kspace, roughness=0.3)
    assert_allclose(residua.sense(kspace, traj=traj, shape=SHAPE, beta=0.3).x, expected[0], atol=1e-7)


def blob(shape: tuple[int, ...]) -> tuple[Any, Any]:
    """A smooth image, and four smooth maps whose squares add up to 1."""
    r = centred(shape) / shape
    sens = np.exp(r @ noise(len(shape), 4)).transpose(-1, *range(len(shape)))
    return np.exp(-30 * (r**2).sum(-1)), sens / np.linalg.norm(sens, axis=0)


@pytest.mark.parametrize(
    ("shape", "cartesian"), [((25, 21), True), ((25, 21), False), ((9, 11, 8), True), ((33,), False)]
)
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_estimated_maps_are_near_the_true_ones(shape: tuple[int, ...], cartesian: bool, dtype: str) -> None:
    image, sens = blob(shape)
    traj = centred(shape) + (0 if cartesian else uniform(-0.2, 0.2, *shape, len(shape)))
    kspace = (1e-25 * encoding(sens[None], traj) @ image.ravel()).reshape(sens.shape).astype(dtype)
    found = residua.estimate_maps(kspace, traj=None if cartesian else traj, shape=shape)
    assert (found.shape, found.dtype) == (sens.shape, dtype)
    assert_allclose(np.linalg.norm(found, axis=0), 1, atol=1e-6)
    assert np.linalg.norm((found - sens) * image) < 0.05 * np.linalg.norm(image)


def test_maps_need_a_centre_which_frames_may_share() -> None:
    image, sens = blob((25, 21))
    full = (encoding(sens[None], centred(image.shape)) @ image.ravel()).reshape(sens.shape)
    frames = np.array([full, full])
    frames[0, :, ::2] = frames[1, :, 1::2] = 0
    assert_allclose(residua.estimate_maps(frames, batch_axes=1), residua.estimate_maps(full), atol=1e-9)
    with pytest.raises(
        ValueError, match="fully sampled to 4 cycles per field of view, but there is a gap at 1"
    ):
        residua.sense(frames[1])
    frames[1, :, 9:16] = full[:, 9:16]
    with pytest.warns(UserWarning, match="estimated from the centre"):
        x = residua.sense(frames[1], relative_beta=1e-3).x
    assert np.linalg.norm(x - image) < 0.05 * np.linalg.norm(image)


def test_frames_that_cancel_give_the_maps_of_the_strongest() -> None:
    image, sens = blob((25, 21))
    full = (encoding(sens[None], centred(image.shape)) @ image.ravel()).reshape(sens.shape)
    frames = np.array([0 * full, -0.5 * full, full, -0.5 * full])
    assert_allclose(residua.estimate_maps(frames, batch_axes=1), residua.estimate_maps(full), atol=1e-9)
    assert_array_equal(residua.estimate_maps(frames[0]), 0)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sens": noise(3, 4, *SHAPE)}, r"sens has shape \(3, 4, 3, 5\).*broadcast to \(2,\)"),
        ({"traj": np.ones((3, *SAMPLES, 2))}, "traj has shape"),
        ({"traj": np.ones((2, *SAMPLES, 2)) * [[[[1.5]]], [[[9]]]]}, r"image \[1\]: .*out of range"),
        ({"weights": np.ones((3, 1, 1))}, "weights has shape"),
        ({"fieldmap": np.ones(SHAPE)}, "need each other"),
        ({"fieldmap": np.ones(SHAPE[::-1]), "times": 0}, "fieldmap has shape"),
        ({"fieldmap": np.ones(SHAPE), "times": np.arange(9.0)}, "milliseconds"),
        ({"fieldmap": np.ones(SHAPE), "times": [[[0.01]], [[10]]]}, r"image \[1\]: .*milliseconds"),
        (
            {"fieldmap": np.ones(SHAPE) * [[[1]], [[np.nan]]], "times": 0},
            r"image \[1\]: the field map is NaN",
        ),
        (
            {"fieldmap": np.eye(*SHAPE) * [[[1]], [[2e4]]], "times": np.arange(9) / 1e3},
            r"image \[1\]: .*160 cycles",
        ),
        ({"fieldmap": np.ones(SHAPE), "times": 0, "field_accuracy": 1}, "^field_accuracy must be from 1e-11"),
        ({"beta": -1}, "^beta must be"),
        ({"relative_beta": -1}, "^relative_beta must be"),
        ({"beta": 1, "delta": 0}, "^delta must be"),
        ({"delta": 1}, "delta needs beta"),
        ({"penalty": "tikhonov"}, "penalty needs beta"),
        ({"sens": None}, "give sens or shape"),
        ({"shape": (5, 3)}, "sens has shape"),
        ({"sets": True}, "sens has shape"),
        ({"batch_axes": 3}, "batch_axes=3"),
        ({"beta": 1, "relative_beta": 1}, "not both"),
        ({"penalty": "l1"}, "penalty must be"),
        ({"penalty": "tikhonov", "delta": 1}, "excludes"),
    ],
)
def test_refusals(changes: dict[str, Any], cause: str) -> None:
    usual = {"sens": noise(4, *SHAPE), "traj": np.full((*SAMPLES, 2), 1.5), "batch_axes": 1}
    with pytest.raises(ValueError, match=cause):
        residua.SenseSolver(noise(2, 4, *SAMPLES), **(usual | changes))

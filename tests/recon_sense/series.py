"""Scans of several images, and the terms of the model, against dense minimisers."""

import ast
import math
import os
import struct
import subprocess
from typing import Any

import grey_png
from conditions import contents_of
from dense import Files, Outer, Problem, RandomScan, indices, part, with_outer
from scans import Array, distance, load, ones
from workbench import PROGRAM, Workbench

FLAT, VOLUME = (5, 3, 1), (3, 1, 5)
ECHO, FRAME, SLICE = 5, 10, 13


class Series(Workbench):
    def compare(self, files: Files, outer: Outer, flags: str = "--beta 0.3", **betas: float) -> Any:
        """Each image must be its own minimiser. Returns the report."""
        report = self.reconstruct(f"{self.save(files)} --tol 2e-6 {flags}", "converged")
        found = load(self.folder / "image")
        inner = part(files["sens"], {}).dimensions
        self.assertEqual(found.dimensions, with_outer((*inner[:3], 1, inner[4]), outer))
        for index in indices(outer):
            expected = Problem(files, index).minimiser(**(betas or {"roughness": 0.3}))
            self.assertLess(distance(part(found, index).values, expected), 1e-4, index)
        return report

    def frames(self, outer: Outer, shape: tuple[int, ...] = FLAT) -> Files:
        scan = RandomScan(shape)
        return {"kspace": scan.kspace(outer), "sens": scan.sens({}), "traj": scan.traj({})}

    def test_each_input_is_repeated_along_the_axes_that_it_lacks(self) -> None:
        scan, outer = RandomScan(FLAT), {ECHO: 2, FRAME: 3, SLICE: 2}
        kspace = scan.kspace(outer)
        layouts: list[tuple[Outer, Outer, Outer]] = [
            ({}, {}, {}),
            ({SLICE: 2}, {ECHO: 2}, {}),
            ({}, {}, {FRAME: 3}),
            (outer, {FRAME: 3, SLICE: 2}, {ECHO: 2}),
        ]
        for sens, traj, weights in layouts:
            files = {"sens": scan.sens(sens), "traj": scan.traj(traj), "weights": scan.weights(weights)}
            with self.subTest(sens=sens, traj=traj, weights=weights):
                self.compare(files | {"kspace": kspace}, outer, "--beta 0.3 --batch 4 --precond circulant")

    def test_an_image_has_the_bits_that_it_has_alone(self) -> None:
        scan, outer = RandomScan(VOLUME), {FRAME: 3, SLICE: 2}
        files = {"kspace": scan.kspace(outer), "sens": scan.sens({SLICE: 2}), "traj": scan.traj({FRAME: 3})}
        files["traj"].values[-117:] = files["traj"].values[:117]  # The last frame repeats the first's turn.
        flags = "--relative-beta 0.1 --potential hyper --delta 0.2 --max-iters 4"
        alone = []
        for index in indices(outer):
            self.reconstruct(f"{self.save({name: part(a, index) for name, a in files.items()})} {flags}")
            alone += self.image()
        for batch in (1, 3):
            self.reconstruct(f"{self.save(files)} {flags} --batch {batch} --repeat {batch}")
            self.assertEqual(self.image(), alone)

    def test_cartesian_frames_each_have_their_own_mask(self) -> None:
        scan, outer = RandomScan(FLAT, cartesian=True), {FRAME: 5}
        kspace = scan.kspace(outer)
        for offset in range(len(kspace.values)):
            if offset // 5 % 3 == (0, 1, 0, 1, 2)[offset // 45]:
                kspace.values[offset] = 0
        self.compare({"kspace": kspace, "sens": scan.sens({})}, outer, "--beta 0.3 --batch 2")

    def test_each_set_of_maps_gives_an_image(self) -> None:
        for shape, cartesian in ((FLAT, False), (VOLUME, True)):
            scan, outer = RandomScan(shape, cartesian), {SLICE: 2}
            files = {"kspace": scan.kspace(outer), "sens": scan.sens(outer, sets=2)}
            self.compare(files if cartesian else files | {"traj": scan.traj({})}, outer)

    def test_a_field_map_is_corrected_for(self) -> None:
        outer = {ECHO: 2, SLICE: 2}
        for cartesian, sets, shots in ((False, 1, 1), (False, 2, 3), (True, 1, 1)):
            scan = RandomScan(FLAT, cartesian)
            files = {"kspace": scan.kspace(outer), "sens": scan.sens({}, sets)}
            files |= {"fieldmap": scan.fieldmap({SLICE: 2}), "times": scan.times({ECHO: 2}, shots)}
            files |= {} if cartesian else {"traj": scan.traj({})}
            with self.subTest(cartesian=cartesian, sets=sets, shots=shots):
                segments = self.compare(files, outer)["segments"]
                flags = f"{self.save(files)} --max-iters 1"
                self.assertLess(self.reconstruct(f"{flags} --field-accuracy 0.01")["segments"], segments)
                self.assertGreater(self.reconstruct(f"{flags} --precision double")["segments"], segments)

    def test_tikhonov_penalises_the_pixels(self) -> None:
        self.compare(self.frames({}), {}, "--penalty tikhonov --beta 2", tikhonov=2)

    def test_a_relative_beta_follows_each_images_maps_and_weights(self) -> None:
        scan, outer = RandomScan(FLAT), {SLICE: 2}
        files = self.frames(outer) | {"sens": scan.sens(outer), "weights": scan.weights(outer).times(1e-3)}
        files["sens"].values[45:] = [1e5 * s for s in files["sens"].values[45:]]
        for penalty in ("roughness", "tikhonov"):
            flags = f"{self.save(files)} --relative-beta 0.2 --penalty {penalty} --tol 2e-6"
            reports = self.reconstruct(flags, "converged")["images"]
            self.assertNotIn("little effect", self.errors)
            for index, report in zip(indices(outer), reports, strict=True):
                problem = Problem(files, index)
                beta = 0.2 * problem.curvature()
                self.assertAlmostEqual(report["beta"] / beta, 1, places=5)
                found = part(load(self.folder / "image"), index).values
                self.assertLess(distance(found, problem.minimiser(**{penalty: beta})), 1e-4)

    def test_a_weak_beta_is_pointed_out(self) -> None:
        files = self.frames({})
        inputs = f"{self.save(files | {'sens': files['sens'].times(1e5)})} --max-iters 3"
        images = {}
        for beta in (0, 0.01, 1e9):
            self.reconstruct(f"{inputs} --beta {beta}")
            self.assertEqual(
                "has little effect" in self.errors and "--relative-beta" in self.errors, beta == 0.01
            )
            images[beta] = self.image()
        self.assertLess(distance(images[0.01], images[0]), 1e-6)
        self.assertGreater(distance(images[1e9], images[0]), 1e-3)

    def test_one_coil_without_maps_has_a_map_of_ones(self) -> None:
        scan, outer = RandomScan(FLAT), {FRAME: 2}
        scan.coils = 1
        files = {"kspace": scan.kspace(outer), "traj": scan.traj({})}
        self.compare(files | {"sens": ones(*FLAT)}, outer)
        expected = self.image()
        for size in ("5:3:1", "5:3"):
            report = self.reconstruct(f"{self.save(files)} --size {size} --beta 0.3 --tol 2e-6", "converged")
            self.assertEqual((report["maps"], self.image()), ("ones", expected))

    def test_estimated_maps_keep_the_phase_along_every_axis_but_that_of_slices(self) -> None:
        kspace = RandomScan((9, 9, 1), cartesian=True).kspace({})
        self.reconstruct(f"{self.save({'kspace': kspace})} --tol 1e-5", "converged")
        alone = self.image()
        for axis in range(ECHO, 16):
            values = [factor * value for factor in (0, 1, 1j) for value in kspace.values]
            files = {"kspace": Array(with_outer(kspace.dimensions[:4], {axis: 3}), values)}
            self.reconstruct(f"{self.save(files)} --tol 1e-5", "converged")
            expected = [factor * x for factor in (0, 1, 1 if axis == SLICE else 1j) for x in alone]
            self.assertLess(distance(self.image(), expected), 1e-5, axis)

    def test_each_image_has_its_own_status(self) -> None:
        files = self.frames({ECHO: 2, FRAME: 2})
        files["kspace"].values[:117] = [0] * 117
        files["kspace"].values[234:351] = [3e38] * 117
        flags = f"{self.save(files)} --max-iters 2 --batch 4"
        reports = self.reconstruct(flags, "non_finite", exit_status=1)["images"]
        self.assertEqual(
            [(report["status"], report["iterations"]) for report in reports],
            [("converged", 0), ("iteration_limit", 2), ("non_finite", 0), ("iteration_limit", 2)],
        )
        self.assertRegex(
            self.errors, r"1 of 4 images are zero.*\n.*image 2 \(0 on axis 5, 1 on axis 10\): non_fin"
        )
        self.assertEqual(self.errors.count("Not converged"), 1)
        last = self.image()[45:]
        summary = self.run_tool(f"{flags} -o image --device {self.device}").stdout.decode()
        self.assertRegex(summary, r"(?s)4: 2 on axis 5, 2 on axis 10.*2 of 4 images as iteration_limit")
        self.reconstruct(
            f"{self.save({n: part(a, {ECHO: 1, FRAME: 1}) for n, a in files.items()})} --max-iters 2"
        )
        self.assertEqual(last, self.image())

    def test_every_output_has_each_image_in_its_place(self) -> None:
        scan, outer = RandomScan(FLAT), {ECHO: 3, FRAME: 2}
        files = {"kspace": scan.kspace(outer), "sens": scan.sens({}, sets=2), "traj": scan.traj({ECHO: 3})}
        inputs = f"{self.save(files)} --max-iters 2"
        self.reconstruct(f"{inputs} --png image.png --costs costs.csv")
        image = self.image()

        white = max(map(abs, image))
        shown = [
            [image[15 * (r // 5 * 4 + c // 3) + r % 5 + 5 * (c % 3)] for c in range(12)] for r in range(15)
        ]
        levels = [[round(255 * abs(value) / white) for value in row] for row in shown]
        self.assertEqual(grey_png.decode((self.folder / "image.png").read_bytes()), levels)

        title, *rows = (self.folder / "costs.csv").read_text().splitlines()
        costs = {(int(n), int(i)): float(cost) for n, i, cost in (row.split(",") for row in rows)}
        self.assertEqual((title, len(rows), len(costs)), ("image,iterate,cost", 18, 18))
        self.assertEqual([n for n, i in costs if i == 0], [0, 3, 1, 4, 2, 5])  # By their trajectories.
        for n, index in enumerate(indices(outer)):
            power = sum(abs(y) ** 2 for y in part(files["kspace"], index).values)
            self.assertAlmostEqual(costs[n, 0] / power, 0.5, places=6)

        self.assertEqual(self.run_tool(f"{inputs} -o image.npy --device {self.device}").returncode, 0)
        header, data = (self.folder / "image.npy").read_bytes()[10:].split(b"\n", 1)
        shape = (*FLAT, 1, 2, 3, 1, 1, 1, 1, 2)
        self.assertEqual(
            ast.literal_eval(header.decode()), {"descr": "<c8", "fortran_order": True, "shape": shape}
        )
        self.assertEqual([complex(*parts) for parts in struct.iter_unpack("<ff", data)], image)

    def test_the_montage_of_a_long_scan_shows_evenly_spaced_images(self) -> None:
        inputs = self.save({"kspace": Array(with_outer((1,), {FRAME: 130}), list(range(130)))})
        done = self.run_tool(f"{inputs} -o image --png image.png --device {self.device}")
        self.assertIn(b"the picture shows one image in 3", done.stdout)
        levels = [round(255 * n / 129) if n < 130 else 0 for n in range(0, 147, 3)]
        rows = [levels[first : first + 7] for first in range(0, 49, 7)]
        self.assertEqual(grey_png.decode((self.folder / "image.png").read_bytes()), rows)

    def test_a_failure_at_a_late_image_leaves_every_earlier_output(self) -> None:
        files = self.frames({FRAME: 3})
        flags = "--png image.png --costs costs.csv --precision double --max-iters 2"
        self.reconstruct(f"{self.save(files)} {flags}")
        files["kspace"].values[-1] = 1e30
        inputs = self.save(files | {"sens": files["sens"].times(1e-20)})
        earlier = contents_of(self.folder)
        done = self.run_tool(f"{inputs} {flags} -o image --device {self.device}")
        self.assertEqual((done.returncode, contents_of(self.folder)), (2, earlier))
        self.assertIn("0, 2) holds", self.errors)

    def test_the_k_space_may_come_through_a_pipe(self) -> None:
        flags = f"{self.save(self.frames({FRAME: 3}))} --max-iters 2"
        self.reconstruct(flags)
        expected, data = self.image(), self.folder / "kspace.cfl"
        source, sink = os.pipe()
        self.addCleanup(os.close, source)
        os.write(sink, data.read_bytes())
        os.close(sink)
        os.set_inheritable(source, True)
        data.unlink()
        data.symlink_to(f"/dev/fd/{source}")
        self.reconstruct(flags)
        self.assertEqual(self.image(), expected)

    def test_the_images_may_go_into_a_pipe(self) -> None:
        """The first and the last frame share their mask, so a file would get them first."""
        samples: list[complex] = [
            0 if (index // 16, index % 16) == (1, 5) else 1 + index for index in range(48)
        ]
        flags = self.save({"kspace": Array(with_outer((4, 4), {FRAME: 3}), samples)})
        for output, file in [("image.npy", "image.npy"), ("image", "image.cfl")]:
            words = f"{flags} -o {output} --device {self.device}"
            self.assertEqual(self.run_tool(words).returncode, 0)
            expected = (self.folder / file).read_bytes()
            (self.folder / file).unlink()
            os.mkfifo(self.folder / file)
            source = os.open(self.folder / file, os.O_RDONLY | os.O_NONBLOCK)
            self.addCleanup(os.close, source)
            self.assertEqual(self.run_tool(words).returncode, 0)
            self.assertEqual(os.read(source, 4096), expected)

    def test_memory_does_not_grow_with_the_frames(self) -> None:
        """1000 frames hold 33 MB of k-space, and give as much in images."""
        peaks = []
        for frames in (4, 1000):
            dimensions = with_outer((64, 64), {FRAME: frames})
            self.save({"kspace": Array(dimensions, [])})
            os.truncate(self.folder / "kspace.cfl", 8 * math.prod(dimensions))
            command = [PROGRAM, *f"--kspace kspace -o image --device {self.device}".split()]
            with subprocess.Popen(
                command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as run:
                _, status, usage = os.wait4(run.pid, 0)
            self.assertEqual(
                (status, (self.folder / "image.cfl").stat().st_size), (0, 8 * math.prod(dimensions))
            )
            peaks.append(usage.ru_maxrss)
        self.assertLess(peaks[1] - peaks[0], 4000)


class SeriesOnGpu(Series):
    device = "gpu"

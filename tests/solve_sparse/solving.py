"""What the tool computes, on the CPU and on each lowering of a GPU."""

import csv
import math
import os
from pathlib import Path

from systems import (
    Array,
    Matrix,
    Vector,
    chain,
    free_grid,
    parse_npy,
    read_matrix,
    relative_residual,
    shifted_laplacian,
    times_ones,
)
from workspace import Workspace


class Solving(Workspace):
    lowerings: tuple[str, ...] = ("host",)

    def test_each_lowering_and_number_type(self) -> None:
        for upper, precision, dtype, tolerance in (
            (-1.1, "double", "<f8", 1e-12),
            (-1.1, "float", "<f4", 1e-5),
            (0.3 + 1j, "double", "<c16", 1e-12),
            (0.3 + 1j, "float", "<c8", 1e-5),
        ):
            A = chain(33, 4, upper)
            self.save(A)
            for lowering in self.lowerings:
                with self.subTest(dtype=dtype, lowering=lowering):
                    report = self.solve(f"--lowering {lowering} --precision {precision} --tol {tolerance}")
                    self.assertEqual(
                        (report["path"], self.x().dtype, self.x().shape), (lowering, dtype, (33,))
                    )
                    self.assert_truthful(report, A, times_ones(A), tolerance)

    def test_repeats_start_alike_and_are_timed(self) -> None:
        self.save(chain(200, 2.01))
        once, first_x = self.solve(), self.x()
        again = self.solve("--repeat 3 --explain")
        self.assertEqual(" ".join(again), "device path status residual iterations setup_us solve_us")
        self.assertEqual((again["iterations"], self.x()), (once["iterations"], first_x))
        self.assertTrue(0 < again["setup_us"] < again["solve_us"], again)
        self.assertIn(f"Lowering: {again['path']}", self.errors)
        self.assertEqual(self.solve("--precond none")["setup_us"], 0)

    def test_the_smallest_systems(self) -> None:
        self.save({})
        self.assertEqual((self.solve()["iterations"], self.x().shape), (0, (0,)))
        self.save({(0, 0): 2}, Array([6], ()))
        self.solve("--rhs b.npy")
        self.assertEqual(self.x(), Array([3], ()))
        self.save(chain(3), Array([0, 0, 0], (3,)))
        self.assertEqual((self.solve("--rhs b.npy")["iterations"], self.x().values), (0, [0, 0, 0]))

    def test_a_negative_definite_matrix_with_a_complex_b(self) -> None:
        self.save(chain(2, -2, 1), Array([-2 + 1j, 1 - 2j], (2,), "<c8"))
        self.solve("--rhs b.npy")
        self.assertEqual(self.x().dtype, "<c16")
        self.assert_solution([1, 1j])

    def test_a_limit_fails_and_a_budget_succeeds(self) -> None:
        A = chain(100, 2)
        self.save(A)
        for lowering in self.lowerings:
            for limit in (0, 7):
                report = self.solve(f"--lowering {lowering} --max-iters {limit}", "iteration_limit")
                self.assertEqual(report["iterations"], limit)
                self.assertIn("Raise --max-iters", self.errors)
                self.assert_truthful(report, A, times_ones(A), 1e-10)
            report = self.solve(f"--lowering {lowering} --max-iters 9 --tol 0", "iteration_limit", 0)
            self.assertEqual((report["iterations"], self.errors), (9, ""))

    def test_float_is_checked_against_the_unrounded_system(self) -> None:
        # Float sees 1 x = 1, which it solves exactly.
        for diagonal, rhs in ((1 + 1e-8, 1), (1, 1 + 1e-8)):
            A: Matrix = {(0, 0): diagonal}
            self.save(A, Array([rhs], (1,)))
            report = self.solve("--rhs b.npy --precision float --tol 1e-9", "stalled")
            self.assert_truthful(report, A, [rhs], 1e-9)
            self.assertRegex(self.errors, "(?s)rounds the input.*--precision double")
            self.assert_truthful(self.solve("--rhs b.npy --precision float"), A, [rhs], 1e-5)
        self.save(chain(2), Array([1e-60, 1e-60], (2,)))
        self.assertEqual(self.solve("--rhs b.npy --precision float", "stalled")["residual"], 1)

    def test_trouble_is_a_status_with_advice(self) -> None:
        self.save(chain(2, 1, -1), Array([1, 1], (2,)))
        self.solve("--rhs b.npy --precond none", "breakdown")
        self.assertIn("Check that A is positive or negative definite", self.errors)
        self.assertTrue(all(math.isfinite(abs(z)) for z in self.x().values))

        self.save(chain(3) | {(2, 2): math.nan})
        self.assertIsNone(self.solve("", "non_finite")["residual"])
        self.assertIn("A.mtx: entry (3, 3) is nan", self.errors)
        self.save(chain(3), Array([1, math.inf, 1], (3,)))
        self.solve("--rhs b.npy --precision float", "non_finite")
        self.assertIn("b.npy: element 2 (counted from 1) is inf", self.errors)
        self.save({(0, 0): 1e-200}, Array([1e200], (1,)))
        self.solve("--rhs b.npy", "non_finite")
        self.assertIn("rescale", self.errors)

    def test_a_residual_accepted_at_the_floor_is_pointed_out(self) -> None:
        self.save(chain(256, 2), Array([math.sin(i / 100) for i in range(256)], (256,), "<f4"))
        self.assertGreater(self.solve("--rhs b.npy --precision float")["residual"], 1e-5)
        self.assertIn("ill-conditioned", self.errors)

    def test_an_inconsistent_system_is_called_singular(self) -> None:
        self.save(chain(50, 2.2, -1.1) | {(0, 0): 1.1, (49, 49): 1.1}, Array([1] + [0] * 48 + [-0.99], (50,)))
        self.solve("--rhs b.npy", "breakdown")
        self.assertIn("looks singular", self.errors)

    def test_heavy_rows_hide_no_error_without_a_tolerance_and_are_pointed_out_with_one(self) -> None:
        for penalty, precision, error in (
            (1e30, "double", 1e-9),
            (1e9, "double", 1e-8),
            (1e6, "float", 1e-5),
        ):
            self.save(
                chain(10, 2) | {(0, 0): penalty, (9, 9): penalty},
                Array([penalty, *[0] * 8, 2 * penalty], (10,)),
            )
            for precond in ("jacobi", "none"):
                with self.subTest(penalty=penalty, precond=precond):
                    flags = f"--rhs b.npy --precision {precision} --precond {precond}"
                    self.solve(flags)
                    for i, found in enumerate(self.x().values):
                        self.assertAlmostEqual(found, 1 + i / 9, delta=error)
                    self.assertEqual(self.solve(f"{flags} --tol 1e-5")["iterations"], 1)
                    self.assertIn("heavy rows met --tol", self.errors)
        self.save(chain(10))
        self.solve("--tol 1e-5")
        self.assertEqual(self.errors, "")

    def test_a_row_that_underflows_in_float_is_not_hidden(self) -> None:
        self.save({(0, 0): 1, (1, 1): 1e-36}, Array([1e-12, 1e-48], (2,)))
        self.solve("--rhs b.npy --precision float", "stalled")

    def test_a_free_grid_stops_at_its_best_iterate(self) -> None:
        A = free_grid(16)
        load = [math.sin(1 + i * i) for i in range(256)]
        stored = Array([value - math.fsum(load) / 256 for value in load], (256,), "<f4")
        self.save(A, stored)
        b = parse_npy(stored.npy()).values
        for lowering in self.lowerings:
            for flags in ("", "--tol 0 --max-iters 500"):
                report = self.solve(f"--rhs b.npy --lowering {lowering} {flags}", "breakdown")
                self.assert_truthful(report, A, b, 1e-10)
                self.assertLess(report["residual"], 2e-8)
                self.assertLess(report["iterations"], 80)
                self.assertLess(max(map(abs, self.x().values)), 100)
                self.assertIn("looks singular", self.errors)
                self.assertNotRegex(self.errors, "--max-iters|--tol")

    def test_an_unchecked_asymmetry_gives_no_false_convergence(self) -> None:
        A = {(i, j): z for (i, j), z in chain(40, 1).items() if i >= j}
        b: Vector = [1] * 40
        self.save(A, Array(b, (40,)))
        report = self.solve("--rhs b.npy --skip-symmetry-check --max-iters 300", "stalled")
        self.assert_truthful(report, A, b, 1e-10)
        self.assertIn("Check that A is symmetric", self.errors)


class SolvingOnGpu(Solving):
    device = "gpu"
    lowerings = ("persistent", "graph_loop", "gated")

    def test_the_gated_capacity_follows_the_limit_and_is_owned_up_to(self) -> None:
        self.save(chain(5000, 2))  # Each step carries b one row inwards, so it takes 2500.
        self.assertEqual(self.solve("--lowering gated", "iteration_limit")["iterations"], 2048)
        self.assertIn("capped the solve", self.errors)
        self.solve("--lowering gated --tol 0", "iteration_limit", 1)
        self.assertGreater(self.solve("--lowering gated --max-iters 1e6 --tol 1e-8")["iterations"], 2048)

    def test_a_long_solve_is_reported_with_its_history(self) -> None:
        self.save(chain(100_000, 2))  # Over 0.1 s, which is timed by a single replay.
        flags = "--lowering graph_loop --tol 0 --max-iters 30000 --history history.svg"
        self.assertEqual(self.solve(flags, "iteration_limit", 0)["iterations"], 30_000)
        self.assertIn("at iteration 30000", (self.folder / "history.svg").read_text())


class RealMatrices(Workspace):
    def expectations(self, folder: str) -> list[tuple[Path, dict[str, str]]]:
        table = Path(os.environ.get("RESIDUA_DATA", ""), folder, "expected.tsv")
        if not os.environ.get("RESIDUA_DATA") or not table.exists():
            self.skipTest(f"needs RESIDUA_DATA with {folder}")
        rows = list(csv.DictReader(table.read_text().splitlines(), delimiter="\t"))
        self.assertTrue(rows)
        return [(table.with_name(row["file"]).resolve(), row) for row in rows]

    def assert_as_expected(self, A: Matrix, row: dict[str, str]) -> None:
        self.assertEqual(len(A), int(row["nonzeros"]))
        if float(row["true_rel_residual_jacobi"]) <= 1e-8:
            report = self.solve("--tol 1e-8")
            expected = int(row["iters_jacobi"])
            self.assertAlmostEqual(report["iterations"], expected, delta=0.05 * expected)
        else:  # SciPy stops with a true residual that misses the tolerance. Going on may or may not meet it.
            stalls = self.run_tool(f"A.mtx -o x.npy --device {self.device} --tol 1e-8").returncode != 0
            report = self.solve("--tol 1e-8", "stalled" if stalls else "converged")
            self.assertLess(report["residual"], float(row["true_rel_residual_jacobi"]))
        self.assert_truthful(report, A, times_ones(A), 1e-8)

    def test_every_matrix_with_jacobi(self) -> None:
        for path, row in self.expectations("sparse"):
            with self.subTest(path.name):
                (self.folder / "A.mtx").write_bytes(path.read_bytes())
                self.assert_as_expected(read_matrix(path), row)

    def test_every_matrix_with_multigrid(self) -> None:
        for path, _ in self.expectations("sparse") + self.expectations("sparse/graph"):
            with self.subTest(path.name):
                A = shifted_laplacian(read_matrix(path)) if path.parent.name == "graph" else read_matrix(path)
                self.save(A)
                report = self.solve("--precond amg")
                self.assertAlmostEqual(
                    report["residual"] / relative_residual(A, times_ones(A), self.x().values), 1, delta=1e-5
                )
                self.assertLess(max(abs(z - 1) for z in self.x().values), 1e-4)

    def test_a_graph_laplacian(self) -> None:
        for path, row in self.expectations("sparse/graph"):
            A = shifted_laplacian(read_matrix(path))
            self.save(A)
            self.assert_as_expected(A, row)
            expected = int(row["iters_none"])
            found = self.solve("--tol 1e-8 --precond none")["iterations"]
            self.assertAlmostEqual(found, expected, delta=0.05 * expected)


class RealMatricesOnGpu(RealMatrices):
    device = "gpu"

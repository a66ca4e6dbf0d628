"""Preconditioners, null spaces, guesses and several right-hand sides."""

import math
from typing import Any

from systems import (
    Array,
    Vector,
    chain,
    columns_of,
    free_grid,
    parse_npy,
    relative_residual,
    table_of,
    times,
    truss,
)
from workspace import Workspace

PRECONDITIONERS = "none", "jacobi", "block-jacobi --block-size 2", "amg"
USUAL = "A.mtx -o x.npy --device cpu"


def rough(n: int) -> Vector:
    """Of mean zero."""
    values = [math.sin(1 + i * i) + math.cos(i / 50) for i in range(n)]
    mean = math.fsum(values) / n
    return [value - mean for value in values]


class Choices(Workspace):
    def put(self, name: str, *columns: Vector, dtype: str = "<f8") -> None:
        (self.folder / name).write_bytes(table_of(*columns, dtype=dtype).npy())

    def assert_near(self, found: Vector, expected: Vector, error: float) -> None:
        self.assertLess(max(abs(a - b) for a, b in zip(found, expected, strict=True)), error)

    def test_each_preconditioner_solves_several_columns_of_each_type(self) -> None:
        for upper, precision, tolerance in (
            (-1.1, "double", 1e-12),
            (-1.1, "float", 1e-5),
            (0.3 + 1j, "double", 1e-12),
            (0.3 + 1j, "float", 1e-5),
        ):
            A = chain(34, 4, upper)
            B: list[Vector] = [rough(34), [1] * 34]
            self.save(A, table_of(*B))
            for precond in PRECONDITIONERS:
                with self.subTest(upper=upper, precision=precision, precond=precond):
                    report = self.solve(
                        f"--rhs b.npy --precond {precond} --precision {precision} --tol {tolerance}"
                    )
                    for column, b, x in zip(report["columns"], B, columns_of(self.x()), strict=True):
                        residual = relative_residual(A, b, x)
                        self.assertLessEqual(residual, tolerance)
                        self.assertAlmostEqual(column["residual"], residual, delta=1e-5 * residual)

    def test_each_column_has_its_status_and_the_worst_is_the_run_s(self) -> None:
        self.save(chain(100, 2), table_of([0] * 100, rough(100), [1] * 99 + [math.nan], [1] * 100))
        report = self.solve("--rhs b.npy --max-iters 60 --history history.svg", "non_finite")
        self.assertEqual(
            [(column["status"], column["iterations"]) for column in report["columns"]],
            [("converged", 0), ("iteration_limit", 60), ("non_finite", 0), ("converged", 50)],
        )
        self.assertRegex(self.errors, "column 2 of 4: iteration_limit.*\n.*Raise --max-iters")
        self.assertIn("column 3 of 4: non_finite: b.npy: element 100 of column 3", self.errors)
        self.assert_near(columns_of(self.x())[3], [i * (101 - i) / 2 for i in range(1, 101)], 1e-8)
        self.assertIn("A.mtx, column 3", (self.folder / "history.svg").read_text())
        summary = self.run_tool(f"{USUAL} --rhs b.npy").stdout.decode()
        self.assertRegex(summary, r"column 4 +converged, residual \S+, iterations 50")

    def test_a_guess_is_started_from_at_every_repeat_and_may_be_replaced(self) -> None:
        A = chain(100, 2.1)
        self.save(A, table_of(times(A, rough(100)), times(A, rough(100))))
        self.put("guess.npy", rough(100), [1.001 * value for value in rough(100)])
        cold = self.solve("--rhs b.npy")["columns"]
        warm = self.solve("--rhs b.npy --guess guess.npy --repeat 2")["columns"]
        self.assertEqual(warm[0]["iterations"], 0)
        self.assertTrue(0 < warm[1]["iterations"] < cold[1]["iterations"])
        earlier = self.x()
        self.assertEqual(self.solve("--rhs b.npy --guess x.npy")["iterations"], 0)
        self.put("b.npy", [math.inf] * 100, times(A, rough(100)))
        self.solve("--rhs b.npy --guess x.npy", "non_finite")
        self.assertEqual(self.x(), earlier)

    def test_a_long_jacobi_solve_mentions_multigrid_which_shortens_it(self) -> None:
        self.save(chain(800, 2))
        self.assertEqual(self.solve()["iterations"], 400)
        self.assertIn("try --precond amg", self.errors)
        report = self.solve("--precond amg --explain")
        self.assertLess(report["iterations"], 25)
        self.assertGreater(report["setup_us"], 0)
        self.assertRegex(self.errors, "(?i)multigrid")
        self.assertNotIn("--precond", self.errors)

    def test_a_pressure_solve_with_b_in_float32(self) -> None:
        A, x = free_grid(16), rough(256)
        self.save(A, Array(times(A, x), (256,), "<f4"))
        b = parse_npy((self.folder / "b.npy").read_bytes()).values
        net = abs(math.fsum(z.real for z in b))
        self.solve("--rhs b.npy", "breakdown")
        self.assertIn("give --null-space", self.errors)
        for precond in PRECONDITIONERS:
            with self.subTest(precond):
                report = self.solve(f"--rhs b.npy --null-space constant --precond {precond}")
                self.assert_near(self.x().values, x, 1e-5)
                self.assertLess(report["residual"], 1e-10)
                self.assertAlmostEqual(report["imbalance"] * sum(map(abs, b)) / net, 1, delta=1e-4)
                whole = math.hypot(report["residual"], report["null_share"])
                self.assertAlmostEqual(whole / relative_residual(A, b, self.x().values), 1, delta=1e-4)

    def test_a_matrix_that_is_nearly_singular_is_solved_only_if_x_hardly_depends_on_that(self) -> None:
        b: Vector = [1 if i < 50 else -1 for i in range(100)]

        def solve_with(diagonal: float, status: str) -> None:
            A = chain(100, 2, -1) | {(i, i): diagonal for i in range(1, 50)} | {(0, 0): 1, (99, 99): 1}
            self.save(A, Array(b, (100,)))
            share = self.solve("--rhs b.npy --null-space constant", status)["null_share"]
            self.assertAlmostEqual(share / relative_residual(A, b, self.x().values), 1, delta=1e-6)

        solve_with(2.0000005, "converged")
        self.assertIn("A is singular only to some of its digits", self.errors)
        solve_with(2.000008, "breakdown")
        self.assertRegex(self.errors, "too far from null.*Check the vectors.*drop --null-space")

    def test_a_b_out_of_balance_fails_in_either_precision_unless_it_is_accepted(self) -> None:
        A, x = free_grid(8), rough(64)
        b = times(A, x)
        self.save(A, table_of(b, [value + 0.1 for value in b]))
        for flags in ("", "--precision float", "--precision float --tol 1e-5", "--tol 0 --max-iters 50"):
            with self.subTest(flags):
                report = self.solve(f"--rhs b.npy --null-space constant {flags}", "infeasible")
                self.assertEqual([column["imbalance"] > 0.01 for column in report["columns"]], [False, True])
                self.assertLess(report["residual"], 1e-5)
                self.assertRegex(self.errors, "column 2 of 2: infeasible.*\n.*least-squares.*--max-imbalance")
                self.assertNotIn("column 1", self.errors)
                self.assert_near(columns_of(self.x())[1], x, 1e-3)
                self.solve(
                    f"--rhs b.npy --null-space constant --max-imbalance 1 {flags}",
                    "converged|iteration_limit",
                    0,
                )

    def test_a_short_budget_does_not_claim_the_least_squares_solution(self) -> None:
        self.save(free_grid(8), Array([value + 0.1 for value in rough(64)], (64,)))
        report = self.solve("--rhs b.npy --null-space constant --tol 0 --max-iters 2", "infeasible")
        self.assertGreater(report["residual"], 0.1)
        self.assertIn("x is as near as the budget came to the least-squares solution", self.errors)

    def test_a_free_truss_with_its_rigid_motions(self) -> None:
        A, motions = truss(20)
        b = times(A, rough(800))
        self.save(A, Array(b, (800,)))
        self.put("rigid.npy", *motions)

        def iterations(flags: str) -> Any:
            report = self.solve(f"--rhs b.npy --null-space rigid.npy {flags}")
            x = self.x().values
            self.assertLess(relative_residual(A, b, x), 1e-10)
            for motion in motions:
                self.assertLess(abs(sum(a * b for a, b in zip(motion, x, strict=True))), 1e-10)
            return report["iterations"]

        with_motions = iterations("--precond amg --block-size 2 --near-null rigid.npy")
        self.assertLess(with_motions, iterations("--precond amg"))
        self.assertLess(4 * with_motions, iterations("--precond block-jacobi --block-size 2"))

        self.put("shifts.npy", *motions[:2])
        self.put("b.npy", [load + torque for load, torque in zip(b, motions[2], strict=True)])
        self.solve("--rhs b.npy --null-space shifts.npy", "breakdown")
        self.assertIn("The null space may lack a vector", self.errors)


class ChoicesOnGpu(Choices):
    device = "gpu"

    def test_the_default_capacity_leaves_room_for_many_columns(self) -> None:
        A, x = free_grid(8), rough(64)
        self.save(A, table_of(*[times(A, x)] * 17))
        self.solve("--rhs b.npy --null-space constant --lowering gated")
        self.assert_near(columns_of(self.x())[16], x, 1e-8)


class ColumnFiles(Workspace):
    def setUp(self) -> None:
        super().setUp()
        self.save({(0, 0): 2, (1, 1): 4, (2, 2): 8})

    def test_every_format_holds_columns(self) -> None:
        market = "%%MatrixMarket matrix {} real general\n3 2{}"
        fortran = table_of([2, 8, 0], [-1, 0, 4]).npy().replace(b"False", b"True ")[:-48]
        for content in (
            table_of([2, 8, 0], [-1, 0, 4]).npy(),
            fortran + Array([2, 8, 0, -1, 0, 4], (6,)).npy()[-48:],
            market.format("array", "\n2\n8\n0\n-1\n0\n4\n").encode(),
            market.format("coordinate", " 4\n3 2 4\n1 1 2\n2 1 8\n1 2 -1\n").encode(),
            b"2 -1\n8 0\n0 4\n",
            b"\xef\xbb\xbfwind,snow\r\n2,-1\r\n8,0\r\n0,4\r\n",
            b"2;-1\n8;0\n0;4\n",
        ):
            with self.subTest(content):
                (self.folder / "b").write_bytes(content)
                self.solve("--rhs b")
                self.assertEqual(self.x().shape, (3, 2))
                self.assert_solution([1, -0.5, 2, 0, 0, 0.5])
        (self.folder / "b").write_text("2.0,4\n8,0\n0,4\n")
        for name, text in (
            ("x.csv", "1,2\n2,0\n0,0.5\n"),
            ("x.txt", "1 2\n2 0\n0 0.5\n"),
            ("x.mtx", market.format("array", "\n1\n2\n0\n2\n0\n0.5\n")),
        ):
            self.assertEqual(self.run_tool(f"A.mtx --rhs b -o {name}").returncode, 0)
            self.assertEqual((self.folder / name).read_text(), text)
            self.assertEqual(self.solve(f"--rhs b --guess {name}")["iterations"], 0)
        self.save({(0, 0): 2}, Array([2, 4], (1, 2)))
        self.solve("--rhs b.npy")
        self.assertEqual(self.x(), Array([1, 2], (1, 2)))

    def test_bad_columns_are_refused_by_name(self) -> None:
        self.save(chain(3, 2) | {(0, 0): 1, (2, 2): 1}, Array([1, 0, -1], (3,)))
        for flags, content, cause in (
            (
                "--rhs",
                Array([1] * 6, (2, 3)),
                "v: b has shape (2, 3), but A needs one vector of length 3, or",
            ),
            ("--rhs", Array([1] * 771, (3, 257)), "may have at most 256 columns"),
            ("--rhs", Array([], (3, 0)), "b has shape (3, 0)"),
            ("--guess", table_of([1] * 3, [1] * 3), "v: the guess has shape (3, 2), but b has one column"),
            ("--guess", Array([1] * 4, (4,)), "v: the guess has shape (4,)"),
            (
                "--null-space",
                Array([1] * 27, (3, 9)),
                "v: the null space has shape (3, 9), but may have at most 8",
            ),
            ("--null-space", table_of([1, 1, 2]), "vector 1 (counted from 1) is not null: in row 2"),
            ("--null-space", table_of([1] * 3, [2] * 3), "vector 2 (counted from 1) depends on those before"),
            ("--null-space", table_of([1, math.nan, 1]), "v: element 2 (counted from 1) is nan"),
            ("--precond amg --near-null", table_of([1, math.inf, 1]), "v: element 2 (counted from 1) is inf"),
            ("--precond amg --near-null", table_of([1] * 3, [0] * 3), "vector 2 (counted from 1) is zero"),
            ("--precond amg --near-null", Array([1] * 2, (2,)), "v: the near-null space has shape (2,)"),
        ):
            with self.subTest(cause):
                (self.folder / "v").write_bytes(content.npy())
                rhs = "" if flags == "--rhs" else "--rhs b.npy"
                self.assert_refused(f"{USUAL} {rhs} {flags} v", cause)
        (self.folder / "v").write_text("0,1\n1.5,2.5\n0.5,1.5\n2.5,0.5\n")
        self.assert_refused(f"{USUAL} --rhs v", "or several as columns. If its first line is a heading")

    def test_flags_that_do_not_fit_are_refused(self) -> None:
        self.save(chain(3), Array([1, 0, -1], (3,)))
        for flags, cause in (
            ("--precond amg --block-size 2", "--block-size 2 does not divide the 3 rows of A"),
            ("--precond block-jacobi --block-size 0", "--block-size: expected a whole number from 1 to 32"),
            ("--precond amg --block-size 9", "--precond amg takes a --block-size from 1 to 8"),
            ("--precond block-jacobi", "needs --block-size"),
            ("--block-size 3", "--block-size needs --precond"),
            ("--near-null b.npy", "--near-null needs --precond amg"),
            ("--max-imbalance 1", "--max-imbalance requires --null-space"),
            ("--null-space constant", "needs --rhs"),
            ("--null-space b.npy", "needs --rhs"),
            (
                "--null-space constant --rhs b.npy",
                "the constant vector is not null: in row 1 (counted from 1)",
            ),
            ("--rhs b.npy --null-space constants", "constants: cannot open"),
            ("--precond amg --lowering persistent", "--lowering persistent takes only"),
            ("--rhs - --guess -", "only one input can come from standard input"),
            ("--rhs b.npy --null-space x.npy", "would replace the input"),
            ("--guess history.svg --history history.svg", "would replace the input"),
        ):
            with self.subTest(flags):
                self.assert_refused(f"{USUAL} {flags}", cause)
        self.save(chain(3) | {(1, 1): 0})
        self.assert_refused(f"{USUAL} --precond amg", "(2, 2) is 0, which the preconditioner cannot invert")
        self.save(chain(3) | {(1, 1): -4})
        self.assert_refused(f"{USUAL} --precond amg", "entry (2, 2) is -4 but entry (1, 1) is 4")

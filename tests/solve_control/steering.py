"""The solutions, the report, warm starts and the diagnoses of failures."""

import math
import os
from pathlib import Path

from conditions import contents_of
from desk import Desk
from plants import (
    COSTS_AND_DYNAMICS,
    distance,
    flat,
    free_problem,
    full,
    judge,
    judge_limits,
    limited_problem,
    load,
    member_of,
    npy,
    stack,
)


class Steering(Desk):
    def test_each_member_is_optimal_and_has_its_true_cost(self) -> None:
        for make, path in ((free_problem, "lqr"), (limited_problem, "qp")):
            for dtype, tolerance in (("<f8", 1e-8), ("<f4", 1e-5)):
                members = [make(seed) for seed in range(4)]
                self.save(stack(members), dtype)
                report, solution = self.solve(), self.solution()
                self.assertEqual(report["path"], path)
                for index, (member, result) in enumerate(zip(members, report["members"], strict=True)):
                    cost, error = judge(member, member_of(solution, index))
                    self.assertLess(error, tolerance)
                    self.assertAlmostEqual(result["cost"], cost, delta=10 * tolerance)

    def test_the_report(self) -> None:
        self.save(stack([limited_problem(seed) for seed in range(3)]))
        report = self.solve("--repeat 3")
        shared_keys = ["device", "path", "status", "residual", "iterations", "setup_us", "solve_us"]
        self.assertEqual(list(report), [*shared_keys, "violation", "members"])
        self.assertGreater(report["solve_us"], 0)
        for key in ("residual", "violation", "iterations"):
            self.assertEqual(report[key], max(member[key] for member in report["members"]))
        summary = self.run_tool(f"in -o out --device {self.device}").stdout.decode()
        self.assertIn("batch 3, knots 6, n 3, m 2, rows 4 (terminal too), double\n", summary)
        self.assertIn("limits      u_min, u_max, x_min, x_max, C, D, g_min, g_max\n", summary)

    def test_each_limit_works_without_the_others(self) -> None:
        p = limited_problem()
        p |= {name: p[name][:-1] for name in ("C", "g_min", "g_max")}  # No terminal rows.
        p["g_max"] = full(0.1, 5, 4)
        for names in ("u_min", "u_max", "x_min", "x_max", "C g_min", "D g_max"):
            with self.subTest(names):
                part = {name: p[name] for name in (*COSTS_AND_DYNAMICS, *names.split())}
                self.save(part)
                self.solve()
                self.assert_optimal(part, self.solution())
                self.assertTrue(any(flat(self.solution()[f"{names.split()[-1][0]}_multipliers"])))

    def test_soft_limits_give_way_at_their_price(self) -> None:
        for names in ("x_l1", "x_l2", "g_l1", "g_l2", "x_l1 x_l2 g_l1 g_l2"):
            with self.subTest(names):
                p = limited_problem()
                for index, name in enumerate(names.split()):
                    p[name] = full(0.1 * (index + 1), 6, 3 if name[0] == "x" else 4)
                    p[name][2][1] = math.inf
                    p[f"{name[0]}_min"][3][0], p[f"{name[0]}_max"][3][0] = 20, 21  # Out of reach.
                self.save(p)
                cost = self.solve()["members"][0]["cost"]
                self.assert_optimal(p, self.solution())
                self.assertGreater(judge_limits(p, self.solution())[0], 0)
                self.assertAlmostEqual(cost, judge(p, self.solution())[0], delta=1e-8)

    def test_the_gains_are_the_derivatives_with_the_active_limits_held(self) -> None:
        for flags in ("--no-limits", ""):
            p, step = free_problem() | {"u_max": full(0, 5, 2)}, 1e-4
            starts = [[value + step * (i == j) for i, value in enumerate(p["x0"])] for j in range(-1, 3)]
            self.save(p | {"x0": starts})
            self.solve(flags)
            x, u, K = (self.solution()[name] for name in ("x", "u", "K"))
            for member in (1, 2, 3):
                for k in range(5):
                    for i in range(2):
                        change = sum(K[0][k][i][j] * (x[member][k][j] - x[0][k][j]) for j in range(3))
                        self.assertAlmostEqual(u[member][k][i] - u[0][k][i], change, delta=1e-4 * step)

    def test_segments(self) -> None:
        p = limited_problem(N=12)
        self.save(p)
        summary = self.run_tool(f"in -o out --device {self.device} --segments 4").stdout
        self.assertIn(b"in 4 segments", summary)
        self.assert_optimal(p, self.solution())

    def test_a_guess_saves_iterations_and_may_be_the_output(self) -> None:
        members = [limited_problem(seed) for seed in range(3)]
        self.save(stack(members))
        cold = self.solve()["iterations"]
        self.assertLess(self.solve("--guess out")["iterations"], cold / 2)
        for index, member in enumerate(members):
            self.assert_optimal(member, member_of(self.solution(), index))

    def test_every_repeat_starts_from_the_guess(self) -> None:
        self.save(limited_problem(1))
        self.solve()
        (self.folder / "out").rename(self.folder / "poor")
        self.save(limited_problem(2))
        once = self.solve("--guess poor")["members"], contents_of(self.folder / "out")
        self.assertEqual(
            (self.solve("--guess poor --repeat 3")["members"], contents_of(self.folder / "out")), once
        )
        self.assertLess(self.solve("--guess out")["iterations"], once[0][0]["iterations"])

    def test_a_guess_may_be_shared_or_spoilt_or_from_a_run_without_limits(self) -> None:
        p = limited_problem()
        self.save(p)
        self.solve("--no-limits")
        cold = self.solve("--guess out")["iterations"]
        (self.folder / "out").rename(self.folder / "single")
        self.save(p | {"x0": [p["x0"]] * 2})
        self.assertLess(self.solve("--guess single")["iterations"], cold / 2)
        self.put("single/u_multipliers.npy", npy(full(math.nan, 5, 2)))
        self.solve("--guess single")
        self.assert_optimal(p, member_of(self.solution(), 1))
        self.solve("--guess single --no-limits")

    def test_a_guess_that_does_not_fit(self) -> None:
        self.save(stack([limited_problem()] * 2))
        self.assert_refused("out: cannot read it as a folder", "in -o out --guess out")
        self.assert_refused("in: a guess is an earlier output", "in -o out --guess in")
        self.solve()
        self.save(limited_problem())
        self.assert_refused(
            "out/u_multipliers.npy: u_multipliers has shape (2, 5, 2)", "in -o out --guess out"
        )
        self.save(stack([limited_problem(N=6)] * 2))
        self.assert_refused("in/A.npy sets N to 6", "in -o out --guess out")

    def test_nan_fails_only_its_member(self) -> None:
        members = [limited_problem(seed) for seed in range(5)]
        members[0]["Q"][2][0][1] = math.nan
        members[2]["u_min"][3][1] = math.nan
        members[3]["x0"][2] = math.inf
        self.save(stack(members))
        report = self.solve(status="non_finite")
        statuses = [member["status"] for member in report["members"]]
        self.assertEqual(statuses, ["non_finite", "converged", "non_finite", "non_finite", "converged"])
        self.assertIn("in/Q.npy: member 0, knot 2, entry (0, 1) is NaN", self.errors)
        self.assertIn("in/limits/u_min.npy: member 2, knot 3, entry 1 is NaN", self.errors)
        self.assertIn("in/x0.npy: member 3, entry 2 is infinite", self.errors)
        self.assertTrue(all(map(math.isfinite, flat(list(self.solution().values())))))
        for index in (1, 4):
            self.assert_optimal(members[index], member_of(self.solution(), index))

    def test_an_infeasible_member_is_named_with_a_limit_that_it_passes(self) -> None:
        members = [
            free_problem(seed) | {"u_min": full(-0.1, 5, 2), "u_max": full(0.1, 5, 2)} for seed in (0, 1)
        ]
        for member, least in zip(members, (-100, 100), strict=True):
            member["x_min"] = full(-math.inf, 6, 3)
            member["x_min"][4][2] = least
        self.save(stack(members))
        report = self.solve(status="infeasible")
        self.assertRegex(
            self.errors, r"infeasible in 1 of 2:\n  member 1: .* passes x_min by .* at knot 4, entry 2"
        )
        self.assertAlmostEqual(report["violation"], 100 - self.solution()["x"][1][4][2], delta=1e-9)
        self.assert_optimal(members[0], member_of(self.solution(), 0))

    def test_a_cost_that_is_not_convex_is_named_by_its_knot_and_regularisation_mends_it(self) -> None:
        p = free_problem()
        p["R"][3][1][1] = -50
        self.save(p)
        self.assertEqual(self.solve(status="not_convex")["members"][0]["failed_knot"], 3)
        self.assertIn("not strictly convex in the inputs at knot 3", self.errors)
        self.assertIn("--regularisation", self.errors)
        self.solve("--regularisation 60")
        for matrix in p["Q"] + p["R"]:
            for i, row in enumerate(matrix):
                row[i] += 60
        self.assert_optimal(p, self.solution())

    def test_the_iteration_limit_is_a_failure_unless_it_is_a_budget(self) -> None:
        p = limited_problem()
        self.save(p)
        self.assertEqual(self.solve("--max-iters 2", "iteration_limit")["iterations"], 2)
        self.assertIn("Raise --max-iters", self.errors)
        self.solve("--max-iters 2 --tol 0", "iteration_limit", 0)
        self.assertEqual(self.errors, "")
        self.solve("--tol 0")
        self.assert_optimal(p, self.solution())

    def test_a_tolerance_out_of_reach_stalls(self) -> None:
        p = free_problem()
        self.save(p)
        self.solve("--tol 1e-30", "stalled")
        self.assertIn("a looser --tol", self.errors)
        self.assert_optimal(p, self.solution())


class SteeringOnGpu(Steering):
    device = "gpu"


class RealProblems(Desk):
    def cases(self) -> list[Path]:
        data = Path(os.environ.get("RESIDUA_DATA", ""), "control")
        if not os.environ.get("RESIDUA_DATA") or not data.exists():
            self.skipTest("needs RESIDUA_DATA with control")
        cases = sorted(path.parent.resolve() for path in data.glob("*/A.npy"))
        self.assertTrue(cases)
        return cases

    def solve_case(self, case: Path, flags: str) -> None:
        (self.folder / "in").unlink(missing_ok=True)
        (self.folder / "in").symlink_to(case)
        self.solve(flags)

    def assert_near(self, found: list[object], reference: Path, tolerance: float) -> None:
        for member, expected in zip(found, load(reference), strict=True):
            self.assertLess(distance(member, expected), tolerance, reference)

    def test_without_limits(self) -> None:
        for case in self.cases():
            with self.subTest(case.name):
                self.solve_case(case, "--no-limits")
                solution = self.solution()
                solution["K0"] = [gains[0] for gains in solution["K"]]
                for name in ("x", "u", "costate", "K0"):
                    self.assert_near(solution[name], case / f"free/{name}.npy", 1e-6)

    def test_with_limits(self) -> None:
        for case in self.cases():
            with self.subTest(case.name):
                self.solve_case(case, "")
                solution = self.solution()
                for name in ("x", "u"):
                    self.assert_near(solution[name], case / f"limited/{name}.npy", 1e-4)
                given = {path.stem: load(path) for path in [case / "x0.npy", *case.glob("limits/*.npy")]}
                for index in range(len(given["x0"])):
                    self.assertLess(
                        judge_limits(member_of(given, index), member_of(solution, index))[1], 1e-5
                    )


class RealProblemsOnGpu(RealProblems):
    device = "gpu"

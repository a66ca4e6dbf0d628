"""solve_sparse_mpi against solve_sparse, and against an exact residual."""

import json
import math
import os
from pathlib import Path
from typing import Any

from conditions import contents_of
from launcher import Finished, launch, messages, ranks_of
from systems import Array, Matrix, chain, free_grid, times, truss
from workspace import Workspace

TOOL = "SOLVE_SPARSE_MPI"
SYMMETRIC = "%%MatrixMarket matrix coordinate real symmetric\n"


class OnRanks(Workspace):
    def spread(self, ranks: int, flags: str = "", exit_status: int = 0, piped: bytes = b"") -> Any:
        """Solves A.mtx into x.npy, and returns the JSON report."""
        words = f"A.mtx -o x.npy --json --device {self.device} {flags}"
        done = launch(ranks_of(ranks, TOOL, words), self.folder, piped)
        self.errors = done.stderr.decode()
        self.assertEqual(done.returncode, exit_status, done)
        return json.loads(done.stdout)

    def assert_like_one_process(self, ranks: int, flags: str = "", delta: float = 1e-8) -> Any:
        alone, x = self.solve(flags), self.x()
        report = self.spread(ranks, flags)
        self.assertEqual(list(report), list(alone))
        self.assertEqual((report["status"], report["device"]), ("converged", self.device))
        found = self.x()
        self.assertEqual((found.shape, found.dtype), (x.shape, x.dtype))
        self.assertLess(max(abs(a - b) for a, b in zip(found.values, x.values, strict=True)), delta)
        return report, alone


class Solving(OnRanks):
    def test_symmetric_storage_and_repeats_across_ranks(self) -> None:
        entries = "4 4 9\n4 1 -0.5\n1 1 4\n2 2 1\n1 2 -1\n3 3 4\n4 1 -0.5\n4 4 4\n2 2 3\n4 3 -1\n"
        (self.folder / "A.mtx").write_text(SYMMETRIC + entries)
        b = Array([-2, 7, 8, 12], (4,)).npy()
        for ranks in (1, 2, 3, 5):
            with self.subTest(ranks=ranks):
                self.spread(ranks, "--rhs -", piped=b)
                self.assert_solution([1, 2, 3, 4])

    def test_a_near_null_vector_may_be_zero_on_a_rank_but_not_on_all(self) -> None:
        self.save(chain(6))
        (self.folder / "halves.txt").write_text("1 0\n" * 3 + "0 1\n" * 3)
        self.assert_like_one_process(2, "--precond amg --near-null halves.txt")
        (self.folder / "halves.txt").write_text("0 0\n" * 3 + "1 0\n" * 3)
        words = f"A.mtx -o x.npy --device {self.device} --precond amg --near-null halves.txt"
        done = launch(ranks_of(2, TOOL, words), self.folder)
        self.assertEqual(done.returncode, 2, done)
        self.assertIn("near-null vector 2 (counted from 1) is zero", messages(done, "solve_sparse_mpi")[0])

    def test_every_preconditioner(self) -> None:
        A = free_grid(24)
        A[0, 0] += 1
        self.save(A, Array([math.sin(i * i) for i in range(576)], (576,)))
        (self.folder / "ones.txt").write_text("1\n" * 576)
        iterations = {}
        for ranks, name in [(2, "none"), (3, "jacobi"), (5, "block-jacobi --block-size 8")]:
            report, alone = self.assert_like_one_process(ranks, f"--rhs b.npy --precond {name}")
            self.assertAlmostEqual(report["iterations"], alone["iterations"], delta=2)
            iterations[name] = report["iterations"]
        report, _ = self.assert_like_one_process(3, "--rhs b.npy --precond amg --near-null ones.txt")
        self.assertLess(report["iterations"], iterations["jacobi"] / 2)

    def test_the_constants_as_a_null_space(self) -> None:
        A = free_grid(12)
        self.save(A, Array(times(A, [math.sin(i * i) for i in range(144)]), (144,)))
        for ranks, name in [(1, "amg"), (2, "none"), (3, "amg"), (5, "jacobi")]:
            with self.subTest(ranks=ranks):
                self.assert_like_one_process(ranks, f"--rhs b.npy --null-space constant --precond {name}")

    def test_a_b_out_of_balance_is_judged_as_by_one_process(self) -> None:
        self.save(free_grid(4), Array([0.1 * i for i in range(16)], (16,)))
        flags = "--rhs b.npy --null-space constant --precision float --tol 1e-5"
        alone, report = self.solve(flags, "infeasible"), self.spread(3, flags, 1)
        self.assertEqual(report["status"], "infeasible")
        self.assertAlmostEqual(report["null_share"], alone["null_share"], delta=1e-6)
        self.assert_like_one_process(2, f"{flags} --max-imbalance 1", delta=1e-4)

    def test_a_complex_null_vector(self) -> None:
        A = chain(7, 2, -1j) | {(0, 0): 1, (6, 6): 1}
        self.save(A, Array([1] * 7, (7,)))
        null = [(-A[1, 0]) ** i for i in range(7)]
        (self.folder / "null.npy").write_bytes(Array(null, (7,), "<c16").npy())
        report, _ = self.assert_like_one_process(3, "--rhs b.npy --null-space null.npy --max-imbalance 1")
        self.assertAlmostEqual(report["null_share"], abs(sum(null)) / 7, delta=1e-12)

    def test_a_free_truss_with_its_rigid_motions(self) -> None:
        A, motions = truss(4)
        self.save(A, Array(times(A, [math.sin(i * i) for i in range(32)]), (32,)))
        (self.folder / "rigid.txt").write_text(
            "".join(f"{a} {b} {c}\n" for a, b, c in zip(*motions, strict=True))
        )
        flags = "--rhs b.npy --null-space rigid.txt --tol 1e-11 --block-size 2 --precond"
        self.assert_like_one_process(3, f"{flags} block-jacobi")
        self.assert_like_one_process(2, f"{flags} amg --near-null rigid.txt")

    def test_a_long_solve_promises_nothing_of_multigrid(self) -> None:
        self.save(chain(800, 2))
        self.assertEqual(self.spread(2, "")["iterations"], 400)
        self.assertNotIn("amg", self.errors)

    def test_multigrid_on_more_ranks_than_rows(self) -> None:
        self.save(chain(3))
        self.spread(5, "--precond amg")
        self.assert_solution([1, 1, 1])

    def test_several_complex_columns_and_a_guess(self) -> None:
        self.save(chain(7, 4, -1 + 1j), Array([complex(i, i * i % 5) for i in range(14)], (7, 2), "<c16"))
        self.assert_like_one_process(3, "--rhs b.npy --history plot.svg --repeat 2")
        self.assertIn("<svg", (self.folder / "plot.svg").read_text())
        self.assertEqual(self.spread(2, "--rhs b.npy --guess x.npy --tol 1e-8")["iterations"], 0)

    def test_float_is_held_to_the_unrounded_system(self) -> None:
        A = chain(9)
        A[8, 8] = 4.1  # Only the last rank has anything to round.
        self.save(A, Array([1] * 9, (9,)))
        for tolerance, exit_status in ((1e-5, 0), (1e-9, 1)):
            report = self.spread(3, f"--rhs b.npy --precision float --tol {tolerance}", exit_status)
            self.assertEqual(self.errors.count("rounds the input"), 1)
            self.assertEqual(self.x().dtype, "<f4")
            self.assert_truthful(report, A, [1] * 9, tolerance)

    def test_a_failure_is_explained_once(self) -> None:
        self.save(chain(6) | {(5, 4): math.nan, (4, 5): math.nan}, Array([1] * 6, (6,)))
        self.assertEqual(self.spread(3, "--rhs b.npy", 1)["status"], "non_finite")
        self.assertEqual(self.errors.count("A.mtx: entry (5, 6) is nan"), 1)

    def test_the_summary_describes_the_whole_matrix(self) -> None:
        self.save(chain(6))
        done = launch(ranks_of(2, TOOL, f"A.mtx -o x.txt --explain --device {self.device}"), self.folder)
        self.assertRegex(done.stdout.decode(), r"^ranks +2\nmatrix +rows 6, entries 16, double\n")
        self.assertIn(b"1 rows read a halo of 1 elements from 1 of the other ranks", done.stderr)


class SolvingOnGpu(Solving):
    device = "gpu"


class RealMatrices(OnRanks):
    def test_each_matrix_takes_the_iterations_of_one_process(self) -> None:
        data = Path(os.environ.get("RESIDUA_DATA", ""), "sparse")
        if not (data / "expected.tsv").exists():
            self.skipTest("needs RESIDUA_DATA")
        # The library's tests take every matrix on every number of ranks.
        for name, ranks, flags in [
            ("494_bus", 5, ""),
            ("mhd1280b", 3, ""),
            ("gr_30_30", 2, "--precision float"),
        ]:
            with self.subTest(name):
                (self.folder / "A.mtx").write_bytes((data / f"{name}.mtx").read_bytes())
                report, alone = self.assert_like_one_process(ranks, flags, delta=1e-4)
                self.assertAlmostEqual(
                    report["iterations"], alone["iterations"], delta=0.03 * alone["iterations"]
                )


class RealMatricesOnGpu(RealMatrices):
    device = "gpu"


class Faults(Workspace):
    def refusal(self, arguments: list[str], piped: bytes = b"") -> str:
        """The one message. Every rank ends, and the folder stays as it was."""
        (self.folder / "x.npy").write_text("earlier")
        before = contents_of(self.folder)
        done: Finished = launch(arguments, self.folder, piped)
        self.assertEqual((done.returncode, done.stdout), (2, b""), done)
        self.assertEqual(contents_of(self.folder), before)
        (message,) = messages(done, "solve_sparse_mpi")
        return message

    def assert_refused_alike(self, flags: str, ending: str) -> None:
        words = f"A.mtx -o x.npy --device cpu {flags}"
        (alone,) = messages(self.run_tool(words), "solve_sparse")
        self.assertEqual(self.refusal(ranks_of(3, TOOL, words)), alone + ending)

    def test_a_bad_entry_is_named_as_one_process_names_it(self) -> None:
        cases: list[tuple[Matrix, str, str]] = [
            ({(5, 0): 1}, "", ""),
            ({(5, 5): 0}, "", " (on rank 2)"),
            ({(3, 0): 1e60}, "--precision float --skip-symmetry-check", " (on rank 1)"),
            ({(4, 4): -4, (5, 5): -4}, "--precond amg", " (on rank 2)"),
            ({(3, 3): -4}, "--precond amg", " (on rank 1)"),
            ({}, "--precond amg --block-size 16", ""),
        ]
        for change, flags, ending in cases:
            with self.subTest(change):
                self.save(chain(6) | change)
                self.assert_refused_alike(flags, ending)

    def test_a_vector_that_is_not_null_is_named_as_one_process_names_it(self) -> None:
        self.save(free_grid(3) | {(7, 7): 4}, Array([1] * 9, (9,)))
        self.assert_refused_alike("--rhs b.npy --null-space constant", " (on rank 2)")
        (self.folder / "zero.txt").write_text("0\n" * 9)
        self.assert_refused_alike("--precond amg --near-null zero.txt", " (on rank 0)")

    def test_a_bad_file_is_named_as_one_process_names_it(self) -> None:
        (self.folder / "A.mtx").write_text(SYMMETRIC + "3 3 3\n1 1 1\n3 2 1\n2 3 1\n")
        self.assert_refused_alike("", " (on rank 1)")
        (self.folder / "A.mtx").write_text(SYMMETRIC + "3 3 3\n1 1 1\n")
        self.assert_refused_alike("", "")
        self.save(chain(6), Array([1] * 5, (5,)))
        self.assert_refused_alike("--rhs b.npy", " (on rank 0)")
        self.assert_refused_alike("--history missing/plot.svg", " (on rank 0)")

    def test_ranks_that_see_other_files_or_flags(self) -> None:
        self.save(chain(6))
        (self.folder / "elsewhere").mkdir()
        words = "A.mtx -o x.npy --device cpu"
        apart = [*ranks_of(1, TOOL, words), ":", *ranks_of(1, TOOL, words, f"-wdir {self.folder}/elsewhere")]
        self.assertRegex(self.refusal(apart), r"^A.mtx: cannot open.*\(on rank 1\)$")
        (self.folder / "elsewhere/A.mtx").write_text(SYMMETRIC + "1 1 1\n1 1 1\n")
        self.assertIn("not the file that rank 0 has", self.refusal(apart))
        for place, diagonal in [("A.mtx", 2), ("elsewhere/A.mtx", 3)]:
            (self.folder / place).write_text(SYMMETRIC + f"2 2 2\n1 1 2\n2 2 {diagonal}\n")
        self.assertIn("not the file that rank 0 has", self.refusal(apart))
        other_flags = [*ranks_of(1, TOOL, words), ":", *ranks_of(1, TOOL, f"{words} --tol 0.1")]
        self.assertIn("the same arguments", self.refusal(other_flags))

    def test_what_ranks_cannot_do_is_refused_by_name(self) -> None:
        self.save(chain(6))
        for words, cause in [
            ("A.mtx --lowering gated", "--lowering gated does not work over ranks"),
            ("- --device cpu", "must be a file and not a pipe"),
        ]:
            self.assertIn(cause, self.refusal(ranks_of(2, TOOL, f"{words} -o x.npy")))
        self.assertIn("cannot go to standard output", self.refusal(ranks_of(2, TOOL, "A.mtx -o -")))

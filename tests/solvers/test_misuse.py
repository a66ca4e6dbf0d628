"""Each misuse that the compiler can see is one named error. Arguments: g++, the toolkit's includes."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from compilers import host_compiler, syntax_check

CXX, *TOOLKIT = sys.argv[1:]

SHARED = """
#include <cuda/std/mdspan>
#include <residua/penalties.hpp>
#include <residua/pwls.hpp>
#include <residua/sparse.hpp>
using namespace residua;

struct no_columns {
  using value_type = double;
  std::size_t rows() const;
};
struct no_product : no_columns {
  std::size_t columns() const;
};
constexpr program::linear_operator<"A", double> any_A;
constexpr program::scratch<"v", double> v;
constexpr program::scratch<"w", double> w;

extern cuda::stream_ref stream;
extern csr_matrix<double> matrix;
extern csr_operator<double> A;
extern jacobi<float> float_M;
extern difference_operator<double> C;
extern tikhonov_penalty R;
extern cg_solver<csr_operator<double>> solver;
extern pwls_solver<decltype(pwls(C, R))> fit;
extern dual_vector<double> b, x;
extern const dual_vector<double> const_x;
extern cuda::std::span<const double> const_span;
extern std::vector<float> floats;
extern cuda::std::mdspan<double, cuda::std::dextents<int, 1>, cuda::std::layout_stride> strided;
"""

NEEDS_HEADER = "needs nvcc and the .cuh header"
NEEDS_MEMBERS = "an operator needs value_type, rows() and columns()"
SAME_TYPE = "must all have the same value_type"
CONST_X = "x receives the solution, so it cannot be const"

MISUSES = {
    "csr_operator(matrix, stream)": NEEDS_HEADER,
    "csr_operator(matrix, on_device{})": NEEDS_HEADER,
    "jacobi(b, stream)": NEEDS_HEADER,
    "compile(cg(A, jacobi(A, stream)), on_device{stream}).solve(b, x)": NEEDS_HEADER,
    "compile(program::map(v = 1), on_device{})": NEEDS_HEADER,
    "compile(program::map(v = 1), in_columns(2, on_device{}))": NEEDS_HEADER,
    "solver.solve(b, const_x)": CONST_X,
    "solver.solve_async(b, const_span).get()": CONST_X,
    "fit.solve(b, const_x)": CONST_X,
    "solver.solve(floats, x)": "b, or the y of pwls, must be",
    "solver.solve(floats, floats)": "b, or the y of pwls, must be",
    "solver.solve(b, floats)": "x must be a dual vector or a span",
    "solver.solve(b, floats.data())": "x must be a dual vector or a span",
    "solver.solve(b, strided)": "x must be a dual vector or a span",
    "cg(matrix)": NEEDS_MEMBERS,
    "cg(no_columns{})": NEEDS_MEMBERS,
    "cg(A, no_columns{})": NEEDS_MEMBERS,
    "pwls(no_columns{}, R)": NEEDS_MEMBERS,
    "compile(cg(A, float_M), on_host{}).solve(b, x)": SAME_TYPE,
    "pwls(C, R).with_preconditioner(float_M)": SAME_TYPE,
    "pwls(C, R).with_normal(float_M)": SAME_TYPE,
    "cg(solver)": "a solver can be the preconditioner of cg but not its matrix",
    "compile(program::apply(w, any_A, v), on_host{}, any_A = no_product{})": "needs row(i, x), or apply(",
}


class Misuse(unittest.TestCase):
    def test_each_is_one_named_error(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            # Parsing the library would take most of the time, so it is precompiled.
            header = Path(folder) / "shared.hpp"
            header.write_text(SHARED)
            precompile = [*host_compiler(CXX, TOOLKIT), "-x", "c++-header", str(header)]
            subprocess.run([*precompile, "-o", f"{header}.gch"], check=True)
            for call, message in MISUSES.items():
                with self.subTest(call):
                    report = subprocess.run(
                        syntax_check(CXX, TOOLKIT, "-include", str(header)),
                        input=f"void misuse() {{ static_cast<void>({call}); }}",
                        capture_output=True,
                        text=True,
                    ).stderr
                    errors = [line for line in report.splitlines() if " error: " in line]
                    self.assertEqual(len(errors), 1, report)
                    self.assertIn(message, errors[0])
                    self.assertLess(len(report.splitlines()), 25, report)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])

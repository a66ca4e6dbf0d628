"""What the compilers may do to the arithmetic. Arguments: nvcc, the C++ compiler, the toolkit's includes."""

import subprocess
import sys
import unittest

from compilers import print_ptx, syntax_check

NVCC, CXX, *TOOLKIT = sys.argv[1:]

FLOAT_KERNELS = """
#include <residua/block.cuh>
alignas(16) extern __shared__ std::byte scratch[];
__global__ void solve(float* S, float* Pinv, float* b, float* x, residua::solve_result<float>* results) {
  const residua::block::cholesky_solver<float, 4, 16> direct{scratch, Pinv};
  direct.factor(S);
  results[0] = direct.solve(S, b, x);
  results[1] = residua::block::pcg_solver<float, 4, 16>{scratch}.solve(S, Pinv, b, x);
  results[2] = residua::pcg<float, 4, 16>(x, S, Pinv, b, reinterpret_cast<float*>(scratch), 9, 0, 0, nullptr);
}
"""

SPARSE_ON_HOST = """
#include <residua/sparse.hpp>
void plan(const residua::csr_operator<double>& A) { residua::compile(residua::cg(A), residua::on_host{}); }
"""

BATCHED_ON_HOST = """
#include <residua/batched.hpp>
residua::batched::cpu_solver<float> plan({1, 1});
"""

CONTROL_ON_HOST = """
#include <residua/control.hpp>
residua::control::cpu_solver<float> plan({.states = 1, .inputs = 1, .knots = 2}, residua::on_host{});
"""


def compiled(command: list[str], source: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=source, capture_output=True, text=True)


class FloatingPoint(unittest.TestCase):
    def test_a_float_solve_uses_double_only_where_that_is_fast(self) -> None:
        for flags, uses_double in (
            (["-arch=sm_86"], False),
            (["-arch=sm_90"], True),
            (["-arch=sm_90", "-DRESIDUA_SLOW_DOUBLE=1"], False),
        ):
            with self.subTest(flags):
                done = compiled(print_ptx(NVCC, *flags), FLOAT_KERNELS)
                self.assertIn(".entry", done.stdout, done.stderr)
                self.assertEqual(".f64" in done.stdout, uses_double)

    def test_no_solve_on_the_cpu_compiles_under_fast_math(self) -> None:
        for source, flags, compiles in (
            (SPARSE_ON_HOST, ["-ffast-math"], False),
            (CONTROL_ON_HOST, ["-ffast-math"], False),
            (BATCHED_ON_HOST, ["-Ofast"], False),
            (BATCHED_ON_HOST, ["-ffinite-math-only"], False),
            (BATCHED_ON_HOST, ["-ffast-math", "-fno-fast-math"], True),
        ):
            with self.subTest(flags):
                done = compiled(syntax_check(CXX, TOOLKIT, "-Wfatal-errors", *flags), source)
                self.assertEqual(done.returncode == 0, compiles, done.stderr)
                self.assertEqual("add -fno-fast-math" in done.stderr, not compiles)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])

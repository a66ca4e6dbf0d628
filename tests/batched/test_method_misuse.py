"""Each misuse that g++ can see gives one error. Arguments: the C++ compiler, the toolkit's includes."""

import subprocess
import sys
import unittest

from compilers import syntax_check

CXX, *TOOLKIT = sys.argv[1:]

# One file, as parsing takes most of the time. The first two uses are right.
SOURCE = """
#include <residua/batched.hpp>
#include <residua/control.hpp>
using namespace residua::batched;
template class residua::batched::solver<float, dynamic_size, method::pcg, path::automatic, false>;
template class residua::batched::solver<float, dynamic_size, method::cholesky, path::automatic, false>;

void keep(cpu_solver<float, method::pcg>& s) { s.solve_with_kept_factors({}); }
void build(cpu_solver<float, method::cholesky>& s) { s.build_preconditioner(preconditioner::stair, {}, {}); }
void plan() { solver<float, 1, method::pcg>({1, 1}).solve({}); }
auto streams = sizeof(solver<float, 1, method::cholesky, path::streamed>);
auto has_two_ends = sizeof(solver<float, 1, method::pcg, path::two_ended>);
void steer() { residua::control::solver<float>({1, 1, 0, 2}, residua::on_device{}); }
"""

CAUSES = [
    "needs Cholesky",
    "needs PCG",
    "has path::streamed",
    "has path::two_ended",
    "needs <residua/batched.cuh> and nvcc",
    "needs <residua/control.cuh> and nvcc",
]


class Misuse(unittest.TestCase):
    def test_each_ends_in_one_assertion_that_names_it(self) -> None:
        command = syntax_check(CXX, TOOLKIT)
        printed = subprocess.run(command, input=SOURCE, capture_output=True, text=True).stderr
        errors = [line for line in printed.splitlines() if "error:" in line]
        self.assertEqual(len(errors), len(CAUSES), printed)
        for cause in CAUSES:
            self.assertEqual(sum(cause in error for error in errors), 1, printed)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])

"""A target that names its lowerings compiles no kernel of the others. Argument: nvcc."""

import subprocess
import sys
import unittest

from compilers import print_ptx

NVCC = sys.argv[1]

SOURCE = """
#include <residua/program.cuh>
using namespace residua;
constexpr program::inout<"x", float> x;
struct as_graph { static auto text() { return program::map(x = 2 * x); } };
struct as_kernel : as_graph {};
void plan(cudaStream_t stream) {
  compile(program::named<as_graph>(), on_device_with<lowering::graph_loop>{on_device{stream}});
  compile(program::named<as_kernel>(), on_device_with<lowering::persistent>{on_device{stream}});
}
"""


class NamedLowerings(unittest.TestCase):
    def test_each_program_has_only_the_kernels_that_it_names(self) -> None:
        done = subprocess.run(print_ptx(NVCC, "-arch=sm_90"), input=SOURCE, capture_output=True, text=True)
        kernels = [line for line in done.stdout.splitlines() if ".entry" in line]
        for program, is_persistent in (("as_graph", False), ("as_kernel", True)):
            found = {"persistent_work" in kernel for kernel in kernels if program in kernel}
            self.assertEqual(found, {is_persistent}, done.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])

"""An installed package's residua_add_batched_library, used by a program that only g++ compiles."""

import subprocess
from pathlib import Path

from outside import CMAKE, UNOPTIMISED_PTX, Outside

PROJECT = """
cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES 75-virtual)
project(precompiled LANGUAGES CXX CUDA)
find_package(residua 0.2 REQUIRED)

residua_add_batched_library(my_solvers ${REQUEST})
add_executable(program program.cpp)
target_link_libraries(program PRIVATE my_solvers)
"""

# It has a CPU solver of its own beside the library's, which run on the GPU where there is one.
PROGRAM = """
#include <iostream>
#include <my_solvers.hpp>
#include <residua/dual_vector.hpp>

template <class Solver, class Side>
void solve(residua::backend backend, Side side) {
  const residua::dual_vector<float> S{0, 4, -1, -1, 4, -1, -1, 4, 0}, b{2, 4, 10};
  residua::dual_vector<float> x(3);
  residua::dual_vector<residua::solve_result<float>> results(1);
  Solver solver({.state_size = 1, .knots = 3}, {.backend = backend});
  solver.solve({S.read(side).span(), b.read(side).span(), x.overwrite(side).span(),
                results.overwrite(side).span()});
  std::cout << to_string(results.to_vector().front().status);
  for (const float value : x.read(residua::host)) std::cout << ' ' << value;
  std::cout << std::endl;
}

template <class Solver>
void solve_on_either() {
  if (!residua::gpu_available()) return solve<Solver>(residua::backend::cpu, residua::host);
  solve<Solver>(residua::backend::gpu, cuda::stream_ref{cudaStream_t{}});
}

int main() {
  using namespace residua::batched;
  solve<cpu_solver<float, method::cholesky>>(residua::backend::cpu, residua::host);
  solve_on_either<solver<float, 1, method::cholesky>>();
  solve_on_either<solver<float, 1, method::pcg>>();
}
"""

# Parts of the names of each method's code, for the GPU and the CPU.
CODE = {
    "cholesky": {b"resident_cholesky", b"spread_cholesky", b"solve_directly"},
    "pcg": {b"resident_pcg", b"streamed_pcg", b"preconditioner_kernel", b"solve_by_pcg"},
}


class Precompiled(Outside):
    def configure(self, prefix: Path, request: str) -> subprocess.CompletedProcess[str]:
        options = [f"-DREQUEST={request.replace(' ', ';')}", "-DCMAKE_BUILD_TYPE="]
        options.append(f"-DCMAKE_CUDA_FLAGS={UNOPTIMISED_PTX}")
        return self.attempt(CMAKE, "-S", "source", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", *options)

    def test_each_solver_has_a_file_with_its_method_alone(self) -> None:
        prefix = self.install_and_move("headers")
        source, build = self.folder / "source", self.folder / "build"
        source.mkdir()
        (source / "CMakeLists.txt").write_text(PROJECT)
        (source / "program.cpp").write_text(PROGRAM)

        done = self.configure(prefix, "TYPES float SIZES 1 METHODS cholesky pcg")
        self.assertEqual(done.returncode, 0, done.stdout)
        self.output(CMAKE, "--build", build, "--parallel", "1")
        lines = [line.split() for line in self.output(build / "program").splitlines()]
        self.assertEqual([status for status, *_ in lines], ["converged"] * 3)
        for _, *x in lines:
            self.assert_solution([float(value) for value in x])

        for method, own in CODE.items():
            (compiled,) = [file.read_bytes() for file in build.rglob(f"float_1_{method}.cu.o")]
            self.assertEqual({name for names in CODE.values() for name in names if name in compiled}, own)

        for request, cause in (("TYPES half", "but got half"), ("SIZES 1", "expected TYPES")):
            done = self.configure(prefix, request)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(cause, " ".join(done.stdout.split()))

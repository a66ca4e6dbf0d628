"""Kernels built to exceed a limit are caught, so a change in ptxas's report cannot blind check.py."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from resources import calls_driver, read_kernels

NVCC = sys.argv.pop()
SOURCE = """
template <int count>
__device__ void keep_alive(volatile float* memory) {
  float kept[count];
  #pragma unroll
  for (int i = 0; i < count; ++i) kept[i] = memory[i];
  #pragma unroll
  for (int i = 0; i < count; ++i) memory[i] = kept[i];
}
__device__ __noinline__ void out_of_line(float* memory) { keep_alive<600>(memory); }
extern "C" {
__global__ void __launch_bounds__(1024) solve_batch(float* memory) { out_of_line(memory); }
__global__ void __launch_bounds__(256) bounded(float* memory) { keep_alive<100>(memory); }
__global__ void unbounded(float* memory) { keep_alive<100>(memory); }
__global__ void __launch_bounds__(1024) spilling(float* memory) { keep_alive<600>(memory); }
__global__ void solver_kernel(float* memory) {
  __shared__ float staged[32];
  staged[threadIdx.x] = memory[threadIdx.x];
  __syncthreads();
  memory[threadIdx.x] = staged[31 - threadIdx.x];
}
}
"""
COPY_IN_BULK = r"""
__global__ void copy(unsigned to, const void* from, unsigned signal) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 16, [%2];"
               :: "r"(to), "l"(from), "r"(signal));
}
"""


class Resources(unittest.TestCase):
    def test_each_excess_is_found(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "excess.cu").write_text(SOURCE)
            command = [NVCC, "-arch=sm_75", "-cubin", "-Xptxas=-v", "--keep", "excess.cu"]
            report = subprocess.check_output(command, cwd=folder, stderr=subprocess.STDOUT, text=True)
            kernels = read_kernels(Path(folder, "excess.ptx").read_text(), report)
        excesses = {kernel.name: "; ".join(kernel.excesses()) for kernel in kernels}
        self.assertEqual(excesses["bounded"], "")
        self.assertRegex(excesses["unbounded"], r"^1024 threads cannot have \d+ registers each$")
        self.assertRegex(excesses["spilling"], r"^it spills \d+ bytes$")
        self.assertRegex(excesses["solve_batch"], r"^it spills \d+ bytes$")
        self.assertRegex(excesses["solver_kernel"], "128 bytes are static$")

    def test_a_call_into_the_driver_is_found(self) -> None:
        if "sm_120" not in subprocess.check_output([NVCC, "--list-gpu-code"], text=True):
            self.skipTest("needs CUDA 12.8")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "copy.cu").write_text(COPY_IN_BULK)
            for sm, calls in ((90, False), (120, True)):
                subprocess.check_call(
                    [NVCC, "-arch=compute_90", f"-code=sm_{sm}", "-cubin", "copy.cu"], cwd=folder
                )
                self.assertEqual(calls_driver(Path(folder, "copy.cubin").read_bytes()), calls)


if __name__ == "__main__":
    unittest.main()

"""Kernels built to exceed a limit are caught, so a change in ptxas's report cannot blind check.py."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from resources import read_kernels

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
extern "C" {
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
        self.assertRegex(excesses["solver_kernel"], "128 bytes are static$")


if __name__ == "__main__":
    unittest.main()

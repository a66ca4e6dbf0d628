#!/usr/bin/env python3
"""Prints, as a Markdown table, what <residua/block.cuh> adds to the time that nvcc takes over a kernel file.

Times are the CPU's, of nvcc and all that it starts, so other work on the machine changes them little.
"""

import argparse
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median

INCLUDE = Path(__file__).resolve().parents[1] / "include"
HEADER = "#include <residua/block.cuh>\n"
EMPTY_KERNEL = "__global__ void kernel() {}\n"
PCG_KERNEL = """
__global__ void kernel(float* x, const float* S, const float* Pinv, const float* b, float tolerance,
                       residua::solve_result<float>* result) {
  extern __shared__ float scratch[];
  *result = residua::pcg<float, 14, 32>(x, S, Pinv, b, scratch, 100, tolerance, 0, nullptr);
}
"""

# The first is the baseline.
SOURCES = {
    "An empty kernel": EMPTY_KERNEL,
    "The same, after the header": HEADER + EMPTY_KERNEL,
    "A kernel that calls `pcg<float, 14, 32>`": HEADER + PCG_KERNEL,
}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_to_compile(source: str, nvcc: str, architecture: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cu").write_text(source)
        before = children_seconds()
        command = [nvcc, "-std=c++17", f"-arch={architecture}", f"-I{INCLUDE}", "-c", "kernel.cu"]
        subprocess.run(command, cwd=folder, check=True)
        return children_seconds() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--repeat", type=int, default=5, help="the table has medians of this many runs")
    options = parser.parse_args()
    nvcc = shutil.which(options.nvcc)
    if nvcc is None:
        parser.error(f"{options.nvcc} is not a program; name the compiler with --nvcc")
    if options.repeat < 1:
        parser.error("--repeat must be at least 1")

    # The files take turns, so that a change in the machine's load falls on all of them.
    rounds = [
        [seconds_to_compile(source, str(Path(nvcc).absolute()), options.arch) for source in SOURCES.values()]
        for _ in range(options.repeat)
    ]
    medians = [median(times) for times in zip(*rounds, strict=True)]
    print("| File | CPU seconds | Ratio |\n|---|---:|---:|")
    for name, seconds in zip(SOURCES, medians, strict=True):
        print(f"| {name} | {seconds:.2f} | {seconds / medians[0]:.2f} |")


if __name__ == "__main__":
    main()

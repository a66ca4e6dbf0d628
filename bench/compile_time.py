#!/usr/bin/env python3
"""Prints, as Markdown tables, the time that nvcc takes over kernel files and over batched solvers.

Times are the CPU's, of nvcc and all that it starts, so other work on the machine changes them little.
"""

import argparse
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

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


def batched_solver(arguments: str) -> str:
    return f"""#include <residua/batched.cuh>
using residua::batched::method, residua::batched::path;
void solve(const residua::batched::systems<float>& systems) {{
  residua::batched::solver<{arguments}> solver({{14, 32, 1}}, residua::on_device{{}});
  solver.solve(systems);
}}
"""


class Table(NamedTuple):
    flags: list[str]
    sources: dict[str, str]  # The first is the baseline.


TABLES = {
    "block": Table(
        ["-std=c++17"],
        {
            "An empty kernel": EMPTY_KERNEL,
            "The same, after the header": HEADER + EMPTY_KERNEL,
            "A kernel that calls `pcg<float, 14, 32>`": HEADER + PCG_KERNEL,
        },
    ),
    "batched": Table(
        ["-std=c++20", "-O3", "-DLIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE"],
        {
            "`batched::solver<float, 14>`": batched_solver("float, 14"),
            "With `method::cholesky`": batched_solver("float, 14, method::cholesky"),
            "With `method::cholesky, path::resident`": batched_solver(
                "float, 14, method::cholesky, path::resident"
            ),
            "With `method::pcg`": batched_solver("float, 14, method::pcg"),
            "With `method::pcg, path::resident`": batched_solver("float, 14, method::pcg, path::resident"),
        },
    ),
}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_to_compile(source: str, compiler: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cu").write_text(source)
        before = children_seconds()
        subprocess.run([*compiler, f"-I{INCLUDE}", "-c", "kernel.cu"], cwd=folder, check=True)
        return children_seconds() - before


def print_table(table: Table, nvcc: list[str], repeat: int) -> None:
    # The files take turns, so that a change in the machine's load falls on all of them.
    rounds = [
        [seconds_to_compile(source, [*nvcc, *table.flags]) for source in table.sources.values()]
        for _ in range(repeat)
    ]
    medians = [median(times) for times in zip(*rounds, strict=True)]
    print("| File | CPU seconds | Ratio |\n|---|---:|---:|")
    for name, seconds in zip(table.sources, medians, strict=True):
        print(f"| {name} | {seconds:.2f} | {seconds / medians[0]:.2f} |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--repeat", type=int, default=5, help="a table has medians of this many runs")
    parser.add_argument("--only", choices=list(TABLES), help="print this table alone")
    options = parser.parse_args()
    nvcc = shutil.which(options.nvcc)
    if nvcc is None:
        parser.error(f"{options.nvcc} is not a program; name the compiler with --nvcc")
    if options.repeat < 1:
        parser.error("--repeat must be at least 1")

    for name in [options.only] if options.only else TABLES:
        print_table(TABLES[name], [str(Path(nvcc).absolute()), f"-arch={options.arch}"], options.repeat)


if __name__ == "__main__":
    main()

"""Compiles a probe with warnings as errors, and checks that its kernels fit each GPU, or link."""

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from resources import SHARED_BYTES, Kernel, calls_driver, least_shared_bytes, read_kernels

INCLUDE = Path(__file__).resolve().parents[2] / "include"

# For each probe, a part of the name of each kind of kernel that it is there to instantiate.
KERNELS = {
    "block": ["with_pcg", "with_bdsv", "with_pcg_solver", "with_cholesky_solver"],
    "batched": ["solver_kernel"],
    "control": ["solve_batch"],
    "control_block": ["with_qp"],
    "library": [
        "persistent_work",
        "pass_work",
        "column_rows_work",
        "3amg",  # Multigrid's namespace, mangled.
        "for_each_kernel",
        "fused_kernel",
        "RadixSort",
    ],
}


def run(nvcc: list[str], sm: int, folder: Path, *arguments: str | Path) -> str:
    command = [*nvcc, f"-arch=sm_{sm}", "-Werror=all-warnings", "-Xptxas=-v", *map(str, arguments)]
    print(shlex.join(command), flush=True)
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        sys.exit(done.stdout)
    for cubin in folder.glob("*.cubin"):
        if calls_driver(cubin.read_bytes()):
            sys.exit(f"sm_{sm}: {cubin.name} calls into the driver")
    return done.stdout


def kernels_of(ptx: Path, report: str) -> list[Kernel]:
    found = read_kernels(ptx.read_text(), report)
    if missing := [part for part in KERNELS[ptx.stem] if not any(part in kernel.name for kernel in found)]:
        sys.exit(f"{ptx.stem}.cu no longer instantiates {', '.join(missing)}")
    return found


def compile_probe(nvcc: list[str], sm: int, source: Path, ptx: Path, *flags: str) -> list[Kernel]:
    standard = "c++17" if source.stem.endswith("block") else "c++20"
    common = [f"-std={standard}", f"-I{INCLUDE}", f"-DSHARED_BYTES={least_shared_bytes(sm)}", "--keep"]
    return kernels_of(ptx, run(nvcc, sm, ptx.parent, *common, *flags, source))


def assemble(nvcc: list[str], sm: int, ptx: Path) -> list[Kernel]:
    """As the driver of a later GPU would."""
    return kernels_of(ptx, run(nvcc, sm, ptx.parent, "-cubin", ptx))


def fits(sm: int, kernels: list[Kernel]) -> bool:
    spilled = max(kernel.spilled_bytes for kernel in kernels)
    shared = max(kernel.static_shared_bytes for kernel in kernels)
    print(
        f"sm_{sm}: {len(kernels)} kernels; most bytes spilled: {spilled}, of static shared memory: {shared}"
    )
    problems = [f"sm_{sm}: {kernel.name}: {excess}" for kernel in kernels for excess in kernel.excesses()]
    for problem in problems:
        print(problem)
    return not problems


def link_relocatable(nvcc: list[str], sm: int, source: Path, ptx: Path) -> None:
    """Links the probe with a copy of itself, where a definition that is not inline would clash."""
    compile_probe(nvcc, sm, source, ptx, "-rdc=true", "-cubin")
    cubin = ptx.with_suffix(".cubin")
    run(nvcc, sm, ptx.parent, "-dlink", "-cubin", cubin, shutil.copy(cubin, cubin.with_stem("again")))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probe", type=Path, required=True, help="the source, by its absolute path")
    parser.add_argument("--sm", type=int, choices=SHARED_BYTES, required=True)
    parser.add_argument("--later-sm", type=int, choices=SHARED_BYTES, help="assemble its PTX for this too")
    parser.add_argument("--later-nvcc", default="nvcc", help="the compiler that does so")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--host", action="store_true", help="compile the host code too")
    mode.add_argument("--relocatable", action="store_true", help="link under -rdc=true, and count nothing")
    parser.add_argument("nvcc", nargs=argparse.REMAINDER, help="the compiler, and any flags for it")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        ptx = Path(folder, f"{options.probe.stem}.ptx")
        if options.relocatable:
            link_relocatable(options.nvcc, options.sm, options.probe, ptx)
            return 0
        flags = ["-c", "-Xcompiler=-Wall,-Wextra,-Werror"] if options.host else ["-cubin"]
        all_fit = fits(options.sm, compile_probe(options.nvcc, options.sm, options.probe, ptx, *flags))
        if options.later_sm:
            all_fit &= fits(options.later_sm, assemble([options.later_nvcc], options.later_sm, ptx))
    return 0 if all_fit else 1


if __name__ == "__main__":
    sys.exit(main())

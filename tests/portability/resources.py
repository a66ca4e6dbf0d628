"""What each kernel takes of a GPU, from its PTX and the report of ptxas, and whether that fits."""

import re
from dataclasses import dataclass

KIB = 1024

# The shared memory that one block may opt in to, from the CUDA Programming Guide.
SHARED_BYTES = {75: 64 * KIB, 80: 163 * KIB, 86: 99 * KIB, 87: 163 * KIB, 90: 227 * KIB, 120: 99 * KIB}
BLOCK_REGISTERS = 65536
MOST_THREADS = 1024

# A kernel that stores more than this for want of registers no longer works from them.
MOST_SPILLED_BYTES = 512

# Kernels that opt in to all of a device's shared memory, which fails if they have any that is static.
TAKES_ALL_SHARED = re.compile("solver_kernel|persistent_work|solve_batch")

# Kernels whose work is in functions that are not inlined, so the spills of those count too.
WORKS_OUT_OF_LINE = re.compile("solve_batch|with_qp")

# The threads of kernels that have no launch bounds and yet do not take any block size.
UNDECLARED_THREADS = {"preconditioner_kernel": 128}


def least_shared_bytes(sm: int) -> int:
    """Of the GPUs that run code for `sm`, which as PTX are all the later ones too."""
    return min(limit for later, limit in SHARED_BYTES.items() if later >= sm)


@dataclass(frozen=True)
class Kernel:
    name: str  # Mangled.
    threads: int  # The most that it may be launched with.
    registers: int
    static_shared_bytes: int
    spilled_bytes: int

    def block_registers(self) -> int:
        """A warp receives its registers in units of 256, and a block its warps in fours."""
        return round_up(32 * self.registers, 256) * round_up(self.threads, 4 * 32) // 32

    def excesses(self) -> list[str]:
        """ptxas itself refuses static shared memory beyond 48 KiB, which every architecture has."""
        found = []
        if self.block_registers() > BLOCK_REGISTERS:
            found.append(f"{self.threads} threads cannot have {self.registers} registers each")
        if self.spilled_bytes > MOST_SPILLED_BYTES:
            found.append(f"it spills {self.spilled_bytes} bytes")
        if self.static_shared_bytes > 0 and TAKES_ALL_SHARED.search(self.name):
            found.append(f"it opts in to all shared memory, but {self.static_shared_bytes} bytes are static")
        return found


def calls_driver(cubin: bytes) -> bool:
    """Where a GPU lacks an instruction, ptxas may silently call a routine of the driver's."""
    return b"__cuda_syscall" in cubin


def round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def number_before(unit: str, text: str) -> int:
    found = re.search(rf"(\d+) {unit}", text)
    if found is None:
        raise ValueError(f"ptxas reported no '{unit}' in:\n{text}")
    return int(found[1])


def most_threads(name: str, declaration: str) -> int:
    if bound := re.search(r"\.maxntid (\d+)", declaration):
        return int(bound[1])
    return next((threads for part, threads in UNDECLARED_THREADS.items() if part in name), MOST_THREADS)


def most_spilled(name: str, report: str) -> int:
    """The report has the kernel first, and then each function that it calls."""
    parts = report.split("Function properties for")[1:]
    counted = parts if WORKS_OUT_OF_LINE.search(name) else parts[:1]
    return max(number_before("bytes spill stores", part) for part in counted)


def read_kernels(ptx: str, report: str) -> list[Kernel]:
    """Every kernel that the PTX defines. `report` is what `ptxas -v` printed for it."""
    reports = {part.partition("'")[0]: part for part in report.split("Compiling entry function '")[1:]}
    return [
        Kernel(
            name,
            most_threads(name, declaration),
            number_before("registers", reports[name]),
            number_before("bytes smem", reports[name]) if "bytes smem" in reports[name] else 0,
            most_spilled(name, reports[name]),
        )
        for name, declaration in re.findall(r"\.entry (\S+?)\(([^{;]*)\{", ptx)
    ]

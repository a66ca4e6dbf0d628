"""Runs the checks of the CPU back end on an emulated 64-bit Arm. Arguments: the toolkit's includes."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

COMPILER = "aarch64-linux-gnu-g++"
EMULATOR = "qemu-aarch64"
SKIPPED = 4
TESTS = Path(__file__).resolve().parents[1]


def main() -> int:
    if missing := [tool for tool in (COMPILER, EMULATOR) if shutil.which(tool) is None]:
        print(f"needs {' and '.join(missing)}, from Debian's g++-aarch64-linux-gnu and qemu-user")
        return SKIPPED
    includes = [f"-I{TESTS.parent / 'include'}", f"-I{TESTS}"]
    includes += [f"-isystem{folder}{part}" for folder in sys.argv[1:] for part in ("", "/cccl")]
    # -O2 is the least level at which the compiler fuses products and sums.
    flags = ["-std=c++20", "-O2", "-static", "-DLIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE"]
    flags += ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror", "-Wno-psabi"]
    sources = [TESTS / "cpu" / "on_arm.cpp", TESTS / "support" / "tridiag.cpp"]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "on_arm"
        subprocess.run([COMPILER, *flags, *includes, *sources, "-o", program], check=True)
        return int(subprocess.run([EMULATOR, program], check=False).returncode != 0)


if __name__ == "__main__":
    sys.exit(main())

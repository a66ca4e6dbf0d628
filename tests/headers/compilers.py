"""The commands by which a test compiles C++20 text that it gives on standard input."""

from pathlib import Path

FLAGS = [
    "-std=c++20",
    "-DLIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE",
    f"-I{Path(__file__).resolve().parents[2] / 'include'}",
]


def host_compiler(cxx: str, toolkit_includes: list[str]) -> list[str]:
    folders = [f"{folder}{part}" for folder in toolkit_includes for part in ("", "/cccl")]
    return [cxx, *FLAGS, *(f"-isystem{folder}" for folder in folders)]


def syntax_check(cxx: str, toolkit_includes: list[str], *flags: str) -> list[str]:
    return [*host_compiler(cxx, toolkit_includes), "-fsyntax-only", *flags, "-x", "c++", "-"]


def print_ptx(nvcc: str, *flags: str) -> list[str]:
    return [nvcc, *FLAGS, *flags, "-x", "cu", "-ptx", "-o", "-", "-"]

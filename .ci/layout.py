"""The rules of docs/contributing/architecture.md: the way of includes, examples' names, a folder's size."""

import re
from collections import Counter
from pathlib import Path

MAX_FILES_IN_FOLDER = 20

# What each area of include/residua builds on. It may include those areas, and whatever they may.
BUILDS_ON: dict[str, list[str]] = {
    "core": [],
    "stop": ["core"],
    "runtime": ["stop"],
    "vector": ["runtime"],
    "algebra": ["vector"],
    "block": ["stop"],
    "batched": ["block", "runtime"],
    "control": ["batched"],
    "program": ["vector"],
    "solvers": ["program"],
    "sparse": ["solvers"],
    "distributed": ["sparse"],
    "image": ["algebra", "solvers"],
    "mri": ["image"],
    "io": ["vector"],
}
ALSO_INCLUDES = {"io": ["sparse/csr_matrix.hpp"], "solvers": ["program.hpp"]}


def area_of(header: str) -> str:
    """block/pcg.cuh and block.cuh both belong to block."""
    return re.split(r"[/.]", header)[0]


def areas_open_to(area: str) -> set[str]:
    return {area}.union(*map(areas_open_to, BUILDS_ON[area]))


def library_problem(header: str, line: str) -> str | None:
    """A public header only gathers others, from any area, so an area includes one only by exception."""
    if re.match(r'\s*#\s*include\s*"', line):
        return "include library headers as <residua/...>"
    match = re.match(r"\s*#\s*include\s*<residua/(.+?)>", line)
    if match is None or "/" not in header:
        return None
    area, included = area_of(header), match[1]
    if area not in BUILDS_ON:
        return f"the area {area}/ has no entry in BUILDS_ON of .ci/layout.py"
    is_open = "/" in included and area_of(included) in areas_open_to(area)
    if is_open or included in ALSO_INCLUDES.get(area, []):
        return None
    return f"{area}/ may not include <residua/{included}>"


def example_problem(line: str) -> str | None:
    if re.match(r'\s*#\s*include\s*[<"]residua/\w+/', line):
        return "an example may include only the headers directly in include/residua"
    if re.search(r"::detail\b|\bdetail::", line):
        return "an example may use no name from a detail namespace"
    return None


def line_problem(name: str, line: str) -> str | None:
    if name.startswith("include/residua/"):
        return library_problem(name.removeprefix("include/residua/"), line)
    return example_problem(line) if name.startswith("examples/") else None


def layout_problems(root: Path, files: list[Path]) -> list[str]:
    problems = [
        f"{folder}: has {count} files, and a folder may have {MAX_FILES_IN_FOLDER}"
        for folder, count in Counter(file.parent for file in files).items()
        if count > MAX_FILES_IN_FOLDER
    ]
    for file in files:
        if file.suffix not in {".cpp", ".cu", ".hpp", ".cuh"} or not file.is_relative_to(root):
            continue
        for number, line in enumerate(file.read_text().splitlines(), start=1):
            if problem := line_problem(file.relative_to(root).as_posix(), line):
                problems.append(f"{file}:{number}: {problem}")
    return problems

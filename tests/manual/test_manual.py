"""Holds the README and docs/ to the tree: C++ snippets come from compiled files, and links lead somewhere."""

import re
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TREES = [ROOT / "examples", ROOT / "tests"]
FENCE = re.compile(r"^```(\S*)\n(.*?)^```$", re.M | re.S)


def read(file: Path) -> str:
    return file.read_text(encoding="utf-8")


def compiled_files() -> set[Path]:
    """The sources of examples/ and tests/ that CMake or the portability check compiles, and their headers."""
    lists = [*(ROOT / "cmake").glob("*.cmake"), *(f for tree in TREES for f in tree.rglob("CMakeLists.txt"))]
    named = {name for file in lists for name in re.findall(r"\w+\.(?:cpp|cu)\b", read(file))}
    waiting = [file for tree in TREES for file in tree.rglob("*") if file.name in named]
    waiting += (ROOT / "tests/portability").glob("*.cu")
    found: set[Path] = set()
    while waiting:
        file = waiting.pop()
        if file.is_file() and file not in found:
            found.add(file)
            included = re.findall(r'^#include "(.+?)"', read(file), re.M)
            waiting += [folder / name for name in included for folder in [file.parent, *TREES]]
    return found


def is_excerpt(snippet: str, source: str) -> bool:
    """White space does not count. Code may be left out at an empty line, and at one that is `// ...`."""
    rest = "".join(source.split())
    for run in re.split(r"^ *(?:// \.\.\.)?\n", snippet, flags=re.M):
        if wanted := "".join(run.split()):
            _, found, rest = rest.partition(wanted)
            if not found:
                return False
    return True


def anchors(page: Path) -> set[str]:
    """As GitHub derives them from the headings."""
    headings = re.findall(r"^#+ (.+)$", FENCE.sub("", read(page)), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", read(page)))
    broken = []
    for link in re.findall(r"\]\((?!\w+:)(.+?)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


class Manual(unittest.TestCase):
    def test_snippets_come_from_compiled_files(self) -> None:
        sources = [read(file) for file in compiled_files()]
        snippets = [
            (page.name, code)
            for page in PAGES
            for language, code in FENCE.findall(read(page))
            if language in {"cpp", "c++", "cuda"}
        ]
        self.assertTrue(snippets)
        for name, code in snippets:
            with self.subTest(name):
                self.assertTrue(any(is_excerpt(code, text) for text in sources), f"no file has:\n{code}")

    def test_links_resolve(self) -> None:
        for page in PAGES:
            with self.subTest(page.name):
                self.assertEqual(broken_links(page), [])

    def test_the_reference_has_examples_only_for_classes_that_exist(self) -> None:
        """Doxygen would make up a page for any other, with no warning."""
        headers = "".join(map(read, (ROOT / "include").rglob("*.*")))
        names = re.findall(r"\\class \S+::(\w+)", read(ROOT / "docs/reference/pages.dox"))
        self.assertTrue(names)
        self.assertEqual([name for name in names if not re.search(rf"^class {name}\b", headers, re.M)], [])


class Checks(unittest.TestCase):
    def test_an_excerpt_keeps_the_order_and_marks_its_gaps(self) -> None:
        source = "  a();\n  b(1,\n    2);\n  c();\n"
        for snippet in ["b(1, 2);\nc();\n", "a();\n// ...\nc();\n", "a();\n\nc();\n"]:
            self.assertTrue(is_excerpt(snippet, source), snippet)
        for snippet in ["b(1, 3);\n", "a();\nc();\n", "c();\n// ...\na();\n"]:
            self.assertFalse(is_excerpt(snippet, source), snippet)

    def test_a_missing_file_or_heading_is_a_broken_link(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder) / "page.md"
            page.write_text(
                "# The `x` step, again\n[a](page.md#the-x-step-again) [b](#gone) [c](gone.md) `[d](code)`\n"
                "[e](https://example.org)\n```sh\n# gone\n```\n"
            )
            self.assertEqual(broken_links(page), ["#gone", "gone.md"])


if __name__ == "__main__":
    unittest.main()

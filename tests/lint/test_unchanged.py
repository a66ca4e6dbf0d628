"""A check is spared only if it has passed, and nothing that it could read has changed since."""

import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from unchanged import passes

TREE = {
    "check.py": "from helper import flags",
    "helper.py": "",
    "main.cpp": '#include "beside.hpp"',
    "beside.hpp": "#ifdef __CUDA_ARCH__\n#  include <library/deep.hpp>\n#endif",
    "include/library/deep.hpp": "#if __has_include(<library/optional.hpp>)",
    "include/library/unused.hpp": "",
    "compiler": "\0",
    "rules": "",
}


class Unchanged(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        environment = mock.patch.dict(os.environ, RESIDUA_PASSED_CHECKS=f"{self.folder}/passed")
        environment.start()
        self.addCleanup(environment.stop)
        for name, text in TREE.items():
            self.append(name, text)

    def append(self, name: str, text: str = "\n") -> bool:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.folder / name).open("a") as file:
            return file.write(text) > 0

    def runs(self, *flags: str, passing: bool = True, editing: str = "") -> bool:
        words = ["{}/check.py", "--with={}/compiler", "-I{}/include", "{}/main.cpp", *flags]
        command = [word.format(self.folder) for word in words]
        check = mock.Mock(side_effect=lambda: self.append(editing) if editing else passing)
        self.assertEqual(passes(command, check, [self.folder / "rules"]), passing)
        return bool(check.called)

    def test_each_input_counts_and_no_other_file(self) -> None:
        self.assertTrue(self.runs())
        for name in [*TREE, "include/library/optional.hpp"]:
            with self.subTest(name):
                self.assertFalse(self.runs())
                self.append(name)
                self.assertEqual(self.runs(), "unused" not in name)
        self.assertTrue(self.runs("-DOTHER"))

    def test_a_failure_is_not_remembered(self) -> None:
        self.assertTrue(self.runs(passing=False))
        self.assertTrue(self.runs(passing=False))

    def test_a_pass_during_an_edit_is_not_remembered(self) -> None:
        self.runs(editing="rules")
        self.assertTrue(self.runs(passing=False))
        (self.folder / "rules").write_text("")
        self.assertTrue(self.runs())

    def test_an_include_by_macro_always_runs(self) -> None:
        self.append("beside.hpp", "\n#include HEADER")
        self.assertTrue(self.runs())
        self.assertTrue(self.runs())

    def test_without_the_folder_every_check_runs(self) -> None:
        del os.environ["RESIDUA_PASSED_CHECKS"]
        self.assertTrue(self.runs())
        self.assertTrue(self.runs())


if __name__ == "__main__":
    unittest.main()

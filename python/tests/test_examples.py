"""The programs in python/examples, and the manual's copies of them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "python" / "examples"


def output_of(*arguments: str | Path) -> str:
    return subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


def test_cart() -> None:
    """2 N for 1 s takes a unit mass 1 m, to 2 m/s."""
    assert output_of(EXAMPLES / "cart.py") == "[2.] [-2.  2.]\n"


def test_free_chain() -> None:
    """A unit load stretches each of two unit springs by 1, about their middle."""
    pytest.importorskip("scipy")
    assert output_of(EXAMPLES / "free_chain.py") == "1.0 [ True  True]\n"


def test_manual_shows_the_examples() -> None:
    pages = (ROOT / "README.md").read_text("utf-8") + (ROOT / "docs" / "python.md").read_text("utf-8")
    examples = {(EXAMPLES / name).read_text("utf-8") for name in ("cart.py", "free_chain.py")}
    assert set(re.findall(r"```python\n(.*?)```", pages, re.S)) == examples


def test_learning_finds_the_experts_weights(tmp_path: Path) -> None:
    pytest.importorskip("torch")
    pytest.importorskip("matplotlib")
    printed = output_of(EXAMPLES / "learn_weights.py", tmp_path / "weights.png")
    assert printed == "learned 12.00 on position and 4.00 on speed\n"
    assert (tmp_path / "weights.png").read_bytes().startswith(b"\x89PNG")

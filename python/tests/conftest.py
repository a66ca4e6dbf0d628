"""Fixtures of several files."""

import numpy as np
import pytest

import residua


@pytest.fixture
def with_fftw() -> None:
    try:
        residua.SenseSolver(np.ones((1, 4)), np.ones((1, 4)))
    except (ImportError, ValueError) as error:
        if "FFTW" not in str(error):
            raise
        pytest.skip(str(error))

"""The type in which a call computes."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""An array of the caller's library. As an argument it may also be a number or a list."""

REAL_PART = {"float32": "float32", "float64": "float64", "complex64": "float32", "complex128": "float64"}
COMPLEX = {"float32": "complex64", "float64": "complex128"}


def is_array(value: Array) -> bool:
    """NumPy's scalars count as plain numbers, though in its later versions they have DLPack too."""
    return hasattr(value, "__dlpack__") and not isinstance(value, np.generic)


def dtype_name(array: Array) -> str:
    dtype = array.dtype
    return str(dtype.name) if hasattr(dtype, "kind") else str(dtype).removeprefix("torch.")


def working_dtype(given: Mapping[str, Array], *, allow_complex: bool = False) -> str:
    """Single precision if no array has more. Integers, plain numbers and lists follow the other arrays."""
    names = []
    for argument, value in given.items():
        if not is_array(value):
            continue
        name = dtype_name(value)
        if name.startswith(("int", "uint", "bool")):
            continue
        if "float" not in name and not (allow_complex and "complex" in name):
            raise TypeError(
                f"{argument} has type {name}, but must hold {'' if allow_complex else 'real '}numbers"
            )
        names.append(name)
    is_single = names and all(name in ("float16", "bfloat16", "float32", "complex64") for name in names)
    real = "float32" if is_single else "float64"
    return COMPLEX[real] if any("complex" in name for name in names) else real

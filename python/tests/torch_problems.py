"""What the tests of PyTorch share. Importing this skips them where there is no PyTorch."""

import pytest
from problems import Arrays, strips

torch = pytest.importorskip("torch")

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU, and PyTorch for CUDA")


def tensors(arrays: Arrays, device: str, requires_grad: bool = True) -> Arrays:
    return {name: torch.tensor(a, device=device, requires_grad=requires_grad) for name, a in arrays.items()}


def system(seed: int = 0) -> Arrays:
    return dict(zip("Sb", strips(2, 4, 3, seed), strict=True))


on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])

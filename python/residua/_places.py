"""Where a call's arrays lie: their library and their device. Nothing else tells the libraries apart."""

import functools
import sys
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._dtypes import REAL_PART, Array, dtype_name, is_array

CPU = -1
"""The device number of the CPU."""

_DTYPES = *REAL_PART, "int32", "uint8"


class Place:
    """NumPy on the CPU, and the base of the others."""

    def __init__(self, xp: Any, device: int) -> None:
        self.xp = xp
        self.device = device
        self.dtypes = {name: self.dtype_named(name) for name in _DTYPES}

    def __str__(self) -> str:
        return f"a {self.xp.__name__} array on {'the CPU' if self.device == CPU else f'GPU {self.device}'}"

    def take(
        self, name: str, value: Array, dtype: str, *, contiguous: bool = True, may_round: bool = False
    ) -> Array:
        """The argument as an array of that type. It is copied only if it must be."""
        if self.is_ready(value, self.dtypes[dtype], contiguous):
            return value
        if not is_array(value):
            try:
                value = np.asarray(value).astype(dtype, casting="same_kind")
            except (TypeError, ValueError) as error:
                raise TypeError(f"{name} cannot be read as an array of {dtype}: {error}") from None
            if value.ndim == 0:  # A copy from the host would wait for the stream.
                number, value = value.item(), self.empty((), dtype)
                self.assign(value, number)
        elif (found := place_of_array(name, value)) is not self:
            raise ValueError(f"{name} is {found}, but must be {self}")
        elif (parts := self.real_parts(value)) == 2 and "complex" not in dtype:
            raise TypeError(f"{name} is complex, but must hold real numbers")
        elif (
            parts and not may_round and value.dtype.itemsize > parts * self.dtypes[REAL_PART[dtype]].itemsize
        ):
            raise TypeError(f"{name} has type {dtype_name(value)}, but the solver has only {dtype}: cast it")
        return self.convert(value, dtype, contiguous)

    def dtype_named(self, name: str) -> Any:
        return np.dtype(name)

    def is_ready(self, value: Array, dtype: Any, contiguous: bool) -> bool:
        """A quick proof that `take` has nothing to refuse or to convert. It may miss such an array."""
        if type(value) is not np.ndarray or value.dtype != dtype:
            return False
        flags = value.flags
        return flags.aligned and (flags.c_contiguous or not contiguous)

    def real_parts(self, array: Array) -> int:
        """The floating-point numbers in an entry."""
        return {"f": 1, "c": 2}.get(array.dtype.kind, 0)

    def convert(self, array: Array, dtype: str, contiguous: bool) -> Array:
        array = np.asarray(array, dtype, order="C" if contiguous else "K")
        return array if array.flags.aligned else array.copy()

    def address(self, array: Array) -> int:
        """That of its first entry."""
        return int(array.ctypes.data)

    def shared_axes(self, array: Array) -> list[bool]:
        """Whether it is broadcast along each axis."""
        return [step == 0 for step in array.strides]

    def assign(self, target: Array, value: Array) -> None:
        """On the stream of `stream`."""
        target[...] = value

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return np.empty(shape, self.dtypes[dtype])

    def allocate(self, size: int) -> Any:
        return self.export(self.empty((size,), "uint8"))

    def scratch(self, size: int) -> Array:
        """Bytes for the work that is enqueued next, which the caller may then drop."""
        return self.empty((size,), "uint8")

    def export(self, array: Array) -> Any:
        """What the extension takes: a DLPack capsule, or an array that gives one. Streams are left alone."""
        return array

    def to_numpy(self, array: Array) -> Array:
        return array

    def stream(self) -> int:
        return 0


class TorchPlace(Place):
    def __init__(self, xp: Any, device: int) -> None:
        super().__init__(xp, device)
        self.target = xp.device("cpu") if device == CPU else xp.device("cuda", device)

    def dtype_named(self, name: str) -> Any:
        return getattr(self.xp, name)

    def is_ready(self, value: Array, dtype: Any, contiguous: bool) -> bool:
        return (
            type(value) is self.xp.Tensor
            and value.dtype is dtype
            and value.device == self.target
            and (not contiguous or value.is_contiguous())
            and not (value.requires_grad or value.is_conj() or value.is_neg() or has_tangent(self.xp, value))
        )

    def real_parts(self, array: Array) -> int:
        return 2 if array.dtype.is_complex else int(array.dtype.is_floating_point)

    def address(self, array: Array) -> int:
        return int(array.data_ptr())

    def shared_axes(self, array: Array) -> list[bool]:
        return [step == 0 for step in array.stride()]

    def convert(self, array: Array, dtype: str, contiguous: bool) -> Array:
        tensor = self.xp.as_tensor(array, dtype=self.dtypes[dtype], device=self.target)
        if tensor.is_conj() or tensor.is_neg():  # DLPack would drop these flags.
            tensor = tensor.resolve_conj().resolve_neg()
        return tensor.contiguous() if contiguous else tensor

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.xp.empty(size=shape, dtype=self.dtypes[dtype], device=self.target)

    def export(self, array: Array) -> Any:
        return self.xp.to_dlpack(array)

    def to_numpy(self, array: Array) -> Array:
        return array.numpy(force=True)

    def stream(self) -> int:
        # The public call builds a Stream, which is slow. The code from torch.compile uses this one.
        return 0 if self.device == CPU else int(self.xp._C._cuda_getCurrentRawStream(self.device))


class CupyPlace(Place):
    """CuPy works on the current device's stream, wherever an array lies."""

    def is_ready(self, value: Array, dtype: Any, contiguous: bool) -> bool:
        return (
            type(value) is self.xp.ndarray
            and value.dtype == dtype
            and value.device.id == self.device
            and (not contiguous or value.flags.c_contiguous)
        )

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def assign(self, target: Array, value: Array) -> None:
        with self.xp.cuda.Device(self.device):
            target[...] = value

    def convert(self, array: Array, dtype: str, contiguous: bool) -> Array:
        with self.xp.cuda.Device(self.device):
            return self.xp.asarray(array, dtype, order="C" if contiguous else "K")

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        if self.xp.cuda.runtime.getDevice() == self.device:
            return self.xp.empty(shape, self.dtypes[dtype])
        with self.xp.cuda.Device(self.device):
            return self.empty(shape, dtype)

    def export(self, array: Array) -> Any:
        return array.__dlpack__(stream=-1)

    def to_numpy(self, array: Array) -> Array:
        with self.xp.cuda.Device(self.device):
            return array.get()

    def stream(self) -> int:
        return int(self.xp.cuda.get_current_stream(self.device).ptr)

    def scratch(self, size: int) -> Array:
        if self.xp.cuda.get_current_stream(self.device).is_capturing():
            return _scratch_of_graphs(self, size, self.stream(), threading.current_thread())
        return super().scratch(size)


@functools.cache
def _scratch_of_graphs(place: Place, size: int, stream: int, thread: threading.Thread) -> Array:
    """It is never freed: CuPy's pool would give it to others, though a graph may be replayed at any time.

    One handle can stand for a different stream in each thread.
    """
    return place.empty((size,), "uint8")


NUMPY = Place(np, CPU)


@functools.cache
def _place(library: str, device: int) -> Place:
    return {"torch": TorchPlace, "cupy": CupyPlace}[library](sys.modules[library], device)


def has_tangent(torch: Any, tensor: Array) -> bool:
    """Whether it is being differentiated in forward mode."""
    return torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None


def place_of_array(name: str, array: Array) -> Place:
    if isinstance(array, np.ndarray):
        if type(array) is not np.ndarray and np.ma.is_masked(array):
            raise ValueError(f"{name} has masked entries: fill them")
        return NUMPY
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        if (array.requires_grad and torch.is_grad_enabled()) or has_tangent(torch, array):
            raise ValueError(f"{name} requires a gradient: use residua.torch, or detach it")
        if not (array.is_cuda or array.is_cpu):
            raise ValueError(f"{name} is on the device {array.device}, but must be on the CPU or a CUDA GPU")
        return _place("torch", array.get_device())
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return _place("cupy", array.device.id)
    raise TypeError(f"{name} must be an array of NumPy, PyTorch or CuPy. For JAX, use residua.jax")


def place_of(given: Mapping[str, Array]) -> Place:
    """That of the first array."""
    return next((place_of_array(name, value) for name, value in given.items() if is_array(value)), NUMPY)

"""The arguments that describe an MRI scan, checked and laid out as the extension takes them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ._dtypes import COMPLEX, REAL_PART, Array, working_dtype
from ._places import NUMPY, Place, place_of

Shape = tuple[int, ...]


class Parts:
    """One input of each image of a batch."""

    def __init__(self, values: list[Array], numbers: Array, batch: Shape, place: Place = NUMPY) -> None:
        """`numbers` broadcasts to `batch`, and says which of the values each image has."""
        self.values, self._place = values, place
        self.numbers: list[int] = np.broadcast_to(numbers, batch).ravel().tolist()

    @classmethod
    def distinct(cls, arrays: Iterable[Array], layout: Shape, batch: Shape) -> "Parts":
        """Copies of NumPy arrays that fill the axes `layout`. Equal ones are kept once."""
        numbers: dict[bytes, int] = {}
        values: list[Array] = []
        found = []
        for array in arrays:
            content = array.tobytes()
            found.append(numbers.setdefault(content, len(numbers)))
            if len(numbers) > len(values):
                values.append(np.frombuffer(content, array.dtype))
        return cls(values, np.reshape(found, layout), batch)

    def __getitem__(self, image: int) -> Any:
        return self._place.export(self.values[self.numbers[image]])


def _broadcasts(shape: Shape, target: Shape) -> bool:
    return len(shape) <= len(target) and all(
        n in (1, m) for n, m in zip(shape[::-1], target[::-1], strict=False)
    )


class Scan:
    """`kspace` is (*batch, coils, *samples). Images are numbered along the batch in C order."""

    def __init__(
        self,
        kspace: Array,
        sens: Array,
        traj: Array,
        weights: Array,
        shape: Sequence[int] | None,
        batch_axes: int,
        sets: bool = False,
    ) -> None:
        given = {"kspace": kspace, "sens": sens}
        self.place, self.real = place_of(given), REAL_PART[working_dtype(given, allow_complex=True)]
        self.dtype = COMPLEX[self.real]
        self.kspace = self.place.take("kspace", kspace, self.dtype)
        self.shape: Shape = tuple(self.kspace.shape)
        if not 0 <= batch_axes <= len(self.shape) - 2 or 0 in self.shape:
            raise ValueError(
                f"kspace has shape {self.shape}, but must have batch_axes={batch_axes} axes, the coils and "
                "then the samples"
            )
        self.batch, self.samples = self.shape[:batch_axes], self.shape[batch_axes + 1 :]
        self.coils, self.images = self.shape[batch_axes], math.prod(self.batch)

        if sens is not None:
            sens = self.place.take("sens", sens, self.dtype, contiguous=False)
        elif sets:
            raise ValueError("sets=True needs sens")
        traj = None if traj is None else self._reals("traj", traj)
        self.image = self._image_shape(sens, traj, shape, sets)
        self.extents = (*self.image[::-1], 1, 1)[:3]
        self.sets: Shape = tuple(sens.shape)[-len(self.image) - 2 :][:1] if sets else ()
        self.maps = None if sens is None else self._maps(sens)
        self.traj = self._trajectory(traj)
        if weights is None and traj is None:
            masks = ((kspace != 0).any(0).astype(self.real) for kspace in self.kspaces())
            self.weights = Parts.distinct(masks, self.batch, self.batch)
        else:
            self.weights = self.per_sample("weights", 1 if weights is None else weights)

    def kspaces(self) -> Iterable[Array]:
        """On the host, one at a time."""
        return map(self.place.to_numpy, self.kspace.reshape(self.images, self.coils, -1))

    def nothing(self) -> Parts:
        return Parts([np.empty(0, self.real)], 0, self.batch)

    def per_pixel(self, name: str, value: Array) -> Parts:
        return self._parts(name, self._reals(name, value), self.image)

    def per_sample(self, name: str, value: Array) -> Parts:
        array, whole = self._reals(name, value), (*self.batch, *self.samples)
        if not _broadcasts(array.shape, whole):
            raise ValueError(f"{name} has shape {array.shape}, but must broadcast to {whole}")
        layout = array.shape[: -len(self.samples)]
        return self._parts(name, np.broadcast_to(array, (*layout, *self.samples)), self.samples)

    def _reals(self, name: str, value: Array) -> Any:
        return self.place.to_numpy(self.place.take(name, value, self.real, may_round=True))

    def _parts(self, name: str, array: Array, part: Shape) -> Parts:
        layout = self._layout(name, array.shape, part)
        return Parts.distinct((array[index] for index in np.ndindex(layout)), layout, self.batch)

    def _maps(self, sens: Array) -> Parts:
        """They stay on the caller's device."""
        axes = len(self._layout("sens", tuple(sens.shape), (*self.sets, self.coils, *self.image)))
        sens = sens[tuple(slice(1 if shared else None) for shared in self.place.shared_axes(sens)[:axes])]
        layout = tuple(sens.shape)[:axes]
        if (count := math.prod(layout)) == 1:
            own = self.place.convert(sens, self.dtype, True)
        else:  # The plan copies the first at once, but the others only when it solves.
            own = self.place.empty(tuple(sens.shape), self.dtype)
            self.place.assign(own, sens)
        return Parts(list(own.reshape(count, -1)), np.arange(count).reshape(layout), self.batch, self.place)

    def _layout(self, name: str, shape: Shape, part: Shape) -> Shape:
        """The axes before those of one image's part."""
        layout = shape[: -len(part)]
        if shape[-len(part) :] != part or not _broadcasts(layout, self.batch):
            raise ValueError(
                f"{name} has shape {shape}, but kspace has shape {self.shape} and the image "
                f"{self.image}, which ask for {part}"
                + (f" after axes that broadcast to {self.batch}" if self.batch else "")
                + (". Its last axis follows the image's, as in (ky, kx)" if name == "traj" else "")
            )
        return layout

    def _image_shape(self, sens: Array, traj: Array, shape: Sequence[int] | None, sets: bool) -> Shape:
        if shape is not None:
            source, image = f"shape is {tuple(shape)}", tuple(map(int, shape))
        elif traj is None:
            source, image = f"kspace has shape {self.shape}", self.samples
        elif sens is None:
            raise ValueError("traj needs the image's shape: give sens or shape")
        else:
            # Only the trajectory can tell the image's axes from the batch's.
            axes = traj.shape[-1] if self.batch and traj.ndim else sens.ndim - 1 - sets
            of_sens = tuple(sens.shape)
            source, image = f"sens has shape {of_sens}", of_sens[max(sens.ndim - axes, 0) :]
        if not 1 <= len(image) <= 3 or min(image) < 1:
            raise ValueError(
                f"{source}, but an image must have one to three axes, none of them empty. "
                "Slices and frames need batch_axes, and sets of maps sets=True"
            )
        if traj is None and image != self.samples:
            raise ValueError(f"{source}, but without traj must be that of the samples, {self.samples}")
        return image

    def _trajectory(self, traj: Array) -> Parts:
        """With three components, and that of the fastest axis first."""
        if traj is None:
            return self.nothing()
        parts = self._parts("traj", traj, (*self.samples, len(self.image)))
        padding = ((0, 0), (0, 3 - len(self.image)))
        turned = (k.reshape(-1, len(self.image))[:, ::-1] for k in parts.values)
        parts.values = [np.ascontiguousarray(np.pad(k, padding)) for k in turned]
        return parts

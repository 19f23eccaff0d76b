"""What the device back end needs of PyTorch, JAX and CuPy beyond the array API."""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends import is_compiling, library_of
from nd4jops._backends.base import to_numpy
from nd4jops._backends.batched.pairs import scan_by_pairs
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError
from nd4jops._ops.records import Monoid

if TYPE_CHECKING:
    from nd4jops._backends.device.jobs import Job


class Library:
    """A library that is spelled like NumPy. Scans here run along the last axis."""

    #: Whether a module `<name>_kernels` runs its arrays in CPU memory on the native kernels.
    has_kernels = False

    def __init__(self, name: str, namespace: str) -> None:
        self.name = name
        self.xp: Any = importlib.import_module(namespace)

    def owns(self, data: Any) -> bool:
        return library_of(data.__class__) == self.name

    def nearest(self, dtype: DType) -> DType:
        """A NumPy type, or else the widest of that kind that the library has."""
        return _dtypes.at_most_64_bits(dtype)

    def type_for(self, dtype: DType) -> Any:
        """The library's name for the `nearest` type."""
        return self.nearest(dtype)

    def dtype_of(self, array: Any) -> DType:
        dtype: DType = array.dtype
        return dtype

    def check(self, array: Any, name: str) -> None:
        _dtypes.require_numeric(self.dtype_of(array), name)

    def from_numpy(self, array: Array, name: str) -> Any:
        raise NotImplementedError

    def read(self, array: Any) -> Array | None:
        """A copy in CPU memory, or None if the array has no values yet."""
        raise NotImplementedError

    def namespace(self, array: Any) -> Any:
        """`xp`, for work outside `run` on this array."""
        return self.xp

    def protected(self, array: Any) -> Any:
        """A copy, since the array cannot be made read-only."""
        return self.xp.astype(array, array.dtype, copy=True)

    def device_of(self, array: Any) -> Any:
        return None

    def placement(self, array: Any) -> dict[str, Any]:
        device = self.device_of(array)
        return {} if device is None else {"device": device}

    def together(self, arrays: list[Any]) -> list[Any]:
        """The arrays, with those that came from CPU memory moved to the device of the others."""
        return arrays

    def run(self, job: "Job", arrays: Sequence[Any]) -> Sequence[Any]:
        """A job, in the library's own operations."""
        return job.portable(self, *arrays)

    def scan_leaves(
        self, scan: Callable[..., Any], leaves: list[Any], axes: list[int]
    ) -> list[Any]:
        """`scan(leaves)`, which slices each along its axis and calls the user's function."""
        return list(scan(leaves))

    def filled_on_cpu(self, shape: tuple[int, ...], value: float, dtype: DType) -> Any:
        return self.xp.full(shape, value, dtype=self.type_for(dtype))

    def take(self, rows: Any, positions: Any) -> Any:
        """Each row's elements at its positions, of which none is negative."""
        return self.xp.take_along_axis(rows, positions, axis=-1)

    def top(self, keys: Any, k: int) -> Any:
        """The positions of each row's k largest integers, with the first of equals first."""
        return self.xp.argsort(~keys, axis=-1, stable=True)[..., :k]

    def cast(self, array: Any, dtype: DType) -> Any:
        return self.xp.astype(array, self.type_for(dtype), copy=False)

    def view(self, array: Any, dtype: DType) -> Any:
        """The same bits as another type of the same size."""
        return self.constant(array).view(self.type_for(dtype))

    def constant(self, array: Any) -> Any:
        """The same values, with no gradient."""
        return array

    def ranks_floats(self, array: Any) -> bool:
        """Whether its argmax and cummax rank floats as we do on this array's device.

        JAX's do not: XLA compares subnormal numbers as zero.
        """
        return False

    def sums_in_order(self, array: Any) -> bool:
        """Whether its cumulative sum and product are plain loops in float64 on this device."""
        return False

    def own_scan(self, op: Monoid, array: Any) -> Callable[[Any], Any] | None:
        """Its function for a whole scan of such rows, if it has one that follows our rules."""
        return (
            functools.partial(getattr(self.xp, op.cumulative), axis=-1) if op.cumulative else None
        )

    def running_extreme(self, array: Any, largest: bool) -> tuple[Any, Any]:
        """Values and indices, with the last of equals winning. Only if it `ranks_floats`."""
        raise NotImplementedError

    def running_max(self, array: Any) -> Any:
        def combine(left: list[Any], right: list[Any]) -> list[Any]:
            return [self.xp.maximum(left[0], right[0])]

        return scan_by_pairs(self.xp, combine, [array], [array.ndim - 1])[0]


class Torch(Library):
    has_kernels = True

    def __init__(self) -> None:
        super().__init__("torch", "array_api_compat.torch")
        self.torch: Any = importlib.import_module("torch")
        self._adapter: Any = importlib.import_module("nd4jops._inputs.torch")
        # A table, which `torch.compile` can read.
        codes = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
        self._numpy_types = {getattr(self.torch, np.dtype(c).name): np.dtype(c) for c in codes}

    def owns(self, data: Any) -> bool:
        return isinstance(data, self.torch.Tensor)

    def type_for(self, dtype: DType) -> Any:
        return getattr(self.torch, self.nearest(dtype).name)

    def dtype_of(self, array: Any) -> DType:
        is_bfloat16 = array.dtype == self.torch.bfloat16
        return _dtypes.bfloat16() if is_bfloat16 else self._numpy_types[array.dtype]

    def check(self, array: Any, name: str) -> None:
        if array.layout != self.torch.strided or array.is_nested or array.is_quantized:
            raise InvalidTypeError(
                f"{name} is a sparse, nested or quantized tensor. Convert it to a dense one."
            )
        if array.dtype not in self._numpy_types and array.dtype != self.torch.bfloat16:
            raise InvalidTypeError(
                f"{name} has elements of type {array.dtype}, which NumPy lacks. Convert it first, "
                f"as in {name}.float()."
            )

    def from_numpy(self, array: Array, name: str) -> Any:
        # A copy, since PyTorch takes neither read-only memory nor negative strides.
        return self._adapter.wrap(np.array(array, self.nearest(array.dtype), order="C"))

    def read(self, array: Any) -> Array | None:
        if is_compiling() or array.is_meta:
            return None
        is_transformed = self.torch._C._functorch.is_functorch_wrapped_tensor(array)
        return None if is_transformed else to_numpy(array.cpu())

    def device_of(self, array: Any) -> Any:
        return array.device

    def together(self, arrays: list[Any]) -> list[Any]:
        devices = [array.device for array in arrays if array is not None and not array.is_cpu]
        if not devices:
            return arrays
        moved = []
        for array in arrays:
            if array is not None and array.is_cpu:
                array = array.to(self._type_on(devices[0], array.dtype)).to(devices[0])
            moved.append(array)
        return moved

    def _type_on(self, device: Any, dtype: Any) -> Any:
        """The widest type of this kind that a device has. On MPS no float64 tensor can be made."""
        narrow = {self.torch.float64: self.torch.float32, self.torch.cdouble: self.torch.cfloat}
        return narrow.get(dtype, dtype) if device.type == "mps" else dtype

    def cast(self, array: Any, dtype: DType) -> Any:
        return array.to(self._type_on(array.device, self.type_for(dtype)))

    def filled_on_cpu(self, shape: tuple[int, ...], value: float, dtype: DType) -> Any:
        return self.torch.full(shape, value, dtype=self.type_for(dtype), device="cpu")

    def take(self, rows: Any, positions: Any) -> Any:
        return rows.gather(-1, positions)

    def top(self, keys: Any, k: int) -> Any:
        """Its `topk` breaks ties at will, so each key gets its position, where there is room."""
        length = keys.shape[-1]
        if keys.element_size() == 8 or not isinstance(length, int) or length > 2**32:
            return super().top(keys, k)
        from_end = self.torch.arange(length - 1, -1, -1, device=keys.device)
        return self.torch.topk(keys.long() * 2**32 + from_end, k).indices

    def own_scan(self, op: Monoid, array: Any) -> Callable[[Any], Any] | None:
        if op.function == "multiply" and self._adapter.is_forward_mode():
            return None  # The derivative of its tangent is wrong at a zero.
        # Its gradient is NaN at -inf.
        if op.function == "logaddexp" and not self._adapter.may_differentiate(array):
            return functools.partial(self.torch.logcumsumexp, dim=-1)
        return super().own_scan(op, array)

    def running_extreme(self, array: Any, largest: bool) -> tuple[Any, Any]:
        values, index = array.cummax(-1) if largest else array.cummin(-1)
        return values, index

    def running_max(self, array: Any) -> Any:
        return array.cummax(-1).values if self.ranks_floats(array) else super().running_max(array)

    def ranks_floats(self, array: Any) -> bool:
        return array.device.type in ("cpu", "cuda")  # On MPS, argmax skips NaN.

    def constant(self, array: Any) -> Any:
        return array.detach().resolve_conj().resolve_neg()

    def sums_in_order(self, array: Any) -> bool:
        return bool(array.is_cpu)


class Jax(Library):
    def __init__(self) -> None:
        super().__init__("jax", "jax.numpy")
        self.jax: Any = importlib.import_module("jax")
        self.has_kernels = self.jax.__version_info__ >= (0, 10)

    def owns(self, data: Any) -> bool:
        # JAX hands NumPy's arrays and Python's numbers back in subclasses of its own.
        return super().owns(data) and not isinstance(data, np.ndarray | int | float | complex)

    def nearest(self, dtype: DType) -> DType:
        held: DType = self.jax.dtypes.canonicalize_dtype(super().nearest(dtype))
        return held

    def check(self, array: Any, name: str) -> None:
        if not isinstance(array, self.jax.Array) or not isinstance(array.dtype, np.dtype):
            raise InvalidTypeError(f"{name} is not a dense array of numbers. Convert it to one.")
        super().check(array, name)

    def from_numpy(self, array: Array, name: str) -> Any:
        narrowed = _dtypes.round_once(array, self.type_for(array.dtype))
        if array.dtype.kind in "iu" and not np.array_equal(narrowed, array):
            raise InvalidTypeError(
                f"{name} has values beyond {narrowed.dtype}. Turn on JAX's 64-bit types."
            )
        return self.xp.asarray(narrowed)

    def read(self, array: Any) -> Array | None:
        try:
            return np.asarray(self.constant(array))
        except self.jax.errors.TracerArrayConversionError:
            return None

    def protected(self, array: Any) -> Any:
        return array  # JAX's arrays never change.

    def run(self, job: "Job", arrays: Sequence[Any]) -> Sequence[Any]:
        results: Sequence[Any] = _jitted(self, job)(*arrays)
        return results

    def run_traced(self, job: "Job", *arrays: Any) -> Any:
        """On an explicit mesh, most of our operations would each need to be told their sharding.

        So XLA chooses inside the job, and the results are sharded as x is along the other axes.
        """
        run, types = functools.partial(job.portable, self), list(map(self._type_of, arrays))
        shardings = [one.sharding for one in types if one is not None and any(one.sharding.spec)]
        if not shardings:
            return run(*arrays)
        mesh, spec = shardings[0].mesh, types[0].sharding.spec
        parts = {axis: part for axis, part in enumerate(spec) if axis not in job.axes}
        kept = map(parts.get, range(len(spec))) if job.is_scan else parts.values()
        sharding = self.jax.NamedSharding(mesh, self.jax.P(*kept))
        auto = self.jax.sharding.auto_axes(run, axes=mesh.explicit_axes, out_sharding=sharding)
        return auto(*arrays)

    def scan_leaves(
        self, scan: Callable[..., Any], leaves: list[Any], axes: list[int]
    ) -> list[Any]:
        """A scanned axis that is sharded over an explicit mesh is gathered first."""
        shardings = [self._type_of(leaf).sharding for leaf in leaves]
        if not any(any(sharding.spec) for sharding in shardings):
            return list(scan(leaves))
        whole = [
            sharding.update(spec=(*sharding.spec[:axis], None, *sharding.spec[axis + 1 :]))
            for sharding, axis in zip(shardings, axes, strict=True)
        ]
        return list(scan(self.jax.sharding.reshard(leaves, whole)))

    def placement(self, array: Any) -> dict[str, Any]:
        sharding = self._type_of(array).sharding
        return {"device": getattr(array, "sharding", sharding)} if any(sharding.spec) else {}

    def _type_of(self, array: Any) -> Any:
        return None if array is None else self.jax.typeof(array)

    def view(self, array: Any, dtype: DType) -> Any:
        return self.jax.lax.bitcast_convert_type(self.constant(array), dtype)

    def constant(self, array: Any) -> Any:
        return self.jax.lax.stop_gradient(array)

    def top(self, keys: Any, k: int) -> Any:
        return self.jax.lax.top_k(keys, k)[1]

    def running_max(self, array: Any) -> Any:
        return self.jax.lax.cummax(array, axis=array.ndim - 1)


class Cupy(Library):
    """CuPy computes on the current device, whichever one holds the array."""

    def __init__(self) -> None:
        super().__init__("cupy", "array_api_compat.cupy")
        self.cupy: Any = importlib.import_module("cupy")

    def from_numpy(self, array: Array, name: str) -> Any:
        return self.xp.asarray(array.astype(self.type_for(array.dtype), copy=False))

    def read(self, array: Any) -> Array | None:
        return np.asarray(array.get())

    def namespace(self, array: Any) -> Any:
        return _OnDevice(self.xp, array.device)

    def scan_leaves(
        self, scan: Callable[..., Any], leaves: list[Any], axes: list[int]
    ) -> list[Any]:
        with leaves[0].device:
            return list(scan(leaves))

    def together(self, arrays: list[Any]) -> list[Any]:
        current = self.cupy.cuda.Device()  # Where `from_numpy` puts arrays.
        devices = [a.device for a in arrays if a is not None and a.device != current]
        if not devices:
            return arrays
        with devices[0]:  # `asarray` copies only from another device.
            return [a if a is None else self.xp.asarray(a) for a in arrays]

    def run(self, job: "Job", arrays: Sequence[Any]) -> Sequence[Any]:
        with arrays[0].device:
            return super().run(job, arrays)


class _OnDevice:
    """CuPy's functions, each called with one device current."""

    def __init__(self, xp: Any, device: Any) -> None:
        self._xp, self._device = xp, device

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            with self._device:
                return getattr(self._xp, name)(*arguments, **keywords)

        return call


@functools.lru_cache(maxsize=256)
def _jitted(library: Jax, job: "Job") -> Any:
    """Outside a jit, JAX would compile each operation of each level of a scan separately."""
    return library.jax.jit(functools.partial(library.run_traced, job))


@functools.cache
def load(name: str) -> Library:
    kinds: dict[str, Callable[[], Library]] = {"torch": Torch, "jax": Jax, "cupy": Cupy}
    return kinds[name]()

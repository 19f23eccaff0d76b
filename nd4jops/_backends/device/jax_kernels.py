"""Jobs on the native kernels, as one JAX primitive.

Under `jit` it becomes a callback that reads and writes XLA's own buffers. Where a program will run
is known only when it is lowered, so that is where the primitive may yet turn into JAX's operations.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from nd4jops import _dtypes
from nd4jops._backends.device.derivatives import Derivatives
from nd4jops._backends.device.jobs import ArithmeticJob, Best, IndexJob, Job
from nd4jops._backends.device.libraries import load
from nd4jops._engine.runtime import float_mode
from nd4jops._errors import UnsupportedError
from nd4jops._inputs.jax import view_of, wrap

_JAX = load("jax")
# XLA scans so many elements in the time that a callback takes, about 40 microseconds.
_MOST_FOR_XLA = 2048

#: Its operands are the job's arrays that are not None, and `given` says which those are.
_primitive = Primitive("nd4jops")
_primitive.multiple_results = True


def takes(job: Job, arrays: Sequence[Any]) -> bool:
    """Whether the kernels may run here. An array that several devices share stays with XLA."""
    for array in arrays:
        if array is None:
            continue
        if any(jax.typeof(array).sharding.spec):
            return False
        if isinstance(array, jax.core.Tracer):
            if jax.default_backend() != "cpu" and not job.users_code:
                return False
        elif [device.platform for device in array.devices()] != ["cpu"]:
            return False
    return True


def run(job: Job, arrays: Sequence[Any]) -> Sequence[Any]:
    operands = [array for array in arrays if array is not None]
    # Inside `shard_map`, a primitive's operands must all vary over the same axes of the mesh.
    varying = [jax.typeof(array).manual_axis_type.varying for array in operands]
    if every := frozenset().union(*varying):
        pairs = zip(operands, varying, strict=True)
        operands = [jax.lax.pcast(array, tuple(every - own), to="varying") for array, own in pairs]
    given = tuple(array is not None for array in arrays)
    results: Sequence[Any] = _primitive.bind(*operands, job=job, given=given)
    return results


def _run_anywhere(job: Job, arrays: Sequence[Any]) -> Sequence[Any]:
    """A transform may bring other kinds of array than the call had."""
    arrays = [array if array is None else jax.numpy.asarray(array) for array in arrays]
    return run(job, arrays) if takes(job, arrays) else _portable(job, arrays)


def _portable(job: Job, arrays: Sequence[Any]) -> Sequence[Any]:
    if job.users_code:
        raise UnsupportedError(
            f"{job.users_code} runs only in this process, on arrays that lie whole in CPU memory. "
            "It cannot be exported. On several CPU devices, call it inside shard_map."
        )
    return _JAX.run(job, arrays)


def _placed(operands: Sequence[Any], given: tuple[bool, ...]) -> list[Any]:
    rest = iter(operands)
    return [next(rest) if is_given else None for is_given in given]


def _forms(operands: Sequence[Any], given: tuple[bool, ...]) -> list[Any]:
    return _placed([(one.shape, one.dtype) for one in operands], given)


@_primitive.def_abstract_eval  # type: ignore[untyped-decorator]
def _result_types(*types: Any, job: Job, given: tuple[bool, ...]) -> list[Any]:
    whole = types[0].sharding.update(spec=jax.P())
    return [
        types[0].update(shape, _JAX.type_for(dtype), weak_type=False, sharding=whole)
        for shape, dtype in job.results(_forms(types, given))
    ]


@_primitive.def_impl  # type: ignore[untyped-decorator]
def _run_now(*operands: Any, job: Job, given: tuple[bool, ...]) -> Sequence[Any]:
    views = [view_of(jax.numpy.asarray(operand)) for operand in operands]
    if any(view is None for view in views):
        with jax.disable_jit(False):
            jitted = _jitted.__wrapped__ if job.users_code else _jitted
            return list(jitted(job, given)(*operands))
    return list(map(wrap, job.native(_placed(views, given))))


@functools.lru_cache(maxsize=256)
def _jitted(job: Job, given: tuple[bool, ...]) -> Any:
    return jax.jit(functools.partial(_primitive.bind, job=job, given=given))


def _lower(ctx: Any, *operands: Any, job: Job, given: tuple[bool, ...]) -> Any:
    callers_mode = float_mode.current()

    def on_kernels(context: Any, outs: Sequence[Any], *buffers: Any) -> None:
        with float_mode.borrowed(callers_mode):  # XLA's threads flush subnormals to zero.
            job.native(_placed(list(map(np.asarray, buffers)), given), list(map(np.asarray, outs)))

    def in_jax(*operands: Any) -> Sequence[Any]:
        return _portable(job, _placed(operands, given))

    is_native = _may_call_back(ctx.module_context) and not _is_small_search(job, ctx.avals_in[0])
    function = buffer_callback(on_kernels, ctx.avals_out) if is_native else in_jax
    return mlir.lower_fun(function, multiple_results=True)(ctx, *operands)


def _is_small_search(job: Job, x: Any) -> bool:
    """XLA finds the same winners among real numbers, and among a few it saves the callback."""
    is_exact = not (job.users_code or isinstance(job, ArithmeticJob) or x.dtype.kind == "c")
    return is_exact and x.size <= _MOST_FOR_XLA and not isinstance(job, Best)  # That would sort.


def _may_call_back(module: Any) -> bool:
    """An exported program must run without this process, and XLA cannot partition a callback."""
    if tuple(module.platforms) != ("cpu",) or module.lowering_parameters.for_export:
        return False
    axes = module.axis_context
    if hasattr(axes, "manual_axes"):
        return set(axes.manual_axes) == set(axes.mesh.axis_names)
    return bool(getattr(axes, "num_devices", 1) == 1)


def _batch(
    operands: Sequence[Any], dims: Sequence[int | None], *, job: Job, given: tuple[bool, ...]
) -> tuple[Sequence[Any], list[int]]:
    size = next(one.shape[dim] for one, dim in zip(operands, dims, strict=True) if dim is not None)
    moved = [
        one[None] if dim is None else jax.numpy.moveaxis(one, dim, 0)
        for one, dim in zip(operands, dims, strict=True)
    ]
    moved[0] = jax.numpy.broadcast_to(moved[0], (size, *moved[0].shape[1:]))
    results = _run_anywhere(job.batched(), _placed(moved, given))
    return results, [0] * len(results)


def _differentiate(
    operands: Sequence[Any], tangents: Sequence[Any], *, job: Job, given: tuple[bool, ...]
) -> tuple[Sequence[Any], list[Any]]:
    results = _primitive.bind(*operands, job=job, given=given)
    found = [ad.Zero(jax.typeof(result).to_tangent_aval()) for result in results]
    tangents = [None if type(tangent) is ad.Zero else tangent for tangent in tangents]
    has_floats = any(_dtypes.kind(result.dtype) in "fc" for result in results)
    if not has_floats or all(tangent is None for tangent in tangents):
        return results, found
    if job.users_code:
        raise job.refuse_gradient()
    if isinstance(job, IndexJob):
        x, *others = _placed(operands, given)
        gather = functools.partial(job.values, _JAX, index=results[-1])
        found[0] = jax.jvp(lambda x: gather([x, *others]), [x], [tangents[0]])[1]
    else:
        found[0] = _derivatives(job, operands, operands, given).forward(_placed(tangents, given))
    return results, found


def _transpose(
    cotangents: Sequence[Any], *operands: Any, job: Job, given: tuple[bool, ...]
) -> list[Any]:
    """Of a sum or a recurrence, which are linear in the operands that are not known."""
    if type(cotangents[0]) is ad.Zero:
        return [None] * len(operands)
    wanted = list(map(ad.is_undefined_primal, operands))
    known = [None if unknown else one for one, unknown in zip(operands, wanted, strict=True)]
    types = [one.aval if unknown else one for one, unknown in zip(operands, wanted, strict=True)]
    gradients = _derivatives(job, known, types, given).backward(
        cotangents[0], _placed(wanted, given)
    )
    return [gradient for gradient, is_given in zip(gradients, given, strict=True) if is_given]


def _derivatives(
    job: Job, operands: Sequence[Any], types: Sequence[Any], given: tuple[bool, ...]
) -> Derivatives:
    assert isinstance(job, ArithmeticJob)
    return Derivatives(_JAX, _run_anywhere, job, _placed(operands, given), _forms(types, given))


mlir.register_lowering(_primitive, _lower)
batching.primitive_batchers[_primitive] = _batch
ad.primitive_jvps[_primitive] = _differentiate
ad.primitive_transposes[_primitive] = _transpose

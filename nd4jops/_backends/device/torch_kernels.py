"""Jobs on the native kernels, such that PyTorch can differentiate, batch and compile them."""

import inspect
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from nd4jops._backends.device.derivatives import Derivatives, reads_x
from nd4jops._backends.device.jobs import ArithmeticJob, IndexJob, Job
from nd4jops._backends.device.libraries import load
from nd4jops._inputs.torch import PLAIN_TYPES, is_recorded, may_differentiate, memory_of, wrap

_TORCH = load("torch")
_functorch = torch._C._functorch


def takes(job: Job, tensors: Sequence[Any]) -> bool:
    """Whether the kernels can run here. If not, PyTorch's own operations do.

    An exported or traced program must run where nd4jops is not installed.
    """
    given = [tensor for tensor in tensors if tensor is not None]
    if not all(map(_is_in_memory, given)) or torch.compiler.is_exporting():
        return False
    transforms = [level.key().name for level in _functorch.get_interpreter_stack() or ()]
    # An autograd Function cannot be functionalized, and PyTorch takes no tangent of its tangent.
    if "Functionalize" in transforms or transforms.count("Jvp") > 1:
        return False
    if any(map(_is_being_compiled, given)):
        return not job.users_code
    is_plain = all(type(tensor) in PLAIN_TYPES for tensor in given)
    return not is_recorded() and bool(is_plain or job.users_code)


def _is_in_memory(tensor: Any) -> bool:
    is_transformed = _functorch.is_functorch_wrapped_tensor(tensor)
    tangent = None if is_transformed else torch.autograd.forward_ad.unpack_dual(tensor).tangent
    is_hidden = is_traceable_wrapper_subclass(tensor) or _is_stack(tensor) or _is_stack(tangent)
    return tensor.is_cpu and not is_hidden


def _is_being_compiled(tensor: Any) -> bool:
    """`is_fake`, which is slow to say no."""
    if tensor is None:
        return False
    is_bare = type(tensor) is torch.Tensor and not _functorch.is_functorch_wrapped_tensor(tensor)
    return not is_bare and is_fake(tensor)


def _is_stack(tensor: Any) -> bool:
    """Whether it is from `jacobian(vectorize=True)` or its kin, which do not use `vmap`'s rule."""
    return tensor is not None and _functorch.is_legacy_batchedtensor(tensor)


def run(job: Job, tensors: Sequence[Any]) -> Sequence[Any]:
    if not any(tensor is not None and may_differentiate(tensor) for tensor in tensors):
        return _compute(job, tensors)
    if isinstance(job, IndexJob) and job.with_value and not job.users_code:
        index = _OnKernels.apply(job, *tensors)[-1]
        return job.values(_TORCH, tensors, index), index
    results: Sequence[Any] = _OnKernels.apply(job, *tensors)
    return results


def _run_anywhere(job: Job, tensors: Sequence[Any]) -> Sequence[Any]:
    """A backward pass may meet other kinds of tensor than the forward one did."""
    return run(job, tensors) if takes(job, tensors) else _TORCH.run(job, tensors)


def _compute(job: Job, tensors: Sequence[Any]) -> tuple[Any, ...]:
    if not any(map(_is_being_compiled, tensors)):
        arrays = [tensor if tensor is None else memory_of(tensor) for tensor in tensors]
        return tuple(map(wrap, job.native(arrays)))
    _COMPILED_JOBS[name := repr(job)] = job
    return tuple(_run_compiled(name, list(tensors)))


def _forms(tensors: Sequence[Any]) -> list[Any]:
    return [t if t is None else (tuple(t.shape), _TORCH.dtype_of(t)) for t in tensors]


# A graph holds only text. The name spells out the job, so a graph cached on disk stays right.
_COMPILED_JOBS: dict[str, Job] = {}


@torch.library.custom_op(  # type: ignore[untyped-decorator]
    "nd4jops::run", mutates_args=(), schema="(str job, Tensor?[] tensors) -> Tensor[]"
)
def _run_compiled(job: str, tensors: list[Any]) -> list[Any]:
    return [result.contiguous() for result in _compute(_COMPILED_JOBS[job], tensors)]


@_run_compiled.register_fake  # type: ignore[untyped-decorator]
def _empty_results(job: str, tensors: list[Any]) -> list[Any]:
    forms = _COMPILED_JOBS[job].results(_forms(tensors))
    return [tensors[0].new_empty(shape, dtype=_TORCH.type_for(dtype)) for shape, dtype in forms]


class _OnKernels(torch.autograd.Function):  # type: ignore[misc]
    """Only an arithmetic scan has a derivative here. A winner's comes from gathering it."""

    @staticmethod
    def forward(job: Job, *tensors: Any) -> tuple[Any, ...]:
        return _compute(job, tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        job, *tensors = inputs
        ctx.job, ctx.forms, wanted = job, _forms(tensors), ctx.needs_input_grad[1:]
        ctx.set_materialize_grads(False)
        has_floats = any(result.is_floating_point() or result.is_complex() for result in output)
        ctx.is_refused = has_floats and job.users_code is not None
        if ctx.is_refused and any(wanted):
            raise job.refuse_gradient()
        ctx.count, ctx.is_smooth = len(output), has_floats and isinstance(job, ArithmeticJob)
        if ctx.is_smooth:
            ctx.save_for_backward(tensors[0] if reads_x(job, wanted) else None, *tensors[1:])
            ctx.save_for_forward(*tensors)
        else:
            ctx.mark_non_differentiable(*output)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
        if gradient is None:
            return (None,) * len(ctx.needs_input_grad)
        if _is_stack(gradient):
            return None, *_by_own_operations(ctx, gradient)
        # PyTorch's complex gradients are the conjugates of the transpose's.
        found = _derivatives(ctx).backward(gradient.conj(), ctx.needs_input_grad[1:])
        return None, *(one if one is None else one.conj() for one in found)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> tuple[Any, ...]:
        if ctx.is_refused:
            raise ctx.job.refuse_gradient()
        return (_derivatives(ctx).forward(tangents),) if ctx.is_smooth else (None,) * ctx.count

    @staticmethod
    def vmap(info: Any, dims: tuple[Any, ...], job: Job, *tensors: Any) -> tuple[Any, int]:
        def in_front(tensor: Any, dim: int | None) -> Any:
            if tensor is None:
                return None
            if dim is None:
                return tensor.expand(info.batch_size, *tensor.shape)
            return tensor.movedim(dim, 0)

        return tuple(run(job.batched(), list(map(in_front, tensors, dims[1:])))), 0


# PyTorch asks for it at every call, and working it out takes as long as the rest.
_OnKernels.forward.__signature__ = inspect.signature(_OnKernels.forward)  # type: ignore[attr-defined]


def _derivatives(ctx: Any) -> Derivatives:
    return Derivatives(_TORCH, _run_anywhere, ctx.job, ctx.saved_tensors, ctx.forms)


def _by_own_operations(ctx: Any, gradient: Any) -> list[Any]:
    """`backward`, by way of the device route."""
    (x, *others), wanted = ctx.saved_tensors, ctx.needs_input_grad[1:]
    if x is None:
        x = _TORCH.filled_on_cpu(ctx.forms[0][0], 0, ctx.forms[0][1]).requires_grad_(wanted[0])
    with torch.enable_grad():  # Views, so that a gradient stops at each, whatever it was made from.
        tensors = [tensor if tensor is None else tensor.view_as(tensor) for tensor in (x, *others)]
        results = _TORCH.run(ctx.job, tensors)
    inputs = list(itertools.compress(tensors, wanted))
    found = iter(
        torch.autograd.grad(results, inputs, gradient, create_graph=torch.is_grad_enabled())
    )
    return [next(found) if is_wanted else None for is_wanted in wanted]

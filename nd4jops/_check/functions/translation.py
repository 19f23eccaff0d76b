"""The check of a network's ONNX file against DL4J: every layer, on generated inputs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nd4jops._check.functions.answers import gaps
from nd4jops._dtypes import Array
from nd4jops._errors import (
    InvalidValueError,
    JvmCrashError,
    JvmError,
    Nd4jOpsError,
    UnsupportedError,
)
from nd4jops._models.onnx import OnnxRunner
from nd4jops._models.pipeline import Pipeline
from nd4jops._models.runner import Feeds
from nd4jops._models.signature import Input

#: By the bytes of the network's floats, as a share of a layer's largest value. Rounding has been
#: seen to reach 1.3e-4 in a deep float32 network.
_TOLERANCES = {2: 2e-2, 4: 5e-4, 8: 1e-9}
#: The examples, time steps and spread of each generated input. Windows may need the long ones.
_DRAWS = ((3, 9, 1.0), (1, 16, 1.0), (4, 5, 0.1), (2, 33, 3.0), (5, 1, 1.0), (2, 128, 1.0))


@dataclass(frozen=True)
class Comparison:
    #: Each layer's largest error, as a share of its largest value, in the order of computing.
    errors: dict[str, float]
    tolerance: float
    inputs: int

    @property
    def first_difference(self) -> str | None:
        return next((name for name, error in self.errors.items() if error > self.tolerance), None)

    def __str__(self) -> str:
        first, width = self.first_difference, max(map(len, self.errors))
        if first is None:
            return (
                f"Every layer agrees with DL4J on {self.inputs} inputs, to "
                f"{max(self.errors.values()):.1g} of its largest value."
            )
        lines = [f"Largest error of each layer, where {self.tolerance:g} of its size is allowed:"]
        for name, error in self.errors.items():
            size = f"{error:.3g}" if np.isfinite(error) else "another shape, or NaN"
            lines.append(
                f"  {name:<{width}}  {size}{'  <- the first that differs' * (name == first)}"
            )
        return "\n".join(lines)


def require_shapes(pipeline: Pipeline, like: Feeds) -> None:
    """Of an input with no sample, the network must fix every axis but the batch and time."""
    for name, spec in pipeline.signature.placeholders.items():
        free = [axis for axis, extent in enumerate(spec.example) if extent is None]
        if name not in like and (not spec.example or free not in ([], [spec.time_axis])):
            raise InvalidValueError(
                f"the network does not fix the shape of {name!r} ({spec}). {_ask(pipeline, name)}"
            )


def compare(
    content: bytes, translated: Pipeline, dl4j: Pipeline, like: Feeds, masked: Sequence[str]
) -> Comparison:
    """`content` is the file that `translated` exported, with a mask for the `masked` inputs."""
    assert isinstance(translated.runner, OnnxRunner)
    run = translated.runner.exported(content).run
    signature, normalizer = dl4j.signature, dl4j.source.normalizer
    assert signature.network is not None
    inner = [name for name in signature.layers if name not in signature.outputs]
    names = [*signature.inputs, *inner, *signature.outputs]
    # Labels that are scaled back each have a size of their own, which a large one must not hide.
    scaled = signature.outputs if normalizer and normalizer.scales_labels else []
    errors: dict[str, Array] = dict.fromkeys(names, np.zeros(()))
    sizes = errors.copy()
    count, shortest, refusals, failures = 0, math.inf, [], {}
    for feeds, masks in _inputs(dl4j, like, masked):
        try:
            theirs = dl4j.run(feeds, names, masks)
        except JvmCrashError:
            raise
        except (JvmError, InvalidValueError) as error:
            refusals.append(error)
            continue
        size_of_one = sum(x[0].size for x in feeds.values())
        try:
            ours = dict(zip(names, run(feeds, masks, names), strict=True))
            if not all(y.size for y in ours.values()):
                raise InvalidValueError("a layer leaves nothing of it.")
        except Nd4jOpsError as error:
            # DL4J lets a window hang over the end of a sequence that is shorter than it is.
            failures[size_of_one] = error
            continue
        shortest = min(shortest, size_of_one)
        for name, expected in theirs.items():
            is_alike = ours[name].shape == expected.shape
            apart = gaps(ours[name], expected) if is_alike else np.full(expected.shape, np.inf)
            size = np.abs(np.where(np.isfinite(expected), expected, 0))
            keeps = name in scaled and expected.ndim == 2
            errors[name] = np.maximum(errors[name], apart.max(0 if keeps else None))
            sizes[name] = np.maximum(sizes[name], size.max(0 if keeps else None))
        count += all(np.isfinite(theirs[name]).any() for name in signature.outputs)
    if failures and (not count or max(failures) >= shortest):
        raise UnsupportedError(f"the ONNX file fails where DL4J answers: {failures[max(failures)]}")
    if not count:
        cause = f"({refusals[0]})" if refusals else "that is finite"
        raise InvalidValueError(
            f"DL4J gave no answer {cause}, so nothing was compared. "
            + ("Check the sample." if like else _ask(dl4j, signature.inputs[0]))
        )
    least = np.finfo(np.float32).tiny / np.finfo(np.float32).eps  # ND4J may flush less to zero.
    shares = {name: float((errors[name] / np.maximum(sizes[name], least)).max()) for name in names}
    return Comparison(shares, _TOLERANCES[signature.network.dtype.itemsize], count)


def _ask(pipeline: Pipeline, name: str) -> str:
    owner = f"{name}=" * (len(pipeline.signature.inputs) > 1)
    return f"Pass a sample of your data, as --like {owner}FILE."


def _inputs(dl4j: Pipeline, like: Feeds, masked: Sequence[str]) -> Iterator[tuple[Feeds, Feeds]]:
    rng, specs = np.random.default_rng(0), dl4j.signature.placeholders
    draws: list[tuple[int, int | None, float]] = list(_DRAWS)
    if like:
        draws += [(3, None, 1.0), (min(map(len, like.values())), None, 0)]
    for rows, steps, spread in draws:
        feeds = {}
        for name, spec in specs.items():
            if not spread and name in like:
                feeds[name] = like[name][:rows]
            else:
                feeds[name] = _drawn(rng, dl4j, spec, like.get(name), rows, steps, spread or 1)
        yield feeds, {name: _mask(rng, specs[name], feeds[name]) for name in masked}


def _drawn(
    rng: np.random.Generator, dl4j: Pipeline, spec: Input, sample: Array | None, rows: int,
    steps: int | None, spread: float,
) -> Array:  # fmt: skip
    """Of the size that the network was trained on, since far larger ones saturate its layers."""
    normalizer = dl4j.source.normalizer
    if sample is None:
        shape = [rows, *(n or steps or _DRAWS[0][1] for n in spec.example[1:])]
    else:
        shape, time = [rows, *sample.shape[1:]], spec.time_axis_of(sample)
        if time is not None and steps and spec.shapes[0][spec.time_axis or 0] is None:
            shape[time] = steps
    if spec.table is not None:
        return rng.integers(spec.table, size=shape)
    x = rng.normal(0, spread, shape)
    statistics = normalizer and normalizer.statistics(dl4j.signature.inputs.index(spec.name))
    if statistics and len(statistics[0]) == shape[1]:
        middle, width = (one.reshape(-1, *[1] * (x.ndim - 2)) for one in statistics)
        x = middle + width * x
    elif normalizer and normalizer.brightest_pixel:
        x = rng.uniform(0, normalizer.brightest_pixel, shape)
    elif sample is not None and (finite := np.float64(sample[np.isfinite(sample)])).size:
        x = finite.mean() + (finite.std() or 1) * x
    return x.astype(spec.dtype)


def _mask(rng: np.random.Generator, spec: Input, x: Array) -> Array:
    """Sequences of differing lengths, padded at the end."""
    steps = x.shape[spec.time_axis_of(x) or 0]
    return (np.arange(steps) < rng.integers(1, steps + 1, (len(x), 1))).astype(spec.dtype)

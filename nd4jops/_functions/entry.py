"""The one way in, for every function and class: inputs are adopted, and the result is wrapped.

`run` answers a remembered call at once. For any other, `_answer` adopts the inputs, lines up their
labels, runs the call on what they hold, and gives the result the form that the inputs came in.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ParamSpec, TypeVar

import numpy as np

from nd4jops._backends.grouping import Grouping
from nd4jops._errors import Nd4jOpsError, name_call
from nd4jops._functions import gaps, groups, outputs, pieces, prepared, ragged
from nd4jops._functions.arguments import normalise_axes
from nd4jops._functions.prepared import Form
from nd4jops._functions.result import map_parts
from nd4jops._inputs import Input, adopt, labels, needs_gradient
from nd4jops._inputs.lists import Lists
from nd4jops._inputs.tables import NO_LABELS

_P = ParamSpec("_P")
_R = TypeVar("_R")
_PLAIN = frozenset({np.ndarray, type(None)})


def public(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """An array function. It names its errors, and enters the graph of `torch.compile` whole."""
    parameters = inspect.signature(function).parameters
    defaults = {
        name: one.default for name, one in parameters.items() if one.default is not one.empty
    }
    names, modules = tuple(parameters), sys.modules

    def entered(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        # Not within the `try`, where Dynamo could not break its graph.
        if "torch._dynamo" in modules and modules["torch"].compiler.is_dynamo_compiling():
            from nd4jops._functions.compiling import traced

            given = {names[k]: value for k, value in enumerate(arguments)}
            return traced(function, {**defaults, **given, **keywords})  # type: ignore[no-any-return]
        try:
            return function(*arguments, **keywords)
        except Nd4jOpsError as error:
            name_call(error, function.__name__)
            raise

    # Dynamo keeps a few compiled versions for each code object, which the functions must not share.
    entered.__code__ = entered.__code__.replace(co_name=function.__name__)
    return functools.wraps(function)(entered)


def run(
    form: Form, op: Any, backend: Any, inputs: tuple[Any, ...], options: tuple[Any, ...],
    is_adopted: bool = False,
) -> Any:  # fmt: skip
    """Answer a call. Of the inputs, which the form names, all but the first may be None."""
    known = prepared.find(prepared.describe(form, op.key, backend, inputs, options))
    if known is not None:
        return known[0](op, *inputs)
    if is_adopted or _PLAIN.issuperset(map(type, inputs)):
        return prepared.run_afresh(form, op, backend, inputs, options)
    return _answer(Invocation(form, op, backend, inputs, options))


@dataclass(slots=True)
class Invocation:
    """A whole call. Its inputs and options can be read by name."""

    form: Form
    op: Any
    backend: Any
    inputs: tuple[Any, ...]
    options: tuple[Any, ...]

    def __getitem__(self, name: str) -> Any:
        return (self.inputs + self.options)[self.form.places[name]]

    def replacing(self, **named: Any) -> "Invocation":
        arguments, places, count = [*self.inputs, *self.options], self.form.places, len(self.inputs)
        for name, value in named.items():
            arguments[places[name]] = value
        inputs, options = tuple(arguments[:count]), tuple(arguments[count:])
        return Invocation(self.form, self.op, self.backend, inputs, options)

    def run(self) -> Any:
        """Its inputs must be bare arrays by now."""
        return run(self.form, self.op, self.backend, self.inputs, self.options, True)


def _answer(call: Invocation) -> Any:
    form, inputs = call.form, call.inputs
    count = len(inputs) - form.outputs
    given: list[Any] = [None] * count
    labelled, has_dims, is_masked = int(type(call.backend) is Grouping), False, False
    for k in range(count):
        if inputs[k] is not None or k == 0:
            given[k] = one = adopt(inputs[k], form.inputs[k])
            is_masked |= one.is_masked
            if one.labels is not None:
                labelled, has_dims = labelled + 1, has_dims or one.labels.dims is not None
    if Lists in map(type, given):
        return ragged.run(call, given)
    if has_dims or labelled > 1:
        call = _line_up(call, given)
    wrap = _borrow(call, given)
    if has_outs := form.outputs > 0 and inputs[-1] is not None:
        outs = zip(inputs[count:], form.inputs[count:], strict=True)
        call.inputs = (*inputs[:count], *[outputs.target(*out, is_masked) for out in outs])

    result = call.run() if gaps.make_bare(call, given) else pieces.run(call, given[0])

    if has_outs:
        result = map_parts(result, lambda _, k: inputs[count + k])
    elif wrap is not None:
        result = map_parts(result, lambda part, _: wrap(part))
    if is_masked and form.masks_results:
        result = gaps.masked_like(result, call, given, has_outs)
    return _labelled(result, call, given) if has_dims and not has_outs else result


def _line_up(call: Invocation, given: list[Any]) -> Invocation:
    """Change the other inputs to go with x by position, and give the call numbers for its axes."""
    form, leader = call.form, _leader(call.form, given)
    if (x := given[leader]).labels is None:
        return call
    if is_named := (axis := labels.numbered(call["axis"], x, form.inputs[0])) is not call["axis"]:
        call = call.replacing(axis=axis)
    for k in range(leader + 1, len(given)):
        if (other := given[k]) is None or other.labels is None:
            continue
        name = form.inputs[k]
        if name.startswith("elems") and not _has_axes_of(other, x, is_named):
            labels.require_in_line(other, name, x)
        else:
            is_whole = name == "y" or name.startswith("elems")
            given[k] = labels.lined_up(other, name, x, _axes_for(name, call, x.ndim), is_whole)
    if type(call.backend) is Grouping:
        ndim = len(_axes_for("resets", call, x.ndim))
        call.backend = groups.lined_up(call.backend, x, axis, ndim)
    return call


def _leader(form: Form, given: list[Any]) -> int:
    """The input whose labels the others follow: x, or the first leaf of `elems` that has any."""
    for k, (one, name) in enumerate(zip(given, form.inputs, strict=False)):
        is_leaf = name.startswith("elems") and one is not None and one.ndim == given[0].ndim
        if is_leaf and one.labels not in (None, NO_LABELS):
            return k
    return 0


def _has_axes_of(leaf: Input, x: Input, may_broadcast: bool) -> bool:
    assert leaf.labels is not None and x.labels is not None
    if (theirs := leaf.labels.dims) is None or (ours := x.labels.dims) is None:
        return leaf.ndim == x.ndim
    return set(theirs) <= set(ours) and (may_broadcast or leaf.ndim == x.ndim)


def _axes_for(name: str, call: Invocation, ndim: int) -> Sequence[int]:
    """The axes of x that another input goes with."""
    if name == "initial":
        return sorted(set(range(ndim)).difference(normalise_axes(call["axis"], ndim)))
    if name == "resets" and "core_dims" in call.form.places:
        core = call["core_dims"]
        while isinstance(core, tuple | list) and core:
            core = core[0]
        return range(ndim - core if isinstance(core, int) else ndim)
    return range(ndim)


def _borrow(call: Invocation, given: list[Input | None]) -> Callable[[Any], Any] | None:
    """How to wrap the result, if x's library lends our kernels the memory of all the inputs.

    Otherwise its arrays go back among the inputs, for its own back end.
    """
    form, first = call.form, given[0] and given[0].lender
    if not first and not form.has_values:  # JAX would round x, and so might find another index.
        first = next((one.lender for one in given if one is not None and one.lender), None)
    if first and (call.backend is None or groups.may_borrow(call.backend)) and form.borrows:
        for k, one in enumerate(given):
            if one is not None and not _lends(one, first.wrap, call, k):
                break
        else:
            return first.wrap
    for k, one in enumerate(given):
        if one is not None and one.lender is not None:
            given[k] = replace(one, values=one.lender.array, lender=None)
    return None


def _lends(one: Input, wrap: Callable[[Any], Any], call: Invocation, place: int) -> bool:
    form = call.form
    if (lender := one.lender) is None:
        if form.inputs[place].startswith("elems"):  # The library may lack the type of its result.
            return False
        return one.table is not None or type(one.values) is np.ndarray
    is_kept = (lender.keeps_values and form.has_values) or (
        lender.keeps_running and form.is_running
    )
    if type(call.backend) is Grouping:  # The library's back end would have to sort.
        is_kept = is_kept and needs_gradient(lender.array)
    return lender.wrap is wrap and not is_kept


def _labelled(result: Any, call: Invocation, given: list[Any]) -> Any:
    """Each leaf of a user's scan has its own labels. Any other result has those of x."""
    has_leaves = call.form.inputs[0].startswith("elems")
    if not has_leaves and given[0].labels is None:
        return result
    reduced = None if call.form.is_scan else normalise_axes(call["axis"], given[0].ndim)

    def attach(part: Any, k: int) -> Any:
        source = given[k if has_leaves else 0].labels
        return part if source is None else source.attach(part, reduced)

    return map_parts(result, attach)

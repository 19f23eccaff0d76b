"""The record of a layer, a vertex or a preprocessor: its parameter blocks and its ONNX nodes."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, TypeVar

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, UnsupportedError
from nd4jops._models.network.settings import Settings
from nd4jops._models.network.shapes import Shape

if TYPE_CHECKING:
    from nd4jops._models.onnx.graph import Graph

Parameters: TypeAlias = Mapping[str, Array]


class Block(NamedTuple):
    """A stretch of the flat vector of weights, under DL4J's name and in its shape."""

    name: str
    shape: tuple[int, ...]
    order: Literal["C", "F"] = "C"

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Change(NamedTuple):
    """A DL4J release that gave a saved layer another output."""

    version: str
    what: str
    #: Whether the layer was saved before it, if the file shows that.
    is_older: bool | None
    #: Whether it shows only on negative inputs.
    needs_negatives: bool = False


class Fault(NamedTuple):
    """What the DL4J that saved a layer may have done wrong, which neither route can copy."""

    #: The release that put it right.
    version: str
    what: str
    #: What it takes to show. In a "gap", a step that counts follows one that does not.
    needs: Literal["nothing", "mask", "gap"] = "nothing"


class Mask(NamedTuple):
    """(batch, time) for a sequence, 4-D for parts of an image, and else (batch, 1)."""

    name: str
    rank: int = 2
    #: LSTMs and 1-D windows obey only a mask that a wrapper has set on them.
    is_set: bool = False


class Flow(NamedTuple):
    """A tensor, as one layer hands it to the next."""

    name: str
    rank: int
    mask: Mask | None = None

    def but(self, name: str) -> "Flow":
        return self._replace(name=name)

    def of_rank(self, *ranks: int) -> str:
        if self.rank not in ranks:
            wanted = " or ".join(map(str, ranks))
            raise UnsupportedError(f"it gets {self.rank} dimensions, and takes {wanted}")
        return self.name


class Layer:
    """A subclass reads its options in `read`. What it does not read there is refused."""

    type: str
    n_in: int | None = None
    n_out: int | None = None
    #: The activation, if DL4J applies one.
    activation_name: str | None = None
    #: The other options that decide the output, in words.
    details: Sequence[str] = ()
    #: In the order of the flat vector.
    blocks: Sequence[Block] = ()
    #: Whether a sequence may come in pieces: it acts on each step alone, or carries a state.
    streams = True
    #: If it takes or gives a sequence, where that has its steps.
    time_axis: int | None = None
    #: The axis that it joins, cuts or sums over, which in a stream must not be time.
    axis: int | None = None
    #: An embedding's number of rows.
    table: int | None = None
    #: A shape that it takes besides that of `expects`.
    other_shape: Shape | None = None
    #: DL4J transposes between two neighbours that both have this, if it differs.
    layout: Literal["NCW", "NWC", "NCHW", "NHWC"] | None = None
    #: Whether its output has no negative value: never, or if its input has none.
    sign: Literal["never negative", "kept"] | None = None
    change: Change | None = None
    fault: Fault | None = None
    #: Why it cannot be translated. Its blocks are then unknown.
    refusal: FileFormatError | UnsupportedError | None = None

    def read(self, settings: Settings) -> None:
        pass

    def expects(self, after: Shape | None) -> Shape | None:
        """Its input's shape, given what later layers ask of its output."""
        return after

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        raise NotImplementedError

    def join(self, g: "Graph", xs: Sequence[Flow], p: Parameters) -> Flow:
        """Only some vertices take several inputs."""
        if len(xs) != 1:
            raise UnsupportedError(f"it gets {len(xs)} inputs, and takes one")
        return self.emit(g, xs[0], p)

    def mask_held(self, g: "Graph", x: Flow) -> Mask | None:
        """The mask that a wrapper finds on it."""
        return x.mask

    def converted(self, p: Parameters, to_older: bool) -> Parameters | None:
        """Parameters that mean the same on the other side of its `change`, if there are any."""
        return None


_Kind = TypeVar("_Kind", bound=type[Layer])
#: By the type's name in the JSON, in any dialect.
KINDS: dict[str, type[Layer]] = {}


def kind(*names: str) -> Callable[[_Kind], _Kind]:
    def register(record: _Kind) -> _Kind:
        KINDS.update(dict.fromkeys(names, record))
        return record

    return register


def build(settings: Settings) -> Layer:
    """Any layer gives a record, since DL4J may run one that the translation refuses."""
    layer = KINDS.get(settings.type, Layer)()
    layer.type = settings.type
    try:
        if settings.type not in KINDS:
            raise UnsupportedError("this type is not translated")
        layer.read(settings)
        settings.require_all_read()
    except (FileFormatError, UnsupportedError) as refusal:
        name, layer = layer.type, Layer()
        layer.type, layer.refusal, layer.streams = name, refusal, False
        widths = settings.raw("nIn"), settings.raw("nOut")
        layer.n_in, layer.n_out = (n if type(n) is int and n > 0 else None for n in widths)
    return layer


def masked(g: "Graph", x: Flow, is_channel_last: bool = False) -> Flow:
    """With zeros where its mask has them."""
    return x if x.mask is None else x.but(g("Mul", x.name, spread_mask(g, x, is_channel_last)))


def spread_mask(g: "Graph", x: Flow, is_channel_last: bool = False) -> str:
    """Its mask, in a shape that broadcasts against it."""
    assert x.mask is not None
    if x.mask.rank == x.rank == 4:
        return x.mask.name
    if x.mask.rank != 2:
        raise UnsupportedError(f"it gets {x.rank} dimensions, and a mask of {x.mask.rank}")
    if x.rank == 3:
        return g("Unsqueeze", x.mask.name, [2 if is_channel_last else 1])
    # This fails on a mask with several columns, as DL4J does.
    return g("Reshape", x.mask.name, [0] + [1] * (x.rank - 1))


def channels_first(g: "Graph", x: str, rank: int, is_channel_last: bool = True) -> str:
    return g("Transpose", x, perm=[0, rank - 1, *range(1, rank - 1)]) if is_channel_last else x


def channels_last(g: "Graph", x: str, rank: int, is_channel_first: bool = True) -> str:
    return g("Transpose", x, perm=[0, *range(2, rank), 1]) if is_channel_first else x


def is_channel_last(settings: Settings, key: str) -> bool:
    formats = "NCHW", "NCW", "NCDHW", "NHWC", "NWC", "NDHWC"
    return settings.choice(key, *formats).endswith("C")


def time_axis(settings: Settings, key: str = "rnnDataFormat") -> int:
    return 1 if is_channel_last(settings, key) else 2


def spelled(sizes: Sequence[object]) -> str:
    return "x".join(map(str, sizes))

"""A record for each kind of layer, vertex and preprocessor. Each module registers its own."""

from nd4jops._models.network.layers import (  # noqa: F401
    convolutions,
    dense,
    normalizing,
    preprocessors,
    recurrent,
    resizing,
    vertices,
    wrappers,
)
from nd4jops._models.network.layers.base import Layer, build

__all__ = ["Layer", "build"]

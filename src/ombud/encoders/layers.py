"""What Ombud needs from a transformer, whichever way it is run."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ombud.encoders.encoder import Vectors


class Network(Protocol):
    """A loaded transformer. Several threads may run it at once."""

    def run(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> list[Vectors]:
        """Each token's vector in the middle layers, and then in the last one."""


def is_middle(layer: int, depth: int) -> bool:
    return depth / 6 <= layer < 2 * depth / 3

"""What turns a text into a vector, and how one is chosen."""

from collections.abc import Sequence
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from ombud.errors import InputError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

Vectors = NDArray[np.float32]


class Encoder(Protocol):
    """Maps texts to vectors that lie close when the texts mean much the same."""

    @property
    def name(self) -> str:
        """Identifies the weights and settings: equal names give equal vectors."""

    @property
    def width(self) -> int:
        """The length of a vector."""

    @property
    def gist(self) -> slice:
        """The columns that say what a text is about, for search. The rest say how it is put."""

    @property
    def scripts(self) -> frozenset[str]:
        """The writing systems that it can read, as `ombud.text.script` names them."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each short plain text, whatever else is in the list."""


def load_encoder(
    model: str | None = None, profile: Literal["accurate", "fast"] = "accurate"
) -> Encoder | None:
    """The default encoder, a Hugging Face repository, a local folder, or None for "none".

    A model that is not cached is downloaded now. It is loaded when something is first encoded.
    """
    if profile not in ("accurate", "fast"):
        raise InputError(f"There is no profile '{profile}'. Choose accurate or fast.")
    if model is not None and model.lower() == "none":
        return None
    from ombud.precedents.static import StaticEncoder
    from ombud.precedents.transformer import TransformerEncoder

    transformer = TransformerEncoder(model or DEFAULT_MODEL)
    return StaticEncoder(transformer) if profile == "fast" else transformer


def unit(vectors: Vectors) -> Vectors:
    """Scale along the last axis to length 1. Zero stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    scaled: Vectors = vectors / np.maximum(lengths, np.float32(1e-12))
    return scaled

"""Choosing an encoder by its name and profile."""

from typing import Literal

from ombud.encoders.encoder import DEFAULT_MODEL, Encoder
from ombud.errors import InputError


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
    from ombud.encoders.static import StaticEncoder
    from ombud.encoders.transformer import TransformerEncoder

    transformer = TransformerEncoder(model or DEFAULT_MODEL)
    return StaticEncoder(transformer) if profile == "fast" else transformer

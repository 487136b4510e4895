"""BERT and RoBERTa in NumPy, for models that come without an ONNX graph.

The usual way to run their weights needs PyTorch, which the default install leaves out.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ombud.encoders.encoder import Vectors
from ombud.encoders.layers import is_middle
from ombud.errors import OmbudError

_WORDS = "embeddings.word_embeddings.weight"
_MASKED = np.float32(-1e4)


class Bert:
    def __init__(self, path: Path, config: dict[str, Any]) -> None:
        from safetensors.numpy import load_file

        try:
            stored = load_file(path)
            # A checkpoint with a head puts the model's type before each name.
            prefix = next(name.removesuffix(_WORDS) for name in stored if name.endswith(_WORDS))
            self._depth, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        except Exception as error:  # The library's errors share no base class.
            raise OmbudError(f"{path} could not be loaded as a BERT model: {error!r}") from error
        self._weights: dict[str, Vectors] = {
            _modern(name.removeprefix(prefix)): values.astype(np.float32, copy=False)
            for name, values in stored.items()
        }
        self._epsilon = np.float32(config.get("layer_norm_eps", 1e-12))
        # RoBERTa numbers positions from after its padding token.
        self._first = 0 if config["model_type"] == "bert" else config.get("pad_token_id", 1) + 1

    def run(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> list[Vectors]:
        weights, (texts, length) = self._weights, ids.shape
        state = weights[_WORDS][ids] + weights["embeddings.token_type_embeddings.weight"][0]
        state += weights["embeddings.position_embeddings.weight"][self._first :][:length]
        state = self._normalised(state.reshape(texts * length, -1), "embeddings")
        padding = np.where(mask, np.float32(0), _MASKED)[:, None, None, :]
        kept = []
        for layer in range(self._depth):
            name = f"encoder.layer.{layer}"
            attended = self._attended(state, padding, f"{name}.attention.self")
            state = self._added(state, attended, f"{name}.attention.output")
            widened = _gelu(self._linear(state, f"{name}.intermediate.dense"))
            state = self._added(state, widened, f"{name}.output")
            if is_middle(layer, self._depth) or layer == self._depth - 1:
                kept.append(state.reshape(texts, length, -1))
        return kept

    def _attended(self, state: Vectors, padding: Vectors, name: str) -> Vectors:
        shape = (len(padding), padding.shape[-1], self._heads, -1)
        query, key, value = (
            self._linear(state, f"{name}.{part}").reshape(shape).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        attention = query @ key.swapaxes(2, 3) * np.float32(query.shape[-1] ** -0.5) + padding
        attention = np.exp(attention - attention.max(axis=-1, keepdims=True))
        mixed: Vectors = attention @ value / attention.sum(axis=-1, keepdims=True)
        return mixed.swapaxes(1, 2).reshape(state.shape)

    def _added(self, state: Vectors, change: Vectors, name: str) -> Vectors:
        return self._normalised(state + self._linear(change, f"{name}.dense"), name)

    def _linear(self, state: Vectors, name: str) -> Vectors:
        result = state @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _normalised(self, state: Vectors, name: str) -> Vectors:
        state -= state.mean(axis=1, keepdims=True)
        variance = np.einsum("ij,ij->i", state, state)[:, None] / state.shape[1]
        state /= np.sqrt(variance + self._epsilon)
        state *= self._weights[f"{name}.LayerNorm.weight"]
        state += self._weights[f"{name}.LayerNorm.bias"]
        return state


def _modern(name: str) -> str:
    return name.replace(".gamma", ".weight").replace(".beta", ".bias")


def _gelu(values: Vectors) -> Vectors:
    """By the tanh approximation, which is within 0.0005 and far quicker than the error function."""
    gate = values * values
    gate *= np.float32(0.0356774)
    gate += np.float32(0.7978846)
    gate *= values
    np.tanh(gate, out=gate)
    gate += np.float32(1)
    gate *= values
    gate *= np.float32(0.5)
    return gate

"""A sentence encoder run by ONNX Runtime."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from ombud.errors import OmbudError
from ombud.precedents.encoder import Vectors, unit
from ombud.precedents.model_files import ModelFiles
from ombud.text import script

_FORMAT = 1
"""Raise this when `plain`, `windows` or the pooling changes, so that stored vectors are redone."""
_MAX_TOKENS = 512
_BATCH_TOKENS = 512
_TOKENS_TO_READ_A_SCRIPT = 500
"""English vocabularies list the letters of many scripts, but only a multilingual one has words."""
_LAYER_OUTPUT = re.compile(
    rb"/encoder/layer\.(\d+)/output/LayerNorm/(?:Add_1|LayerNormalization)_output_0"
)


class TransformerEncoder:
    """Mean-pools the middle layers and the last one, and joins the two.

    The last layer was trained to keep the topic and little else. Who does what to whom, and
    whether it is negated, is still there in the middle ones. Weights stay in 32 bits, because
    8-bit inference makes a text's vector depend on its batch.
    """

    def __init__(self, model: str) -> None:
        folder = Path(model).expanduser()
        self._model = str(folder.resolve()) if folder.is_dir() else model
        self._files = ModelFiles.find(model)
        hidden = self._files.hidden_size()
        self.name = f"onnx{_FORMAT}-{self._files.fingerprint()}"
        self.width = 2 * hidden
        self.gist = slice(hidden, None)
        self._loaded: tuple[Any, list[str], set[str]] | None = None
        self._lock = Lock()

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return TransformerEncoder, (self._model,)

    @cached_property
    def tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        try:
            tokenizer: Any = Tokenizer.from_file(str(self._files.tokenizer))
            if hasattr(tokenizer, "compile"):
                tokenizer.padding = tokenizer.truncation = None
                return tokenizer.compile()
        except Exception as error:  # Before 1.0 it raises a bare Exception.
            raise OmbudError(f"{self._files.tokenizer} could not be read: {error}") from error
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    @cached_property
    def scripts(self) -> frozenset[str]:
        last = Counter(token[-1] for token in self.tokenizer.get_vocab() if token)
        counts: Counter[str] = Counter()
        for letter, count in last.items():
            if letter.isalpha():
                counts[script(letter)] += count
        return frozenset(name for name, n in counts.items() if n >= _TOKENS_TO_READ_A_SCRIPT)

    def encode(self, texts: Sequence[str]) -> Vectors:
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        tokens = [self.tokenizer.encode(text).ids[:_MAX_TOKENS] for text in rows]
        return self.encode_tokens(tokens)[[rows[text] for text in texts]]

    def encode_tokens(self, tokens: Sequence[list[int]]) -> Vectors:
        """A vector for each list of token ids."""
        vectors = np.zeros((len(tokens), self.width), np.float32)

        def run(rows: list[int]) -> None:
            vectors[rows] = self._run([tokens[row] for row in rows])

        batches = list(_batches(tokens))
        if len(batches) == 1:
            run(batches[0])
        elif batches:
            # A batch to each core wastes less than all the cores on each batch.
            pool = ThreadPoolExecutor(_cores())
            try:
                list(pool.map(run, batches))
            finally:
                pool.shutdown(cancel_futures=True)
        return vectors

    def _run(self, tokens: list[list[int]]) -> Vectors:
        with self._lock:
            self._loaded = self._loaded or _load(self._files.graph)
        session, outputs, inputs = self._loaded
        ids = np.zeros((len(tokens), max(1, *map(len, tokens))), np.int64)
        mask = np.zeros_like(ids)
        for row, text in enumerate(tokens):
            ids[row, : len(text)] = text
            mask[row, : len(text)] = 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        try:
            layers = session.run(outputs, {name: feed[name] for name in inputs})
            weights = mask[:, None, :].astype(np.float32)
            *middle, last = (unit((weights @ layer)[:, 0]) for layer in layers)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise OmbudError(f"{self._files.graph} does not run as an encoder: {error}") from error
        return unit(np.hstack([unit(np.sum(middle or [last], axis=0)), last]))


def _cores() -> int | None:
    # Ray and other schedulers say through this variable how many cores are this process's.
    given = os.environ.get("OMP_NUM_THREADS", "")
    if given.isdecimal() and int(given):
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def _batches(tokens: Sequence[list[int]]) -> Iterator[list[int]]:
    """Rows of much the same length, longest first, so that little goes on padding."""
    batch: list[int] = []
    for row in sorted(range(len(tokens)), key=lambda row: -len(tokens[row])):
        longest = len(tokens[batch[0]]) if batch else 0
        if batch and (longest * len(batch) >= _BATCH_TOKENS or len(tokens[row]) < 0.85 * longest):
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def _load(path: Path) -> tuple[Any, list[str], set[str]]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    graph = path.read_bytes()
    layers = {int(found[1]): found[0] for found in _LAYER_OUTPUT.finditer(graph)}
    depth = len(layers) + 1  # The last layer goes by the name of the model's output.
    middle = [name for n, name in sorted(layers.items()) if depth / 6 <= n < 2 * depth / 3]
    # Protocol buffers merge when joined, so this adds to ModelProto.graph.output by name.
    graph += _field(7, b"".join(_field(12, _field(1, name)) for name in middle))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(path.parent)
    )
    try:
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise OmbudError(f"{path} could not be loaded as an ONNX model: {error}") from error
    outputs = [*(name.decode() for name in middle), session.get_outputs()[0].name]
    return session, outputs, {node.name for node in session.get_inputs()}


def _field(number: int, payload: bytes) -> bytes:
    head, size = [number << 3 | 2], len(payload)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + payload

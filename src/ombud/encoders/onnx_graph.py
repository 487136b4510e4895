"""A transformer run by ONNX Runtime."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ombud.encoders.encoder import Vectors
from ombud.encoders.layers import is_middle
from ombud.errors import OmbudError

_LAYER_OUTPUT = re.compile(
    rb"/encoder/layer\.(\d+)/output/LayerNorm/(?:Add_1|LayerNormalization)_output_0"
)


class OnnxGraph:
    """A graph whose layers are not named in the usual way gives only its last one."""

    def __init__(self, path: Path) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        graph = path.read_bytes()
        layers = {int(found[1]): found[0] for found in _LAYER_OUTPUT.finditer(graph)}
        depth = len(layers) + 1  # The last layer goes by the name of the model's output.
        middle = [name for number, name in sorted(layers.items()) if is_middle(number, depth)]
        # Protocol buffers merge when joined, so this adds to ModelProto.graph.output by name.
        graph += _field(7, b"".join(_field(12, _field(1, name)) for name in middle))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(path.parent)
        )
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise OmbudError(f"{path} could not be loaded as an ONNX model: {error}") from error
        self._outputs = [*(name.decode() for name in middle), self._session.get_outputs()[0].name]
        self._inputs = [node.name for node in self._session.get_inputs()]

    def run(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> list[Vectors]:
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        return list(self._session.run(self._outputs, {name: feed[name] for name in self._inputs}))


def _field(number: int, payload: bytes) -> bytes:
    head, size = [number << 3 | 2], len(payload)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + payload

"""Writing a module as one ONNX file."""

import importlib.util
import json
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from flogen.errors import require
from flogen.files import atomic_path


def write_onnx(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    output_names: Sequence[str],
    path: Path,
    metadata: Mapping[str, Any],
) -> None:
    """Export `module(*inputs.values())`. Each input's first axis is the batch, which stays free.

    The examples need a batch of two or more. `metadata` is stored in the file, each value as JSON.
    """
    require(importlib.util.find_spec("onnxscript"), "Export needs the onnx extra: pip install '.[onnx]'.")
    batch = torch.export.Dim("batch")
    # The exporter reports at length on its own internals, which users can do nothing about.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(output_names),
            dynamic_shapes=tuple({0: batch} for _ in inputs),
            verbose=False,
        )
    assert program is not None
    program.model.metadata_props.update({key: json.dumps(value) for key, value in metadata.items()})
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    with atomic_path(path) as scratch:
        program.save(scratch, external_data=False)

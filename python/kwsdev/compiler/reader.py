"""From a .tflite file to a graph, or to the reason why it cannot be compiled."""

import struct
from pathlib import Path

import numpy as np

from kwsdev.compiler import flatbuffer
from kwsdev.compiler.flatbuffer import FileOperator, ModelFile
from kwsdev.compiler.graph import Graph, Layer, Tensor
from kwsdev.compiler.lowering import OPERATORS
from kwsdev.compiler.lowering.node import Node, UnfitError, activation
from kwsdev.errors import KwsdevError, some_of

MAX_FILE_BYTES = 64 << 20
MAX_MULTIPLICATIONS = 2_000_000_000
# With a dynamic batch, the converter computes the argument of RESHAPE with these. Every shape is known here.
_SHAPE_ARITHMETIC = {"SHAPE", "STRIDED_SLICE", "PACK", "CONCATENATION", "GATHER", "RESHAPE", "MUL", "REDUCE_PROD"}
_CONVERT_AGAIN = "Copy or convert the model again."


def read_model(path: Path) -> Graph:
    """Read a fully int8 model. Anything else is refused by name."""
    model = _parse(path)
    _require_int8(path, model)
    operators = {index: each for index, each in enumerate(model.operators) if not _computes_a_shape(each)}
    if unsupported := sorted({operator.name for operator in operators.values()} - OPERATORS.keys()):
        raise KwsdevError(
            f"{path} uses {some_of(unsupported)}, which the compiler does not support. "
            f"Build the model from these operators: {', '.join(sorted(OPERATORS))}."
        )
    if (len(model.inputs), len(model.outputs)) != (1, 1):
        counts = f"{len(model.inputs)} inputs and {len(model.outputs)} outputs"
        raise KwsdevError(f"{path} has {counts}. Convert a model that takes features and gives scores, one of each.")

    producers: dict[Tensor, Layer] = {}
    place, micro_fault = "its input", ""
    try:
        tensors = {model.inputs[0]: (features := activation(model.inputs[0]))}
        for index, operator in operators.items():
            place = f"{operator.name} (operator {index})"
            node = Node(operator, tensors, producers)
            with np.errstate(all="ignore"):
                producers.update((layer.output, layer) for layer in OPERATORS[operator.name](node))
            tensors.update(zip(operator.outputs, node.outputs, strict=True))
            micro_fault = micro_fault or (node.micro_fault and f"{place} {node.micro_fault}")
    except (UnfitError, ValueError, IndexError, ZeroDivisionError) as error:  # NumPy refuses impossible axes
        reason = error if isinstance(error, UnfitError) else "has operands that do not fit together"
        raise KwsdevError(
            f"{path} cannot be compiled: {place} {reason}. Change that layer, or convert again."
        ) from None
    scores = tensors.get(model.outputs[0])
    if scores is None or scores not in producers or features.data is not None:
        raise KwsdevError(f"{path} is damaged: nothing computes its output from its input. {_CONVERT_AGAIN}")
    names = tuple(sorted({operator.name for operator in model.operators}))
    if "REDUCE_PROD" in names:
        micro_fault = micro_fault or "REDUCE_PROD works out a dynamic shape, and TFLite Micro lacks that operator"
    graph = Graph(features, scores, _needed(producers, scores), names, micro_fault)
    if graph.macs > MAX_MULTIPLICATIONS:
        raise KwsdevError(
            f"{path} takes {graph.macs:,} multiplications, over the limit of {MAX_MULTIPLICATIONS:,}. Shrink it."
        )
    return graph


def _parse(path: Path) -> ModelFile:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise KwsdevError(f"{path} cannot be read: {error.strerror}. Give the path of a .tflite file.") from None
    if content[4:8] != b"TFL3":
        raise KwsdevError(f"{path} is not a TensorFlow Lite model. Give the path of a .tflite file.")
    if len(content) > MAX_FILE_BYTES:
        raise KwsdevError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB. Use a smaller model.")
    try:
        return flatbuffer.parse(content)
    except flatbuffer.TooLargeError as error:
        raise KwsdevError(f"{path} has {error}. Use a smaller model, or convert it again.") from None
    except (struct.error, LookupError, ValueError, TypeError, AttributeError, OverflowError):
        raise KwsdevError(f"{path} is damaged or cut short. {_CONVERT_AGAIN}") from None


def _require_int8(path: Path, model: ModelFile) -> None:
    places = [("its input is", model.inputs), ("its output is", model.outputs)]
    places += [(f"{each.name} works in", each.outputs) for each in model.operators if each.name in OPERATORS]
    for index, (place, tensors) in enumerate(places):
        for tensor in tensors:
            if tensor.type != "INT8" and (index < 2 or tensor.type.startswith("FLOAT")):
                raise KwsdevError(
                    f"{path} is not a fully int8 model: {place} {tensor.type.lower()}. Convert it with a "
                    "representative dataset, TFLITE_BUILTINS_INT8, and tf.int8 as the inference input and output types."
                )


def _computes_a_shape(operator: FileOperator) -> bool:
    return operator.name in _SHAPE_ARITHMETIC and all(each.type in {"INT32", "INT64"} for each in operator.outputs)


def _needed(producers: dict[Tensor, Layer], output: Tensor) -> tuple[Layer, ...]:
    wanted = {output}
    for layer in reversed(producers.values()):
        if layer.output in wanted:
            wanted.update(layer.inputs)
    return tuple(layer for layer in producers.values() if layer.output in wanted)

"""The precision of an ONNX file, judged by its weights, since an f16 or int8 model often takes f32 input.

The file is skimmed in place. The `onnx` package would copy every weight, and add to a run's `load_ms` and memory.
"""

import math
import mmap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# Field numbers and element types, from onnx.proto.
_MODEL_GRAPH = 7
_GRAPH_NODE, _GRAPH_INITIALIZER, _GRAPH_INPUT = 1, 5, 11
_NODE_INPUT, _NODE_OUTPUT, _NODE_NAME, _NODE_OPERATOR, _NODE_ATTRIBUTE = 1, 2, 3, 4, 5
_ATTRIBUTE_NAME, _ATTRIBUTE_INTEGER, _ATTRIBUTE_TENSOR, _ATTRIBUTE_GRAPH = 1, 3, 5, 6
_TENSOR_SIZE, _TENSOR_TYPE, _TENSOR_NAME = 1, 2, 8
_INPUT_ELEMENT_TYPE = (2, 1, 1)  # type.tensor_type.elem_type
_FLOATS = {1: "f32", 10: "f16", 11: "f64", 16: "bf16"}
_NARROW = {17: "f8", 18: "f8", 19: "f8", 20: "f8", 21: "int4", 22: "int4"}
_INT8_OPERATORS = (
    b"QuantizeLinear",
    b"DequantizeLinear",
    b"DynamicQuantize",
    b"QLinear",
    b"ConvInteger",
    b"MatMulInteger",
)

Span = tuple[int, int]  # where a field's bytes start and end


def onnx_precision(path: Path) -> str:
    """Such as `f32`, `f16` or `int8`; `unknown` for a file that isn't ONNX."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        try:
            return _Skimmer(content).precision()
        except (IndexError, KeyError, ValueError):
            return "unknown"


class Node(NamedTuple):
    """Of its inputs and outputs, only the first. Each field is empty where the node has none."""

    input: str
    output: str
    name: str
    operator: str


def onnx_nodes(path: Path) -> list[Node]:
    """Those of the main graph; none for a file that isn't ONNX."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        try:
            return _Skimmer(content).nodes()
        except (IndexError, KeyError, ValueError):
            return []


class _Skimmer:
    def __init__(self, content: mmap.mmap) -> None:
        self._content = content
        self._weights: dict[bytes, tuple[int, int]] = {}  # by name: element type and number of elements
        self._casts: dict[bytes, int] = {}  # by name: the type that a value is cast to
        self._operators: set[bytes] = set()

    def precision(self) -> str:
        graph = self._fields((0, len(self._content)))[_MODEL_GRAPH][0]
        self._read_graph(graph)
        elements: Counter[int] = Counter()
        for name, (element_type, count) in self._weights.items():
            elements[self._casts.get(name, element_type)] += count
        commonest = [element_type for element_type, _ in elements.most_common()]
        if commonest and commonest[0] in _NARROW:
            return _NARROW[commonest[0]]
        if any(operator.startswith(_INT8_OPERATORS) for operator in self._operators):
            return "int8"
        types = [*commonest, *map(self._input_type, self._fields(graph).get(_GRAPH_INPUT, []))]
        return next((_FLOATS[element_type] for element_type in types if element_type in _FLOATS), "f32")

    def nodes(self) -> list[Node]:
        graph = self._fields(self._fields((0, len(self._content)))[_MODEL_GRAPH][0])
        wanted = (_NODE_INPUT, _NODE_OUTPUT, _NODE_NAME, _NODE_OPERATOR)
        return [
            Node(*(self._text(node.get(field, [(0, 0)])[0]).decode() for field in wanted))
            for node in map(self._fields, graph.get(_GRAPH_NODE, []))
        ]

    def _read_graph(self, span: Span) -> None:
        graph = self._fields(span)
        for tensor in map(self._fields, graph.get(_GRAPH_INITIALIZER, [])):
            self._add_weight(self._text(tensor[_TENSOR_NAME][0]), tensor)
        for node in map(self._fields, graph.get(_GRAPH_NODE, [])):
            self._operators.add(operator := self._text(node[_NODE_OPERATOR][0]))
            if operator not in (b"Constant", b"Cast", b"If", b"Loop", b"Scan"):
                continue
            for attribute in map(self._fields, node.get(_NODE_ATTRIBUTE, [])):
                if _ATTRIBUTE_GRAPH in attribute:
                    self._read_graph(attribute[_ATTRIBUTE_GRAPH][0])
                elif _ATTRIBUTE_TENSOR in attribute:
                    self._add_weight(self._text(node[_NODE_OUTPUT][0]), self._fields(attribute[_ATTRIBUTE_TENSOR][0]))
                elif self._text(attribute[_ATTRIBUTE_NAME][0]) == b"to":
                    self._casts[self._text(node[_NODE_INPUT][0])] = self._number(attribute[_ATTRIBUTE_INTEGER][0][0])[0]

    def _add_weight(self, name: bytes, tensor: dict[int, list[Span]]) -> None:
        count = math.prod(size for span in tensor.get(_TENSOR_SIZE, []) for size in self._numbers(span))
        self._weights[name] = (self._number(tensor[_TENSOR_TYPE][0][0])[0], count)

    def _input_type(self, span: Span) -> int:
        for field in _INPUT_ELEMENT_TYPE:
            span = self._fields(span)[field][0]
        return self._number(span[0])[0]

    def _fields(self, span: Span) -> dict[int, list[Span]]:
        """A protobuf message's fields, by number."""
        at, end = span
        fields: dict[int, list[Span]] = {}
        while at < end:
            tag, start = self._number(at)
            if tag & 7 == 0:
                at = self._number(start)[1]
            elif tag & 7 == 2:
                length, start = self._number(start)
                at = start + length
            else:
                at = start + {1: 8, 5: 4}[tag & 7]
            fields.setdefault(tag >> 3, []).append((start, at))
        return fields

    def _number(self, at: int) -> tuple[int, int]:
        """A varint, and where it ends."""
        value = 0
        for place in range(10):
            byte = self._content[at + place]
            value |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                return value, at + place + 1
        raise ValueError("not a varint")

    def _numbers(self, span: Span) -> Iterator[int]:
        at, end = span
        while at < end:
            value, at = self._number(at)
            yield value

    def _text(self, span: Span) -> bytes:
        return self._content[span[0] : span[1]]

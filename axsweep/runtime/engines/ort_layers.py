"""Read the trace that ONNX Runtime's profiler writes."""

import json
from collections import defaultdict
from pathlib import Path

from axsweep.records.outcome import Layer
from axsweep.runtime.engines.onnx_precision import Node, onnx_nodes

_REWRITTEN = "_nchwc"
_MOST_FUSED = 4


def layers_in(trace: Path, left_out: int, model: Path) -> list[Layer]:
    """Each node's mean time per run, over all but the first `left_out` runs."""
    events = json.loads(trace.read_bytes())
    starts_us = [event["ts"] for event in events if event["name"] == "model_run"][left_out:]
    totals_us: dict[tuple[str, str], float] = defaultdict(float)
    for event in events:
        if event["name"].endswith("_kernel_time") and event["ts"] >= starts_us[0]:
            totals_us[event["name"].removesuffix("_kernel_time"), event["args"]["op_name"]] += event["dur"]
    producers = {node.output: node for node in onnx_nodes(model)}
    return [
        Layer(_own_name(name, operator, producers), operator, total_us / 1000 / len(starts_us))
        for (name, operator), total_us in totals_us.items()
    ]


def _own_name(name: str, operator: str, producers: dict[str, Node]) -> str:
    """A node that is rewritten for the CPU gets the name of its last output, after those that were fused into it."""
    node = producers.get(name.removesuffix(_REWRITTEN)) if name.endswith(_REWRITTEN) else None
    for _ in range(_MOST_FUSED):
        if node and node.operator == operator:
            return node.name or node.output
        node = node and producers.get(node.input)
    return name

"""Sweep, store and gate video inference benchmarks."""

import os

__version__ = "0.1.0"

# ONNX Runtime reads this when it is imported, which a recipe may do before any engine of ours does.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

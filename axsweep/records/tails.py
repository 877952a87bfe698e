"""Whether a 99th percentile rests on enough frames."""

from typing import Any

LEAST_FOR_P99 = 100  # with fewer, the slowest 1% is less than one frame
# For each 99th percentile, the metric that counts its samples.
SAMPLE_COUNTS = {"loaded_p99_ms": "frames", "latency_p99_ms": "latency_count", "live_p99_ms": "live_frames"}


def too_few(frames: Any) -> bool:
    """False if the count is unknown, as for an imported table."""
    return isinstance(frames, (int, float)) and frames < LEAST_FOR_P99

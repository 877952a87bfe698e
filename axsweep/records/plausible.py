"""Which numbers can be measurements. Others, such as an fps of -1 or 1e308, are placeholders or damage."""

from axsweep.records.metrics import CATALOGUE

LARGEST = 1e15
SMALLEST = 1e-100  # but for 0; a ratio to anything smaller may overflow
_LARGEST_UNNAMED = 1e100  # a number that the catalogue doesn't name may be a time in nanoseconds
_MAY_BE_NEGATIVE = ("fps_drift_pct", "temperature_c")


def is_plausible(metric: str, value: float) -> bool:
    """`metric` may also be the key of a stage's figure, such as per_operator.nms.mean_ms."""
    named = metric in CATALOGUE or metric.startswith("per_operator.")
    if value < 0 and named and metric not in _MAY_BE_NEGATIVE:
        return False
    return value == 0 or SMALLEST <= abs(value) <= (LARGEST if named else _LARGEST_UNNAMED)

"""The metric catalogue. A name keeps its unit, good direction and meaning for ever."""

from typing import Literal, NamedTuple

Better = Literal["higher", "lower"] | None
LARGEST = 1e15  # that can be a measurement
SMALLEST = 1e-100  # but for 0; a ratio to anything smaller may overflow
_LARGEST_UNNAMED = 1e100  # a number that the catalogue doesn't name may be a time in nanoseconds
_MAY_BE_NEGATIVE = ("fps_drift_pct", "temperature_c")


class Metric(NamedTuple):
    name: str
    unit: str
    better: Better
    definition: str


_SERIAL = "serial end-to-end latency on the first frame"
_SUMMED = "per frame, summed over concurrent workers, in the profiled pass"
_ANSWER_TIME = "the time from a frame being due to a result for it or for a later frame of its camera"

_METRICS = [
    Metric("fps", "fps", "higher", "Frames finished per second in the throughput pass, decoding included"),
    Metric("frames", "frames", None, "Frames finished in the throughput pass"),
    Metric("seconds", "s", None, "Length of the throughput pass"),
    Metric("in_flight", "frames", None, "The window of the throughput pass"),
    Metric("fps_drift_pct", "%", None, "Change in fps from the first half of the throughput pass to the second"),
    Metric("fps_interval_pct", "%", "lower", "Half-width of the 95% interval of fps within the throughput pass"),
    Metric("loaded_p50_ms", "ms", "lower", "Median time from entering the window to being yielded"),
    Metric("loaded_p99_ms", "ms", "lower", "99th percentile of the time from entering the window to being yielded"),
    Metric("latency_count", "frames", None, f"Number of samples of {_SERIAL}"),
    Metric("latency_min_ms", "ms", "lower", f"Least {_SERIAL}"),
    Metric("latency_mean_ms", "ms", "lower", f"Mean {_SERIAL}"),
    Metric("latency_p50_ms", "ms", "lower", f"Median {_SERIAL}"),
    Metric("latency_p95_ms", "ms", "lower", f"95th percentile of {_SERIAL}"),
    Metric("latency_p99_ms", "ms", "lower", f"99th percentile of {_SERIAL}"),
    Metric("latency_p99_9_ms", "ms", "lower", f"99.9th percentile of {_SERIAL}"),
    Metric("latency_max_ms", "ms", "lower", f"Greatest {_SERIAL}"),
    Metric("latency_stddev_ms", "ms", "lower", f"Sample standard deviation of {_SERIAL}"),
    Metric("latency_jitter_ms", "ms", "lower", f"Greatest less least {_SERIAL}"),
    Metric(
        "latency_p50_interval_pct",
        "%",
        "lower",
        "Half-width of the 95% interval of latency_p50_ms within the latency pass",
    ),
    Metric("device_fps", "fps", "higher", "Inferences per second of the device step alone, at the same window"),
    Metric("device_frames", "frames", None, "Inferences in the device pass"),
    Metric("device_seconds", "s", None, "Length of the device pass"),
    Metric("device_in_flight", "frames", None, "The window of the device pass"),
    Metric(
        "device_fps_interval_pct", "%", "lower", "Half-width of the 95% interval of device_fps within the device pass"
    ),
    Metric("queue_mean", "frames", None, "Mean depth of the decode queue in the throughput pass"),
    Metric("queue_min", "frames", None, "Least depth of the decode queue in the throughput pass"),
    Metric("queue_max", "frames", None, "Greatest depth of the decode queue in the throughput pass"),
    Metric("queue_capacity", "frames", None, "Size of the decode queue"),
    Metric("source_loops", "loops", None, "Times that the clip started again in the throughput pass"),
    Metric("cpu_pct", "%", None, "CPU use of the process in the throughput pass, as a share of the usable cores"),
    Metric("cpu_cores", "cores", None, "CPU time of the process per second of the throughput pass"),
    Metric("cpu_count", "cores", None, "Cores that the process could use"),
    Metric("peak_mem_mb", "MiB", "lower", "Peak resident memory in the throughput pass"),
    Metric("host_cores_used", "cores", None, "Host cores kept busy"),
    Metric("host_cores_available", "cores", None, "Host cores usable under the affinity and any quota"),
    Metric("profiled_fps", "fps", "higher", "Frames finished per second in the profiled pass"),
    Metric("window", "frames", None, "The window of the profiled pass"),
    Metric("live_p50_ms", "ms", "lower", f"Median, over all cameras, of {_ANSWER_TIME}"),
    Metric("live_p99_ms", "ms", "lower", f"The worst camera's 99th percentile of {_ANSWER_TIME}"),
    Metric("dropped_pct", "%", "lower", "Share of the worst camera's frames that were dropped in the live pass"),
    Metric("live_frames", "frames", None, "Frames of each camera that the live pass counted, dropped ones included"),
    Metric("live_rate", "fps", None, "Frames that each camera played per second in the live pass"),
    Metric("live_fps", "fps", "higher", "Frames finished per second in the live pass, over all cameras"),
    Metric("live_pace_ms", "ms", "lower", "Median time by which a camera was late in starting to decode a frame"),
    Metric("live_decode_ms", "ms", "lower", "Mean wall time of decoding a frame in the live pass"),
    Metric("live_cpu_cores", "cores", None, "CPU time of the process per second of the live pass"),
    Metric("live_peak_mem_mb", "MiB", "lower", "Peak resident memory in the live pass"),
    # These rest on the split between host and device, which changed its meaning in schema 2.
    Metric("device_ms", "ms", "lower", f"Wall time of the device step {_SUMMED}"),
    Metric("host_ms", "ms", "lower", f"Wall time of the host steps {_SUMMED}"),
    Metric("device_occupancy_pct", "%", None, "Share of the window that is in the device step"),
    Metric("busy_cores", "frames", None, "Mean number of frames in the device step: profiled_fps * device_ms"),
    Metric("in_flight_depth", "frames", None, "Mean frames in any step: profiled_fps * (device_ms + host_ms)"),
    Metric("serial_device_ms", "ms", "lower", "The device's part of one frame's serial latency"),
    Metric("serial_host_ms", "ms", "lower", "The host's part of one frame's serial latency"),
    Metric("serial_device_occupancy_pct", "%", None, "Share of the window in the device step, from serial_device_ms"),
    Metric("serial_busy_cores", "frames", None, "Frames in the device step, from serial_device_ms"),
    Metric("serial_in_flight_depth", "frames", None, "Frames in any step, from serial latency"),
    # The vendor's documents disagree on the divisor (the window, or the chip's cores), so its figure stays apart.
    Metric("voyager_occupancy_pct", "%", None, "Device occupancy as the Voyager SDK reports it"),
    Metric("serial_voyager_occupancy_pct", "%", None, "The Voyager SDK's device occupancy, from serial_device_ms"),
    # Readings: taken around the benchmark, so under no schema version.
    Metric("load_ms", "ms", "lower", "Time to load the model and build the optimized pipeline"),
    Metric("calibration_ms", "ms", "lower", "Time of a small fixed load on the host, next to the run"),
    Metric("handoff_us", "us", "lower", "Time to read 400 kB that another CPU wrote, next to the throughput pass"),
    Metric("other_cpu_cores", "cores", "lower", "CPU time that other processes took, per second of the run"),
    Metric("steal_pct", "%", "lower", "Share of the host's CPU time that the hypervisor withheld during the run"),
    Metric("throttled_pct", "%", "lower", "Share of CPU quota periods in which the run was throttled"),
    Metric("clock_mhz", "MHz", None, "Mean CPU clock at the end of the run"),
    Metric("temperature_c", "C", "lower", "The hottest sensor at the end of the run"),
    Metric("power_w", "W", "lower", "Mean power of the host's sensors in the throughput pass"),
    Metric("energy_j_per_frame", "J", "lower", "Energy per frame in the throughput pass: power_w / fps"),
    Metric("agreement_pct", "%", "higher", "Share of the reference's answers that the run reproduces"),
]

CATALOGUE = {metric.name: metric for metric in _METRICS}


def is_plausible(metric: str, value: float) -> bool:
    """False for a placeholder or damage, such as an fps of -1. `metric` may also be as in per_operator.nms.mean_ms."""
    if SMALLEST <= value <= LARGEST:  # as nearly all are
        return True
    named = metric in CATALOGUE or metric.startswith("per_operator.")
    if value < 0 and named and metric not in _MAY_BE_NEGATIVE:
        return False
    return value == 0 or SMALLEST <= abs(value) <= (LARGEST if named else _LARGEST_UNNAMED)

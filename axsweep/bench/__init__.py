"""Measure a pipeline: latency, throughput, where the time goes, and the device step alone."""

from axsweep.bench.measure import benchmark_pipeline, refuse_if_debug_logging
from axsweep.bench.result import BenchmarkRefused, BenchmarkResult
from axsweep.bench.statistics import latency_stats
from axsweep.bench.text import format_benchmark

__all__ = [
    "BenchmarkRefused",
    "BenchmarkResult",
    "benchmark_pipeline",
    "format_benchmark",
    "latency_stats",
    "refuse_if_debug_logging",
]

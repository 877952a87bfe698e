"""Pipelines: `op` builds them, `scheduler` sets how they stream, and `profiler` times their steps."""

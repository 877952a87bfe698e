"""Realistic run records, for any test that needs a history. The benchmarks fill theirs with the same."""

from benchmarks.example_runs import make_result, make_run, night

__all__ = ["make_result", "make_run", "night"]

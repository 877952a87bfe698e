"""Realistic run records, for any test that needs a history. The benchmarks fill theirs with the same."""

from benchmarks.example_runs import make_result, make_run, night

__all__ = ["make_result", "make_run", "night"]


def mark_matching(history, filters, mark):
    history.mark_runs(marks := dict.fromkeys(history.run_ids(filters), mark))
    return len(marks)

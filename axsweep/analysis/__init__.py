"""Intervals, change detection, the gate and bottlenecks: plain values in and out, with no I/O."""

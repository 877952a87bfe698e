"""One run in one process: a point as JSON in, an outcome as JSON out. Valid Python 3.10."""

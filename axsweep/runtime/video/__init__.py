"""Decoding: a file becomes frames, which a source queues for a stream."""

"""A point's input files."""

"""The machine that measures: its identity, its lock, and evidence of its fitness."""

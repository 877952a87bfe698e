"""A sweep: its plan, the checks on its inputs, the one run loop, and the strategies that feed it."""

"""The gate: baselines, one decision, and its explanation."""

"""Questions to a history: this reads it, and hands plain values to `analysis`."""

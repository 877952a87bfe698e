"""Studies: each chooses its next runs from the results so far, and makes them on the one run loop."""

"""What is read beside a run."""

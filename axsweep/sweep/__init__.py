"""From overrides to stored runs: composition, the plan, launchers and the runner."""

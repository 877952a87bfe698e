"""The use cases, one function for each command. `axsweep/__init__.py` publishes them, and `cli` calls them."""

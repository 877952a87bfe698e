"""The plain values that every other part shares. Standard library only, and valid Python 3.10."""

"""Hydra: overrides and files in, typed points out."""

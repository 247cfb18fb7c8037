"""Turns any accepted file or DataFrame into one validated, immutable value."""

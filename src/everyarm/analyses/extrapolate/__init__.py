"""Survival beyond the data, for an economic model."""

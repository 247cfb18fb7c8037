"""Digitised survival curves, with their numbers at risk and total events."""

"""Comparisons between studies whose patients differ: MAIC, STC and ML-NMR."""

"""Adjusted comparisons among the sources, joined so that no patient is counted twice."""

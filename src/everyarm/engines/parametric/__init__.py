"""Parametric survival curves, fitted to one arm by maximum likelihood."""

"""Bayesian models as short descriptions, and the one sampler that fits them all."""

"""The certainty of each comparison, in the six domains of CINeMA (Nikolakopoulou et al. 2020)."""

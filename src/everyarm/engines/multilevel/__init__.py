"""Regressions on patients' covariates, fitted to arms of which some have only totals and a spread of covariates.

Each arm has a *line*: its level and its slopes, on the link's scale. Arrays of lines are (draws, arms, 1 + covariates).
"""

"""A trial's result in another population: by weighting its patients, or by averaging a model's predictions.

Each estimate comes with every patient's *influence*: its slope against the log of that patient's weight. The sum of
their squares is its variance.
"""

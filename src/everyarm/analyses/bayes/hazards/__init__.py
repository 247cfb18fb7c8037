"""`bayes` for patients' times, with hazard ratios that can change."""

"""What readers call the models' parameters."""

PARAMETERS = {
    "effect": "Effect",
    "tau": "τ",
    "tau2": "τ²",
    "departure_sd": "SD of the change in a log hazard ratio",
    "slope": "Slope",
    "baseline": "Mean baseline",
    "baseline_sd": "SD of the baselines",
    "baseline_slope": "Slope on the baseline",
    "single_arm_sd": "SD between single-arm studies",
    "commensurate_sd": "SD of the bias",
    "bias": "Bias of the single-arm studies",
    "mean": "Mean outcome",
    "sd": "SD between trials' arms",
    "contrast": "Effect",
    "alpha": "α",
    "cut": "Cut point",
    "gap": "Gap below the cut point",
    "class_sd": "SD within a class",
    "deviation": "Departure from the class's mean",
    "dose_slope": "Slope on the dose",
    "emax": "Emax",
    "ed50": "ED50",
    "knot": "Effect at a knot",
    "undosed": "Effect against dose 0",
}


def parameter_in_words(name: str) -> str:
    stem, _, of = name.removesuffix("]").partition("[") if "[" in name else (name, "", "")
    words = PARAMETERS.get(stem, stem.replace("_", " ").capitalize())
    return f"{words} ({of})" if of else words

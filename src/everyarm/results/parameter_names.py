"""What readers call the models' parameters."""

PARAMETERS = {
    "effect": "Effect",
    "tau": "τ",
    "tau2": "τ²",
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
}


def parameter_in_words(name: str) -> str:
    stem, _, of = name.removesuffix("]").partition("[") if "[" in name else (name, "", "")
    words = PARAMETERS.get(stem, stem.replace("_", " ").capitalize())
    return f"{words} ({of})" if of else words

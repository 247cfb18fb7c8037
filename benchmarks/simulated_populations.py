"""Simulated studies whose patients differ, with known effects. Run it to write the bundled examples again."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

COVARIATES = ["age", "burden", "male"]
MODIFIERS = ["age", "male"]
KINDS = {
    "OR": "binary",
    "RR": "binary",
    "RD": "binary",
    "MD": "continuous",
    "IRR": "count",
    "HR": "time",
    "RMST": "time",
}
EFFECTS = {"A": -0.7, "B": -0.4, "C": 0.0}


def covariates(rng, size, shift):
    """`shift` moves each by about so many SDs. They are correlated, and one is skewed."""
    scores = np.sqrt(0.8) * rng.standard_normal((size, 3)) + np.sqrt(0.2) * rng.standard_normal((size, 1)) + shift
    return pd.DataFrame(
        {"age": 58 + 9 * scores[:, 0], "burden": 4 * np.exp(0.3 * scores[:, 1]), "male": 1 * (scores[:, 2] > 0)}
    )


def arm(rng, size, shift, treatment, kind):
    rows = covariates(rng, size, shift)
    age, burden, male = (rows.age - 58) / 9, (rows.burden - 4) / 1.3, rows.male - 0.5
    predictor = 0.3 * age + 0.25 * burden + 0.3 * male + EFFECTS[treatment]
    predictor += (0.3 * age + 0.3 * male) * (treatment != "C")
    if kind == "binary":
        return rows.assign(response=rng.binomial(1, expit(predictor)))
    if kind == "continuous":
        return rows.assign(y=10 + 3 * predictor + rng.normal(0, 3, size))
    if kind == "count":
        exposure = rng.uniform(0.5, 1.5, size)
        return rows.assign(
            count=rng.poisson(exposure * np.exp(predictor) * rng.gamma(3, 1 / 3, size)), exposure=exposure
        )
    time, seen = 15 * (rng.exponential(size=size) / np.exp(predictor)) ** (1 / 1.2), rng.uniform(15, 45, size)
    return rows.assign(time=np.minimum(time, seen), event=1 * (time < seen))


def study(rng, name, treatments, size, shift, kind):
    arms = [arm(rng, size, shift, one, kind).assign(study=name, treatment=one) for one in treatments]
    return pd.concat(arms, ignore_index=True)


def summaries(patients):
    """As a journal would give them."""
    rows = []
    for (name, treatment), own in patients.groupby(["study", "treatment"]):
        row = {"study": name, "treatment": treatment, "n": len(own), "male_mean": own.male.mean()}
        for covariate in "age", "burden":
            row |= {f"{covariate}_mean": own[covariate].mean(), f"{covariate}_sd": own[covariate].std()}
        if "response" in own:
            row["events"] = own.response.sum()
        if "y" in own:
            row |= {"mean": own.y.mean(), "sd": own.y.std()}
        if "count" in own:
            row |= {"events": own["count"].sum(), "exposure": own.exposure.sum()}
        rows.append(row)
    return pd.DataFrame(rows)


def tables(rng, kind, is_anchored, size, shift, published_size=300):
    """The arguments of `adjust`, for A against B. The sizes are those of an arm."""
    common = "C" if is_anchored else ""
    patients = study(rng, "Ours", "A" + common, size, 0, kind)
    published = study(rng, "Theirs", "B" + common, published_size, shift, kind)
    return (
        patients,
        summaries(published),
        published[["study", "treatment", "time", "event"]] if kind == "time" else None,
    )


def example():
    """The new drug does nothing. Its study's patients are younger and fitter, and less frail, which no one recorded."""
    rng = np.random.default_rng(2028)

    def treated(size, shift):
        age, fitness, lines, frailty = (rng.standard_normal((size, 4)) + shift * np.array([1, 1.1, 0.8, 1.4])).T
        rows = pd.DataFrame(
            {"age": np.round(59 + 9 * age), "ecog1": 1 * (fitness > 0.2), "refractory": 1 * (lines > 0.4)}
        )
        log_odds = 0.4 - 0.04 * (rows.age - 59) - 0.7 * rows.ecog1 - 0.9 * rows.refractory - 0.9 * frailty
        return rows.assign(response=rng.binomial(1, expit(log_odds))).astype(int)

    patients, others = treated(220, 0), treated(310, 0.5)
    patients.insert(0, "treatment", "New drug")
    patients.insert(0, "study", "Simulated single arm")
    published = {"study": "Simulated cohort", "treatment": "Standard care", "n": 310, "events": others.response.sum()}
    published |= {"age_mean": others.age.mean().round(1), "age_sd": round(others.age.std(), 1)}
    published |= {f"{name}_pct": round(100 * others[name].mean(), 1) for name in ("ecog1", "refractory")}
    return patients, pd.DataFrame([published])


if __name__ == "__main__":
    folder = Path(__file__).parents[1] / "src/everyarm/readers/examples"
    for name, table in zip(("patients", "summaries"), example()):
        table.to_csv(folder / f"simulated-{name}.csv", index=False)

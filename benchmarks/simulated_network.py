"""Networks of simulated trials whose patients differ. Run it to make the examples simulated-network-* again."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

COVARIATES = ["age", "severe"]
DESIGNS = (("Placebo", "Drug A"), ("Placebo", "Drug A"), ("Placebo", "Drug B"), ("Placebo", "Drug B", "Drug C"))


@dataclass(frozen=True)
class World:
    """Both covariates predict the outcome, and change the effect of every drug alike."""

    is_binary: bool = True
    designs: tuple[tuple[str, ...], ...] = DESIGNS
    with_patients: int = 2  # the first trials
    shift: float = 0.5  # of the other trials' patients, in SDs
    tau: float = 0.0
    arm: int = 120
    baseline: float = -0.8
    effects: dict[str, float] = field(default_factory=lambda: {"Drug A": 0.9, "Drug B": 1.2, "Drug C": 0.6})

    def covariates(self, trial: int, count: int, rng: np.random.Generator) -> pd.DataFrame:
        shift = self.shift * (trial >= self.with_patients)
        first, second = rng.multivariate_normal([shift, shift], [[1, 0.3], [0.3, 1]], count).T
        return pd.DataFrame({"age": (55 + 10 * first).round(), "severe": 1 * (second > 0.4)})

    def expected(self, patients: pd.DataFrame, treatment: str, level: float) -> np.ndarray:
        age, severe = (patients["age"].to_numpy() - 55) / 10, patients["severe"].to_numpy()
        predictor = level + 0.4 * age + 0.5 * severe
        if treatment != "Placebo":
            predictor += self.effects[treatment] - 0.5 * age - 0.3 * severe
        return expit(predictor) if self.is_binary else predictor

    def trials(self, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
        """Every patient, and each trial's baseline."""
        arms, levels = [], rng.normal(self.baseline, 0.3, len(self.designs))
        for trial, design in enumerate(self.designs):
            deviations = rng.normal(0, self.tau / np.sqrt(2), len(design) + 1)
            for treatment, deviation in zip(design, deviations[1:] - deviations[0]):
                patients = self.covariates(trial, self.arm, rng)
                mean = self.expected(patients, treatment, levels[trial] + deviation * (treatment != "Placebo"))
                outcome = {"response": rng.binomial(1, mean)} if self.is_binary else {"y": rng.normal(mean, 1.5)}
                arms.append(patients.assign(study=f"Trial {trial + 1}", treatment=treatment, **outcome))
        everyone = pd.concat(arms, ignore_index=True)
        return everyone[["study", "treatment", *COVARIATES, *outcome]], levels

    def tables(self, everyone: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The patients of the first trials, and what the others would publish."""
        is_held = everyone["study"].isin([f"Trial {trial + 1}" for trial in range(self.with_patients)])
        results = {"events": ("response", "sum")} if self.is_binary else {"mean": ("y", "mean"), "sd": ("y", "std")}
        described = {"age_mean": ("age", "mean"), "age_sd": ("age", "std"), "severe_mean": ("severe", "mean")}
        arms = everyone[~is_held].groupby(["study", "treatment"], sort=False)
        return everyone[is_held], arms.agg(n=("age", "size"), **described, **results).round(3).reset_index()

    def truth(self, trial: int, level: float) -> dict[str, float]:
        """Each drug's marginal log odds ratio or mean difference, in the population from which a trial is drawn."""
        patients = self.covariates(trial, 40_000, np.random.default_rng(0))
        means = {name: self.expected(patients, name, level).mean() for name in ("Placebo", *self.effects)}
        scaled = {name: logit(mean) if self.is_binary else mean for name, mean in means.items()}
        return {name: scaled[name] - scaled["Placebo"] for name in self.effects}


if __name__ == "__main__":
    world, folder = World(arm=80), Path(__file__).parents[1] / "src/everyarm/readers/examples"
    for name, table in zip(("patients", "summaries"), world.tables(world.trials(np.random.default_rng(2020))[0])):
        table.to_csv(folder / f"simulated-network-{name}.csv", index=False)

"""Simulated networks for the benchmarks."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit


def structured(table):
    """The same arms, with their treatments in fives: as doses of one agent, and as the sums of two components."""
    number = table.treatment.str[1:].replace("ontrol", "0").astype(int)
    agent, dose = "A" + ((number + 4) // 5).astype(str), np.where(number, 2 ** (number % 5), 0)
    joined = (agent + " + B" + (number % 5).astype(str)).where(number > 0, "Control")
    return table.assign(treatment=joined, agent=agent, dose=dose)


def rated(table):
    """The same studies, with invented ratings."""
    level = 1 + table.study.str[1:].astype(int) % 3
    return table.assign(rob=level, indirectness=4 - level)


def as_printed(table):
    """The same arms as papers give them, so that most need a conversion.

    One trial in five is of clusters. Events have missing patients; and a mean is a median, or has an SE, or has no SD.
    """
    number = table.study.str[1:].astype(int)
    table = table.assign(cluster_size=np.where(number % 5 == 4, 3, np.nan), icc=np.where(number % 5 == 4, 0.05, np.nan))
    if "events" in table:
        return table.assign(missing=table.n * (1 + table.index % 4) // 20)
    mean, sd, style = table["mean"], table["sd"], number % 4
    quartiles = {"q1": mean - 0.67 * sd, "median": mean, "q3": mean + 0.67 * sd}
    return table.assign(
        mean=mean.mask(style == 1),
        sd=sd.where(style == 0),
        se=(sd / table.n**0.5).where(style == 2),
        **{name: values.where(style == 1) for name, values in quartiles.items()},
    )


def network(
    seed, studies, treatments, *, kind="binary", risk=0.3, arms=None, star=False, single_arm=0, size=(50, 400), tau=0.3
):
    """Connected, with three arms in one study of five unless `arms` says otherwise."""
    rng, designs = np.random.default_rng([seed, studies, treatments]), []
    for study in range(studies):
        if star or (study < treatments - 1 and not arms):
            designs.append([0, 1 + study % (treatments - 1)])
        else:
            designs.append(rng.choice(treatments, min(arms or 2 + (study % 5 == 0), treatments), replace=False))
    designs += [[study % treatments] for study in range(single_arm)]
    study, treatment = np.repeat(np.arange(len(designs)), list(map(len, designs))), np.concatenate(designs)
    eta = (
        rng.normal(0, 0.5, len(designs))[study]
        + rng.normal(0, 0.4, treatments)[treatment]
        + rng.normal(0, tau / 2**0.5, len(study))
    )
    n = rng.integers(*size, len(designs))[study]
    table = pd.DataFrame(
        {"study": [f"S{i}" for i in study], "treatment": [f"T{t}" if t else "Control" for t in treatment]}
    )
    table["age"] = rng.normal(60, 8, len(designs)).round(1)[study]
    if kind == "binary":
        return table.assign(events=rng.binomial(n, expit(logit(risk) + eta)), n=n)
    if kind == "ordered":
        shares = -np.diff(expit(logit(risk) + eta[:, None] - [0, 1, 2]), prepend=1, append=0)
        counts = rng.multinomial(n, shares)[:, :0:-1].cumsum(axis=1)[:, ::-1]
        return table.assign(n=n, **dict(zip(["ACR20", "ACR50", "ACR70"], counts.T)))
    if kind == "times":
        rows, time = table.loc[table.index.repeat(n)], rng.weibull(1.2, n.sum()) * 12 / np.exp(eta / 1.2).repeat(n)
        seen = rng.uniform(24, 36, n.sum())
        return rows.assign(time=np.minimum(time, seen).round(3), event=1 * (time < seen))
    if kind == "count":
        return table.assign(events=rng.poisson(n * risk * np.exp(eta)), exposure=n)
    table = table.assign(mean=eta + rng.normal(0, 2 / n**0.5), sd=2 * np.sqrt(rng.chisquare(n) / n), n=n)
    if kind == "continuous":
        return table
    table = table.assign(estimate=table.pop("mean"), se=table.pop("sd") / table.pop("n") ** 0.5)
    if kind == "estimate":
        return table
    pairs = table.merge(table, on=["study", "age"], suffixes=("1", "2")).query("treatment1 > treatment2")
    pairs = pairs.assign(effect=pairs.estimate1 - pairs.estimate2, se=np.hypot(pairs.se1, pairs.se2))
    return pairs[["study", "treatment1", "treatment2", "effect", "se", "age"]]

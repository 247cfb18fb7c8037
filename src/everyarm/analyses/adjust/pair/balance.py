"""The patients beside the target: their summaries, and how many of them count."""

from collections.abc import Mapping, Sequence

import numpy as np

from everyarm.analyses.adjust.pair.choosing import Pair
from everyarm.analyses.adjust.pair.moments import moments_of
from everyarm.core.arrays import Floats
from everyarm.core.notes import Note
from everyarm.core.tables import Table, Types, columns_of
from everyarm.engines.adjusting.weights import effective_size

RELIABLE_SIZE = 30  # effective, down to which the intervals were checked
BINS = 20
QUANTILES = {"least": 0, "lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75, "greatest": 1}
LABELS: Types = {"covariate": "label", "statistic": "label", "role": "label", "treatment": "label"}


def imbalances(pair: Pair, target_means: Floats, weights: Floats | None = None) -> Floats:
    """The patients' means less the target's, in the patients' SDs."""
    return (np.average(pair.covariates, axis=0, weights=weights) - target_means) / pair.covariates.std(axis=0)


def balance_table(pair: Pair, roles: Sequence[str], target_means: Floats, weights: Floats | None = None) -> Table:
    weightings = {"before": np.ones(len(pair.covariates))} | ({} if weights is None else {"after": weights})
    gaps = {f"gap_{name}": imbalances(pair, target_means, one) for name, one in weightings.items()}
    headers = {"gap_before": "Gap before, SDs", "gap_after": "Gap after, SDs"}
    if weights is None:
        headers = {"before": "Patients", "gap_before": "Gap, SDs"}
    elif pair.is_anchored:
        weightings |= dict(zip(("after_index", "after_anchor"), pair.arms * weights))
        headers |= {"after_index": f"After, {pair.treatment}", "after_anchor": f"After, {pair.anchor}"}
    rows, seen = [], set()
    for moment in moments_of(pair, range(len(roles))):
        at = moment.covariate
        rows.append(
            {"covariate": pair.studies.covariates[at], "role": roles[at], "statistic": moment.statistic}
            | {"target": moment.target}
            | {name: moment.under(one, pair.covariates[:, at]) for name, one in weightings.items()}
            | {name: np.nan if at in seen else round(float(gap[at]), 7) + 0.0 for name, gap in gaps.items()}
        )
        seen.add(at)
    about = Note("about_balance", "A gap is the patients' mean less the target's, in the patients' SDs.")
    types: Types = {**dict.fromkeys(rows[0], "number"), **LABELS}
    return Table(f'The patients beside "{pair.target}"', columns_of(rows), types, (about,), headers=headers)


def _by_arm(pair: Pair, weights: Floats) -> Mapping[str, Floats]:
    """With both together, if there are two."""
    arms = {arm.treatment: weights[rows] for arm, rows in zip(pair.own, pair.arms)}
    return arms | ({"Both arms": weights} if pair.is_anchored else {})


def sizes_table(pair: Pair, weights: Floats | None) -> Table:
    by_arm = _by_arm(pair, np.ones(len(pair.covariates)) if weights is None else weights)
    sizes = np.array(list(map(len, by_arm.values())))
    columns = {"treatment": list(by_arm), "patients": sizes}
    types: Types = {**LABELS, "patients": "count", "effective_size": "number", "share": "share"}
    if weights is None:
        return Table("Patients", columns, types)
    effective = np.array(list(map(effective_size, by_arm.values())))
    about = Note("about_effective_size", "The effective size is how many unweighted patients would be as precise.")
    return Table(
        "Effective sample size", columns | {"effective_size": effective, "share": effective / sizes}, types, (about,)
    )


def weights_table(pair: Pair, weights: Floats) -> Table:
    rows = []
    for name, own in _by_arm(pair, weights).items():
        heaviest = np.sort(own)[-max(len(own) // 10, 1) :].sum() / own.sum()
        quantiles = dict(zip(QUANTILES, np.quantile(own, list(QUANTILES.values()))))
        rows.append({"treatment": name, **quantiles, "heaviest_tenth": heaviest})
    types: Types = {**LABELS, **dict.fromkeys(QUANTILES, "number"), "heaviest_tenth": "share"}
    about = Note("about_weights", "The weights average 1. The last column is the share that the heaviest tenth carry.")
    return Table("Distribution of the weights", columns_of(rows), types, (about,))


def histogram_table(pair: Pair, weights: Floats) -> Table:
    edges = np.linspace(0, weights.max() * (1 + 1e-9), BINS + 1)
    columns = {
        "treatment": [arm.treatment for arm in pair.own for _ in range(BINS)],
        "from": np.tile(edges[:-1], len(pair.own)),
        "to": np.tile(edges[1:], len(pair.own)),
        "patients": np.concatenate([np.histogram(weights[rows], edges)[0] for rows in pair.arms]),
    }
    return Table("Histogram of the weights", columns, {**LABELS, "from": "number", "to": "number", "patients": "count"})

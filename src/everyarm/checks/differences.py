"""How the single-arm studies differ from the trials, in whatever the data say of each study."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.checks.check import MOST_ROWS_SHOWN, Check
from everyarm.checks.single_arm import without_single_arms
from everyarm.core.arrays import Flags, Floats
from everyarm.core.notes import Caution, Note
from everyarm.core.numbers import parse_numbers
from everyarm.core.summaries import Summary
from everyarm.core.tables import Table, Types, columns_of
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.data.ratings import other_covariates
from everyarm.terms.covariates import study_means

DIFFERENCE_TYPES: Types = {
    "covariate": "label",
    "treatment": "label",
    "trials": "estimate",
    "single_arm": "estimate",
    "outside_range": "flag",
    "adjusted": "flag",
}


def _describes_treatments(data: Data, name: str) -> bool:
    """As a class or a dose does: it differs within a trial, and never between the arms of one treatment."""
    known = data.covariates[name] != ""
    texts, study, treatment = data.covariates[name][known], data.study[known], data.treatment[known]
    treatments = len(set(treatment))
    could_be_chance = treatments == len(texts) and not parse_numbers(texts)[1].any()  # ages, one for each arm
    differs_in_trial = len(set(zip(study, texts))) > len(set(study))
    return differs_in_trial and len(set(zip(treatment, texts))) == treatments and not could_be_chance


def _characteristics(data: Data) -> list[str]:
    return [name for name in other_covariates(data) if not _describes_treatments(data, name)]


def _values(data: Data, name: str) -> Iterator[tuple[str, Floats]]:
    """By arm, and NaN where unknown: a number, or for each of the commonest categories whether the study is in it."""
    texts = data.covariates[name]
    numbers, is_word = parse_numbers(texts)
    if not is_word.any():
        yield name, study_means(data, numbers)
        return
    for level in sorted(level for level, _ in Counter(sorted(texts[texts != ""])).most_common(MOST_ROWS_SHOWN)):
        yield f"{name}={level}", study_means(data, np.where(texts == "", np.nan, texts == level))


def _over_studies(data: Data, values: Floats, arms: Flags) -> Summary:
    """The mean and the range."""
    _, first = np.unique(data.study[arms], return_index=True)
    known = values[arms][first]
    known = known[~np.isnan(known)]
    return Summary(known.mean(), np.nan, known.min(), known.max()) if len(known) else Summary(np.nan)


def differences(fit: BorrowingFit) -> Table:
    """How each treatment's single-arm studies differ from the trials, in each covariate.

    Returns:
        A row for each covariate and treatment, with the mean and range over the trials and over those studies.

    Example:
        >>> import pandas as pd
        >>> ea.example("spondylitis").to_csv("arms.csv")
        >>> arms = pd.read_csv("arms.csv")
        >>> arms["published"] = arms["study"].str[-4:]
        >>> ea.borrow(arms).differences()[["trials", "outside_range"]].values.tolist()
        [[2013.0, True]]
    """
    plan, rows = fit.plan, list[dict[str, Any]]()
    data = plan.data
    for name in _characteristics(data):
        for term, values in _values(data, name):
            trials = _over_studies(data, values, ~plan.single)
            for at, treatment in plan.borrowed.items():
                single = _over_studies(data, values, plan.single & (data.treatment == at))
                is_outside = single.estimate < trials.lower - 1e-9 or single.estimate > trials.upper + 1e-9
                row = (
                    {"covariate": term, "treatment": treatment}
                    | trials.columns("trials")
                    | single.columns("single_arm")
                )
                rows.append(row | {"outside_range": bool(is_outside), "adjusted": name in fit.spec.covariates})
    note = Note(
        "about_differences",
        "Means over the studies that give a value; for a category, the share of studies in it, for a column's "
        f"{MOST_ROWS_SHOWN} commonest. Outside range marks a mean that no trial reaches, where adjusting is an "
        "extrapolation.",
    )
    table = Table(DIFFERENCES.title, columns_of(rows), DIFFERENCE_TYPES, (note,), interval="range")
    return table.without("trials_se", "single_arm_se")


def _why_not(fit: BorrowingFit) -> str | None:
    return without_single_arms(fit) or (None if _characteristics(fit.plan.data) else "The data have no covariates.")


def _warning(table: Table) -> Note | None:
    unlike = dict.fromkeys(row["covariate"].partition("=")[0] for row in table.rows() if row["outside_range"])
    if unlike:
        return Caution(
            "studies_differ", f"Single-arm studies lie outside the trials' range of {quoted(unlike, most=8)}."
        )
    return None


DIFFERENCES: Check = Check(
    name="differences",
    analysis="borrow",
    title="How the single-arm studies differ from the trials",
    run=differences,
    why_not=_why_not,
    section="borrowing",
    warning=_warning,
    guide=(
        "Each row sets a characteristic of one treatment's single-arm studies beside the same in the trials. The "
        "more they differ, the less safe is a comparison across them."
    ),
)

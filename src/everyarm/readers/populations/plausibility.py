"""Summaries that cannot be on the patients' scale, or that may not be. Populations that merely differ must pass."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.errors import InputError, Problem
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.data.populations import PublishedArm, Studies
from everyarm.readers.populations.covariates import Covariate, looks_missing
from everyarm.readers.populations.tables import Table

FACTORS = {
    2.2046: "kilograms and pounds",
    2.54: "centimetres and inches",
    10: "years and decades",
    12: "months and years",
    30.44: "days and months",
    100: "percentages and fractions",
    365.25: "days and years",
}
# A gap is the distance between two means in SDs. Trials that overlap poorly are about 1 apart.
ODD_GAP, TELLING_GAP, IMPOSSIBLE_GAP = 2, 3, 6
ODD_RATIO, IMPOSSIBLE_RATIO = 1.8, 5  # of the means, if that of the SDs is as large
IMPOSSIBLE_ALONE = 50  # and if no SD is published
ODD_SPREAD, TELLING_SPREAD, IMPOSSIBLE_SPREAD = 3, 5, 20  # ratios of SDs


class Doubt(NamedTuple):
    code: str
    found: str
    remedy: str
    is_certain: bool = False


def _fold(ratio: float) -> float:
    return max(ratio, 1 / ratio)


def _scale_doubt(name: str, own: Floats, centre: float, sd: float) -> Doubt | None:
    mean, spread = own.mean(), own.std(ddof=1)
    gap = abs(centre - mean) / np.sqrt(np.nanmean([spread**2, sd**2]))
    ratio = centre / mean if centre > 0 and own.min() >= 0 else 1.0
    # A change of unit moves the mean and the SD alike, which a difference between populations seldom does.
    is_rescaled = _fold(sd / spread / ratio) < 1.6
    units = [words for factor, words in FACTORS.items() if _fold(_fold(ratio) / factor) < 1.15]
    is_telling = (
        bool(units) and (is_rescaled or np.isnan(sd)) and abs(centre - mean) > TELLING_GAP * np.fmin(spread, sd)
    )
    is_beyond = _fold(ratio) > (IMPOSSIBLE_RATIO if is_rescaled else IMPOSSIBLE_ALONE if np.isnan(sd) else np.inf)
    is_certain = gap > IMPOSSIBLE_GAP or is_telling or is_beyond
    if not (is_certain or gap > ODD_GAP or _fold(ratio) > (ODD_RATIO if is_rescaled else IMPOSSIBLE_RATIO)):
        return None
    found = f'"{name}" averages {centre:.3g} in the summaries, but {mean:.3g} (SD {spread:.2g}) among the patients'
    hint = f", as {' or '.join(units)} would differ" if units else ""
    remedy = "Give both in the same unit. If they are, the populations hardly overlap."
    return Doubt("covariate_scale", found + hint, remedy, is_certain)


def _spread_doubt(name: str, own: Floats, sd: float, size: float) -> Doubt | None:
    spread = own.std(ddof=1)
    if not _fold(sd / spread) > ODD_SPREAD:
        return None
    is_like_se = sd < spread and _fold(sd * np.sqrt(size) / spread) < 2
    found = f'the SD of "{name}" is {sd:.3g} in the summaries, but {spread:.2g} among the patients'
    remedy = (
        "It looks like a standard error: if so, head it se." if is_like_se else "Check that it is an SD, and its unit."
    )
    return Doubt(
        "sd_doubtful", found, remedy, _fold(sd / spread) > (TELLING_SPREAD if is_like_se else IMPOSSIBLE_SPREAD)
    )


def _coding_doubt(name: str, own: Floats, share: float) -> Doubt | None:
    if not (abs(share - own.mean()) > 0.25 and abs(1 - share - own.mean()) < 0.1):
        return None
    found = (
        f'{share:.0%} have "{name}" in the summaries, but {own.mean():.0%} of the patients, which is nearly the reverse'
    )
    return Doubt("covariate_coding", found, "Check that both tables count the same category.")


def _doubts(one: Covariate, sizes: Floats) -> Iterator[tuple[int, Doubt]]:
    own = one.values[~np.isnan(one.values) & ~looks_missing(one.values)]
    if one.level is None and own.min() == own.max():
        return  # it has no scale, and its mean would be every patient's value
    for row, centre in enumerate(np.where(np.isnan(one.mean), one.median, one.mean)):
        if one.level is not None:
            doubt = _coding_doubt(one.name, own, centre) if one.is_one_of_two else None
        else:
            doubt = _scale_doubt(one.name, own, centre, one.sd[row])
            doubt = doubt or _spread_doubt(one.name, own, one.sd[row], sizes[row])
        if doubt:
            yield row, doubt


def _caution(doubt: Doubt, studies: Sequence[str]) -> Note:
    return Caution(doubt.code, f"In {quoted(studies)}, {doubt.found}.", studies).advising(doubt.remedy)


def covariate_doubts(
    summaries: Table, covariates: Sequence[Covariate], sizes: Floats
) -> tuple[list[Problem], list[Note]]:
    """One for each covariate and study, since a study's arms share their mistakes."""
    problems, notes = [], []
    for one in covariates:
        by_study: dict[str, dict[int, Doubt]] = {}
        for row, doubt in _doubts(one, sizes):
            by_study.setdefault(summaries.studies[row], {})[row] = doubt
        for study, doubts in by_study.items():
            worst = max(doubts.values(), key=lambda doubt: doubt.is_certain)
            if worst.is_certain:
                problems.append(summaries.problem(worst.found, worst.remedy, None, np.array(list(doubts))))
            else:
                notes.append(_caution(worst, [study]))
    return problems, notes


def _level_doubt(studies: Studies, arms: Sequence[PublishedArm]) -> Doubt | None:
    """By the two arms that are nearest, so that no treatment's effect is taken for another scale."""
    gap, own, published = min(
        (
            abs(arm.mean - one.outcome.mean()) / np.sqrt((arm.sd**2 + one.outcome.var(ddof=1)) / 2),
            one.outcome.mean(),
            arm.mean,
        )
        for arm in arms
        for one in studies.with_patients
    )
    if not gap > ODD_GAP:
        return None
    found = f'"{studies.outcome}" averages {published:.3g} in the summaries, but {own:.3g} among the patients'
    found += f", which is {gap:.0f} SDs away"
    remedy = "Give both in the same unit, and both as final values or both as changes from baseline."
    return Doubt("outcome_scale", found, remedy, gap > IMPOSSIBLE_GAP)


def outcome_notes(studies: Studies) -> Iterator[Note]:
    """Of a continuous outcome. A gap that no treatment could make is refused."""
    own = np.concatenate([arm.outcome for arm in studies.with_patients])
    if studies.kind != "continuous" or own.min() == own.max():
        return
    for study in dict.fromkeys(arm.study for arm in studies.published):
        arms = [arm for arm in studies.published if arm.study == study]
        if (level := _level_doubt(studies, arms)) and level.is_certain:
            raise InputError(Problem(level.found, level.remedy, study))
        spread = next(filter(None, (_spread_doubt(studies.outcome, own, arm.sd, arm.n) for arm in arms)), None)
        yield from (_caution(doubt, [study]) for doubt in (level, spread) if doubt)


def copy_notes(studies: Studies) -> Iterator[Note]:
    """A published study with just the arms and sizes of one with patients may be the same, under another name."""
    own: dict[str, set[tuple[str, float]]] = {}
    for arm in studies.with_patients:
        own.setdefault(arm.study, set()).add((arm.treatment, len(arm)))
    for name in studies.populations:
        arms = {(arm.treatment, arm.n) for arm in studies.published if arm.study == name}
        for study in (study for study in own if own[study] == arms):
            text = f'"{name}" has the same treatments and sizes as "{study}", and so may count its patients again.'
            yield Caution("study_repeated", text, [name, study]).advising("If it does, `exclude` it.")

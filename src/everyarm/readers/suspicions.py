"""What looks wrong in data that could be right. Nothing here changes a value."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.families.catalogue import families_of
from everyarm.families.categories import reached
from everyarm.families.continuous import CONTINUOUS
from everyarm.families.measures import SMD
from everyarm.families.normal import arm_estimates
from everyarm.families.survival.family import patients_by_study

MOST_OF_A_KIND = 10
OUTLYING_SDS = 6
OTHER_UNIT = 6  # times as long, as from weeks to days or from years to months


def suspicions(data: Data) -> Notes:
    checks = _small_sds, _similar_labels, _repeated_studies, _outliers, _other_units_of_time
    return tuple(note for check in checks for note in islice(check(data), MOST_OF_A_KIND))


def _small_sds(data: Data) -> Iterator[Note]:
    """SDs far below the others' are standard errors, unless the study's means are on a smaller scale too."""
    arms = np.flatnonzero(CONTINUOUS.arms(data))
    if len(set(data.study[arms].tolist())) < 2:
        return
    sd, n = data["sd"], data["n"]
    usual = np.quantile(sd[arms], 0.6, method="higher")
    is_small = sd < usual / 3
    is_suspect = is_small & (np.abs(np.log(sd * np.sqrt(n) / usual)) < np.log(2.5))
    if not is_suspect.any():
        return
    highest, lowest = (extreme.reduceat(data["mean"], data.first_arm) for extreme in (np.maximum, np.minimum))
    size = np.maximum(highest, -lowest)
    usual_size = np.median(size[data.study[arms[~is_small[arms]]]])
    for study in np.unique(data.study[is_suspect]):
        own_sd, name = sd[is_suspect & (data.study == study)].mean(), data.studies[study]
        # On the log scale, are its means nearer to having shrunk with its SDs than to being like the others?
        if size[study] < usual_size * np.sqrt(own_sd / usual):
            if data.measure != SMD.name:
                yield Caution(
                    "study_on_other_scale",
                    f'The means and the sd values of study "{name}" are both far below the others\', as if it used '
                    "another scale. MD needs one scale for all studies; SMD does not.",
                    [name],
                )
        # Standard errors would make an SMD √n times too large, so an ordinary one clears them.
        elif data.measure != SMD.name or highest[study] - lowest[study] > own_sd:
            yield Caution(
                "sd_like_se",
                f'The sd values of study "{name}" look like standard errors: they are far below the usual {usual:.3g}, '
                "and near it once multiplied by √n. They were used as given, so the study may distort its comparison.",
                [name],
            )


def _other_units_of_time(data: Data) -> Iterator[Note]:
    ends = {
        data.studies[study]: max(one.end for one in arms.values()) for study, arms in patients_by_study(data).items()
    }
    names = sorted(ends, key=ends.__getitem__)
    if len(gaps := np.diff(np.log([ends[name] for name in names]))) and gaps.max() > np.log(OTHER_UNIT):
        shorter, longer = names[: gaps.argmax() + 1], names[gaps.argmax() + 1 :]
        fewer, how = (longer, "longer") if len(longer) <= len(shorter) else (shorter, "shorter")
        text = f"Follow-up in {quoted(fewer, most=12)} is {np.exp(gaps.max()):.0f} times {how} than in any other study."
        yield Caution("other_unit_of_time", text, fewer).advising("Check that all times are in one unit.")


def _skeleton(label: str) -> str:
    """Less accents, case, spacing and punctuation, but for what separates digits or joins treatments."""
    letters = label.casefold()
    if letters.isascii() and letters.isalnum():
        return letters
    return re.sub(r"(?<!\d)[^\w+/<>]|[^\w+/<>](?!\d)|[\s_]", "", unicodedata.normalize("NFKD", letters))


def _similar_labels(data: Data) -> Iterator[Note]:
    alike: dict[tuple[str, str], dict[str, None]] = {}
    for label in data.studies if len(set(map(_skeleton, data.studies))) < len(data.studies) else ():
        alike.setdefault(("studies", _skeleton(label)), {})[label] = None
    for label in data.treatments:
        # Two labels are one slip apart if dropping a letter from a long word of either makes them equal.
        slips = [
            label[:at] + label[at + 1 :]
            for word in re.finditer(r"[^\W\d_]{6,}", label[:100])
            for at in range(*word.span())
        ]
        for variant in label, *slips:
            alike.setdefault(("treatments", _skeleton(variant)), {})[label] = None
    for kind, labels in dict.fromkeys((kind, tuple(labels)) for (kind, _), labels in alike.items() if len(labels) > 1):
        text = f"The {kind} {quoted(labels, most=5)} have nearly the same name, and were kept apart."
        if kind == "studies":
            yield Caution("similar_studies", text, labels)
        else:
            studies = data.study_names(np.isin(data.treatments, labels)[data.treatment])
            yield Caution("similar_treatments", text, studies, labels)


def _repeated_studies(data: Data) -> Iterator[Note]:
    values = np.nan_to_num(np.stack([data.treatment, *data.values.values()], axis=1), nan=-1)
    # Small counts agree by chance.
    events = np.fmax.reduce(np.c_[data["events"], reached(data)], axis=1)
    is_telling = (data.study_total(np.nan_to_num(events, nan=10)) >= 10)[data.first_arm]
    # Only studies whose values have the same weighted sum need to be compared.
    sums = np.add.reduceat(
        (values * np.sqrt(2 + np.arange(values.shape[1]))).sum(axis=1) * (1 + data.treatment), data.first_arm
    )
    _, which, counts = np.unique(sums, return_inverse=True, return_counts=True)
    same: dict[bytes, list[str]] = {}
    for study in np.flatnonzero(is_telling & (counts[which] > 1)).tolist():
        first = data.first_arm[study]
        same.setdefault(values[first : first + data.sizes[study]].tobytes(), []).append(data.studies[study])
    for studies in same.values():
        if len(studies) > 1:
            text = f"Studies {quoted(studies, most=5)} have identical data."
            yield Caution("identical_studies", text, studies).advising("If they are one study, `exclude` the others.")


def _median_by(group: Ints, values: Floats) -> Floats:
    sizes = np.bincount(group)
    ordered, starts = values[np.lexsort((values, group))], np.cumsum(sizes) - sizes
    return ((ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2)[group]


def _outliers(data: Data) -> Iterator[Note]:
    first, second = data.arm_pairs
    comparison = data.direct[2]
    compared = np.bincount(comparison)[comparison] >= 4
    if len(data.kinds) > 1 or not compared.any():
        return
    [family] = families_of(data)
    can_be_standardised = SMD in family.measures
    measure = SMD if can_be_standardised and data.measure == SMD.name else family.usual_measure
    scale = f", by its {measure.words}" if can_be_standardised else ""
    effect, variance = arm_estimates(data, measure).pairs()
    distance = np.abs(effect - _median_by(comparison, effect))
    spread = 1.4826 * np.median(distance[compared])
    found = {
        data.study[first[pair]]: pair
        for pair in np.flatnonzero(compared & (distance > OUTLYING_SDS * np.sqrt(variance + spread**2)))
    }
    for study, pair in found.items():
        name, treatments = data.studies[study], data.treatment_names(data.treatment[[first[pair], second[pair]]])
        text = f'Study "{name}" is far from the other studies of {quoted(treatments)}{scale}.'
        yield Caution("outlying_study", text, [name], treatments).advising("Check its units, signs and arms.")

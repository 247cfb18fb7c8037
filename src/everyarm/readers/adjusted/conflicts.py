"""Why an adjusted study cannot stand beside the other sources."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from everyarm.core.errors import Problem
from everyarm.core.words import in_words, quoted
from everyarm.data.provenance import UNNAMED_TARGET, Provenance, Totals
from everyarm.families.continuous import CONTINUOUS
from everyarm.families.estimates import CONTRAST, ESTIMATE
from everyarm.readers.adjusted.copies import Copy, name_key, same_totals


def _share_patients(first: Provenance, second: Provenance) -> bool:
    same = {name for name, arm in first.unadjusted.items() if same_totals(arm, second.unadjusted.get(name, {}))}
    return not same.isdisjoint(next(iter(one.unadjusted)) for one in (first, second))


def between_adjustments(adjusted: Sequence[Provenance]) -> Iterator[Problem]:
    for first, second in combinations(adjusted, 2):
        both = f"{first.label} and {second.label}"
        if _share_patients(first, second):
            yield Problem(
                f"{both} use the same patients, who would be counted twice",
                'Join one, and run the other as a scenario. The `method` "ml-nmr" takes several published studies.',
            )
        elif name_key(first.study) == name_key(second.study):
            yield Problem(
                f'{both} both call their own study "{first.study}", and so may use the same patients',
                "If they are different trials, name each in a column of its patients headed study, and adjust again. "
                "If not, join one, and run the other as a scenario.",
            )
        elif (first.measure, first.horizon) != (second.measure, second.horizon):
            yield Problem(f"{both} differ in their measure or horizon", "Adjust them alike.")


def of_other_outcomes(one: Provenance, copies: Sequence[Copy]) -> Iterator[Problem]:
    allowed = {one.kind, CONTRAST.name, *([ESTIMATE.name] if one.kind == CONTINUOUS.name else [])}
    if kinds := sorted({copy.part.kind for copy in copies} - allowed):
        found = f"{one.label} is of {one.kind} data, and other studies have {in_words(kinds)} data"
        yield Problem(found, "Adjust the outcome that the network has.")
    if one.horizon is None:
        return
    for copy in copies:
        if copy.part.family is CONTRAST and (abs(copy.rows.given("follow_up") - one.horizon) > 0).any():
            found = f"its follow-up is not {one.horizon:g}, where the restricted means of {one.label} end"
            yield Problem(found, "Adjust with that `horizon`, or `exclude` the study.", copy.name)


def lacking_arms(one: Provenance, copy: Copy, totals: Totals) -> Iterator[Problem]:
    """Of a study with the name of one that the adjustment used."""
    if lacking := [name for name in totals if name not in copy.treatments]:
        yield Problem(
            f"it has {quoted(copy.treatments)}, but not {quoted(lacking, 'or')} as it does in {one.label}",
            "Give the study with all its arms, and name its treatments alike, as `merge` can. If it is another study, "
            "rename it.",
            copy.name,
            file=copy.part.file,
        )


def unnamed_targets(one: Provenance, copy: Copy) -> Iterator[Problem]:
    """A name that only stands in for one does not show two studies to be the same."""
    if one.target == UNNAMED_TARGET and not copy.looks_like(one.published):
        found = f"{one.label} has other results for it, so two studies that were given no name would be taken for one"
        yield Problem(found, "Name each in a column of its summaries headed study, and adjust again.", copy.name)


def under_another_name(one: Provenance, name: str, totals: Totals, others: Sequence[Copy]) -> Iterator[Problem]:
    for copy in others:
        if (is_exact := copy.looks_like(totals)) or copy.nearly_has(totals):
            yield Problem(
                f'its results are {"" if is_exact else "nearly "}those of "{name}" in {one.label}, so the '
                "same patients would be counted twice",
                f'If they are one study, give it one name, or `exclude` this copy. If not, list "{name}" as observed '
                "among the data too.",
                copy.name,
                file=copy.part.file,
            )

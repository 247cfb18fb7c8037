"""What the reader must know of how an adjusted study met the other sources."""

from collections.abc import Iterator, Sequence

import numpy as np

from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.data.provenance import Provenance, Totals
from everyarm.families.estimates import CONTRAST
from everyarm.readers.adjusted.copies import Copy, name_key
from everyarm.readers.adjusted.inheriting import was_adjusted

OF_DESIGN = "design_effect", "icc", "cluster_size", "clusters", "total_clusters", "correlation", "reverse"
OF_ADDED_TARGET = "adjusted_target_added", "adjusted_target_reduced"  # the codes of notes


def _differences(one: Provenance, copy: Copy, totals: Totals) -> Iterator[Note]:
    if names := [name for name, is_same in copy.agreement(totals).items() if not is_same]:
        text = f'The results of {quoted(names)} in "{copy.name}" are not those that {one.label} started from.'
        advice = "Check that both have the same outcome, coded the same way, and the same patients."
        yield Caution("adjusted_copy_differs", text, [copy.name], names).advising(advice)


def about_replacing(one: Provenance, copy: Copy) -> Iterator[Note]:
    text = f'The adjusted "{one.study}" replaces that study as observed, so its patients count once.'
    if lost := [name for name in dict.fromkeys(copy.treatments) if name not in one.unadjusted]:
        text += f" Its results for {quoted(lost)} were not adjusted, and are left out."
    if names := list(copy.rows.named_covariates()):
        text += " It keeps its ratings and covariates"
        changed = [name for name in names if was_adjusted(name, one)]
        text += f', but takes {quoted(changed)} from "{one.target}", if that has a value.' if changed else "."
    yield (Caution if lost else Note)("adjusted_replaces", text, [one.study], lost)
    yield from _differences(one, copy, one.unadjusted)
    if declared := [role for role in OF_DESIGN if role in copy.part and any(copy.rows.text(role))]:
        text = f'The {quoted(declared)} of "{copy.name}" did not enter its adjustment, and now have no effect.'
        yield Caution("adjusted_design_lost", text, [one.study])


def about_namesakes(one: Provenance, others: Sequence[Copy]) -> Iterator[Note]:
    """Where none has its name. Totals cannot tell a study whose patients with missing values were left out."""
    treatment = next(iter(one.unadjusted))
    if names := [copy.name for copy in others if treatment in copy.treatments]:
        text = f'The patients on "{treatment}" in {quoted(names, most=8)} are taken not to be those of "{one.study}".'
        advice = "If they are, give the study one name, and the adjusted one will replace it."
        yield Caution("adjusted_beside_others", text, [one.study, *names], [treatment]).advising(advice)


def about_horizons(one: Provenance, others: Sequence[Copy]) -> Iterator[Note]:
    """Published restricted means need not say where they end."""
    effects = [copy for copy in others if one.horizon and copy.part.family is CONTRAST]
    unstated = [copy.name for copy in effects if np.isnan(copy.rows.given("follow_up")).all()]
    if names := [name for name in unstated if name_key(name) not in map(name_key, (one.study, one.target))]:
        text = f"The restricted means of {quoted(names, most=8)} are taken to end at time {one.horizon:g} too."
        yield Caution("adjusted_horizon_assumed", text, [one.study, *names]).advising('State each "follow_up".')


def about_target(one: Provenance, copy: Copy | None, others: Sequence[Copy]) -> Iterator[Note]:
    """`copy` is the one that another source has."""
    if copy:
        text = f'Study "{copy.name}" is in {one.label} too. It counts once, as the other data have it.'
        yield Note("adjusted_target_once", text, [copy.name])
        yield from _differences(one, copy, one.published)
    elif others:
        text = f'Study "{one.target}" was added from {one.label}, since the other data have none of that name.'
        if alike := [other.name for other in others if one.published.keys() <= set(other.treatments)]:
            text += f" It is taken to differ from {quoted(alike, most=8)}."
        yield Note("adjusted_target_added", text, [one.target])

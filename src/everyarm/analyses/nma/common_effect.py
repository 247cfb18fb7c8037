"""The common effect, beside random effects that rest on few degrees of freedom."""

from collections.abc import Mapping
from dataclasses import replace

from everyarm.analyses.nma.workings import Workings, effects_of, estimates_of
from everyarm.core.formats import with_limits
from everyarm.core.notes import Caution, Notes
from everyarm.core.summaries import Summary, side_of
from everyarm.core.tables import Table
from everyarm.core.words import in_words
from everyarm.results.effects import Effects

FEW_DEGREES_OF_FREEDOM = 5
COMMON_EFFECT = "common_effect"  # the column


def common_effects(workings: Workings) -> Effects | None:
    """Of the same studies and likelihood, where the trials say little of τ."""
    network, found = workings.network, workings.estimates
    if found.tau2 is None or found.freedom >= FEW_DEGREES_OF_FREEDOM:
        return None
    common = replace(network, spec=replace(network.spec, effects="common", heterogeneity="common"))
    return effects_of(common, estimates_of(common))


def beside_common_effect(random: Table, common: Table) -> Table:
    columns = Summary(*(common[part] for part in Summary._fields)).columns(COMMON_EFFECT)
    types = {**random.types, COMMON_EFFECT: random.types["estimate"]}
    return replace(random, columns={**random.columns, **columns}, types=types)


def disagreements(random: Effects, common: Effects) -> Notes:
    """Of the comparisons with the reference whose intervals lie differently about no effect."""
    ours, theirs = (effects.against(effects.versus).readable_rows() for effects in (random, common))
    none = random.estimand.measure.no_effect

    def shown(row: Mapping[str, float]) -> str:
        return with_limits(row["estimate"], row["lower"], row["upper"], is_ratio=random.estimand.measure.is_ratio)

    differing = [
        f"{one['treatment']}, {shown(other)} against {shown(one)}"
        for one, other in zip(ours, theirs)
        if side_of(one["lower"], one["upper"], none) != side_of(other["lower"], other["upper"], none)
    ]
    if not differing:
        return ()
    text = (
        f"The trials are too few to show how far effects vary, and that decides a conclusion against "
        f'"{random.reference}". A common effect and random effects disagree for {in_words(differing, most=5)}.'
    )
    return (Caution("common_effect_disagrees", text),)

"""The list of families, and what the families of some data allow."""

from collections.abc import Collection

from everyarm.core.errors import InputError, each_of, refusal, unknown
from everyarm.core.notes import has_note
from everyarm.core.words import in_words, studies_in_words
from everyarm.data.dataset import Data
from everyarm.families.binary import BINARY
from everyarm.families.continuous import CONTINUOUS
from everyarm.families.count import COUNT
from everyarm.families.estimates import CONTRAST, ESTIMATE
from everyarm.families.family import Family
from everyarm.families.measures import RMST, SMD, Measure
from everyarm.families.ordered import ORDERED
from everyarm.families.scales import Scale
from everyarm.families.scores import require_sds_for_smd
from everyarm.families.survival.family import LOG_HAZARD, RESTRICTED_MEAN, SURVIVAL, has_times, horizon_of, timed_arms

# Columns that could make several are read as the first.
FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        BINARY,
        CONTINUOUS,
        COUNT,
        ESTIMATE,
        CONTRAST,
        ORDERED,
        SURVIVAL,
        LOG_HAZARD,
        RESTRICTED_MEAN,
    )
}

MEASURES = {measure.name: measure for family in FAMILIES.values() for measure in family.measures}
ARM_FORMS = tuple((family, roles) for family in FAMILIES.values() for roles in family.forms)
CONTRAST_FORMS = tuple((CONTRAST, roles) for roles in CONTRAST.forms_of_comparisons)
VALUES = (*dict.fromkeys(column for family in FAMILIES.values() for column in family.columns), "follow_up")


def families_of(data: Data) -> list[Family]:
    return [family for name, family in FAMILIES.items() if name in data.kinds]


def arm_families(data: Data) -> list[Family]:
    """Of the studies that give each arm's own result."""
    return [family for family in families_of(data) if family is not CONTRAST]


def counts_events(data: Data) -> bool:
    """Whether any arm does."""
    return any(family.counts_events for family in families_of(data))


def has_one_kind_of_counts(data: Data) -> bool:
    return len(data.kinds) == 1 and counts_events(data)


def absolute_scale(data: Data, measure: Measure) -> Scale:
    """On which these effects add to a baseline."""
    if measure.absolute is None:
        raise refusal(f"a {measure.words} has no absolute scale", "Use MD for means.")
    return next((family.own_scale for family in families_of(data) if family.own_scale), measure.absolute)


def measure_named(name: str) -> Measure:
    if str(name).upper() not in MEASURES:
        raise InputError(unknown("measure", name, list(MEASURES)))
    return MEASURES[name.upper()]


def measures_for(kinds: Collection[str]) -> list[Measure]:
    """Those that arms of all these kinds can give, the usual one first."""
    candidates = FAMILIES[min(kinds)].measures if kinds else MEASURES.values()
    return [measure for measure in candidates if all(measure in FAMILIES[kind].measures for kind in kinds)]


def choose_measure(data: Data, name: str | None) -> Measure:
    """The measure asked for, else the one that the input states, else the usual one for its kind of data."""
    arm_kinds = sorted(family.name for family in arm_families(data))
    possible = measures_for(arm_kinds)
    if not possible:
        raise refusal(f"no measure suits both {in_words(arm_kinds)} data", "Analyse each outcome by itself.")
    names = in_words([measure.name for measure in possible], "or")
    if name is None and data.measure is None:
        if data.has_contrasts:
            raise refusal(
                "the effects do not say what they measure",
                f"Set `measure` to {names}. Each effect must be the first treatment minus the second, "
                "with ratios on the log scale.",
                each_of("measure", (measure.name for measure in possible)),
            )
        return possible[0].up_to(horizon_of(data))
    measure = measure_named(name or data.measure or "")
    if data.has_contrasts and data.measure not in (None, measure.name):
        if measure == RMST and has_times(data):
            studies = studies_in_words(data.study_names(~timed_arms(data)), "gives", "give")
            raise refusal(
                f"{studies} no curves for a restricted mean",
                "Leave those out with `exclude`, or use `bayes`, whose model of hazards can take them.",
            )
        is_converted = has_note(data.notes, "kept_as_effects")
        remedy = "Give `measure` where the file is read." if is_converted else "Leave `measure` out."
        raise refusal(f"the input's effects are {data.measure}, not {measure.name}", remedy)
    if measure not in possible:
        raise refusal(f"{in_words(arm_kinds)} data give no {measure.words}", f"Set `measure` to {names}.")
    if measure == SMD:
        require_sds_for_smd(data)
    return measure.up_to(horizon_of(data))


def make_a_result(roles: set[str]) -> bool:
    return any(form <= roles for _, form in (*ARM_FORMS, *CONTRAST_FORMS))

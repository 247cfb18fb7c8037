"""What a RevMan export says of its analysis: the type of data, the measure, and the names of groups and subgroups."""

from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import refusal
from everyarm.core.notes import Caution, Note
from everyarm.families.catalogue import MEASURES
from everyarm.families.continuous import CONTINUOUS
from everyarm.families.measures import HR, IRR, OR
from everyarm.readers import vocabulary as words
from everyarm.readers.crude import PETO, crude_effects, measure_of, misfits
from everyarm.readers.finding import Found
from everyarm.readers.group_names import DEFAULT_TREATMENTS
from everyarm.readers.rows import texts

COUNTS = frozenset({"events", "n"})
MEANS = frozenset({"mean", "sd", "n"})
O_E = frozenset({"observed_less_expected", "variance"})
INVERSE_VARIANCE = frozenset({"effect", "displayed", "se"})
# By the first letters of RevMan 5's codes, and of RevMan Web's words.
DATA_TYPES = {"dic": COUNTS, "contrast": INVERSE_VARIANCE, "con": MEANS, "ipd": O_E, "oe": O_E}
DATA_TYPES |= dict.fromkeys(("iv", "inv", "giv", "generic"), INVERSE_VARIANCE)
SAME_WITHIN_SES = 0.02


def as_analysed(found: Found, whole: Found, given: str | None) -> Found:
    """One outcome of the `whole` export, as its studies alone, and with only the values that are to be read."""
    if not found.layout.is_revman:
        return found
    data_type, stated = words.key_of(_setting(found, "datatype")), _setting(found, "effectmeasure")
    labels = (
        _setting(found, "grouplabel1", "experimentalgrouplabel"),
        _setting(found, "grouplabel2", "controlgrouplabel"),
    )
    if found.layout.name == "RevMan 5":
        found = _without_headings(found, has_headings=bool((whole.column("outcomenumber") == "0").any()))
    if all(labels) and labels[0] != labels[1] and tuple(map(str.casefold, labels)) != DEFAULT_TREATMENTS:
        found = replace(found, layout=replace(found.layout, named_by_header=labels))

    roles = next((roles for start, roles in DATA_TYPES.items() if data_type.startswith(start)), None)
    roles = roles if roles and _holds(found, roles) else _evident_roles(found)
    measure = words.measure_in(stated)
    if stated and measure is None:
        text = f'The export calls its measure "{stated}", which is none of those known.'
        found = found.noting(Caution("measure_unknown", text))
    if roles in (COUNTS, MEANS):
        found = _with_measure_of_arms(found, stated)
    elif _is_for_the_arms(found, roles, measure, given):
        roles = MEANS if CONTINUOUS.gives(given) else COUNTS
    else:
        _require_suitable_measure(found, roles, measure or given)
        found = replace(found, measure=measure)
    return _without_padding(found, roles)


def _setting(found: Found, *keys: str) -> str:
    return next((text for key in keys for text in found.column(key) if text), "")


def _without_headings(found: Found, *, has_headings: bool) -> Found:
    """RevMan 5 opens each outcome and subgroup with a row of totals, which alone has the subgroup's name."""
    is_heading = found.column("datatype") != ""
    is_heading[0] |= has_headings or (found.column("effectmeasure") != "").tolist()[:2] == [True, False]
    if not is_heading.any():
        return found
    subgroup = found.column("subgroupnumber")
    opens_subgroup = np.r_[False, subgroup[1:] != subgroup[:-1]] & (subgroup != "0")
    if (is_heading | opens_subgroup).all():
        raise refusal("the outcome has no studies", "Pick another `outcome`.")
    if opens_subgroup.any() and "subgroup" not in found.header.keys:
        names = dict(zip(subgroup[opens_subgroup], found.column("name")[opens_subgroup]))
        found = found.with_column("Subgroup", texts([names.get(number, "") for number in subgroup]))
    return found.keep(~is_heading & ~opens_subgroup)


def _columns(found: Found, role: str) -> list[int]:
    return [slot[role] for slot in (*found.layout.arms, found.layout.contrast) if role in slot]


def _is_given(found: Found, role: str) -> Flags:
    """RevMan fills the cells that it does not use with zeros."""
    filled = [found.is_filled(at) & (found.numbers(at) != 0) for at in _columns(found, role)]
    return np.any([np.zeros(len(found.lines), dtype=bool), *filled], axis=0)


def _holds(found: Found, roles: frozenset[str]) -> bool:
    never_zero = {COUNTS: "n", MEANS: "sd", O_E: "variance", INVERSE_VARIANCE: "se"}[roles]
    return bool(_is_given(found, never_zero).any())


def _evident_roles(found: Found) -> frozenset[str]:
    """Counts can be entered for display beside O-E or an adjusted effect, so they come last unless they give it."""
    contrast = found.layout.contrast
    has_means = _holds(found, MEANS) or _is_given(found, "mean").any()
    has_arms = has_means or _is_given(found, "events").any()
    with np.errstate(all="ignore"):
        if _holds(found, O_E) and _is_given(found, "observed_less_expected").any():
            variance = found.numbers(contrast["variance"])
            if not _arms_give(found, found.numbers(contrast["observed_less_expected"]) / variance, variance**-0.5):
                return O_E
        if _holds(found, INVERSE_VARIANCE):
            if not has_arms:
                return INVERSE_VARIANCE
            if "effect" in contrast and not _arms_give(
                found, *(found.numbers(contrast[one]) for one in ("effect", "se"))
            ):
                return INVERSE_VARIANCE
    return MEANS if has_means else COUNTS


def _arms_give(found: Found, effect: Floats, se: Floats) -> bool:
    for crude in crude_effects(found).values():
        distance = np.maximum(np.abs(effect - crude.effect), np.abs(se - crude.se)) / crude.se
        if np.isfinite(distance).any() and distance[np.isfinite(distance)].max() < SAME_WITHIN_SES:
            return True
    return False


def _with_measure_of_arms(found: Found, stated: str) -> Found:
    """RevMan Web's rows name no measure, but each displays its study's effect."""
    name = PETO if "peto" in stated.casefold() else words.measure_in(stated)
    source = "states"
    displayed = "effectestimate" if found.layout.name == "RevMan 5" else "mean"
    if (
        name is None
        and displayed in found.header.keys
        and found.numbers(at := found.header.keys.index(displayed)).any()
    ):
        distances, source = misfits(found, at, is_logged=False), "displays"
        name = min(distances, key=distances.__getitem__, default=None)
        if name is not None and distances[name] > SAME_WITHIN_SES:
            return found.noting(
                Caution(
                    "effects_unlike_arms",
                    f'The effects under "{found.header.cells[at]}" are not those of the arms, which were used. The '
                    "review may have swapped events and non-events, or the file may have been edited.",
                )
            )
    if name is None:
        return found
    text = f"The export {source} the {MEASURES[measure_of(name)].words}."
    if name == PETO:
        text += " It is estimated from the counts, and not by Peto's approximation."
    return replace(
        found.noting(Note("measure_from_export", text).advising("It is used unless `measure` asks for another.")),
        measure=measure_of(name),
    )


def _is_for_the_arms(found: Found, roles: frozenset[str], stated: str | None, given: str | None) -> bool:
    """Whether the measure asked for is one that the export's effects are not, and that its arms can give."""
    could_be_own = stated is None and (roles == INVERSE_VARIANCE or given == OR.name)
    if could_be_own or given in (None, stated, HR.name, IRR.name):
        return False
    return bool(_is_given(found, "sd" if CONTINUOUS.gives(given) else "events").any())


def _require_suitable_measure(found: Found, roles: frozenset[str], measure: str | None) -> None:
    """RevMan Web displays a ratio beside its log, and a difference as it is."""
    contrast = found.layout.contrast
    if roles == O_E or measure is None or "effect" not in contrast or "mean" not in found.header.keys:
        return
    effect, displayed = found.numbers(contrast["effect"]), found.numbers(found.header.keys.index("mean"))
    known = np.isfinite(effect + displayed) & (displayed != 0)

    def is_displayed(values: Floats) -> bool:
        return bool(known.any()) and np.allclose(values[known], displayed[known], rtol=0.02, atol=0.006)

    as_ratios, as_differences = is_displayed(np.exp(np.minimum(effect, 50))), is_displayed(effect)
    if as_differences if MEASURES[measure].is_ratio else as_ratios:
        kind, names = ("ratios", "OR, RR, HR or IRR") if as_ratios else ("differences", "MD, SMD or RD")
        raise refusal(
            f"the export displays its effects as {kind}, which {measure} is not",
            f"Set `measure` to the review's own: {names}.",
        )


def _without_padding(found: Found, roles: frozenset[str]) -> Found:
    cells = found.cells.copy()
    for role in (COUNTS | MEANS | O_E | INVERSE_VARIANCE) - roles:
        if not _is_given(found, role).any():
            cells[:, _columns(found, role)] = ""
    # A study that reports nothing is listed all the same, with zeros throughout.
    is_empty = ~np.any([_is_given(found, role) for role in roles], axis=0)
    cells[np.ix_(is_empty, [at for role in roles for at in _columns(found, role)])] = ""
    return replace(found, cells=cells, prescribed=roles)

"""Recognising a header: which column plays which role, for each of the arms that a row holds."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from everyarm.core.arrays import Array
from everyarm.core.numbers import is_missing
from everyarm.families.catalogue import FAMILIES, make_a_result
from everyarm.readers import vocabulary as words
from everyarm.readers.headers import Header, Roles
from everyarm.readers.sheets import Row
from everyarm.readers.vocabulary import key_of

MEASURED = {family.columns[0] for family in FAMILIES.values() if family.forms} | {
    "fraction",
    "y",
    "difference",
    "median",
    *words.PACKED,
}
EFFECTS = {"effect", "ratio", "observed_less_expected"}
FIRST_ROWS = 50
FRACTION = re.compile(r"\s*([\d.,\s]+?)\s*/\s*([\d.,\s]+?)\s*(?:\(.*\))?")
MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
DATE = re.compile(rf"\d{{1,4}}[-/. ](?:\d{{1,2}}[-/.]\d.*|{MONTH}\b.*)|{MONTH}[- ]\d{{1,4}}", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    name: str
    shared: Roles  # by all of a row's arms
    arms: list[Roles] = field(default_factory=list)
    contrast: Roles = field(default_factory=dict)  # a published effect, which may stand beside the arms
    named_by_header: tuple[str, ...] = ()  # the arms' treatments
    row_is: Literal["arm", "comparison", "study"] = "arm"
    outcome: tuple[int, ...] = ()
    clashes: tuple[tuple[int, int], ...] = ()  # columns that claim the same role
    declared: Roles = field(default_factory=dict)  # what conversions need to know of a row. They stay covariates too
    is_ordered: bool = False  # its roles are those of `readers.ordered`
    is_of_patients: bool = False  # or of `readers.patients`, and an arm has many rows

    @property
    def value_columns(self) -> set[int]:
        return {at for roles in (*self.arms, self.contrast) for role, at in roles.items() if role not in words.LABELS}

    @property
    def offered(self) -> list[tuple[str, int]]:
        """Each role that a header offers a column."""
        return [(role, at) for slot in (self.shared, self.contrast, *self.arms) for role, at in slot.items()]

    @property
    def treatment_columns(self) -> list[int]:
        slots = *self.arms, self.contrast
        return sorted({at for slot in slots for role, at in slot.items() if role.startswith("treatment")})

    @property
    def is_revman(self) -> bool:
        return self.name.startswith("RevMan")

    @property
    def names_treatments(self) -> bool:
        return bool(self.treatment_columns) and not self.named_by_header

    @property
    def is_unnamed(self) -> bool:
        return not self.treatment_columns and not self.named_by_header


def _effect_beside(header: Header, arms: list[Roles], names: Mapping[str, Iterable[str]]) -> Roles:
    """A published effect among the columns that the arms leave, if something gives its precision."""
    taken = {header.keys[at] for arm in arms for at in arm.values()}
    found = header.roles({role: [key for key in keys if key not in taken] for role, keys in names.items()})
    centres = [at for role, at in found.items() if role in (*EFFECTS, "displayed", "difference")]
    has_spread = len(found) > len(centres) or any(key_of(header.cells[at]).endswith("ci") for at in centres)
    return found if centres and has_spread else {}


def _layout(header: Header, name: str, shared: Roles | None = None, **parts: Any) -> Layout:
    shared = header.roles(words.OF_STUDY) if shared is None else shared
    parts.setdefault("outcome", (shared.pop("outcome"),) if "outcome" in shared else ())
    return Layout(name, shared, clashes=tuple(header.clashes), **parts)


def _named_arms(arms: list[Roles], paired: Roles) -> list[Roles]:
    return [arm | {"treatment": at} for arm, at in zip(arms, paired.values())] if paired else arms


def _two_groups(header: Header, body: list[Row]) -> Layout | None:
    for known in words.TWO_GROUPS:
        if set(known.signs) & set(header.keys):
            paired = header.paired_treatments()
            arms = [header.roles({role: [names[group]] for role, names in known.arms.items()}) for group in (0, 1)]
            first, second = ({"n" if role == "non_events" else role for role in arm} for arm in arms)
            arms = _named_arms(arms, paired) if MEASURED & first and first == second else []
            contrast = _effect_beside(header, arms, known.contrast)
            if arms or contrast:
                outcome = tuple(header.keys.index(key) for key in known.outcome if key in header.keys)
                parts: dict[str, Any] = {"arms": arms, "contrast": contrast and contrast | paired}
                parts |= {"outcome": outcome} if outcome else {}
                return _layout(header, known.name, row_is="comparison", **parts)
    return None


def _is_long(header: Header) -> bool:
    roles = {role for role, keys in words.OF_ARM.items() if set(keys) & set(header.keys)}
    return "treatment" in roles and bool(MEASURED & roles)


def _numbered(header: Header, body: list[Row]) -> Layout | None:
    names = words.OF_ARM | {"events": (*words.OF_ARM["events"], "d"), "follow_up": words.OF_STUDY["follow_up"]}
    numbers = sorted(
        {key[len(key.rstrip("0123456789")) :] for key in header.keys} - {""}, key=lambda digits: digits.zfill(9)
    )
    arms = [arm for number in numbers if (arm := header.roles(names, number))]
    arms = [arm for arm in arms if {"treatment", "fraction"} & arm.keys() or (MEASURED & arm.keys() and len(arm) > 1)]
    if len(arms) < 2 or not all(MEASURED & arm.keys() for arm in arms[1:]):
        return None
    if "treatment" not in arms[-1] and _is_long(header):  # the numbers are of visits, say
        return None
    shared = header.roles(words.OF_STUDY | {"follow_up": (*words.OF_STUDY["follow_up"], "time")})
    if any("[" in cell or ".." in cell for cell in header.cells):
        return _layout(header, "WinBUGS", shared, arms=arms, row_is="study")
    is_pair = len(arms) == 2 and "arm_count" not in shared and all("treatment" in arm for arm in arms)
    contrast = header.roles(words.OF_CONTRAST) if len(arms) == 2 and "arm_count" not in shared else {}
    if not EFFECTS & contrast.keys():
        contrast = {}
    elif is_pair:
        contrast |= {"treatment1": arms[0]["treatment"], "treatment2": arms[1]["treatment"]}
    elif any("treatment" in arm for arm in arms) or not _some_row_lacks(body, arms[0].values()):
        contrast = {}
    return _layout(header, "wide", shared, arms=arms, contrast=contrast, row_is="comparison" if is_pair else "study")


def described_treatments(header: Header, body: list[Row] | Array) -> Roles:
    """Two columns of names, such as Intervention and Control. They may only describe each study's arms."""
    for pair in words.DESCRIBED_TREATMENTS:
        first, second = (next((at for at, key in enumerate(header.keys) if one.fullmatch(key)), None) for one in pair)
        if first is None or second is None:
            continue
        rows = [(row[first], row[second]) for row in body[:FIRST_ROWS] if len(row) > max(first, second) and row[second]]
        names = {name.casefold() for row in rows for name in row}
        are_names = all(any(map(str.isalpha, name)) for name in names) and names.isdisjoint(
            ("yes", "no", "true", "false")
        )
        if rows and are_names and not any(one == other for one, other in rows):  # as on a baseline arm's row
            return {"treatment1": first, "treatment2": second}
    return {}


def _compared_treatments(header: Header, body: list[Row]) -> Roles:
    """Beside an effect, a column headed as a treatment would otherwise make each row an arm."""
    has_treatment = not set(words.OF_ARM["treatment"]).isdisjoint(header.keys)
    return header.paired_treatments() or (described_treatments(header, body) if has_treatment else {})


def _contrasts(header: Header, body: list[Row]) -> Layout | None:
    paired = _compared_treatments(header, body)
    contrast = header.roles(
        words.OF_CONTRAST | ({"effect": (*words.OF_CONTRAST["effect"], "estimate")} if paired else {})
    )
    arm = header.roles(words.OF_ARM) if not paired else {}
    if not EFFECTS & contrast.keys() or "treatment" in arm:
        return None
    layout = _layout(header, "contrasts", contrast=contrast | paired, row_is="comparison")
    if not paired and _some_row_lacks(body, (at for role, at in contrast.items() if role in EFFECTS)):
        groups = _fractions(header, body) or _by_suffix(header, body)
        if groups and len(groups.arms) == 2 and not groups.value_columns & layout.value_columns:
            return replace(groups, contrast=contrast)
    return layout


def _some_row_lacks(body: list[Row], columns: Iterable[int]) -> bool:
    """Whether a row of the table has none of these values, and so needs its other columns to be read."""
    columns = list(columns)
    return any(len(row) > max(columns) and all(is_missing(row[at]) for at in columns) for row in body)


def _long(header: Header, body: list[Row]) -> Layout | None:
    is_paired = header.paired_treatments() or (not _is_long(header) and _compared_treatments(header, body))
    if is_paired and _contrasts(header, body):
        return None
    header.clashes = []
    arm, shared = header.roles(words.OF_ARM), header.roles(words.OF_STUDY)
    if not MEASURED & arm.keys() and "outcome" in shared:  # as in BUGSnet
        arm["mean" if {"sd", "se"} & arm.keys() else "events"] = shared.pop("outcome")
    if "treatment" not in arm or "study" not in shared:
        return None
    # An effect against the study's baseline row. Counts and SDs leave it the columns of limits and standard errors.
    contrast: Roles = {}
    if {"events", "fraction"} & arm.keys() or not MEASURED & arm.keys():
        contrast = _effect_beside(header, [], words.OF_CONTRAST | {"difference": words.OF_ARM["difference"]})
    elif "sd" in arm and {"mean", "y"} & arm.keys():
        contrast = _effect_beside(
            header, [], words.OF_CONTRAST | {"difference": words.OF_ARM["difference"], "ratio": ()}
        )
    if not contrast and not MEASURED & arm.keys():
        return None
    arm = {role: at for role, at in arm.items() if at not in contrast.values()}
    return _layout(header, "long", shared, arms=[arm], contrast=contrast and contrast | {"treatment": arm["treatment"]})


def _by_suffix(header: Header, body: list[Row]) -> Layout | None:
    """Stata's `network` format: a stub for each role, followed by each treatment's name."""
    shared = header.roles(words.OF_STUDY | {"arm_count": ()})
    taken, found = set(shared.values()), dict[str, Roles]()
    for role, stubs in words.STATA_STUBS.items():
        for stub in sorted(stubs, key=lambda stub: stub != role):
            columns = {
                key[len(stub) :]: at
                for at, key in enumerate(header.keys)
                if key.startswith(stub) and key != stub and at not in taken
            }
            sized = found.get("n") or found.get("exposure") or columns
            if len(columns.keys() & sized.keys()) < 2:
                continue
            if role not in found:
                found[role], first = columns, stub
                taken |= set(columns.values())
            elif role == "events" and len(first) == 1 and stub != "e":  # d and r, say, of which either could be
                return None
    measured, size = found.get("mean" if "sd" in found else "events", {}), found.get("n") or found.get("exposure", {})
    suffixes = [suffix for suffix in measured if suffix in size]
    # Arms' numbers, time points and the i of metafor's xi and ni, are no treatment's name.
    is_metafors = all(re.match(r"ni(?![a-z])", header.cells[size[suffix]]) for suffix in suffixes)
    are_names = not is_metafors and not all(one.isdigit() or words.TIME_POINT.fullmatch(one) for one in suffixes)
    if len(suffixes) < 2 or "study" not in shared or not are_names:
        return None
    wanted = ("mean", "sd", "events", "n", "exposure") if "sd" in found else ("events", "n", "exposure")
    arms = [{role: found[role][suffix] for role in wanted if suffix in found.get(role, ())} for suffix in suffixes]
    typed = [header.cells[size[suffix]] for suffix in suffixes]
    names = tuple(
        next((cell[at:] for at in reversed(range(len(cell))) if key_of(cell[at:]) == suffix), suffix)
        for cell, suffix in zip(typed, suffixes)
    )
    return _layout(header, "Stata wide", shared, arms=arms, named_by_header=names, row_is="study")


def _fractions(header: Header, body: list[Row]) -> Layout | None:
    shared = header.roles(words.OF_STUDY | {"arm_count": (), "baseline_variance": ()})
    if "study" not in shared or not any(FRACTION.fullmatch(cell) for row in body[:FIRST_ROWS] for cell in row):
        return None
    columns = [
        at
        for at, cell in enumerate(header.cells)
        if header.keys[at]
        and not words.NOT_RESULTS.search(header.keys[at])
        and at not in shared.values()
        and any(
            FRACTION.fullmatch(text) or (DATE.fullmatch(text) and "date" not in header.keys[at])
            for row in body
            for text in row[at : at + 1]
        )
    ]
    if len(columns) < 2:
        return None
    names = tuple(header.cells[at] for at in columns)
    return _layout(
        header,
        "event/total cells",
        shared,
        arms=[{"fraction": at} for at in columns],
        named_by_header=names,
        row_is="study",
    )


RECOGNISERS: tuple[Callable[[Header, list[Row]], Layout | None], ...] = (
    _two_groups,
    _numbered,
    _long,
    _contrasts,
    _fractions,
    _by_suffix,
)


def _single_arms(header: Header, body: list[Row]) -> Layout | None:
    arm, shared = header.roles(words.OF_ARM), header.roles(words.OF_STUDY)
    return _layout(header, "single arms", shared, arms=[arm], row_is="study") if MEASURED & arm.keys() else None


def recognise(header: Header, body: list[Row], *, has_one_treatment: bool = False) -> Layout | None:
    recognisers = (*RECOGNISERS, _single_arms) if has_one_treatment else RECOGNISERS
    for recogniser in recognisers if len(header.cells) > 1 else ():
        header.clashes = []
        if layout := recogniser(header, body):
            return layout
    return None


def is_complete(layout: Layout, body: list[Row]) -> bool:
    """Whether its columns can give a result."""
    for slot in *layout.arms[-1:], layout.contrast:
        roles = words.with_stand_ins(slot)
        centres = [at for role, at in slot.items() if role in ("ratio", "effect", "mean", "estimate")]
        if any(cell.endswith((")", "]")) for row in body[:FIRST_ROWS] for at in centres for cell in row[at : at + 1]):
            roles |= {"lower", "upper"}
        if "y" in slot:
            roles.add("difference")
        if make_a_result(roles):
            return True
    return False

"""Recognising a header: which column plays which role, for each of the arms that a row holds."""

import re
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from everyarm.core.arrays import Array
from everyarm.core.errors import InputError, unknown
from everyarm.core.numbers import is_missing
from everyarm.families.catalogue import ARM_FORMS, CONTRAST_FORMS, FAMILIES
from everyarm.readers import vocabulary as words
from everyarm.readers.sheets import Row
from everyarm.readers.vocabulary import key_of

Roles = dict[str, int]  # the column of each
MEASURED = {family.columns[0] for family in FAMILIES.values()} | {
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
    def is_unnamed(self) -> bool:
        return not self.treatment_columns and not self.named_by_header


class Header:
    """A header's keys, once the user's own `column` mapping has been applied."""

    def __init__(self, cells: Row, mapping: Mapping[str, str]) -> None:
        self.cells, self.keys = cells, [key_of(cell) for cell in cells]
        self.mapping = mapping
        self.chosen: set[int] = set()
        self.unmatched: list[str] = []
        self.clashes: list[tuple[int, int]] = []
        original = list(self.keys)
        self.keys = [key if (usual := words.at_usual_level(key)) in original else usual for key in original]
        if set(words.OF_PAIRWISE[:5]) <= set(cells):
            made = {*map(key_of, words.OF_PAIRWISE), "treatment1", "treatment2"}
            self.keys = [
                "" if key in made and cell not in words.OF_PAIRWISE else key for cell, key in zip(cells, self.keys)
            ]
        if not set(words.OF_CONTRAST["observed_less_expected"]).isdisjoint(
            original
        ):  # V is then its variance, and not that of a baseline arm in BUGS
            self.keys = ["variance" if key == "v" else key for key in self.keys]
        for role, name in mapping.items():
            if role == "covariate":  # the user says that these play no role
                names = {key_of(part) for part in (name, *name.split(","))}
                self.keys = ["" if typed in names else key for typed, key in zip(original, self.keys)]
                if names.isdisjoint(original):
                    self.unmatched.append(name)
                continue
            exact = [at for at, cell in enumerate(cells) if cell == name] or [
                at for at, key in enumerate(original) if key == key_of(name)
            ]
            # Failing that, the name is the stub of a wide file's columns.
            stubs = [
                at
                for at, key in enumerate(original)
                if key_of(name) and key.startswith(key_of(name)) and key not in words.OF_STUDY["study"]
            ]
            stubs = [at for at in stubs if original[at].removeprefix(key_of(name)).isdigit()] or stubs
            for at in exact[:1] or (stubs if len(stubs) > 1 else []):
                suffix = "" if exact else original[at].removeprefix(key_of(name))
                self.keys[at] = words.key_for_role(role) + suffix
                self.chosen.add(at)
            if not exact and len(stubs) < 2:
                self.unmatched.append(name)
        # Alone, it names what each row compares with a common control.
        self.against_control = next((at for at in self.chosen if self.keys[at] == "treatment1"), None)
        if self.against_control is None or any(name + "2" in self.keys for name in words.OF_ARM["treatment"]):
            self.against_control = None
        else:
            self.keys[self.against_control] = ""

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """Of each key."""
        places: dict[str, list[int]] = {}
        for at, key in enumerate(self.keys):
            places.setdefault(key, []).append(at)
        return places

    def with_column(self, cell: str, key: str) -> "Header":
        wider = copy(self)
        wider.cells, wider.keys = (*self.cells, cell), [*self.keys, key]
        vars(wider).pop("places", None)
        return wider

    def find(self, names: Iterable[str], *, is_label: bool = False) -> int | None:
        found = [at for name in names for at in self.places.get(name, ())]
        found = [at for at in found if at in self.chosen] or found
        self.clashes += [(found[0], at) for at in found[1:] if not is_label or self.keys[at] == self.keys[found[0]]]
        return found[0] if found else None

    def roles(self, names: Mapping[str, Iterable[str]], suffix: str = "") -> Roles:
        found = {
            role: self.find((name + suffix for name in aliases), is_label=role in words.LABELS)
            for role, aliases in names.items()
        }
        return {role: at for role, at in found.items() if at is not None}

    def paired_treatments(self) -> Roles:
        for pair in sorted(
            words.PAIRED_TREATMENTS, key=lambda pair: not {self.keys[at] for at in self.chosen} & set(pair)
        ):
            if set(pair) <= set(self.keys):
                return self.roles({"treatment1": pair[:1], "treatment2": pair[1:]})
        return {}

    def effect_beside(self, arms: list[Roles], names: Mapping[str, Iterable[str]]) -> Roles:
        """A published effect among the columns that the arms leave, if something gives its precision."""
        taken = {self.keys[at] for arm in arms for at in arm.values()}
        found = self.roles({role: [key for key in keys if key not in taken] for role, keys in names.items()})
        centres = [at for role, at in found.items() if role in (*EFFECTS, "displayed", "difference")]
        has_spread = len(found) > len(centres) or any(key_of(self.cells[at]).endswith("ci") for at in centres)
        return found if centres and has_spread else {}

    def layout(self, name: str, shared: Roles | None = None, **parts: Any) -> Layout:
        shared = self.roles(words.OF_STUDY) if shared is None else shared
        parts.setdefault("outcome", (shared.pop("outcome"),) if "outcome" in shared else ())
        return Layout(name, shared, clashes=tuple(self.clashes), **parts)


def _named_arms(arms: list[Roles], paired: Roles) -> list[Roles]:
    return [arm | {"treatment": at} for arm, at in zip(arms, paired.values())] if paired else arms


def _two_groups(header: Header, body: list[Row]) -> Layout | None:
    for known in words.TWO_GROUPS:
        if set(known.signs) & set(header.keys):
            paired = header.paired_treatments()
            arms = [header.roles({role: [names[group]] for role, names in known.arms.items()}) for group in (0, 1)]
            first, second = ({"n" if role == "non_events" else role for role in arm} for arm in arms)
            arms = _named_arms(arms, paired) if MEASURED & first and first == second else []
            contrast = header.effect_beside(arms, known.contrast)
            if arms or contrast:
                outcome = tuple(header.keys.index(key) for key in known.outcome if key in header.keys)
                parts: dict[str, Any] = {"arms": arms, "contrast": contrast and contrast | paired}
                parts |= {"outcome": outcome} if outcome else {}
                return header.layout(known.name, row_is="comparison", **parts)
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
        return header.layout("WinBUGS", shared, arms=arms, row_is="study")
    is_pair = len(arms) == 2 and "arm_count" not in shared and all("treatment" in arm for arm in arms)
    contrast = header.roles(words.OF_CONTRAST) if len(arms) == 2 and "arm_count" not in shared else {}
    if not EFFECTS & contrast.keys():
        contrast = {}
    elif is_pair:
        contrast |= {"treatment1": arms[0]["treatment"], "treatment2": arms[1]["treatment"]}
    elif any("treatment" in arm for arm in arms) or not _some_row_lacks(body, arms[0].values()):
        contrast = {}
    return header.layout("wide", shared, arms=arms, contrast=contrast, row_is="comparison" if is_pair else "study")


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
    layout = header.layout("contrasts", contrast=contrast | paired, row_is="comparison")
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
        contrast = header.effect_beside([], words.OF_CONTRAST | {"difference": words.OF_ARM["difference"]})
    elif "sd" in arm and {"mean", "y"} & arm.keys():
        contrast = header.effect_beside([], words.OF_CONTRAST | {"difference": words.OF_ARM["difference"], "ratio": ()})
    if not contrast and not MEASURED & arm.keys():
        return None
    arm = {role: at for role, at in arm.items() if at not in contrast.values()}
    return header.layout("long", shared, arms=[arm], contrast=contrast and contrast | {"treatment": arm["treatment"]})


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
    return header.layout("Stata wide", shared, arms=arms, named_by_header=names, row_is="study")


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
    return header.layout(
        "event/total cells", shared, arms=[{"fraction": at} for at in columns], named_by_header=names, row_is="study"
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
    return header.layout("single arms", shared, arms=[arm], row_is="study") if MEASURED & arm.keys() else None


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
        roles = {*slot, *(meaning for role in slot for meaning in words.STAND_INS.get(role, ()))}
        centres = [at for role, at in slot.items() if role in ("ratio", "effect", "mean", "estimate")]
        if any(cell.endswith((")", "]")) for row in body[:FIRST_ROWS] for at in centres for cell in row[at : at + 1]):
            roles |= {"lower", "upper"}
        if "y" in slot:
            roles.add("difference")
        if any(form <= roles for _, form in (*ARM_FORMS, *CONTRAST_FORMS)):
            return True
    return False


def require_known_roles(mapping: Mapping[str, str]) -> None:
    known = [*words.ROLES, "covariate", "treatment1", "treatment2", *words.RATIO_NAMES]
    for role in mapping:
        if key_of(role).rstrip("0123456789") not in map(key_of, known):
            raise InputError(unknown("role for a column called", role, known))

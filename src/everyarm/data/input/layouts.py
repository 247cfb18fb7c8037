"""Recognising a header: which column plays which role, for each of the arms that a row holds."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from everyarm.data.errors import InputError, Problem, quoted, refusal, unknown
from everyarm.data.input import vocabulary as words
from everyarm.data.input.vocabulary import key_of

Roles = dict[str, int]  # the column of each
MEASURED = {"events", "fraction", "mean", "y", "estimate", "difference"}
FRACTION = re.compile(r"\s*([\d.,\s]+?)\s*/\s*([\d.,\s]+?)\s*(?:\(.*\))?")
MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
DATE = re.compile(rf"\d{{1,4}}[-/. ](?:\d{{1,2}}[-/.]\d.*|{MONTH}\b.*)|{MONTH}[- ]\d{{1,4}}", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    name: str
    shared: Roles  # by all of a row's arms
    arms: list[Roles] = field(default_factory=list)
    contrast: Roles = field(default_factory=dict)  # used if the arms' own values are absent
    named_by_header: tuple[str, ...] = ()  # the arms' treatments
    row_is: str = "arm"  # or "comparison", or "study"
    outcome: tuple[int, ...] = ()
    zero_is_unused: bool = False
    clashes: tuple[tuple[int, int], ...] = ()  # columns that claim the same role

    @property
    def value_columns(self) -> set[int]:
        return {at for roles in (*self.arms, self.contrast) for role, at in roles.items() if role not in words.LABELS}


class Header:
    """A header's keys, once the user's own `column` mapping has been applied."""

    def __init__(self, cells: list[str], mapping: Mapping[str, str]) -> None:
        self.cells, self.keys = cells, [key_of(cell) for cell in cells]
        self.chosen: set[int] = set()
        self.unmatched: list[str] = []
        self.clashes: list[tuple[int, int]] = []
        original = list(self.keys)
        for role, name in mapping.items():
            if role == "covariate":  # the user says that these play no role
                names = {key_of(part) for part in (name, *name.split(","))}
                self.keys = ["" if key in names else key for key in self.keys]
                self.unmatched += [name] * (not names & set(original))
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
            for at in exact[:1] or (stubs if len(stubs) > 1 else []):
                suffix = "" if exact else original[at].removeprefix(key_of(name))
                self.keys[at] = ("study" if role == "study" else key_of(role)) + suffix
                self.chosen.add(at)
            if not exact and len(stubs) < 2:
                self.unmatched.append(name)

    def find(self, names: Iterable[str], *, is_label: bool = False) -> int | None:
        found = [at for name in names if name in self.keys for at, key in enumerate(self.keys) if key == name]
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

    def layout(self, name: str, shared: Roles | None = None, **parts: Any) -> Layout:
        shared = self.roles(words.OF_STUDY) if shared is None else shared
        parts.setdefault("outcome", (shared.pop("outcome"),) if "outcome" in shared else ())
        return Layout(name, shared, clashes=tuple(self.clashes), **parts)


def _named_arms(arms: list[Roles], paired: Roles) -> list[Roles]:
    return [arm | {"treatment": at} for arm, at in zip(arms, paired.values())] if paired else arms


def _two_groups(header: Header, body: list[list[str]]) -> Layout | None:
    for known in words.TWO_GROUPS:
        if set(known.signs) & set(header.keys):
            paired, arms = (
                header.paired_treatments(),
                [header.roles({role: [names[group]] for role, names in known.arms.items()}) for group in (0, 1)],
            )
            contrast = header.roles(known.contrast)
            arms = _named_arms(arms, paired) if MEASURED & arms[0].keys() and arms[0].keys() == arms[1].keys() else []
            if arms or len(contrast) > 1:
                outcome = tuple(header.keys.index(key) for key in known.outcome if key in header.keys)
                parts: dict[str, Any] = {
                    "arms": arms,
                    "contrast": contrast and contrast | paired,
                    "zero_is_unused": known.zero_is_unused,
                }
                parts |= {"outcome": outcome} if outcome else {}
                return header.layout(known.name, row_is="comparison", **parts)
    return None


def _numbered(header: Header, body: list[list[str]]) -> Layout | None:
    names = words.OF_ARM | {"events": (*words.OF_ARM["events"], "d")}
    numbers = sorted(
        {key[len(key.rstrip("0123456789")) :] for key in header.keys} - {""}, key=lambda digits: digits.zfill(9)
    )
    arms = [arm for number in numbers if (arm := header.roles(names, number))]
    arms = [arm for arm in arms if {"treatment", "fraction"} & arm.keys() or (MEASURED & arm.keys() and len(arm) > 1)]
    if len(arms) < 2 or not all(MEASURED & arm.keys() for arm in arms[1:]):
        return None
    shared = header.roles(words.OF_STUDY | {"follow_up": (*words.OF_STUDY["follow_up"], "time")})
    if any("[" in cell or ".." in cell for cell in header.cells):
        return header.layout("WinBUGS", shared, arms=arms, row_is="study")
    is_pair = len(arms) == 2 and "arm_count" not in shared and "treatment" in arms[0]
    contrast = header.roles(words.OF_CONTRAST) if is_pair else {}
    contrast = contrast | header.paired_treatments() if {"effect", "ratio"} & contrast.keys() else {}
    return header.layout("wide", shared, arms=arms, contrast=contrast, row_is="comparison" if is_pair else "study")


def _contrasts(header: Header, body: list[list[str]]) -> Layout | None:
    paired = header.paired_treatments()
    contrast = header.roles(
        words.OF_CONTRAST | ({"effect": (*words.OF_CONTRAST["effect"], "estimate")} if paired else {})
    )
    arm = header.roles(words.OF_ARM) if not paired else {}
    if not {"effect", "ratio"} & contrast.keys() or "treatment" in arm:
        return None
    return header.layout("contrasts", contrast=contrast | paired, row_is="comparison")


def _long(header: Header, body: list[list[str]]) -> Layout | None:
    if header.paired_treatments() and _contrasts(header, body):
        return None
    header.clashes = []
    arm, shared = header.roles(words.OF_ARM), header.roles(words.OF_STUDY)
    if not MEASURED & arm.keys() and "outcome" in shared:  # as in BUGSnet
        arm["mean" if {"sd", "se"} & arm.keys() else "events"] = shared.pop("outcome")
    if "treatment" in arm and "study" in shared and MEASURED & arm.keys():
        return header.layout("long", shared, arms=[arm])
    return None


def _by_suffix(header: Header, body: list[list[str]]) -> Layout | None:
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
            if len(columns.keys() & sized.keys()) > 1:
                found[role] = columns
                taken |= set(columns.values())
                break
    measured, size = found.get("mean" if "sd" in found else "events", {}), found.get("n") or found.get("exposure", {})
    suffixes = [suffix for suffix in measured if suffix in size]
    if len(suffixes) < 2 or "study" not in shared:
        return None
    wanted = ("mean", "sd", "n") if "sd" in found else ("events", "n", "exposure")
    arms = [{role: found[role][suffix] for role in wanted if suffix in found.get(role, ())} for suffix in suffixes]
    typed = [header.cells[size[suffix]] for suffix in suffixes]
    names = tuple(
        next((cell[at:] for at in reversed(range(len(cell))) if key_of(cell[at:]) == suffix), suffix)
        for cell, suffix in zip(typed, suffixes)
    )
    return header.layout("Stata wide", shared, arms=arms, named_by_header=names, row_is="study")


def _fractions(header: Header, body: list[list[str]]) -> Layout | None:
    shared = header.roles(words.OF_STUDY | {"arm_count": (), "baseline_variance": ()})
    if "study" not in shared or not any(FRACTION.fullmatch(cell) for row in body[:3] for cell in row):
        return None
    columns = [
        at
        for at, cell in enumerate(header.cells)
        if header.keys[at]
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


RECOGNISERS: tuple[Callable[[Header, list[list[str]]], Layout | None], ...] = (
    _two_groups,
    _numbered,
    _long,
    _contrasts,
    _fractions,
    _by_suffix,
)


def recognise(header: Header, body: list[list[str]]) -> Layout | None:
    for recogniser in RECOGNISERS if len(header.cells) > 1 else ():
        header.clashes = []
        if layout := recogniser(header, body):
            return layout
    return None


def require_known_roles(mapping: Mapping[str, str]) -> None:
    known = [*words.ROLES, "covariate", "treatment1", "treatment2", "OR", "RR", "HR", "IRR"]
    for role in mapping:
        if key_of(role).rstrip("0123456789") not in map(key_of, known):
            raise InputError(unknown("role for a column called", role, known))


def unrecognised(header: Header) -> InputError:
    """Why the most promising row is no header."""
    if header.unmatched:
        return InputError(*(unknown("column", name, header.cells) for name in header.unmatched))
    found = header.roles(words.OF_STUDY | words.OF_ARM)
    absent = [role for role in ("study", "treatment") if role not in found]
    absent += [] if MEASURED & found.keys() else ["mean" if "sd" in found else "events"]
    spare = [cell for at, cell in enumerate(header.cells) if cell and at not in found.values()]
    if not found or not absent:
        return refusal(
            "no row is a header that can be recognised",
            "Use headers such as study,treatment,events,n, or name your own with `column`.",
        )
    return InputError(*(missing_column(role, spare) for role in absent))


def missing_column(role: str, spare: list[str]) -> Problem:
    nearest = max(spare, key=lambda cell: SequenceMatcher(None, role, key_of(cell)[:50]).ratio(), default="NAME")
    unused = f" The columns with no role are {quoted(spare, most=10)}." if spare else ""
    return Problem(
        f'no column was found for "{role}"',
        f"Add it, or say which it is with `column`, as in {role}={nearest}.{unused}",
    )

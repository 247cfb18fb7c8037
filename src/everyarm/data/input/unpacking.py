"""A table's cells as one row for each arm or contrast, whatever its layout."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from everyarm.arrays import Array, Flags
from everyarm.data.errors import Caution, InputError, Problem, quoted, refusal, refuse_any
from everyarm.data.input import vocabulary as words
from everyarm.data.input.layouts import DATE, FRACTION, MEASURED, Roles
from everyarm.data.input.rows import Cells, Rows, texts
from everyarm.data.input.tables import Found
from everyarm.data.network import studies_in_words
from everyarm.data.numbers import is_missing, parse_numbers

PADDING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", ".", "-", "–", "—"})
DEFAULT_TREATMENTS = "experimental", "control"
NUMBER = r"[-−+]?\d*[.,]?\d+"
LIMITS = re.compile(
    rf"({NUMBER})?\s*[(\[]?\s*(?:95\s*% CI:?\s*)?(?<![\d.,])"
    rf"({NUMBER})\s*(?:to|[-–;]|, |,(?=[-−]?\d*\.))\s*({NUMBER})\s*[)\]]?"
)


@dataclass(frozen=True, eq=False)
class Unpacked:
    rows: Rows
    roles: dict[str, str]  # by header
    default_names: bool
    notes: list[str]


def _is_padding(column: Array) -> Flags:
    """Unlike "NR", which says that an arm exists and was not reported."""
    padding = {text for text in set(column.tolist()) if text.casefold() in PADDING}
    return np.array([text in padding for text in column.tolist()], dtype=bool)


def _is_a_covariate(role: str, cells: set[str]) -> bool:
    """A header that can play a role, over values that plainly do not: "12 weeks", or the number randomised."""
    if role == "randomised":
        return any(text.isdigit() and len(text) > 1 for text in cells)
    return role in ("follow_up", "time") and any(
        re.search(r"[^\W\d_]{2}", text) and not is_missing(text) for text in cells
    )


def _in_use(found: Found, slots: list[Roles]) -> list[Roles]:
    """Less the roles whose columns hold nothing."""

    def is_used(role: str) -> bool:
        cells = set(found.cells[:, [slot[role] for slot in slots if role in slot]].ravel().tolist())
        if _is_a_covariate(role, cells):
            return False
        nothing = r"0*[.,]?0*" if found.layout.zero_is_unused and role not in (*MEASURED, "effect", "displayed") else ""
        return role in words.LABELS or not all(is_missing(text) or re.fullmatch(nothing, text) for text in cells)

    used = {role for role in {role for slot in slots for role in slot} if is_used(role)}
    if found.layout.zero_is_unused:
        used -= {"events"} if "sd" in used else {"mean"}
    return [{role: at for role, at in slot.items() if role in used} for slot in slots]


def _prefers_contrast(found: Found, measure: str | None) -> bool:
    """Beside counts, a published effect is used if it is the one asked for, or if counts cannot give it."""
    columns = [at for role, at in found.layout.contrast.items() if role in ("effect", "ratio")]
    stated = [(words.RATIOS | words.DIFFERENCES).get(found.header.keys[at].removesuffix("95%ci")) for at in columns]
    is_wanted = any(name is not None and measure in (None, name) for name in stated)
    return bool(columns) and (measure == "HR" or is_wanted or bool(found.header.chosen & set(columns)))


def _slots(found: Found, measure: str | None) -> list[Roles]:
    layout, arms, chosen = found.layout, _in_use(found, found.layout.arms), found.header.chosen
    for arm in arms:
        if arm.get("sd") not in chosen and {arm.get("se"), arm.get("lower")} & chosen:
            arm.pop("sd", None)
    if _prefers_contrast(found, measure):
        return _in_use(found, [layout.contrast])
    is_inverse_variance = (found.column("givse") != "") & ~np.isin(found.column("givse"), ["0", "0.0"])
    no_events = "events" in (arms or [{}])[0] and not np.nansum(
        [parse_numbers(found.cells[:, arm["events"]])[0] for arm in arms if "events" in arm]
    )
    complete = arms and MEASURED & arms[-1].keys() and {"n", "non_events", "exposure"} & arms[-1].keys()
    if layout.contrast and (not complete or (no_events and (is_inverse_variance.any() or layout.name == "RevMan 5"))):
        return _in_use(found, [layout.contrast])
    return arms


def _study_labels(found: Found) -> Array:
    """A file with a row for each study need not name them."""
    at, numbered = (
        found.layout.shared.get("study"),
        texts([f"Study {number}" for number in range(1, len(found.lines) + 1)]),
    )
    if at is None:
        if found.layout.row_is == "comparison" and any(
            {"treatment", "treatment1"} & slot.keys() for slot in (*found.layout.arms, found.layout.contrast)
        ):
            raise refusal(
                'no column was found for "study"',
                "Add one, or name it with `column`: rows of one multi-arm trial must be known.",
            )
        return numbered
    labels = found.cells[:, at]
    if found.header.keys[at] != "#":
        return labels
    labels = texts([label.lstrip("# ") for label in labels])
    uses = Counter(labels.tolist())
    return texts(
        [
            label if label and uses[label] == 1 else f"{number} {label}".strip()
            for label, number in zip(labels, numbered)
        ]
    )


def _treatment_names(found: Found, slots: list[Roles], given: Sequence[str] | None) -> Sequence[str]:
    """For a layout with no column of treatments."""
    count, named = max(len(slots), 2), found.layout.named_by_header
    if given is not None:
        if len(set(given)) != count or len(given) != count or not all(given):
            raise refusal(f"`treatments` must be {count} different names", "Name each group, in the file's order.")
        return given
    if found.layout.name in ("wide", "WinBUGS"):
        raise refusal(
            "the numbers in the headers could be arms or treatments, and no column names the treatments",
            "Add columns t1, t2, ..., or if each number is always the same treatment, name them in order with "
            "`treatments`.",
        )
    return named or DEFAULT_TREATMENTS


def _split(cells: dict[str, Cells]) -> dict[str, Cells]:
    """Cells that hold several numbers, as papers print them: 12/80, or 0.65 (0.50 to 0.85)."""

    def spread(role: str, pattern: re.Pattern[str], parts: tuple[str | None, ...]) -> None:
        source = cells.pop(role)
        matches = [pattern.fullmatch(text) for text in source.text]
        for group, part in enumerate(parts, 1):
            if part:
                cells[part] = Cells(
                    texts([match[group] or "" if match else text for match, text in zip(matches, source.text)]),
                    source.header,
                    source.number,
                )

    if "fraction" in cells:
        # A bare number is no fraction, and must not be read as both of its parts.
        marked = [
            text if is_missing(text) or FRACTION.fullmatch(text) or DATE.fullmatch(text) else f"{text}/?"
            for text in cells["fraction"].text
        ]
        cells["fraction"] = Cells(texts(marked), cells["fraction"].header, cells["fraction"].number)
        spread("fraction", FRACTION, ("events", "n"))
    if "interval" in cells:
        spread("interval", LIMITS, (None, "lower", "upper"))
    for role in ("ratio", "effect", "mean", "estimate") if "lower" not in cells else ():
        if role in cells and any(text.endswith((")", "]")) for text in cells[role].text[:20]):
            spread(role, LIMITS, (role, "lower", "upper"))
    return cells


def _clashes(found: Found) -> Iterator[Problem]:
    for first, second in found.layout.clashes:
        if (found.cells[:, first] != found.cells[:, second]).any():
            names = found.header.cells
            yield Problem(
                f'the columns "{names[first]}" and "{names[second]}" claim the same role',
                "Rename one, or pick one with `column`.",
            )


def unpack(found: Found, treatments: Sequence[str] | None, measure: str | None, file: str | None) -> Unpacked:
    layout, slots, headers = found.layout, _slots(found, measure), found.header.cells
    refuse_any(_clashes(found))
    height, is_contrast = len(found.lines), not (MEASURED & slots[-1].keys()) and bool(layout.contrast)
    shared = _in_use(found, [layout.shared])[0]
    nothing = np.full(height, "", dtype=object)

    def stacked(parts: list[tuple[Array, str]]) -> Cells:
        text = np.stack([column for column, _ in parts], axis=1).ravel()
        return Cells(text, np.tile(texts([header for _, header in parts]), height), np.full(len(text), np.nan))

    def gathered(role: str, among: list[Roles]) -> Cells:
        return stacked(
            [(found.cells[:, slot[role]], headers[slot[role]]) if role in slot else (nothing, role) for slot in among]
        )

    cells = {role: gathered(role, slots) for role in dict.fromkeys(role for slot in slots for role in slot)}
    cells |= {role: gathered(role, [shared] * len(slots)) for role in shared}
    cells["study"] = stacked(
        [(_study_labels(found), headers[shared["study"]] if "study" in shared else "study")] * len(slots)
    )
    is_named = bool({"treatment", "treatment1"} & cells.keys())
    if not is_named:
        names = [(np.full(height, name, dtype=object), name) for name in _treatment_names(found, slots, treatments)]
        cells |= (
            {"treatment1": stacked(names[:1]), "treatment2": stacked(names[1:])}
            if is_contrast
            else {"treatment": stacked(names)}
        )
    elif treatments is not None and file is None:
        raise InputError(
            Problem("the file names its own treatments", "Leave `treatments` out; `merge` can rename them.")
        )

    roles = {headers[at]: role for slot in (shared, *slots) for role, at in slot.items()} | {
        headers[at]: "outcome" for at in layout.outcome
    }
    offered = [(role, at) for slot in (layout.shared, layout.contrast, *layout.arms) for role, at in slot.items()]
    demoted = [
        at
        for role, at in offered
        if _is_a_covariate(role, set(found.cells[:, at]) if role in ("follow_up", "time", "randomised") else set())
    ]
    claimed = {at for _, at in offered if at not in demoted} | set(layout.outcome)
    notes = [f'The column "{headers[at]}" was taken as a covariate.' for at in demoted]
    unused = [
        headers[at]
        for role, at in offered
        if role in (*MEASURED, "effect", "ratio") and headers[at] not in roles and (found.cells[:, at] != "").any()
    ]
    if unused and not layout.zero_is_unused:
        notes.append(f"The {'published effects were' if is_contrast else 'arms were'} used, and not {quoted(unused)}.")
    if layout.named_by_header and treatments is None:
        notes.append(f"The headers give the treatments {quoted(layout.named_by_header, most=20)}.")
    covariates = {
        header: np.repeat(found.cells[:, at], len(slots))
        for at, header in enumerate(headers)
        if at not in claimed and header not in ("", "#") and (found.cells[:, at] != "").any()
    }
    rows = Rows("", _split(cells), np.repeat(found.lines, len(slots)), file, covariates)
    if layout.row_is == "study" or (layout.name == "wide" and not is_contrast):
        own = [role for role in rows.cells if role not in (*shared, "study") and (is_named or role != "treatment")]
        padding = np.all([_is_padding(rows.text(role)) for role in own], axis=0)
        if empty := rows.text("study")[:: len(slots)][padding.reshape(height, -1).all(axis=1)].tolist():
            notes.append(
                Caution(f"{studies_in_words(empty, 'has no values and was', 'have no values and were')} left out.")
            )
        rows = rows.take(~padding)
    return Unpacked(rows, roles, not is_named and treatments is None and not layout.named_by_header, notes)

"""Whether a table's rows are patients with covariates, and which of its headers name an outcome."""

import re
from typing import TYPE_CHECKING

from everyarm.core.numbers import PLAIN, is_missing
from everyarm.readers import vocabulary as words
from everyarm.readers.headers import Header
from everyarm.readers.patients.columns import EVENT, OF_STUDY, PATIENT, TIME, TREATMENT, most_in_an_arm
from everyarm.readers.sheets import Row

if TYPE_CHECKING:
    from everyarm.data.populations import OutcomeKind

LABELS = {"study": OF_STUDY["study"], "treatment": TREATMENT}
OUTCOMES: "dict[re.Pattern[str], tuple[OutcomeKind, ...]]" = {  # what each header can hold, from the likeliest
    re.compile(r"respon(se|der|ded)|resp|success"): ("binary", "continuous"),
    re.compile(r"y|outcome|aval|chg|change"): ("binary", "continuous", "count"),
    re.compile(r"counts?|nevents|eventcount"): ("count",),
    EVENT: ("binary", "count"),
}
OF_GROUPS = frozenset(  # one patient has no size and no spread
    {"nbaseline", *words.GROUP_KEYS}.union(
        *(words.OF_ARM[role] for role in ("n", "fraction", "non_events", "mean", "sd")),
        *(words.OF_CONTRAST[role] for role in (*words.SPREADS, "log_se")),
    )
)
EXPOSURES = (  # of an arm, or of one patient
    *(key for key in words.OF_ARM["exposure"] if key != "e"),
    *(
        stem + unit
        for stem in (
            "exposure",
            "exposurein",
            "totalexposure",
            "persontime",
            "person",
            "patient",
            "exposureperson",
            "exposurepatient",
        )
        for unit in ("days", "weeks", "months", "years")
    ),
)
PERSONAL = re.compile(r"age(y(ea)?rs)?|sex|gender|(fe)?male")
OF_CURVES = frozenset({"", "x", "survival", "atrisk", "natrisk", "nrisk", "reconstructed"})  # and no covariates
ROWS_OF_AN_ARM = 5  # or more, and they are not its outcomes or visits


def kinds_headed(key: str) -> "tuple[OutcomeKind, ...]":
    return next((kinds for pattern, kinds in OUTCOMES.items() if pattern.fullmatch(key)), ())


def is_yes_or_no(cells: set[str]) -> bool:
    filled = {text.casefold() for text in cells if not is_missing(text)}
    return bool(filled) and filled <= words.YES | words.NO


def has_patients_with_covariates(header: Header, body: list[Row]) -> bool:
    """Judged strictly, since many a table of arms has headers that are unknown, and a curve has many rows."""
    keys = header.keys
    if any(key in OF_GROUPS or key.rstrip("0123456789") in OF_GROUPS for key in keys):
        return False
    labels = {role: header.places[key][0] for role, names in LABELS.items() for key in names[::-1] if key in keys}
    outcomes = [at for at, key in enumerate(keys) if kinds_headed(key)]
    is_named = any(PATIENT.fullmatch(key) and key != "id" for key in keys)
    if not (is_named or outcomes or "treatment" in labels):
        return False
    rows = [row for row in body if len(row) == len(keys)]
    for at in header.places.get("outcome", ()):  # over words, it says which outcome a row is of
        if not any(PLAIN.fullmatch(row[at]) or is_yes_or_no({row[at]}) for row in rows):
            labels["outcome"] = at
            outcomes.remove(at)
    others = [at for at, key in enumerate(keys) if at not in (*labels.values(), *outcomes) and key not in OF_CURVES]
    if most_in_an_arm(labels, rows) < ROWS_OF_AN_ARM or all(TIME.fullmatch(keys[at]) for at in others):
        return False
    flags = {at for at in (*outcomes, *others) if is_yes_or_no({row[at] for row in rows})}
    is_personal = any(PERSONAL.fullmatch(keys[at]) for at in others)
    if "treatment" not in labels:
        return is_named or (is_personal and not flags.isdisjoint(outcomes))
    has_outcome = any(at in flags or keys[at] == "y" or "study" in labels for at in outcomes)
    return is_named or has_outcome or (is_personal and (bool(flags) or "study" in labels))

"""Whether a table's rows are patients, and which of its columns give their times and events."""

import re
from collections import Counter
from operator import itemgetter

from everyarm.core.errors import InputError, Problem, each_of, refusal
from everyarm.core.numbers import is_missing
from everyarm.core.words import quoted
from everyarm.readers import vocabulary as words
from everyarm.readers.headers import Header, Roles
from everyarm.readers.layouts import Layout
from everyarm.readers.sheets import Row

UNIT = "(?:day|week|month|year)s?"
ENDPOINT = "(os|pfs|dfs|efs|rfs|surv|survival|fu|followup|event|vital)?"
TIME = re.compile(rf"{ENDPOINT}(time(toevent)?(in)?({UNIT})?|{UNIT}(?<=s))|aval")
EVENT = re.compile(rf"{ENDPOINT}(events?|status)(indicator|flag|observed)?|dead|death|died")
CENSORING = re.compile(
    rf"{ENDPOINT}(is|right)?(cens|censor|censored|censoring|cnsr)(indicator|flag|status)?|=censored|alive"
)
PATIENT = re.compile(r"(patient|participant|subject|subj|usubj|pt|pat)(id|no|number)?|id")
# In a table that is known to be of patients, these too tell them apart.
IDENTIFIER = re.compile(
    rf"{PATIENT.pattern}|mrn|(unique)?(patient|participant|subject|record|case|person|screening|rand(omi[sz]ation)?)"
    "(id|identifier|no|num|number)"
)
OF_STUDY = {
    "study": [key for key in words.OF_STUDY["study"] if key not in ("id", "sid", "name", "rownames", "#")],
    "outcome": (*words.OF_STUDY["outcome"], "paramcd", "param"),
    **{role: words.OF_STUDY[role] for role in ("randomised", "design_effect")},
}
TREATMENT = (*words.OF_ARM["treatment"], "trtp", "trt01p", "trta", "group")
OF_ARMS = *words.OF_ARM["n"], *words.OF_ARM["exposure"], *words.OF_ARM["non_events"]
MOST_CODES = 4  # of an event. More distinct values are counts


def headed(header: Header, *patterns: re.Pattern[str]) -> list[int]:
    found = [at for at, key in enumerate(header.keys) if any(one.fullmatch(key) for one in patterns)]
    return [at for at in found if at in header.chosen] or found


def most_in_an_arm(labels: Roles, rows: list[Row]) -> int:
    """Of the rows that have a cell for each label."""
    if not labels:
        return len(rows)
    last, arm_of = max(labels.values()), itemgetter(*labels.values())
    return max(Counter(arm_of(row) for row in rows if len(row) > last).values(), default=0)


def has_patients(header: Header, body: list[Row]) -> bool:
    """Events and a time can also be an arm's count and its exposure, but then each arm has one row."""
    marks = headed(header, EVENT, CENSORING)
    if not marks or not headed(header, TIME) or not set(OF_ARMS).isdisjoint(header.keys):
        return False
    if header.keys[marks[0]] not in words.OF_ARM["events"] or CENSORING.fullmatch(words.key_of(header.cells[marks[0]])):
        return True
    labels = header.roles(OF_STUDY | {"treatment": TREATMENT})
    last = max(marks[0], *labels.values(), 0)
    rows = [row for row in body if len(row) > last]
    uses = [count for text, count in Counter(map(itemgetter(marks[0]), rows)).most_common() if not is_missing(text)]
    are_codes = len(uses) <= MOST_CODES or sum(uses[:2]) > 0.9 * len(rows)
    return are_codes and most_in_an_arm(labels, rows) >= (2 if header.keys[marks[0]] == "event" else 5)


def _only(header: Header, role: str, columns: list[int]) -> Roles:
    if len(columns) > 1:
        names = [header.cells[at] for at in columns]
        found, remedy = f"{quoted(names)} could each be the patients' {role}", "Pick one with `column`."
        raise InputError(Problem(found, remedy, choices=each_of("column", ({role: name} for name in names))))
    return dict(zip([role], columns))


def survival_roles(header: Header) -> Roles:
    marks, roles = headed(header, EVENT, CENSORING), _only(header, "time", headed(header, TIME))
    for role, pattern in ("event", EVENT), ("censored", CENSORING):
        roles |= _only(header, role, [at for at in marks if pattern.fullmatch(header.keys[at])])
    return roles


def patients_layout(header: Header, treatments: tuple[str, ...] | None) -> Layout:
    header.clashes = []
    shared, arm = header.roles(OF_STUDY), header.roles({"treatment": TREATMENT})
    if not arm and len(treatments or ()) != 1:
        raise refusal(
            "no column was found for the patients' treatment",
            "Name it with `column`, as treatment=HEADER. If all had the same, give it as `treatments`.",
        )
    arm |= survival_roles(header)
    outcome = (shared.pop("outcome"),) if "outcome" in shared else ()
    return Layout("patients", shared, arms=[arm], outcome=outcome, clashes=tuple(header.clashes), is_of_patients=True)

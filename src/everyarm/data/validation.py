"""Values and labels that cannot be right."""

from collections.abc import Iterator

import numpy as np

from everyarm.data.errors import Problem, quoted
from everyarm.data.rows import Rows

LARGEST_VALUE = 1e12
SMALLEST_SPREAD = 1e-12

POSITIVE = {
    "sd": "Enter the standard deviation, which is above zero, or an imputed one.",
    "se": "Enter the standard error, which is above zero.",
    "exposure": "Enter the total time at risk, which is above zero.",
    "follow_up": "Enter the length of follow-up, which is above zero.",
}
WHOLE = {
    "events": (0, "Enter how many had the event, not a percentage or a rate."),
    "n": (1, "Enter the number of participants, or remove the arm."),
}


def value_problems(rows: Rows) -> Iterator[Problem]:
    for role in rows.cells:
        yield from _role_problems(rows, role)
    if rows.kind == "binary":
        events, n = rows["events"], rows["n"]
        yield from rows.problems(
            (events > n) & (n > 0),
            "events",
            lambda row: f"{events[row]:.15g} events among {n[row]:.15g} participants",
            "Enter how many people had the event, not a percentage, and check that the columns are not swapped.",
        )
    if rows.kind == "continuous":
        yield from rows.problems(
            rows["n"] == 1, "n", lambda row: "one participant gives no standard deviation", "Remove the arm."
        )


def _role_problems(rows: Rows, role: str) -> Iterator[Problem]:
    number, text = rows[role], rows.text(role)
    too_large = np.abs(number) > LARGEST_VALUE
    yield from rows.problems(
        too_large, role, lambda row: f"{text[row]} is too large", "Correct it, or use larger units."
    )
    if role in POSITIVE:
        yield from rows.problems(
            number < SMALLEST_SPREAD, role, lambda row: f"the value is {text[row]}", POSITIVE[role]
        )
    if role in WHOLE:
        least, remedy = WHOLE[role]
        yield from rows.problems(number < least, role, lambda row: f"the value is {text[row]}", remedy)
        fractional = (number >= least) & (np.abs(number - np.round(number)) > 1e-6)
        yield from rows.problems(fractional, role, lambda row: f"{text[row]} is not a whole number", remedy)


def label_problems(rows: Rows) -> Iterator[Problem]:
    remedies = {"study": "Fill each study's name down its rows."}
    for role in "study", "treatment", "treatment1", "treatment2":
        if role in rows and (blank := np.flatnonzero(rows.text(role) == "").tolist()):
            yield rows.problem(blank, role, "the name is blank", remedies.get(role, "Name the treatment."))


def repeated_arm_problems(rows: Rows) -> Iterator[Problem]:
    if len(set(zip(rows.text("study").tolist(), rows.text("treatment").tolist()))) == len(rows):
        return
    for same in rows.grouped("study", "treatment"):
        if len(same) > 1:
            yield rows.problem(
                same,
                "treatment",
                f'"{rows.text("treatment")[same[0]]}" is listed {len(same)} times',
                "If these are the same patients, remove a row. If they are separate arms, give each its own "
                "label; `merge` can then pool them.",
            )


def spelling_problems(files: list[Rows]) -> Iterator[Problem]:
    """Labels that differ only in case or spacing: one thing typed twice would be analysed as two."""
    for role in "study", "treatment":
        spellings: dict[str, dict[str, tuple[Rows, int]]] = {}
        for rows in files:
            last_rows = dict(zip(rows.text(role).tolist(), range(len(rows))))
            for label, row in last_rows.items():
                spellings.setdefault(" ".join(label.casefold().split()), {}).setdefault(label, (rows, row))
        for variants in spellings.values():
            if len(variants) > 1:
                rows = next(iter(variants.values()))[0]
                yield rows.problem(
                    [row for source, row in variants.values() if source is rows],
                    role,
                    f"{quoted(variants)} differ only in case or spacing",
                    f"Spell one {role} one way, or give different ones clearly different names.",
                )


def shared_study_problems(files: list[Rows]) -> Iterator[Problem]:
    seen: dict[str, Rows] = {}
    for rows in files if len(files) > 1 else ():
        for same in rows.grouped("study"):
            if (earlier := seen.setdefault(rows.text("study")[same[0]], rows)) is not rows:
                found = f'the study is also in "{earlier.file}"'
                yield rows.problem(same, "study", found, "Enter each study once, or rename one if they differ.")

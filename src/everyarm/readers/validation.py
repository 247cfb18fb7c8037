"""Values and labels that cannot be right."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from operator import itemgetter

import numpy as np

from everyarm.core.errors import Problem, unknown
from everyarm.core.limits import LIMITS, require_within
from everyarm.core.numbers import is_missing
from everyarm.core.words import quoted
from everyarm.families.family import ABOVE_ZERO, Rule
from everyarm.readers.rows import Rows, varies_within
from everyarm.readers.vocabulary import DECLARED, caseless

LARGEST_VALUE = 1e12
STUDY_LEVEL = re.compile(r"year|indirectness|rob|(rob|covar)\..*", re.IGNORECASE)

RULES_OF_STUDIES = {
    "design_effect": Rule(1, "A design effect is 1 or more."),
    "follow_up": Rule(ABOVE_ZERO, "Enter the length of follow-up, which is above zero."),
    "icc": Rule(0, "An ICC is from 0 to 1.", most=1),
    "correlation": Rule(-0.999, "A correlation is between -1 and 1.", most=0.999),
    "cluster_size": Rule(1, "Enter the mean number of participants in a cluster."),
    "missing": Rule(0, "Enter how many have no outcome, not a percentage.", is_whole=True),
    **dict.fromkeys(("clusters", "total_clusters"), Rule(1, "Enter the number of clusters.", is_whole=True)),
}


def size_problems(rows: Rows) -> Iterator[Problem]:
    for role in rows.cells:
        too_large = np.abs(rows[role]) > LARGEST_VALUE
        yield from rows.problems(
            too_large, role, lambda row: "the value is too large", "Correct it, or use larger units."
        )


def within_size(rows: Rows) -> Rows:
    """So that nothing overflows while the other problems are being found."""
    return rows.having(
        **{
            role: cells.holding(np.clip(cells.number, -LARGEST_VALUE, LARGEST_VALUE))
            for role, cells in rows.cells.items()
        }
    )


def require_few_arms(rows: Rows) -> None:
    labels = [rows.text(role).tolist() for role in ("treatment", "treatment1", "treatment2") if role in rows]
    require_within("treatments", len(set().union(*labels)), "Check that the column of treatments is the right one.")
    studies = rows.text("study").tolist()
    most = np.fromiter(Counter(studies).values(), int) * len(labels)  # that each could have
    if most.max(initial=0) <= LIMITS["arms in a study"] and (most * (most - 1) // 2).sum() <= LIMITS["pairs of arms"]:
        return
    arms = set(chain.from_iterable(zip(studies, column) for column in labels))
    sizes = Counter(map(itemgetter(0), arms))
    del sizes[""]
    for study, size in sizes.most_common(1):
        require_within("arms in a study", size, f'Check that "{study}" is one study.')
    require_within("pairs of arms", sum(size * (size - 1) // 2 for size in sizes.values()), "Analyse fewer studies.")


def study_level_problems(rows: Rows) -> Iterator[Problem]:
    columns = {name: column for name, column in rows.covariates.items() if STUDY_LEVEL.fullmatch(name)}
    columns |= {rows.cells[role].header[0]: rows.text(role) for role in ("design_effect", *DECLARED) if role in rows}
    columns = {header: column for header, column in columns.items() if varies_within(rows.text("study"), column)}
    for study in rows.grouped("study") if columns or "arm_count" in rows else ():
        name, lines = rows.text("study")[study[0]], tuple(rows.lines[study].tolist())
        for header, column in columns.items():
            if len(given := {text for text in column[study] if not is_missing(text)}) > 1:
                remedy = "Give a study one value, and give separate studies separate names."
                yield Problem(f"its rows have {quoted(sorted(given))}", remedy, name, header, lines, rows.file)
        if "arm_count" in rows and "treatment" in rows and abs(rows["arm_count"][study[0]] - len(study)) > 0:
            found = f"it is said to have {rows.text('arm_count')[study[0]]} arms, but {len(study)} are filled in"
            yield rows.problem(study, "arm_count", found, "Correct the count, or the arms.")


def merge_problems(known: set[str], merges: Mapping[str, Sequence[str]]) -> Iterator[Problem]:
    parts = Counter(part for parts in merges.values() for part in set(parts))
    yield from (unknown("treatment", part, sorted(known)) for part in parts if part not in known)
    yield from (Problem(f'"{part}" is in two merges', "Put it in one.") for part, uses in parts.items() if uses > 1)


def value_problems(rows: Rows) -> Iterator[Problem]:
    rules = RULES_OF_STUDIES | dict(rows.family.rules)
    for role in filter(rules.__contains__, rows.cells):
        yield from rule_problems(rows, role, rules[role])
    for fault in rows.family.faults({role: rows[role] for role in rows.cells}):
        yield from rows.problems(fault.arms, fault.column, fault.found, fault.remedy, fault.choices)


def rule_problems(rows: Rows, role: str, rule: Rule) -> Iterator[Problem]:
    number, text = rows[role], rows.text(role)
    yield from rows.problems(
        (number < rule.least) | (number > rule.most), role, lambda row: f"the value is {text[row]}", rule.remedy
    )
    if rule.is_whole:
        slack = np.where(np.round(number) == 0, 0, 1e-6)  # next to nothing would not be treated as a zero cell
        fractional = (number >= rule.least) & (np.abs(number - np.round(number)) > slack)
        yield from rows.problems(fractional, role, lambda row: f"{text[row]} is not a whole number", rule.remedy)


def label_problems(rows: Rows) -> Iterator[Problem]:
    remedies = {"study": "Fill each study's name down its rows."}
    for role in "study", "treatment", "treatment1", "treatment2":
        if role in rows and (blank := np.flatnonzero(rows.text(role) == "").tolist()):
            yield rows.problem(blank, role, "the name is blank", remedies.get(role, "Name the treatment."))


def spelling_problems(files: list[Rows]) -> Iterator[Problem]:
    """Labels that differ only in case or spacing: one thing typed twice would be analysed as two."""
    for role in "study", "treatment":
        labels = set(chain.from_iterable(rows.text(role).tolist() for rows in files))
        if len(set(map(caseless, labels))) == len(labels):
            continue
        spellings: dict[str, dict[str, tuple[Rows, int]]] = {}
        for rows in files:
            last_rows = dict(zip(rows.text(role).tolist(), range(len(rows))))
            for label, row in last_rows.items():
                spellings.setdefault(caseless(label), {}).setdefault(label, (rows, row))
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

"""Tables that describe the evidence itself, and that set several analyses side by side."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from everyarm.core.formats import cell, number
from everyarm.core.notes import Note, reworded
from everyarm.core.numbers import parse_numbers
from everyarm.core.tables import LIMITS, Table, Types, columns_of, marks_of
from everyarm.data.dataset import Data
from everyarm.families.catalogue import FAMILIES
from everyarm.reports.outcome import NETWORKS, Outcome
from everyarm.results.effects import COMPARISON
from everyarm.results.full_fit import FullFit

ANALYSES = {**NETWORKS, "borrow": "With single-arm studies"}


def _arm_in_words(data: Data, arm: int) -> str:
    value = {name: cell(float(column[arm])) for name, column in data.values.items()}
    result = FAMILIES[str(data.kind[arm])].arm_wording.format(**value)
    if result and not np.isnan(data["follow_up"][arm]):
        result += f" at follow-up {value['follow_up']}"
    name = data.treatments[data.treatment[arm]]
    return f"{name}: {result}" if result else name


def _design_in_words(is_randomised: bool, arms: int) -> str:
    if is_randomised:
        return "Randomised"
    return "Single-arm" if arms == 1 else "Not randomised"


def included_studies(outcome: Outcome) -> Table:
    data = outcome.data
    uses = {name: "Pooling" for prior in outcome.pooled.values() for name in prior.studies}
    uses |= dict.fromkeys(outcome.borrowing_fit.data.studies if outcome.borrowing_fit else (), "Borrowing only")
    uses |= {name: "Network" for fit in outcome.network_fits.values() for name in fit.data.studies}
    rows = [
        {
            "study": name,
            "design": _design_in_words(data.randomised[first], size),
            "patients": data["n"][first : first + size].sum(),
            "arms": "; ".join(_arm_in_words(data, arm) for arm in range(first, first + size)),
            "used_in": uses.get(name, "Left out"),
        }
        for name, first, size in zip(data.studies, data.first_arm.tolist(), data.sizes.tolist())
    ]
    types: Types = {"study": "label", "design": "label", "patients": "count", "arms": "label", "used_in": "label"}
    return Table("Included studies", columns_of(rows), types)


def pooled_table(outcome: Outcome) -> Table:
    rows = [
        {"treatment": name, "studies": len(prior.studies)}
        | prior.pooled.columns("pooled")
        | prior.predictive.columns("new_study")
        | prior.tau.columns("tau")
        for name, prior in outcome.pooled.items()
    ]
    types: Types = {
        "treatment": "label",
        "studies": "count",
        "pooled": "absolute",
        "new_study": "absolute",
        "tau": "estimate",
    }
    first = next(iter(outcome.pooled.values()))
    table = Table(f"Each treatment's {first.noun} by itself", columns_of(rows), types, interval=first.interval)
    return table.marked_unless(all(prior.converged for prior in outcome.pooled.values()))


def _covariate_in_words(texts: Any, is_numeric: bool) -> str:
    given = texts[texts != ""]
    if not is_numeric:
        return ", ".join(f"{level} ({count})" for level, count in Counter(given.tolist()).most_common(4)) or "–"
    numbers = parse_numbers(given)[0]
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers) or numbers.min() == numbers.max():
        return cell(float(numbers[0])) if len(numbers) else "–"
    return f"{number(numbers.mean())} ({cell(float(numbers.min()))} to {cell(float(numbers.max()))})"


def covariates_by_comparison(data: Data) -> Table:
    trials = data.keep(data.randomised)
    later, earlier, which = trials.direct
    first, second = trials.arm_pairs
    headers = {}
    columns: dict[str, Any] = {
        "treatment": trials.treatment_names(later),
        "versus": trials.treatment_names(earlier),
        "studies": trials.direct_studies,
    }
    for name, texts in trials.covariates.items():
        is_numeric = not parse_numbers(texts)[1].any()
        by_comparison = (texts[np.r_[first[which == at], second[which == at]]] for at in range(len(later)))
        key = f'"{name}"'  # so that it cannot be that of another column
        headers[key] = name
        columns[key] = [_covariate_in_words(arms, is_numeric) for arms in by_comparison]
    note = Note(
        "about_covariates",
        "The mean and range over arms, or the number of arms in each category. Indirect comparisons assume that "
        "these do not differ in ways that modify the effects.",
    )
    types: Types = {**COMPARISON, "studies": "count", **dict.fromkeys(headers, "label")}
    return Table("Covariates by comparison", columns, types, (note,), headers=headers)


def _scenario_rows(scenario: str, fit: FullFit, *, with_level: bool) -> Iterator[dict[str, Any]]:
    """Ratios are as they are read, since the rows may differ in their measure."""
    analysis = ANALYSES[fit.analysis] if fit.converged else f"{ANALYSES[fit.analysis]}, not converged"
    for effect in fit.table("effects").readable_rows():
        row = {
            "scenario": scenario,
            "analysis": analysis,
            "measure": fit.measure.name,
            "studies": len(fit.data.studies),
        }
        if with_level:
            row["level"] = fit.level
        row |= {column: effect[column] for column in ("treatment", "versus", "estimate", *LIMITS)}
        yield row | marks_of(effect)


def scenario_table(outcome: Outcome) -> Table:
    cases = [
        (name, fit) for name, fits in [("Base case", outcome.fits), *outcome.scenarios.items()] for fit in fits.values()
    ]
    levels_differ = len({fit.level for _, fit in cases}) > 1
    rows = [row for name, fit in cases for row in _scenario_rows(name, fit, with_level=levels_differ)]
    notes = [
        reworded(note, f"{name} ({ANALYSES[fit.analysis]}): {note}")
        for name, fit in cases
        for note in fit.estimand.notes
    ]
    if any(fit.estimand.kind == "marginal" for _, fit in cases):  # which are by a method of the paper
        text = (
            "Effects with single-arm studies by a method of Singh et al. are marginal, and `effects` and `covariates` "
            "do not reach them. The others are conditional."
        )
        notes.append(Note("marginal_and_conditional", text))
    types: Types = {
        "scenario": "label",
        "analysis": "label",
        "measure": "label",
        "level": "share",
        "studies": "count",
        **COMPARISON,
        "estimate": "estimate",
    }
    return Table("Scenarios beside the base case", columns_of(rows), types, tuple(notes), interval="interval")

"""Where each estimate's evidence comes from: each direct comparison, or each study."""

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from everyarm.analyses.nma.fit import FrequentistFit
from everyarm.analyses.nma.regression import Network
from everyarm.checks.approximation import has_several_trials, plain_network, with_caveats, without_approximation
from everyarm.checks.check import Check, Exhibit, Plot
from everyarm.checks.flow import (
    COVARIATES_IGNORED,
    REFERENCE_ONLY,
    are_too_many,
    pair_weights,
    shares_of_comparisons,
    within_comparisons,
)
from everyarm.core.arrays import Floats, Ints
from everyarm.core.kinds import Choice, Number
from everyarm.core.limits import require_within
from everyarm.core.notes import Note, Notes
from everyarm.core.spec import Options
from everyarm.core.tables import Table, Types
from everyarm.data.reference import facing_reference
from everyarm.results.effects import COMPARISON
from everyarm.results.spec import Better

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from everyarm.plots.look import Look

MOST_ROWS_IN_A_REPORT = 20_000
LEAST_IN_A_REPORT = 0.02
LEAST_PLOTTED = 0.005  # a smaller share is shown as 0%
THE_REST = "(all others)"
SHARE = Number(least=0, most=1, remedy="Give a share from 0 to 1.")
MOST_SOURCES_PLOTTED = 12
LONGEST_NAME_PLOTTED = 30
CONTRIBUTION_TYPES: Types = {
    **COMPARISON,
    "direct_treatment": "label",
    "direct_versus": "label",
    "study": "label",
    "share": "share",
}


def _by_comparison(network: Network, weight: Floats, columns: int) -> tuple[Ints, Ints, Floats, Notes]:
    """The estimates' treatments, and a matrix of estimates by direct comparisons."""
    count, notes = len(network.data.treatments), []
    first, second = facing_reference(*np.tril_indices(count, -1), network.reference)
    if are_too_many(len(first), count, columns):
        first, second = first[second == network.reference], second[second == network.reference]
        notes.append(REFERENCE_ONLY)
    require_within("cells in a table", len(first) * columns, "Check a part of the network.")
    if network.spec.covariates:
        notes.append(COVARIATES_IGNORED)
    return first, second, np.vstack(list(shares_of_comparisons(network.data, weight, first, second))), tuple(notes)


def _long(
    network: Network, first: Ints, second: Ints, matrix: Floats, sources: dict[str, Floats], least: float
) -> dict[str, Floats]:
    """A last source stands for all whose shares are below the `least`."""
    is_small = matrix < least
    matrix = np.c_[np.where(is_small, 0, matrix), matrix.sum(axis=1, where=is_small)]
    names = np.array(network.data.treatments, dtype=object)
    estimate, source = np.nonzero(matrix > 1e-12)
    columns = {"treatment": names[first[estimate]], "versus": names[second[estimate]]}
    columns |= {name: np.append(labels, THE_REST)[source] for name, labels in sources.items()}
    return columns | {"share": matrix[estimate, source]}


def _about_the_rest(least: float) -> Notes:
    text = f'Shares under {100 * least:g}% are added up in one row for each estimate, as "{THE_REST}".'
    return (Note("rows_left_out", text).advising("`contributions` gives each, by default."),) if least else ()


def contributions(fit: FrequentistFit, by: Literal["comparison", "study"] = "comparison", least: float = 0.0) -> Table:
    """The share of each estimate that comes from each direct comparison, or from each study.

    Args:
        by: "comparison" or "study".
        least: Shares below this, such as 0.01, are added up in one row for each estimate.

    Returns:
        A row for each estimate and each source that contributes to it.

    Example:
        >>> shares = ea.nma("example:antiplatelet").contributions()
        >>> shares.groupby(["treatment", "versus"])["share"].sum().round(9).tolist()
        [1.0, 1.0, 1.0]
    """
    if Choice(choices=("comparison", "study")).read("by", by) == "study":
        return study_contributions(fit, least)
    least = SHARE.read("least", least)
    network = plain_network(fit)
    later, earlier, _ = network.data.direct
    first, second, matrix, notes = _by_comparison(network, pair_weights(network, network.solution), len(later))
    names = np.array(network.data.treatments, dtype=object)
    treatment, versus = facing_reference(later, earlier, network.reference)
    sources = {"direct_treatment": names[treatment], "direct_versus": names[versus]}
    columns, notes = _long(network, first, second, matrix, sources, least), notes + _about_the_rest(least)
    return with_caveats(Table("Contributions of direct comparisons", columns, CONTRIBUTION_TYPES, notes), fit)


def study_contributions(fit: FrequentistFit, least: float = 0.0) -> Table:
    """The share of each estimate that comes from each study.

    Args:
        least: Shares below this, such as 0.01, are added up in one row for each estimate.

    Returns:
        A row for each estimate and each study that contributes to it.

    Example:
        >>> ea.nma("example:antiplatelet").study_contributions()["study"].nunique()
        31
    """
    least = SHARE.read("least", least)
    network = plain_network(fit)
    data, weight = network.data, pair_weights(network, network.solution)
    first, second, matrix, notes = _by_comparison(network, weight, len(weight))
    by_pair, study = matrix[:, data.direct[2]] * within_comparisons(data, weight), data.study[data.arm_pairs[0]]
    by_study = np.add.reduceat(by_pair, np.searchsorted(study, np.arange(len(data.studies))), axis=1)
    columns = _long(network, first, second, by_study, {"study": np.array(data.studies, dtype=object)}, least)
    return with_caveats(Table(OF_STUDIES.title, columns, CONTRIBUTION_TYPES, notes + _about_the_rest(least)), fit)


def _those_that_matter(fit: FrequentistFit, sources: int, least: float = LEAST_IN_A_REPORT) -> Options:
    """In a large network nearly every source has a share in every estimate, and nearly every share is tiny."""
    return {"least": least} if math.comb(len(fit.treatments), 2) * sources > MOST_ROWS_IN_A_REPORT else {}


def _percentages_shown(fit: FrequentistFit) -> dict[tuple[str, str], dict[tuple[str, str], float]]:
    """By estimate and source: of each effect against the reference, or of every effect in a small network."""
    table = fit.table("contributions", **_those_that_matter(fit, len(fit.data.direct[0]), LEAST_PLOTTED))
    if len(fit.treatments) > 4 and fit.reference in table["versus"]:
        table = table.take(np.flatnonzero(table["versus"] == fit.reference))
    shares: dict[tuple[str, str], dict[tuple[str, str], float]] = {}
    for row in table.rows():
        sources = shares.setdefault((row["treatment"], row["versus"]), {})
        if row["direct_treatment"] != THE_REST:
            sources[row["direct_treatment"], row["direct_versus"]] = 100 * row["share"]
    return shares


def plot_contributions(fit: FrequentistFit, *, look: "Look") -> "Figure":
    """Where each estimate's evidence comes from, as a heat map.

    Args:
        **options

    Returns:
        A matplotlib figure.

    Example:
        >>> ea.nma("example:antiplatelet").plot_contributions().savefig("contributions.svg")
    """
    from everyarm.plots.labels import literal
    from everyarm.plots.matrices import of_percentages

    look.require_among(fit.treatments)
    shares = dict(look.arranged(_percentages_shown(fit).items(), lambda item: item[0]))
    sources = look.arranged(dict.fromkeys(source for row in shares.values() for source in row), lambda pair: pair)
    longest = max(len(look.name(name)) for source in sources for name in source)
    if len(sources) <= MOST_SOURCES_PLOTTED // (3 if look.is_narrow else 1) and longest <= LONGEST_NAME_PLOTTED:
        values = np.array([[row.get(source, 0.0) for source in sources] for row in shares.values()])
        columns = [f"{literal(look.name(a))}\nvs {literal(look.name(b))}" for a, b in sources]
    else:
        own = np.array([row.pop(estimate, 0.0) for estimate, row in shares.items()])
        next_largest = np.array([max(row.values(), default=0) for row in shares.values()])
        values = np.c_[own, next_largest, 100 - own - next_largest]
        columns = ["Its\nown", "Largest\nother", "All the\nrest"]
    rows = [look.comparison(*pair) for pair in shares]
    panels = of_percentages(values, rows, columns, "Direct comparison", "Share of the network estimate, %", look)
    return panels.finished(fit.converged)


def _exhibits(fit: FrequentistFit, table: Table, better: Better | None) -> Iterator[Exhibit]:
    if has_several_trials(fit) and len(fit.treatments) > 2:
        yield Plot("contributions", OF_COMPARISONS.title, partial(plot_contributions, fit))


def _method(fit: FrequentistFit, table: Table) -> str | None:
    return "Contributions are those of a random walk (Davies et al. 2022)." if len(fit.treatments) > 2 else None


OF_COMPARISONS: Check = Check(
    name="contributions",
    under_structure="none",
    analysis="nma",
    title="Where each frequentist estimate's evidence comes from",
    run=contributions,
    plot=plot_contributions,
    why_not=without_approximation,
    report_options=lambda fit: _those_that_matter(fit, len(fit.data.direct[0])),
    section="diagnostics",
    exhibits=_exhibits,
    method=_method,
    citations={
        "Davies et al. 2022": (
            "Davies AL, Papakonstantinou T, Nikolakopoulou A, Rücker G, Galla T. Network meta-analysis and random "
            "walks. Statistics in Medicine 2022;41:2091."
        )
    },
    guide=(
        "Each row is a network estimate, and each cell the percentage of it that comes from the trials of a direct "
        "comparison. In a large network those are grouped, and the workbook has each share that matters."
    ),
)
OF_STUDIES: Check = Check(
    name="study_contributions",
    under_structure="none",
    analysis="nma",
    title="Contributions of studies",
    run=study_contributions,
    why_not=without_approximation,
    report_options=lambda fit: _those_that_matter(fit, len(fit.data.studies)),
)

"""Whether the designs of a network agree, by Q."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from everyarm.analyses.nma.fit import FrequentistFit
from everyarm.analyses.nma.regression import Network
from everyarm.checks.approximation import plain_network, with_caveats, without_approximation
from everyarm.checks.check import Check, Exhibit
from everyarm.core.arrays import Floats
from everyarm.core.formats import p_in_words
from everyarm.core.notes import Note
from everyarm.core.tables import Table, Types
from everyarm.data.selection import NO_LOOP
from everyarm.results.spec import Better


class WithinDesigns(NamedTuple):
    q: float
    freedom: int
    residual_weight: float


def _span(columns: Floats) -> Floats:
    axes, spread, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, spread > 1e-9 * max(spread.max(initial=0), 1e-3)]


def _within_designs(network: Network, tau2: float) -> WithinDesigns:
    """The fit in which each design has its own effects. Designs are swept out one by one, and then any slopes."""
    data, regression, effects = network.data, network.regression, network.column.max() + 1
    rows_of: dict[tuple[int, ...], list[int]] = {}
    for row, study in enumerate(network.contrasts.study.tolist()):
        rows_of.setdefault(data.designs[study], []).append(row)
    swept, weights, freedom, trace = [], [], 0, 0.0
    for design, rows in rows_of.items():
        if len(rows) >= len(design):
            weight = 1 / (regression.variance[rows] + tau2)
            augmented = np.c_[regression.design.take(np.array(rows)).dense(), regression.estimate[rows]]
            whitened = augmented * weight[:, None] ** 0.5
            own_columns = [column for column in network.column[list(design)] if column >= 0][: len(design) - 1]
            own, _ = np.linalg.qr(whitened[:, own_columns])
            swept.append(whitened[:, effects:] - own @ (own.T @ whitened[:, effects:]))
            weights.append(weight)
            freedom += len(rows) - own.shape[1]
            trace += weight @ (1 - (own**2).sum(axis=1))
    if not swept:
        return WithinDesigns(0.0, 0, 0.0)
    slopes, residual = _span(np.vstack(swept)[:, :-1]), np.vstack(swept)[:, -1]
    residual = residual - slopes @ (slopes.T @ residual)
    return WithinDesigns(
        residual @ residual, freedom - slopes.shape[1], trace - np.concatenate(weights) @ (slopes**2).sum(axis=1)
    )


def by_design(fit: FrequentistFit) -> Table:
    """Whether the network as a whole agrees with itself.

    Returns:
        Q split as by Krahn et al. (2013), and last the design-by-treatment test of Higgins et al. (2012).

    Example:
        >>> ea.nma("example:antiplatelet").inconsistency()["p"].round(2).tolist()[-1]
        0.8
    """
    network = plain_network(fit)
    regression, within = network.regression, _within_designs(network, 0.0)
    between = regression.freedom - within.freedom
    tau2 = max(0.0, (within.q - within.freedom) / within.residual_weight) if within.freedom else 0.0
    tests = {
        "Total": (regression.common.q, regression.freedom),
        "Within designs": (within.q, within.freedom),
        "Between designs": (regression.common.q - within.q, between),
        "Design by treatment, random effects": (regression.at(tau2).q - _within_designs(network, tau2).q, between),
    }
    q, freedom = (np.array(column) for column in zip(*tests.values()))
    q = np.maximum(q, 0) * (freedom > 0)
    columns = {
        "test": list(tests),
        "Q": q,
        "df": freedom,
        "p": np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), q), np.nan),
    }
    types: Types = {"test": "label", "Q": "number", "df": "count", "p": "p"}
    table = Table(BY_DESIGN.title, columns, types)
    if not between:
        note = NO_LOOP
    elif not within.freedom:
        text = "No design has two studies, so the last test cannot tell inconsistency from heterogeneity."
        note = Note("no_replication", text)
    else:
        text = (
            f"The last test allows for τ = {tau2**0.5:.3g} within designs: {fit.tau_meaning}. It takes that as known. "
            f"An F test, which allows for its uncertainty, gives {p_in_words(p_with_unknown_tau(table))}."
        )
        note = Note("tau_scale", text)
    return with_caveats(table.noting(note), fit)


def p_with_unknown_tau(tests: Table) -> float:
    """Of the last test, with Q/df referred to F. It is NaN where no design has two studies to estimate τ from.

    With τ taken as known, one consistent network in five can seem not to be.
    """
    _, within, _, between = tests["df"]
    return float(fdtrc(between, within, tests["Q"][-1] / between)) if within and between else np.nan


def _exhibits(fit: FrequentistFit, table: Table, better: Better | None) -> list[Exhibit]:
    if len(fit.treatments) == 2:  # whose one Q is given with τ
        return []
    if not table["df"].any():
        return ["No trial has another to disagree with, so neither heterogeneity nor inconsistency can be tested."]
    shown = table.take(np.flatnonzero(table["df"]))
    untested = Note("rows_left_out", "A test with no degrees of freedom cannot be made, and has no row.")
    return [shown.noting(untested) if len(shown) < len(table) else shown]


def _method(fit: FrequentistFit, table: Table) -> str | None:
    if not table["df"][-1]:
        return None
    also = "" if np.isnan(p_with_unknown_tau(table)) else ", also as an F test since τ is estimated,"
    return (
        f"Consistency was assessed by the design-by-treatment test (Higgins et al. 2012){also} and by back-calculating "
        "indirect evidence (König et al. 2013)."
    )


BY_DESIGN: Check = Check(
    name="inconsistency",
    under_structure="plain",
    analysis="nma",
    title="Heterogeneity and inconsistency",
    run=by_design,
    why_not=without_approximation,
    section="heterogeneity",
    exhibits=_exhibits,
    method=_method,
    citations={
        "Higgins et al. 2012": (
            "Higgins JPT, Jackson D, Barrett JK, Lu G, Ades AE, White IR. Consistency and inconsistency in network "
            "meta-analysis. Research Synthesis Methods 2012;3:98."
        ),
        "König et al. 2013": (
            "König J, Krahn U, Binder H. Visualizing the flow of evidence in network meta-analysis and characterizing "
            "mixed treatment comparisons. Statistics in Medicine 2013;32:5414."
        ),
    },
    guide=(
        "Q measures how far the trials' results lie from the model. Within designs, it compares trials of the same "
        "treatments (heterogeneity); between designs, direct with indirect evidence (inconsistency). A small p "
        "shows disagreement."
    ),
)

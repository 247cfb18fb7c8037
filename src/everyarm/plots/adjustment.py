"""The figures of a comparison that was adjusted for the patients' covariates."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from everyarm.analyses.adjust.result import Adjustment
from everyarm.core.formats import number
from everyarm.core.tables import Table
from everyarm.plots.forest import Forest, Row, heading
from everyarm.plots.forests import row_of
from everyarm.plots.look import Look
from everyarm.plots.palette import BLUE, COLOURS, GREY, MARKERS, VERMILION

GAPS_OF_A_PAIR = {"gap_before": "Before weighting", "gap_after": "After weighting"}


def figures_of(fit: Adjustment) -> list[str]:
    """By their names in the catalogue."""
    own = {"weights": "histogram", "unmeasured": "tipping"}
    return ["adjusted", "balance", "steps", *(name for name, table in own.items() if table in fit.tables)]


def _forest(fit: Adjustment, table: Table, rows: list[Row], legend: tuple[str, ...] = ()) -> Forest:
    measure = fit.estimand.measure
    anchoring = "anchored" if fit.model["is_anchored"] else "unanchored"
    caption = f'Marginal {measure.plural}, {anchoring}, and adjusted to the population of "{fit.model["target"]}".'
    axis = f"{measure.name} ({table.interval})"
    return Forest(rows, axis, measure.is_ratio, measure.no_effect, legend, caption=caption, converged=fit.converged)


def adjusted(fit: Adjustment, *, look: Look) -> Forest:
    table = fit.table("effects")
    look.require_among(table["treatment"], table["versus"])
    rows = [heading(f"Against {look.name(fit.model['reference'])}")]
    for entry in look.arranged(table.readable_rows(), lambda entry: [entry["treatment"]]):
        rows += [row_of(look.name(entry["treatment"]), entry), row_of("", entry, 1, "unadjusted")]
    return _forest(fit, table, rows, ("Adjusted", "Unadjusted"))


def steps(fit: Adjustment, *, look: Look) -> Forest:
    table, rows = fit.table("steps"), list[Row]()
    look.require_among(table["treatment"], table["versus"], table["added"])
    for treatment in look.arranged(dict.fromkeys(table.columns["treatment"])):
        first, *later = (entry for entry in table.readable_rows() if entry["treatment"] == treatment)
        rows += [heading(look.comparison(treatment, first["versus"])), row_of("Unadjusted", first)]
        rows += [row_of(f"+ {look.name(entry['added'])}", entry) for entry in later]
    return _forest(fit, table, rows)


def _gaps(table: Table) -> dict[str, dict[str, float]]:
    """By the name of each series, and then by covariate."""
    if "study" in table.columns:
        entries = [(row["study"], row["covariate"], row["difference"]) for row in table.rows()]
    else:
        series = GAPS_OF_A_PAIR if "gap_after" in table.columns else {"gap_before": "Patients"}
        entries = [(name, row["covariate"], row[column]) for column, name in series.items() for row in table.rows()]
    gaps: dict[str, dict[str, float]] = {}
    for name, covariate, gap in entries:
        if np.isfinite(gap):
            gaps.setdefault(name, {}).setdefault(covariate, gap)
    return gaps


def balance(fit: Adjustment, *, look: Look) -> Figure:
    gaps = _gaps(fit.table("balance"))
    covariates = look.arranged(dict.fromkeys(name for own in gaps.values() for name in own))
    look.require_among(covariates, gaps)
    panels = look.panels(1, 1, 0.28 * len(covariates), 1.1 + 0.05 * len(gaps))
    [axes] = panels.axes
    axes.axvline(0, color=GREY, linewidth=0.8)
    for at, (name, own) in enumerate(gaps.items()):
        marks: dict[str, Any] = {
            "color": COLOURS[at % len(COLOURS)],
            "marker": MARKERS[(at + at // len(MARKERS)) % len(MARKERS)],
        }
        axes.scatter(list(own.values()), list(map(covariates.index, own)), 24, label=look.name(name), zorder=3, **marks)
    axes.set_yticks(range(len(covariates)), [look.wrapped(look.name(name), 0.35 * panels.width) for name in covariates])
    reach = 1.15 * max(0.1, *(abs(gap) for own in gaps.values() for gap in own.values()))
    axes.set(xlim=look.limits() or (-reach, reach), ylim=(len(covariates) - 0.5, -0.5))
    axes.set_xlabel(look.wrapped(f"Mean less that of {fit.model['target']}, in SDs", 0.6 * panels.width))
    look.round_ticks(axes, "x")
    handles, labels = list(axes.collections), [look.wrapped(look.name(name), panels.width / 2) for name in gaps]
    panels.legend(handles, labels)
    return panels.finished()


def weights(fit: Adjustment, *, look: Look) -> Figure:
    bins, sizes = fit.table("histogram"), {row["treatment"]: row for row in reversed(fit.table("sizes").rows())}
    arms = look.arranged(dict.fromkeys(bins.columns["treatment"]))
    look.require_among(arms)
    panels = look.panels(len(arms), 1 if look.is_narrow else 2, 1.9, sharex=True, sharey=True)
    for axes, name in zip(panels.axes, arms):
        own, size = bins["treatment"] == name, sizes[name]
        axes.stairs(bins["patients"][own], np.r_[bins["from"][own], bins["to"][own][-1]], fill=True, color=BLUE)
        title = f"{look.name(name)}: effective size {number(size['effective_size'])} of {size['patients']:,}"
        axes.set_title(look.wrapped(title, 0.8 * panels.width / (1 if look.is_narrow else len(arms))))
        axes.set(xlabel="Weight, where the average is 1", ylabel="Patients", xlim=look.limits() or (0, None))
        look.round_ticks(axes, "x")
    return panels.finished()


def unmeasured(fit: Adjustment, *, look: Look) -> Figure:
    """Strengths are drawn by their size, on the scale where they add."""
    tipping, measured, measure = fit.table("tipping"), fit.table("measured"), fit.estimand.measure
    look.require_among(measured["covariate"])
    gaps, strengths = np.abs(measured["gap"]), np.abs(measured["strength"])
    biases = {name: tipping[name][0] * tipping["gap"][0] for name in ("to_change_conclusion", "to_cancel")}
    widest, strongest = (
        look.limits() or (0, max(1.0, 1.15 * gaps.max())),
        max(1.3 * strengths.max(), 2 * max(biases.values())),
    )
    panels = look.panels(1, 1, 2.7, 0.8)
    [axes], along = panels.axes, np.linspace(widest[1] / 400, widest[1], 400)
    for (name, bias), dashes in zip(biases.items(), ("-", "--")):
        axes.plot(along, bias / along, color=VERMILION, linestyle=dashes, label=tipping.headers[name])
    axes.fill_between(
        along, biases["to_change_conclusion"] / along, 500 * strongest, color=VERMILION, alpha=0.1, linewidth=0
    )
    axes.scatter(gaps, strengths, 24, color=BLUE, label="Measured covariates", zorder=3, clip_on=False)
    for name, *place in zip(measured.columns["covariate"], gaps, strengths):
        axes.annotate(look.wrapped(look.name(name), 1.2), tuple(place), (4, 3), textcoords="offset points")
    axes.set(xlim=widest, ylim=(0, strongest), xlabel="Gap between the studies: in SDs, or in proportions")
    axes.set_ylabel(look.wrapped(f"Strength: {measure.noun} for one SD, or for having it", 2.4))
    if measure.is_ratio:
        ratios = [float(f"{one:.2g}") for one in np.exp(np.linspace(0, min(strongest, 50), 6)[:-1])]
        axes.set_yticks(np.log(ratios), [f"{one:g}" for one in ratios])
    look.round_ticks(axes, "x")
    panels.legend(*axes.get_legend_handles_labels())
    return panels.finished()

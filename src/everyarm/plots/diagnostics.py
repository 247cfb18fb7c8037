"""Traces, and tipping curves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from everyarm.analyses.tipping.points import TippingPoints
from everyarm.analyses.tipping.wording import SDS
from everyarm.core.errors import InputError, unknown
from everyarm.core.kinds import Label
from everyarm.core.tables import LIMITS
from everyarm.plots.look import Look, lines_of
from everyarm.plots.palette import BLUE, COLOURS, DASHES, series
from everyarm.plots.ticks import ratio_scale
from everyarm.results.effects import effect_name
from everyarm.results.parameter_names import parameter_in_words
from everyarm.results.posterior_fit import PosteriorFit

MOST_TRACES = 4
POINTS_IN_A_TRACE = 400


def traces(fit: PosteriorFit, *, look: Look) -> Figure:
    """Of the quantities that mixed least well, unless others are put first."""
    mixing = {name: one for name, one in fit.diagnostics["by_quantity"].items() if name in fit.posterior}
    look.require_among(fit.treatments, mixing)
    scale = ", log scale" if fit.measure.is_ratio else ""
    treatments = {effect_name(name): name for name in fit.treatments}
    worst_first = sorted(mixing, key=lambda name: min(mixing[name]["bulk"], mixing[name]["tail"]))
    names = look.arranged(worst_first, lambda name: [treatments.get(name, name)])[:MOST_TRACES]
    titles = [
        look.wrapped(
            f"Effect of {look.name(treatments[name])}{scale}"
            if name in treatments
            else look.spec.labels.get(name, parameter_in_words(name)),
            0.55 * look.width(),
        )
        for name in names
    ]
    panels = look.panels(2 * len(names), 2, 1.0 + 0.13 * max(map(lines_of, titles)), 0.2, width_ratios=[2, 1])
    grid = panels.axes
    for name, title, trace, density in zip(names, titles, grid[::2], grid[1::2]):
        draws = fit.posterior[name]
        every = max(draws.shape[1] // POINTS_IN_A_TRACE, 1)
        edges = np.linspace(np.quantile(draws, 0.001), np.quantile(draws, 0.999), 36)
        for chain, values in enumerate(draws):
            trace.plot(
                np.arange(len(values))[::every], values[::every], color=COLOURS[chain % 7], linewidth=0.4, alpha=0.8
            )
            density.plot(
                (edges[1:] + edges[:-1]) / 2,
                np.histogram(values, edges)[0],
                color=COLOURS[chain % 7],
                linestyle=DASHES[chain % 7],
                linewidth=0.9,
            )
        trace.set_title(title, loc="left")
        trace.ticklabel_format(axis="y", style="plain", useOffset=False)  # an exponent would run into the title
        trace.set_ylim(look.limits())
        trace.xaxis.set_major_locator(MaxNLocator(4))
        look.round_ticks(trace, "y")
        density.set(yticks=[], title=f"R-hat {mixing[name]['rhat']:.3f}")
        density.spines["left"].set_visible(False)
        density.xaxis.set_major_locator(MaxNLocator(3))
    grid[-2].set_xlabel("Draw")
    grid[-1].set_xlabel("Density")
    return panels.finished(fit.converged)


def _band(axes: Axes, x: np.ndarray, columns: dict, rows: np.ndarray, threshold: float) -> None:
    estimate, lower, upper = (np.asarray(columns[part], dtype=float)[rows] for part in ("estimate", "lower", "upper"))
    axes.fill_between(x, lower, upper, color=BLUE, alpha=0.18, linewidth=0, label="Interval")
    axes.plot(x, estimate, label="Estimate", **series(0))
    axes.axhline(threshold, color="black", linestyle="--", linewidth=0.8, label="Threshold")


def tipping(result: TippingPoints, treatment: str | None, *, look: Look) -> Figure:
    weights, biases = result.tables["weight"].readable(), result.tables["bias"].readable()
    names = list(dict.fromkeys(biases["treatment"]))
    look.require_among(names, [result.reference])
    treatment = look.arranged(names)[0] if treatment is None else Label().read("treatment", treatment)
    if treatment not in names:
        raise InputError(unknown("treatment compared with the reference called", treatment, names))
    biased = look.arranged(dict.fromkeys(biases["biased"]))
    priors = result.tables["prior"].readable() if "prior" in result.tables else {"prior_on": [], "treatment": []}
    stretched = list(dict.fromkeys(priors["prior_on"]))
    models = {finding.range: f" ({finding.model})" for finding in result.findings}
    columns = 2 if look.is_narrow else 3
    room = (look.width() - 0.7) / columns - 0.15
    labels = [
        f"Weight on single-arm studies{models.get('weight', '')}",
        *(f"Bias in the single-arm {result.biased} of {look.name(name)}{models.get('bias', '')}" for name in biased),
        *(f"Factor on the prior on {SDS[name]}" for name in stretched),
    ]
    labels = [look.wrapped(label, room) for label in labels]
    panels = look.panels(len(labels), columns, 1.5 + 0.13 * max(map(lines_of, labels)), 0.8, sharey=True)
    grid = panels.axes
    for axes, label in zip(grid, labels):
        axes.set_xlabel(label)

    rows = np.array(weights["treatment"]) == treatment
    _band(grid[0], np.log10(np.maximum(np.array(weights["weight"])[rows], 1e-5)), weights, rows, result.threshold)
    grid[0].set_xticks([-5, -2, 0], ["0", "0.01", "1"])
    for axes in grid[::columns]:
        axes.set_ylabel(f"{result.estimand.kind.capitalize()} {result.measure.name}")
    for axes, name in zip(grid[1:], biased):
        rows = (np.array(biases["treatment"]) == treatment) & (np.array(biases["biased"]) == name)
        bias = np.array(biases["bias"])[rows]
        _band(axes, bias, biases, rows, result.threshold)
        if result.biased != "mean":
            ratio_scale(axes, "x", bias.min() / 1.2, bias.max() * 1.2, 3)
    for axes, name in zip(grid[1 + len(biased) :], stretched):
        rows = (np.array(priors["treatment"]) == treatment) & (np.array(priors["prior_on"]) == name)
        factor = np.array(priors["prior"])[rows]
        _band(axes, factor, priors, rows, result.threshold)
        ratio_scale(axes, "x", factor.min() / 1.2, factor.max() * 1.2, 3)
    if result.measure.is_ratio:
        drawn = [result.threshold]
        for table in (weights, biases, priors) if stretched else (weights, biases):
            rows = np.array(table["treatment"]) == treatment
            drawn += [limit for part in LIMITS for limit in np.asarray(table[part], dtype=float)[rows]]
        low, high = look.limits(is_ratio=True) or (np.nanmin(drawn) / 1.1, np.nanmax(drawn) * 1.1)
        ratio_scale(grid[0], "y", low, high, 6)
    else:
        grid[0].set_ylim(look.limits())
    look.round_ticks(grid[0], "y")
    subject = look.wrapped(look.comparison(treatment, result.reference), panels.width - 0.3)
    panels.legend(*grid[0].get_legend_handles_labels(), subject)
    return panels.finished(result.converged)

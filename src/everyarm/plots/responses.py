"""Each treatment's patients, as a bar that is split at the thresholds of an ordered outcome."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from everyarm.core.errors import refusal
from everyarm.core.formats import Digits
from everyarm.plots.forest import ABOUT_MARKS, MARKS
from everyarm.plots.look import Look, lines_of
from everyarm.plots.palette import BLACK
from everyarm.results.cut_points import shares_of_categories
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import GivenBaseline

LINE = 0.14  # inches
LEAST_LABELLED = 5  # per cent


def responses(fit: FullFit, baseline_risk: GivenBaseline = None, *, look: Look) -> Figure:
    """The highest category comes first, so that the edge of each is the share that reaches its threshold."""
    if (cuts := fit.relative.cuts) is None:
        raise refusal("this outcome is not ordered, so it has no categories to stack", "Use `risks`.")
    look.require_among(fit.treatments)
    table, marks = fit.table("risks", baseline_risk=baseline_risk), fit.relative.marks
    chances = table["estimate"].reshape(len(fit.treatments), -1)[:, cuts.placed]
    by_response = np.argsort(-np.nan_to_num(chances[:, 0], nan=-1), kind="stable").tolist()
    order = look.arranged(by_response, lambda at: [fit.treatments[at]])
    shown = {mark.replace("_", " "): flags for mark, flags in marks.items() if mark != "not_estimable" and flags.any()}
    names = [look.name(fit.treatments[at]) + "".join(MARKS[mark] for mark in shown if shown[mark][at]) for at in order]
    labels = [look.wrapped(name, look.width() / 3) for name in names]
    notes = [note for note in table.notes if note.code in ("population", "assumed_bias", "threshold_not_placed")]
    below = look.wrapped(
        " ".join([*(f"{MARKS[mark]} {ABOUT_MARKS[mark]}" for mark in shown), *notes]), look.width() - 0.3
    )
    height = len(order) * (0.12 + LINE * max(map(lines_of, labels)))
    panels = look.panels(1, 1, height, 0.9 + LINE * lines_of(below))
    [axes], digits = panels.axes, look.digits(Digits(0))

    shares = 100 * shares_of_categories(chances[order])[:, ::-1]
    for share, end, name, depth in zip(
        shares.T, shares.cumsum(axis=1).T, cuts.categories[::-1], np.linspace(0.9, 0.08, shares.shape[1])
    ):
        label = look.wrapped(name[0].upper() + name[1:] if name.startswith("not ") else name, 2.0)
        bars = axes.barh(range(len(order)), share, 0.75, end - share, color=colormaps["Blues"](depth), label=label)
        texts = [digits.number(one) if one >= LEAST_LABELLED else "" for one in share]
        axes.bar_label(bars, texts, label_type="center", color="white" if depth > 0.55 else BLACK)
    for row in np.flatnonzero(np.isnan(shares[:, 0])).tolist():
        axes.text(1, row, "not estimable", va="center")
    axes.set_yticks(range(len(order)), labels)
    axes.set(xlabel="Patients, %", xlim=look.limits() or (0, 100), ylim=(len(order) - 0.5, -0.5))
    panels.legend(*axes.get_legend_handles_labels(), below)
    return panels.finished(table.converged)

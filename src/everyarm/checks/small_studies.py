"""Whether small studies report larger effects."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from everyarm.analyses.nma.fit import FrequentistFit
from everyarm.checks.approximation import has_several_trials, plain_network, with_caveats, without_approximation
from everyarm.checks.check import SIGNIFICANT, Check, Exhibit, Plot
from everyarm.core.arrays import Floats, Ints
from everyarm.core.errors import Problem, refuse_any, unknown
from everyarm.core.formats import p_in_words
from everyarm.core.notes import Caution, Note, has_note
from everyarm.core.tables import Table, Types
from everyarm.core.words import counted, in_words, quoted
from everyarm.data.reference import standing
from everyarm.results.effects import COMPARISON
from everyarm.results.spec import Better, OrderSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from everyarm.plots.look import Look

LEAST_RANGE = 1.5  # of standard errors, below which they differ mostly through the results themselves
LEAST_FREEDOM = 8  # below which the test has little power
OF_ONE_SIZE = Note("of_one_size", "The studies are about equally precise, so the test says nothing of small ones.")


class Points(NamedTuple):
    """Each arm against its study's oldest treatment."""

    newer: Ints
    older: Ints
    comparison: Ints
    effect: Floats
    se: Floats
    note: Note

    def centred(self, values: Floats) -> Floats:
        """About the common-effect mean of the same comparison."""
        weight = self.se**-2
        means = np.bincount(self.comparison, weight * values) / np.bincount(self.comparison, weight)
        return values - means[self.comparison]


def _ages(fit: FrequentistFit, order: Sequence[str] | None) -> tuple[Ints, Note]:
    """Each treatment's place, from the oldest."""
    network = plain_network(fit)
    if order is None:
        text = "The reference counts as the oldest treatment, and then the others from the most studied down."
        return standing(network.data, network.reference), Note("order_assumed", text).advising(
            "Give `order` to change that."
        )
    names, given = network.data.treatments, OrderSpec.taking({"order": order}).order
    absent = [name for name in names if name not in given]
    refuse_any(
        (unknown("treatment", name, fit.treatments) for name in given if name not in fit.treatments),
        [Problem(f"`order` lacks {quoted(absent)}", "List every treatment, oldest first.")] if absent else [],
    )
    return np.array([given.index(name) for name in names]), Note(
        "order_given", f"From the oldest, the treatments are {in_words(given)}."
    )


def _points(fit: FrequentistFit, order: Sequence[str] | None) -> Points:
    network = plain_network(fit)
    data = network.data
    age, note = _ages(fit, order)
    first, second = data.arm_pairs
    arm_age = age[data.treatment]
    difference, variance = network.estimates.pairs()
    flipped = arm_age[first] < arm_age[second]
    newer, older = np.where(flipped, second, first), np.where(flipped, first, second)
    kept = arm_age[older] == np.minimum.reduceat(arm_age, data.first_arm)[data.study[older]]
    comparison = np.unique(data.direct[2][kept], return_inverse=True)[1]
    return Points(
        newer[kept],
        older[kept],
        comparison,
        np.where(flipped, -difference, difference)[kept],
        np.sqrt(variance[kept]),
        note,
    )


def funnel(fit: FrequentistFit, order: Sequence[str] | None = None) -> Table:
    """Effects relative to the mean of their comparison, with their standard errors (Chaimani and Salanti 2012).

    Args:
        order: Every treatment, from the oldest to the newest. By default the reference, and then the most studied.

    Returns:
        A row for each arm against its study's oldest treatment.

    Example:
        >>> len(ea.nma("example:antiplatelet").funnel())
        37
    """
    data, points = plain_network(fit).data, _points(fit, order)
    names = np.array(data.treatments, dtype=object)[data.treatment]
    columns = {
        "study": np.array(data.studies, dtype=object)[data.study[points.newer]],
        "treatment": names[points.newer],
        "versus": names[points.older],
        "estimate": points.effect,
        "se": points.se,
        "adjusted": points.centred(points.effect),
    }
    types: Types = {"study": "label", **COMPARISON}
    table = fit.relative.table("Comparison-adjusted funnel", columns, types, ["estimate", "adjusted"], [points.note])
    return with_caveats(table, fit)


def plot_funnel(fit: FrequentistFit, *, look: "Look") -> "Figure":
    """The comparison-adjusted funnel plot, with its 95% region. Its `order` is from the oldest treatment to the newest.

    Args:
        **options

    Returns:
        A matplotlib figure.

    Example:
        >>> ea.nma("example:antiplatelet").plot_funnel().savefig("funnel.svg")
    """
    from everyarm.plots.palette import BLUE, COLOURS, GREY, MARKERS
    from everyarm.plots.ticks import ratio_scale

    look.require_among(fit.treatments, fit.source.studies)
    network = plain_network(fit)
    by_age = network.data.treatment_names(np.argsort(standing(network.data, network.reference)))
    table = fit.table("funnel", order=look.arranged(by_age) if set(look.spec.order) & set(by_age) else None)
    repeated = np.flatnonzero(np.abs(table["adjusted"]) > 1e-12)  # a comparison's only study is its own mean
    table = table.take(repeated) if len(repeated) else table
    shown = np.exp if fit.measure.is_ratio else np.asarray
    pairs = list(zip(table["treatment"].tolist(), table["versus"].tolist()))
    keys = {pair: look.wrapped(look.comparison(*pair), look.width() - 0.6) for pair in pairs}
    has_key = 1 < len(keys) <= len(MARKERS)
    panels = look.panels(1, 1, 2.4, 0.3 + (0.15 * "\n".join(keys.values()).count("\n") if has_key else 0))
    [axes] = panels.axes
    deepest = 1.08 * table["se"].max()
    reach = 1.05 * max(np.abs(table["adjusted"]).max(), 1.96 * deepest)
    axes.plot(
        shown([-1.96 * deepest, 0, 1.96 * deepest]), [deepest, 0, deepest], color=GREY, linestyle="--", linewidth=0.8
    )
    axes.axvline(float(shown(0.0)), color=GREY, linewidth=0.7)
    for at, (pair, key) in enumerate(keys.items()):
        own = [one == pair for one in pairs]
        style: dict[str, Any] = (
            {"marker": MARKERS[at], "color": COLOURS[at]} if has_key else {"marker": "o", "color": BLUE}
        )
        axes.plot(
            shown(table["adjusted"][own]),
            table["se"][own],
            linestyle="none",
            fillstyle="none",
            markersize=5,
            label=key,
            **style,
        )
    low, high = look.limits(is_ratio=fit.measure.is_ratio) or shown([-reach, reach])
    if fit.measure.is_ratio:
        ratio_scale(axes, "x", low, high, int(1.6 * panels.width))
    about = "the pooled one" if len(fit.treatments) == 2 else "the mean of its comparison"
    label = look.wrapped(f"Each study's {fit.measure.name}, relative to {about}", panels.width - 0.6)
    axes.set(xlim=(low, high), ylim=(deepest, 0), ylabel="Standard error", xlabel=label)
    look.round_ticks(axes, "x")
    if has_key:
        panels.legend(*axes.get_legend_handles_labels())
    return panels.finished(fit.converged)


def egger(fit: FrequentistFit, order: Sequence[str] | None = None) -> Table:
    """The test of Egger et al. (1997) of whether small studies favour the newer treatment.

    Args:
        order: Every treatment, from the oldest to the newest. By default the reference, and then the most studied.

    Returns:
        One row: the bias, from a regression with an intercept for each comparison, and its p.

    Example:
        >>> ea.nma("example:antiplatelet").egger()["p"].round(3).tolist()
        [0.005]
    """
    points = _points(fit, order)
    x, y = points.centred(points.se) / points.se, points.centred(points.effect) / points.se
    freedom, notes = int(len(x) - points.comparison.max() - 2), [points.note]
    bias = se = p = np.nan
    if freedom > 0 and x @ x > 1e-12:
        bias = float(x @ y / (x @ x))
        se = np.sqrt(((y - bias * x) ** 2).sum() / freedom / (x @ x)) + 1e-300
        p = 2 * stdtr(freedom, -abs(bias) / se)
    if points.se.max() < LEAST_RANGE * points.se.min():
        notes.append(OF_ONE_SIZE)
    if lone := int((np.bincount(points.comparison) == 1).sum()):
        text = f"It leaves out {counted(lone, 'comparison')} with a single study, as the funnel plot does."
        notes.append(Note("single_studies", text))
    if freedom < LEAST_FREEDOM:
        notes.append(
            Note(
                "little_power", "With fewer than about ten studies of the same comparisons, the test has little power."
            )
        )
    columns = {"bias": [bias], "se": [se], "df": [max(freedom, 0)], "p": [p]}
    types: Types = {"bias": "number", "se": "number", "df": "count", "p": "p"}
    return with_caveats(Table(EGGER.title, columns, types, tuple(notes)), fit)


def _funnel_exhibits(fit: FrequentistFit, table: Table, better: Better | None) -> list[Exhibit]:
    title = FUNNEL.title if len(fit.treatments) > 2 else "Funnel plot, with its 95% region"
    is_sparse = fit.table("egger")["df"][0] < LEAST_FREEDOM
    return [Plot("funnel", title, partial(plot_funnel, fit), is_detail=is_sparse)] if _can_be_tested(fit) else []


def _can_be_tested(fit: FrequentistFit) -> bool:
    return has_several_trials(fit) and bool(np.isfinite(fit.table("egger")["p"][0]))


def _method(fit: FrequentistFit, table: Table) -> str | None:
    funnel = (
        "a comparison-adjusted funnel plot (Chaimani and Salanti 2012)" if len(fit.treatments) > 2 else "a funnel plot"
    )
    return (
        f"Small-study effects were sought by {funnel} and a regression test (Egger et al. 1997)."
        if _can_be_tested(fit)
        else None
    )


def _warning(table: Table) -> Note | None:
    [test] = table.rows()
    if test["p"] < SIGNIFICANT and test["df"] >= LEAST_FREEDOM and not has_note(table.notes, OF_ONE_SIZE.code):
        text = f"Small studies report different effects from large ones (Egger's test, {p_in_words(test['p'])})."
        return Caution("small_study_effects", text)
    return None


FUNNEL: Check = Check(
    name="funnel",
    under_structure="plain",
    analysis="nma",
    title="Comparison-adjusted funnel plot, with its 95% region",
    run=funnel,
    plot=plot_funnel,
    why_not=without_approximation,
    section="small studies",
    exhibits=_funnel_exhibits,
    guide=(
        "Each point is a trial that shares its comparison with another, with the precise ones at the top. Without "
        "small-study effects or heterogeneity, the points lie evenly about the line, and 95% between the dashes."
    ),
    takes_order=True,
)
EGGER: Check = Check(
    name="egger",
    under_structure="plain",
    analysis="nma",
    title="Egger's test of small-study effects",
    run=egger,
    why_not=without_approximation,
    section="small studies",
    exhibits=lambda fit, table, better: [table] if _can_be_tested(fit) else [],
    warning=_warning,
    guide=(
        "The bias is how far a trial's effect changes with its standard error. A small p shows that small trials "
        "report other effects than large ones, as publication bias would make them."
    ),
    takes_order=True,
    method=_method,
)

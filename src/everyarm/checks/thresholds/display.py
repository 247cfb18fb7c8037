"""How thresholds are shown, and the check that gives them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from everyarm.checks.check import Check
from everyarm.checks.stand_in import stand_in
from everyarm.checks.thresholds.table import thresholds
from everyarm.core.formats import Digits, digits_of
from everyarm.core.tables import Table
from everyarm.results.effects import COMPARISON
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import Better, GivenBaseline, Source

if TYPE_CHECKING:
    from everyarm.plots.forest import Forest
    from everyarm.plots.look import Look

MOST_PLOTTED = 40
HEADERS = {
    "below": "Below this, the choice is",
    "above": "Above this, the choice is",
    "within_interval": "Within the interval",
}


def _ends(table: Table, digits: Digits) -> dict[str, list[str]]:
    """Of each invariant interval, with the treatment that is recommended beyond it."""
    rows = table.readable_rows()

    def end(row: Mapping[str, Any], limit: str, rival: str | None) -> str:
        if not rival:
            return "none"
        return rival if row.get("not_estimable") else f"{digits.number(row[f'invariant_{limit}'])}: {rival}"

    return {
        name: [end(row, limit, row[f"best_{side}"]) for row in rows]
        for name, limit, side in (("below", "lower", "down"), ("above", "upper", "up"))
    }


def as_printed(table: Table) -> Table:
    shown = table.only("study", *COMPARISON, "estimate", "lower", "upper", "not_estimable", "not_converged")
    columns = {**shown.columns, **_ends(table, digits_of(table)), "within_interval": table["within_interval"]}
    return replace(shown, columns=columns, types={**shown.types, "below": "label", "above": "label"}, headers=HEADERS)


def invariant_intervals(table: Table, fit: FullFit, *, look: "Look") -> "Forest":
    from everyarm.plots.forest import Forest, Row

    measure, rows = fit.on_link_scale.measure, []
    names = ("study", *COMPARISON) if "study" in table.columns else COMPARISON
    entries = look.arranged(table.readable_rows(), lambda row: [row[name] for name in names])[:MOST_PLOTTED]
    digits = look.digits(digits_of(table))
    for entry in entries:
        label = look.comparison(entry["treatment"], entry["versus"])
        band = entry["invariant_lower"], entry["invariant_upper"]
        rivals = entry["best_down"], entry["best_up"]
        rows.append(
            Row(
                f"{look.name(entry['study'])}: {label}" if "study" in entry else label,
                entry["estimate"],
                entry["lower"],
                entry["upper"],
                series=int(entry["within_interval"]),
                band=band,
                aside=tuple(
                    f"{digits.number(end)}: {look.name(name)}" if name else "" for end, name in zip(band, rivals)
                ),
            )
        )
    caption = [
        *([] if "study" in table.columns else ["Each estimate is that of the direct evidence alone."]),
        f"{look.name(table['best'][0])} is recommended while the evidence stays in the shaded interval.",
        "Beyond an end, it is the treatment named; a blank marks no end.",
        "A hollow circle marks an estimate whose own interval runs past an end.",
        *([f"These are the {len(rows)} most sensitive of {len(table)}."] if len(rows) < len(table) else []),
        *fit.on_link_scale.estimand.notes,
    ]
    axis = f"{measure.name} ({table.interval})"
    return Forest(
        rows,
        axis,
        measure.is_ratio,
        measure.no_effect,
        asides=("Below", "Above"),
        caption=" ".join(caption),
        converged=table.converged,
    )


def plot_thresholds(
    fit: FullFit,
    better: Better | None = None,
    by: Source = "comparison",
    important: float | str | None = None,
    baseline_risk: GivenBaseline = None,
    *,
    look: "Look",
) -> Any:
    """Each estimate over its invariant interval, within which the same treatment is recommended.

    Args:
        better: Whether "higher" or "lower" outcomes are good. It must be given.
        by: "comparison" or "study".
        important: The smallest effect that matters. With it, another treatment must become better by so much.
        baseline_risk: The reference's, where `important` is per 1,000. By default it comes from the data.
        **options

    Returns:
        A matplotlib figure.

    Example:
        >>> ea.nma("example:diabetes").plot_thresholds(better="lower").savefig("thresholds.svg")
    """
    table = fit.table("thresholds", better, by, important, baseline_risk)
    look.require_among(fit.treatments, table.columns.get("study", ()))
    return invariant_intervals(table, fit, look=look)


THRESHOLDS = tuple(
    Check(
        name="thresholds",
        under_structure="none",
        analysis=analysis,
        title="Decision thresholds",
        run=thresholds,
        plot=plot_thresholds,
        why_not=lambda fit: None if stand_in(fit) else "The events bound too few effects for it.",
        needs_arguments=True,
        exhibits=lambda fit, table, better: [as_printed(table)],
        method=lambda fit, table: (
            "Thresholds show how far the evidence would have to move to change which treatment is recommended "
            "(Phillippo et al. 2018)."
        ),
        citations={
            "Phillippo et al. 2018": (
                "Phillippo DM, Dias S, Ades AE, Didelez V, Welton NJ. Sensitivity of treatment recommendations to bias "
                "in network meta-analysis. Journal of the Royal Statistical Society A 2018;181:843."
            )
        },
    )
    for analysis in ("nma", "bayes")
)

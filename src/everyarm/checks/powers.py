"""Fractional polynomials of all the usual powers, side by side, with their tails."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from everyarm.analyses.bayes.hazards.fit import HazardsFit
from everyarm.analyses.bayes.hazards.powers import about_tails, least_certain, plausible, tail_times
from everyarm.checks.check import Check, Plot, first_rows
from everyarm.core.errors import InputError, unknown
from everyarm.core.kinds import Label
from everyarm.core.notes import Note
from everyarm.core.tables import Table, Types
from everyarm.results.full_fit import FullFit
from everyarm.terms.time_shapes import checked_times

if TYPE_CHECKING:
    from everyarm.plots.look import Look

MOST_DRAWN = 6


def powers(fit: HazardsFit, treatment: str | None = None, times: Any = None) -> Table:
    """Every fractional polynomial of one or two powers, by its AIC, with how their hazard ratios differ in the tail.

    Args:
        treatment: Whose hazard ratios against the reference to give. By default, the one on which they differ most.
        times: When to give those. By default, at a typical time of an event, and at twice the longest follow-up.

    Returns:
        A row for each choice of powers, from the lowest AIC. Each is by maximum likelihood, with common effects.

    Example:
        >>> len(ea.bayes("example:simulated-survival", hazards="fractional").powers())
        44
    """
    found, when = fit.polynomials, tail_times(fit.curves) if times is None else checked_times(times)
    name = fit.treatments[least_certain(found, when[-1])] if treatment is None else Label().read("treatment", treatment)
    if name not in fit.relative.others:
        raise InputError(unknown("treatment other than the reference called", name, fit.relative.others))
    aic, own = np.array([one.aic for one in found]), fit.treatments.index(name)
    logs = np.where(np.isnan(aic), np.nan, np.transpose([one.log_hazard_ratios(when)[own] for one in found]))
    headers = [f"HR[{name}, {time:g}]" for time in when]
    columns = {"powers": [one.shape.powers_in_words for one in found], "aic": aic, "above_best": aic - aic[0]}
    types: Types = {"powers": "label", "aic": "number", "above_best": "number", **dict.fromkeys(headers, "ratio")}
    notes = [about_tails(found, fit.treatments, fit.reference, own, when)]
    if np.isnan(aic).any():
        notes.append(Note("no_maximum", "A row is blank where the likelihood has no maximum."))
    title = f"Fractional polynomials, with {name} against {fit.reference}"
    shown = {header: f"HR at {time:g}" for header, time in zip(headers, when)}
    return Table(title, columns | dict(zip(headers, logs)), types, tuple(notes), headers=shown)


def plot_powers(fit: HazardsFit, *, look: "Look") -> Any:
    """Each treatment's hazard ratio under the polynomials of lowest AIC, to twice the longest follow-up.

    Args:
        **options

    Returns:
        A matplotlib figure.

    Example:
        >>> ea.bayes("example:simulated-survival", hazards="fractional").plot_powers().savefig("powers.svg")
    """
    from everyarm.plots.hazards import tails

    return tails(fit, plausible(fit.polynomials)[:MOST_DRAWN], tail_times(fit.curves)[-1], look=look)


def _why_not(fit: FullFit) -> str | None:
    return (
        None if fit.model.get("hazards") == "fractional" else 'It needs patients\' times, and `hazards` "fractional".'
    )


def _exhibits(fit: HazardsFit, table: Table, better: object) -> list[Table | Plot]:
    guide = "Polynomials that fit the trials about equally well can part widely once the evidence ends."
    return [first_rows(table), Plot("powers", "The tails of the best polynomials", partial(plot_powers, fit), guide)]


POWERS = Check(
    name="powers",
    analysis="bayes",
    title="Fractional polynomials",
    run=powers,
    plot=plot_powers,
    why_not=_why_not,
    over_time=("HR", "RMST"),
    section="effects",
    guide="A lower AIC is a better fit to the follow-up that was seen, and says nothing of what comes after.",
    exhibits=_exhibits,
    method=lambda fit, table: f"{len(table)} choices of powers were compared by their AIC, under common effects.",
)

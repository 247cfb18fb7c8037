"""What the single-arm studies were worth, in randomised patients."""

from collections.abc import Mapping, Sequence

import numpy as np

from everyarm.analyses.borrow.beside_trials import log_length
from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.borrow.notes import NOTHING_BORROWED
from everyarm.checks.check import Check
from everyarm.checks.single_arm import without_single_arms
from everyarm.core.arrays import Flags, Floats, totals
from everyarm.core.notes import Note
from everyarm.core.tables import Table, Types
from everyarm.data.dataset import Data
from everyarm.families.binary import BINARY
from everyarm.families.count import COUNT
from everyarm.families.events import bounded_by_totals
from everyarm.families.links import LINKS
from everyarm.families.scales import LOG_ODDS
from everyarm.results.effects import risk_name
from everyarm.results.posterior_fit import PosteriorFit


def _sizes(data: Data) -> tuple[str, Floats]:
    """The unit, and each arm's amount of it."""
    if COUNT.is_in(data):
        return "exposure", data["exposure"]
    return ("arms", np.ones(len(data.study))) if np.isnan(data["n"]).any() else ("patients", data["n"])


def _comparators(trials: Data) -> dict[str, str]:
    """For each treatment, the one that most of its trials' patients compare it with."""
    later, earlier, which = trials.direct
    size = np.zeros((len(trials.treatments),) * 2)
    size[later, earlier] = size[earlier, later] = totals(
        which, _sizes(trials)[1][np.stack(trials.arm_pairs)].sum(axis=0)
    )
    return dict(zip(trials.treatments, trials.treatment_names(size.argmax(axis=1))))


def _telling_draws(fit: PosteriorFit, treatment: str, comparators: Mapping[str, str]) -> Floats:
    """Of the treatment's own outcome; or of its effect against its comparator, in a model of effects."""
    if fit.estimand.kind == "conditional":
        effects = dict(zip(fit.treatments, fit.on_link_scale.relative.samples()))
        return effects[treatment] - effects[comparators[treatment]]
    scale = LOG_ODDS if BINARY.is_in(fit.data) else LINKS[fit.link].scale
    return scale.forward(np.clip(fit.posterior[risk_name(treatment)], scale.range[0] + 1e-300, scale.range[1] - 1e-16))


def _log_lengths(fit: PosteriorFit, treatments: Sequence[str], comparators: Mapping[str, str]) -> Floats:
    """Of each treatment's interval, and their Monte Carlo errors."""
    lengths = np.full((len(treatments), 2), np.nan)
    for at, name in enumerate(treatments):
        if name in comparators:
            lengths[at] = log_length(_telling_draws(fit, name, comparators), fit.level)
    return lengths.T


def _placed_by_trials(alone: PosteriorFit, data: Data, comparators: Mapping[str, str]) -> Flags:
    """By treatment: whether the trials give it an interval of their own, for borrowing to narrow."""
    if alone.estimand.kind == "marginal":
        return bounded_by_totals(data, arms=data.randomised)
    group = dict(zip(alone.treatments, np.asarray(alone.relative.bounded_group)))
    return np.array([name in group and group[name] == group[comparators[name]] for name in data.treatments])


def borrowed(fit: BorrowingFit) -> Table:
    """For each treatment, the randomised patients that its single-arm studies were worth.

    Returns:
        A row for each treatment: the extra patients who would have narrowed its interval as much.

    Example:
        >>> ea.borrow("example:spondylitis").borrowed()["single_arm_patients"].tolist()
        [513.0, 0.0]
    """
    data, alone = fit.data, fit.rct_only()
    unit, size = _sizes(data)
    randomised, single = data.treatment_total(size * data.randomised), data.treatment_total(size * ~data.randomised)
    comparators = _comparators(alone.data)
    before, error_before = _log_lengths(alone, data.treatments, comparators)
    after, error_after = _log_lengths(fit, data.treatments, comparators)
    of_what = "its own outcome" if fit.estimand.kind == "marginal" else "its effect against its main comparator"
    precision = np.exp(2 * (before - after))
    error = 2 * precision * np.hypot(error_before, error_after)
    note = Note(
        "about_borrowed",
        f"Borrowed is a treatment's randomised amount times the proportional gain in the precision of {of_what}. It is "
        "negative where the single-arm studies add doubt. A figure within twice its Monte Carlo error cannot be told "
        "from none.",
    )
    if not fit.informs_trials:
        precision, error, note = np.where(np.isnan(precision), np.nan, 1.0), 0 * error, NOTHING_BORROWED
    known = np.where(_placed_by_trials(alone, data, comparators), randomised, np.nan)
    amounts = {
        f"randomised_{unit}": randomised,
        f"single_arm_{unit}": single,
        f"borrowed_{unit}": known * (precision - 1),
        "monte_carlo_error": known * error,
    }
    notes = note, *fit.estimand.bias_notes
    types: Types = {"treatment": "label", **dict.fromkeys(amounts, "number")}
    return Table(BORROWED.title, {"treatment": data.treatments, **amounts}, types, notes).marked_unless(alone.converged)


BORROWED: Check = Check(
    name="borrowed",
    analysis="borrow",
    title="Amount borrowed",
    run=borrowed,
    why_not=without_single_arms,
    section="borrowing details",
    guide=(
        "For each treatment, how much more randomised evidence would have narrowed its interval as far as the "
        "single-arm studies did. A dash marks one that the trials alone cannot estimate."
    ),
)

"""What a report's own options must agree with. A name must be in the data of some outcome, if not of all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from everyarm.analyses.borrow.methods import METHODS
from everyarm.core.errors import Problem, refuse_any, unknown
from everyarm.core.notes import Caution
from everyarm.core.spec import Options
from everyarm.data.identity import same_arms
from everyarm.data.ratings import ratings_of
from everyarm.reports.adjusted import NamedAdjustment
from everyarm.reports.outcome import Outcome
from everyarm.reports.primary import with_primary_effects
from everyarm.reports.spec import FIGURE_NAMES

FIGURES_OF_EFFECTS = (
    "forest",
    "focus",
    "studies",
    "subgroups",
    "league",
    "node-split",
    "funnel",
    "methods",
    "tipping",
    "thresholds",
)


def _problems(outcome: Outcome, outcomes: Sequence[Outcome]) -> Iterator[Problem]:
    options, every = with_primary_effects(outcome.options), [one.data for one in outcomes]
    treatments = list(dict.fromkeys(name for data in every for name in data.treatments))
    columns = list(dict.fromkeys(name for data in every for name in data.covariates))
    if "focus" in options and options["focus"] not in treatments:
        yield unknown("treatment for `focus` called", options["focus"], treatments)
    if "subgroup" in options and options["subgroup"] not in columns:
        yield unknown("column for `subgroup` called", options["subgroup"], columns)
    yield from (unknown("treatment", name, treatments) for name in options.get("order", ()) if name not in treatments)


def _unknown_in_figures(
    options: Options, outcomes: Sequence[Outcome], adjusted: Sequence[NamedAdjustment]
) -> Iterator[Problem]:
    every = [one.data for one in outcomes]
    known = dict.fromkeys(name for data in every for name in (*data.treatments, *data.covariates, *data.studies))
    known |= dict.fromkeys(name for one in adjusted for name in one.labels)
    known |= dict.fromkeys(label for one in METHODS.values() for label in (one.label, one.trials_label, "FEMA", "REMA"))
    known |= dict.fromkeys(text for data in every for texts in data.covariates.values() for text in texts.tolist())
    known |= dict.fromkeys(
        name for data in every if (rated := ratings_of(data)) for name in (*rated.domains, "Overall")
    )
    figures = options.get("figures", {})
    for look in figures, *(figures[name] for name in FIGURE_NAMES if name in figures):
        for name in (name for name in (*look.get("order", ()), *look.get("labels", ())) if name not in known):
            yield unknown("name for a figure to order or label called", name, list(known))


def _not_ratios(options: Options, figures: Sequence[str]) -> Iterator[Problem]:
    for name in figures:
        if options.get("figures", {}).get(name, {}).get("limits", [1])[0] <= 0:
            yield Problem(f'the `limits` of the figure "{name}" are not above zero', "Give ratios, and not their logs.")


def require_names(outcomes: Sequence[Outcome], adjusted: Sequence[NamedAdjustment] = ()) -> None:
    options = [*(one.options for one in outcomes), *(one.options for one in adjusted)]
    refuse_any(
        *(_problems(outcome, outcomes) for outcome in outcomes),
        *(_unknown_in_figures(own, outcomes, adjusted) for own in options),
        *(_not_ratios(one.options, ("adjusted", "steps")) for one in adjusted if one.fit.estimand.measure.is_ratio),
    )


def noting_twins(outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """Two outcomes with the same data may be meant, but more often one has picked the wrong rows."""
    noted: dict[str, Outcome] = {}
    for name, outcome in outcomes.items():
        twins = [one.heading for one in noted.values() if same_arms(one.data, outcome.data)]
        warnings = [Caution("same_data", f"Its data are the same as those of {twin}.") for twin in twins[:1]]
        noted[name] = replace(outcome, notes=(*outcome.notes, *warnings))
    return noted


def require_limits(outcome: Outcome) -> Outcome:
    """Only a fit says whether its effects are ratios."""
    if outcome.primary and outcome.primary.measure.is_ratio:
        refuse_any(_not_ratios(outcome.options, FIGURES_OF_EFFECTS))
    return outcome

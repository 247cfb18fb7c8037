"""The options of a report, which are those of every fit and a few of its own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from everyarm.analyses.adjust.spec import AdjustSpec
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.analyses.extrapolate.spec import CyclesSpec, ExtrapolationSpec
from everyarm.analyses.nma.spec import NmaSpec
from everyarm.analyses.tipping.spec import TippingSpec
from everyarm.core.errors import InputError, Problem, refusal, refuse_any, unknown
from everyarm.core.kinds import Kind, Label, Numbers, Place, Places, Text, wrong
from everyarm.core.plot_spec import PlotSpec
from everyarm.core.spec import Option, Options, Spec, checked, option, options_of
from everyarm.readers.spec import ReadSpec
from everyarm.results.spec import CertaintySpec, DrawsSpec, InterpretationSpec, JudgementsSpec, OrderSpec, PatientsSpec

FRAMEWORKS = {"frequentist": "nma", "bayesian": "bayes"}
EFFECTS = "common", "random"
SAME_AS = {"nma": "frequentist", "bayes": "bayesian", "fixed": "common"}
FIGURE_NAMES = (
    *("network", "forest", "focus", "studies", "league", "ranks", "node-split", "contributions", "funnel"),
    *("subgroups", "deviance", "traces", "responses", "doses", "arms", "methods", "tipping"),
    *("traffic-lights", "bias-summary", "bias-contributions", "thresholds"),
    *("kaplan-meier", "cumulative-hazards", "hazard-ratios", "survival", "powers"),
    *("extrapolated-survival", "extrapolated-hazard", "extrapolated-hazard-ratios"),
    *("adjusted", "balance", "weights", "steps", "unmeasured"),
)
TABLES = "patients", "arms", "times"  # of an adjustment
USED_WITHOUT_A_NETWORK = "adjustments", "title", "figures", "patients"


class TitleSpec(Spec):
    title: str | None = option(
        None,
        "The title at the head of the report, which the outcomes' names follow. By default, the kind of analysis.",
        Text("TEXT"),
        group="Output",
    )


class Primary(Kind):
    """Held as a framework, a kind of effects, or both with a hyphen between."""

    def read(self, name: str, value: Any) -> str:
        words = [SAME_AS.get(word, word) for word in re.findall(r"\w+", Text().read(name, value).casefold())]
        parts = [[word for word in words if word in known] for known in (FRAMEWORKS, EFFECTS)]
        if not any(parts) or max(map(len, parts)) > 1 or set(words) - {*FRAMEWORKS, *EFFECTS, "effect", "effects"}:
            raise wrong(name, value, 'Give "frequentist" or "bayesian", "common" or "random", or one of each.')
        return "-".join(word for part in parts for word in part)


class PlanSpec(Spec):
    primary: str | None = option(
        None,
        "The model that gives the findings, figures and draws: frequentist or bayesian, common or random, or one of "
        "each, as in bayesian-random. The others are sensitivity analyses. By default it is frequentist with random "
        "effects, wherever that can be fitted; or with classes, doses or a chosen model of `hazards`, Bayesian.",
        Primary("MODEL"),
    )
    focus: str | None = option(
        None, "The treatment under appraisal, which the findings give against each other one.", Label("TREATMENT")
    )


@dataclass(frozen=True)
class Figures(Kind):
    """Options for all of a report's figures, and tables of them for some by name."""

    def read(self, name: str, value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise wrong(name, value, "Give a table, as in {'size': 85, 'forest': {'limits': [0.1, 10]}}.")
        own = {key: item for key, item in value.items() if key in FIGURE_NAMES}
        shared = without_blanks({key: item for key, item in value.items() if key not in own})
        known = options_of(PlotSpec)
        refuse_any(
            (
                unknown("figure or option of figures called", key, [*FIGURE_NAMES, *known])
                for key in shared.keys() - known
            ),
            (
                Problem(f"`{key}` is given for every figure", "Give it for one, as under [figures.forest].")
                for key in shared.keys() & {"limits", "title"}
            ),
        )
        return checked(shared, known) | NamedSettings(what="figure", known=known).read(name, own)


class PresentationSpec(Spec):
    outcome_name: str | None = option(
        None,
        "What the report calls the outcome. By default, its name in the settings or the data.",
        Label("TEXT"),
        group="Output",
    )
    subgroup: str | None = option(
        None,
        "A column of categories. The forest plot of the trials pools each by itself, and tests whether they differ.",
        Label("COLUMN"),
        group="Output",
    )
    figures: Mapping[str, Any] = option(
        {}, "The options of plots: for all of the figures, and under its name for any one.", Figures(), group="Output"
    )


class GradingSpec(CertaintySpec):
    baselines: float | tuple[float, ...] | None = option(
        None,
        "Further risks, rates or means under the reference, as in 0.05,0.3, at each of which the summary of findings "
        "gives absolute effects too.",
        Numbers("RISK,RISK"),
        group="Output",
    )


class PreviousSpec(Spec):
    previous: str | None = option(
        None,
        "The folder of an earlier report. This one then lists what has changed since, and whether new data or a "
        "changed method did it.",
        Place("FOLDER"),
        group="Input",
    )


class FolderSpec(Spec):
    out: str | None = option(
        None,
        "The folder in which to write the report as HTML, Word, Excel and JSON. Files that you have "
        "edited are never replaced.",
        Place("DIR"),
        group="Output",
    )
    pdf: bool = option(False, "Save the figures as PDF, as well as SVG and PNG.", group="Output")

    @property
    def formats(self) -> tuple[Literal["svg", "png", "pdf"], ...]:
        return ("svg", "png", "pdf") if self.pdf else ("svg", "png")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pdf and self.out is None:
            raise refusal("`pdf` saves the figures in the report's folder, and there is none", "Name one with `out`.")


class SettingsFileSpec(Spec):
    settings: str | None = option(
        None,
        "A TOML file of options, outcomes and scenarios. Options given beside it replace those at its top level.",
        Place("FILE"),
        group="Input",
    )


class FilesSpec(Spec):
    files: tuple[str, ...] = option((), "The files that hold the data.", Places("FILE"), group="Input")


OF_FITS = options_of(NmaSpec, BayesSpec, TippingSpec, ReadSpec)
OF_EXTRAPOLATION = {
    name: one for name, one in options_of(ExtrapolationSpec, CyclesSpec).items() if name not in (*OF_FITS, "runs")
}
OF_SCENARIO = {**OF_FITS, **options_of(PlanSpec, InterpretationSpec, DrawsSpec, FilesSpec), **OF_EXTRAPOLATION}
OF_OUTCOME = {**OF_SCENARIO, **options_of(PresentationSpec, OrderSpec, GradingSpec)}


class PlannedAdjustmentSpec(Spec):
    patients: str | None = option(None, "The file with a row for each of your patients.", Place("FILE"), group="Input")
    arms: str | None = option(None, "The file of the published arms' summaries.", Place("FILE"), group="Input")
    times: tuple[str, ...] = option(
        (), "The published arms' reconstructed patients, or digitised curves.", Places("FILE"), group="Input"
    )
    join: bool = option(False, "Let this comparison enter the network too, as a study.")


OF_ADJUSTMENT = options_of(PlannedAdjustmentSpec, AdjustSpec)


@dataclass(frozen=True, kw_only=True)
class NamedSettings(Kind):
    """A table of settings for each of some outcomes, scenarios or adjustments."""

    what: str
    known: Mapping[str, Option] = field(compare=False)

    def read(self, name: str, value: Any) -> dict[str, Options]:
        if not isinstance(value, Mapping) or not all(isinstance(own, Mapping) for own in value.values()):
            raise wrong(name, value, f"Give each {self.what} a table of its settings, under its name in brackets.")
        tables: dict[str, Options] = {}
        problems: list[Problem] = []
        for title, own in value.items():
            try:
                tables[str(title)] = checked(without_blanks(own), self.known, f"setting of {self.what}s called")
            except InputError as refused:
                problems += [
                    replace(one, found=f'in the {self.what} "{title}", {one.found}') for one in refused.problems
                ]
        refuse_any(problems)
        return tables


def without_blanks(options: Options) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


class PartsSpec(Spec):
    """They are tables of tables, which the command takes from its settings file."""

    outcomes: Mapping[str, Options] = option(
        {},
        "For each of several outcomes, by its name, the options that are its own.",
        NamedSettings(what="outcome", known=OF_OUTCOME),
        group="Input",
    )
    scenarios: Mapping[str, Options] = option(
        {},
        "Analyses to set beside the base case: for each, by its name, the options that it changes.",
        NamedSettings(what="scenario", known=OF_SCENARIO),
    )
    adjustments: Mapping[str, Options] = option(
        {},
        "Comparisons that are adjusted for populations that differ: for each, by its name, the tables and options of "
        "`adjust`, and `join` if it is to enter the network.",
        NamedSettings(what="adjustment", known=OF_ADJUSTMENT),
    )


OF_SETTINGS = {**OF_OUTCOME, **options_of(TitleSpec, PartsSpec, JudgementsSpec, PatientsSpec)}
OF_ANALYZE = {**OF_SETTINGS, **options_of(SettingsFileSpec, PreviousSpec, FolderSpec)}
OF_REPORT = options_of(
    PlanSpec,
    InterpretationSpec,
    DrawsSpec,
    PresentationSpec,
    OrderSpec,
    GradingSpec,
    JudgementsSpec,
    TitleSpec,
    PatientsSpec,
    CyclesSpec,
    FolderSpec,
)

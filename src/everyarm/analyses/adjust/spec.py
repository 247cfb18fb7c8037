"""The options of `adjust`."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from everyarm.analyses.bayesian_spec import SamplingSpec
from everyarm.analyses.spec import AnalysisSpec, NetworkSpec
from everyarm.core.errors import Problem, refuse_any, unknown
from everyarm.core.kinds import Assignments, Label, Whole
from everyarm.core.notes import Note
from everyarm.core.spec import option, options_of, same_as
from everyarm.core.words import quoted
from everyarm.engines.copula import MARGINS
from everyarm.readers.populations.spec import StudiesSpec
from everyarm.results.spec import InterpretationSpec

Method = Literal["maic", "stc", "ml-nmr"]
Interval = Literal["jackknife", "bootstrap", "stacked", "robust"]
NO_ANCHOR = "none"
ONLY_FOR = {
    ("maic",): ("interval", "resamples"),
    ("maic", "stc"): ("index_study", "index_treatment", "anchor", "horizon"),
    ("stc", "ml-nmr"): ("margins",),
    ("ml-nmr",): ("link", "classes", "effects", "baseline_risk", "priors", "prior", "chains", "draws"),
}


def applies_to_method(option_name: str, method: str) -> bool:
    return all(method in methods for methods, names in ONLY_FOR.items() if option_name in names)


class ComparisonSpec(StudiesSpec):
    method: Method = option(
        "maic",
        "How to adjust: weight your patients to match a published study (maic), predict their outcomes in its "
        "population (stc), or model a whole network of studies with and without patients (ml-nmr).",
    )
    target: str | None = option(
        None,
        "The study in whose population the effects are wanted. It is needed only if several are published.",
        Label("STUDY"),
    )
    reference: str | None = option(
        None,
        "The treatment that yours is compared with: by default, the only one that the published study adds. In "
        "ml-nmr it is by default the one labelled as a control, or else the one in most trials.",
        Label("TREATMENT"),
    )
    index_study: str | None = option(None, "Your study, if the patients come from several.", Label("STUDY"))
    index_treatment: str | None = option(
        None, "Your treatment, if your study has several that the published one lacks.", Label("TREATMENT")
    )
    anchor: str | None = option(
        None,
        f'The treatment that both studies have, if they share several. With "{NO_ANCHOR}" it is set aside, and the '
        "comparison is unanchored.",
        Label("TREATMENT"),
    )
    horizon: float | None = option(
        None,
        "The end of a restricted mean, in the data's own unit of time. By default, the longest that follow-up allows.",
        options_of(AnalysisSpec)["horizon"].kind,
    )
    interval: Interval = option(
        "jackknife",
        "How a MAIC's interval is found. The jackknife and the bootstrap allow for estimating the weights. To "
        "reproduce other programs, robust takes them as known, and stacked allows for them only in large samples.",
    )
    resamples: int = option(
        1000, "How many times the bootstrap finds the weights again.", Whole(least=100, most=100_000), group="Sampling"
    )
    margins: Mapping[str, str] = option(
        {},
        f"The shape of a covariate in the published populations: {quoted(MARGINS[1:], 'or')}. By default, the one "
        "that suits your patients best.",
        Assignments("COLUMN=SHAPE", example='{"weight": "gamma"}', takes_lists=True),
    )
    link: Literal["logit", "probit", "cloglog", "identity"] | None = option(
        None, "The scale on which ml-nmr works. By default, logit for a response and identity for a value."
    )
    classes: Mapping[str, str] = option(
        {},
        "Each treatment's class, for ml-nmr. A covariate changes the effects of all in a class alike.",
        Assignments("TREATMENT=CLASS", example='{"Etanercept": "TNF"}', takes_lists=True),
    )
    effects: Literal["random", "common"] = same_as(NetworkSpec, "effects")
    baseline_risk: float | tuple[float, ...] | None = same_as(InterpretationSpec, "baseline_risk")
    level: float = same_as(AnalysisSpec, "level")


class AdjustSpec(SamplingSpec, ComparisonSpec):
    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_any(self._faults())

    def in_force(self) -> dict[str, Any]:
        """The options that its method uses."""
        return {name: value for name, value in vars(self).items() if applies_to_method(name, self.method)}

    def modifier_notes(self) -> Iterator[Note]:
        if not self.modifiers:
            text = "No effect modifiers were named, so every covariate is taken as one."
            yield Note("modifiers_assumed", text).advising("Name the `modifiers` beforehand.")

    def _faults(self) -> Iterator[Problem]:
        given = self.changed()
        for methods, names in ONLY_FOR.items():
            for name in (name for name in names if name in given and self.method not in methods):
                found = f'`{name}` is for the `method` {quoted(methods, "or")}, and not "{self.method}"'
                yield Problem(found, "Leave it out, or change the method.")
        if self.target in self.exclude:
            yield Problem(f'the `target` "{self.target}" is excluded', "Choose another, or take it out of `exclude`.")
        if "resamples" in given and self.interval != "bootstrap":
            yield Problem('`resamples` does nothing unless `interval` is "bootstrap"', "Give both, or neither.")
        yield from (unknown("shape called", one, MARGINS) for one in self.margins.values() if one not in MARGINS)

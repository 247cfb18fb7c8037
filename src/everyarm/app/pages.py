"""The app's pages, each made of some of the report's sections; and where a tab is among them."""

from dataclasses import dataclass, fields
from typing import Literal, Self
from urllib.parse import parse_qsl, urlencode

STEPS = "Data", "Evidence", "Analyse", "Borrow", "Adjust", "Take away"
QUESTIONS = "better", "reference", "focus"
NO_NETWORK = "This needs a network of three treatments or more, compared in randomised trials."


@dataclass(frozen=True)
class Page:
    step: str
    title: str
    at_once: tuple[str, ...] = ()  # the sections that need no check, and so follow the controls
    later: tuple[str, ...] = ()
    takes_other: Literal["results", "checks", "appendices", None] = None  # any section that no page names
    asks: tuple[str, ...] = ()  # options
    if_empty: str = ""
    needs_times: bool = False  # to an event, without which it is not offered

    @property
    def needs(self) -> tuple[str, ...]:
        """The questions that have no default."""
        return tuple(name for name in self.asks if name in ("better", "important"))


PAGES = {
    "data": Page("Data", "Your data"),
    "evidence": Page(
        "Evidence",
        "The evidence",
        at_once=("Scenarios", "The network", "The studies' curves", "Risk of bias"),
        later=("Appendix: The studies",),
    ),
    "effects": Page(
        "Analyse",
        "Effects",
        at_once=("The treatment under appraisal", "Relative effects", "Each treatment by itself"),
        later=("Findings",),
        takes_other="results",
        asks=QUESTIONS,
    ),
    "league": Page(
        "Analyse", "League table", ("League table", "Appendix: League table"), asks=QUESTIONS, if_empty=NO_NETWORK
    ),
    "ranks": Page("Analyse", "Ranks", ("Ranks",), asks=QUESTIONS, if_empty=NO_NETWORK),
    "absolute": Page(
        "Analyse",
        "Absolute effects",
        ("Absolute effects",),
        asks=(*QUESTIONS, "baseline_risk"),
        if_empty="Absolute effects need a comparison from randomised trials.",
    ),
    "time": Page(
        "Analyse",
        "Over time",
        later=("Effects over time",),
        asks=(*QUESTIONS, "hazards", "population", "horizon"),
        if_empty="This needs patients' times to an event, from randomised trials.",
        needs_times=True,
    ),
    "beyond": Page(
        "Analyse",
        "Beyond the data",
        later=("Survival beyond the data",),
        asks=("until", "family", "treatment_effect", "waning", "cycle", "age", "time_unit"),
        if_empty="Give the economic model's time horizon. A life table can be brought on the page of data.",
        needs_times=True,
    ),
    "checks": Page(
        "Analyse",
        "Checks",
        takes_other="checks",
        asks=(*QUESTIONS, "subgroup"),
        if_empty="There is no comparison from randomised trials to check.",
    ),
    "certainty": Page(
        "Analyse",
        "Certainty",
        later=("Certainty of the evidence", "Risk of bias in each estimate"),
        asks=("important", *QUESTIONS),
        if_empty="Certainty is rated once you give the smallest effect that matters, for a comparison from trials.",
    ),
    "outcomes": Page(
        "Analyse",
        "All outcomes",
        later=("Every outcome",),
        asks=QUESTIONS,
        if_empty="There is one outcome so far. To add another, bring its file on the page of data.",
    ),
    "appendices": Page(
        "Analyse", "Methods and notes", later=("Methods", "Notes"), takes_other="appendices", asks=QUESTIONS
    ),
    "borrow": Page(
        "Borrow",
        "Borrow from single-arm studies",
        at_once=("Single-arm studies",),
        later=("Appendix: Single-arm studies in detail",),
        asks=("method", "focus", "threshold"),
        if_empty="There is nothing to borrow, which needs both a randomised trial and a study that is not one. To add "
        "single-arm studies, give each its one row in your data.",
    ),
    "adjust": Page(
        "Adjust",
        "Adjust for populations that differ",
        asks=("method", "covariates", "modifiers", "target", "reference", "measure", "join"),
        if_empty="There is no result yet.",
    ),
    "export": Page("Take away", "Take it away", asks=("title", "runs")),
}


@dataclass(frozen=True)
class Place:
    """It is kept in the address, after the #, so that it survives a reload."""

    page: str = ""
    outcome: str = ""
    scenario: str = ""
    adjustment: str = ""
    every: str = ""  # not blank if changes go to every outcome
    file: str = ""
    sheet: str = ""
    line: str = ""  # of the sheet, which is to be in view
    treatment: str = ""  # these two name the comparison that is being judged
    versus: str = ""

    @classmethod
    def of(cls, fragment: str) -> Self:
        given = dict(parse_qsl(fragment.removeprefix("#")))
        return cls(**{part.name: given[part.name] for part in fields(cls) if part.name in given})

    def link(self, **changes: object) -> str:
        return "#" + urlencode({name: value for name, value in (vars(self) | changes).items() if value})

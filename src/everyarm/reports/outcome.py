"""Every analysis of one outcome, and why each missing part is missing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from everyarm.analyses.bayes.hazards.fit import HazardsFit
from everyarm.analyses.borrow.compared import MethodsCompared
from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.extrapolate.result import Extrapolation
from everyarm.analyses.historical.result import HistoricalPrior
from everyarm.analyses.tipping.points import TippingPoints
from everyarm.checks.catalogue import checks_of
from everyarm.checks.check import Check
from everyarm.core.errors import InputError, as_note
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.spec import Options
from everyarm.core.tables import Table
from everyarm.data.dataset import Data
from everyarm.reports.changes import Changes
from everyarm.reports.pins import Pins
from everyarm.reports.primary import Chosen, model_name
from everyarm.reports.settings import UNNAMED
from everyarm.results.fit import Fit
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import Better

NETWORKS = {"nma": "Frequentist", "bayes": "Bayesian"}
FAULT, NOT_ASKED = "fault", "not_asked"  # the codes of two kinds of omission
Made = TypeVar("Made")


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """What a report knows of one outcome."""

    name: str
    options: Options  # those that were given
    data: Data
    fits: Mapping[str, FullFit]  # by analysis: "nma", "bayes" and "borrow"
    methods: MethodsCompared | None = None
    tipping: TippingPoints | None = None
    pooled: Mapping[str, HistoricalPrior] = field(default_factory=dict)  # by treatment, each by itself
    chosen: Chosen | None = None  # the primary model
    variants: Mapping[str, FullFit] = field(default_factory=dict)  # of "nma" and "bayes", with the other effects
    cases: Mapping[str, "Outcome"] = field(default_factory=dict)  # the scenarios
    tables: Mapping[str, Table] = field(default_factory=dict)  # those of a fit are as in "nma league"
    draws: Table | None = None  # of the primary model
    borrowed_draws: Table | None = None  # where only single-arm studies give some treatment
    curve_draws: Table | None = None  # where a model of hazards over time is not the primary one
    extrapolation: Extrapolation | None = None
    cycle_draws: Table | None = None  # of that
    pins: Pins | None = None
    changes: Changes | None = None
    notes: Notes = ()  # of the settings, and of the options that some part has no use for
    omitted: Mapping[str, Note] = field(default_factory=dict)  # by part
    omitted_scenarios: Mapping[str, Note] = field(default_factory=dict)

    @property
    def title(self) -> str | None:
        """What readers call it, if anything says."""
        in_data = next((origin.outcome for origin in self.data.origins if origin.outcome), None)
        is_named = self.name not in (UNNAMED, self.options.get("outcome"))
        given = self.options.get("outcome_name") or (self.name if is_named else None)
        found = in_data or self.options.get("outcome") or self.options.get("sheet")
        if isinstance(threshold := self.options.get("threshold"), str):
            found = f"{found} ({threshold})" if found else threshold
        return given or found

    @property
    def heading(self) -> str:
        """Among several outcomes."""
        return self.options.get("outcome_name", self.name)

    @property
    def better(self) -> Better | None:
        return self.options.get("better")

    @property
    def treatments(self) -> Sequence[str]:
        return self.data.treatments

    @property
    def is_network(self) -> bool:
        return len(self.treatments) > 2

    @property
    def scenarios(self) -> dict[str, Mapping[str, FullFit]]:
        return {name: case.fits for name, case in self.cases.items()}

    @property
    def network_fits(self) -> dict[str, FullFit]:
        return {label: self.fits[name] for name, label in NETWORKS.items() if name in self.fits}

    @property
    def primary(self) -> FullFit | None:
        """The fit that gives the findings, figures and draws."""
        return self.fits[self.chosen.analysis] if self.chosen else None

    @property
    def appraising(self) -> FullFit | None:
        """The fit that gives the focus against the others: the primary one, if it can."""
        fits = (fit for fit in (self.primary, self.borrowing_fit) if fit)
        return next((fit for fit in fits if self.options.get("focus") in fit.treatments), None)

    @property
    def models(self) -> dict[str, FullFit]:
        """By name: the primary one, and then the other models of the trials."""
        models: dict[str, FullFit] = {}
        for fit in self.primary, *(fits.get(name) for name in NETWORKS for fits in (self.fits, self.variants)):
            if fit:
                models.setdefault(model_name(fit), fit)
        return models

    @property
    def borrowing_fit(self) -> BorrowingFit | None:
        fit = self.fits.get("borrow")
        return fit if isinstance(fit, BorrowingFit) else None

    @property
    def hazards_fit(self) -> HazardsFit | None:
        fit = self.fits.get("bayes")
        return fit if isinstance(fit, HazardsFit) else None

    @property
    def all_omitted(self) -> dict[str, Note]:
        of_cases = {
            f"{title}, {part}": why
            for title, case in self.cases.items()
            for part, why in case.omitted.items()
            if part.endswith(("draws", "tipping", "extrapolation", "cycles"))
            or (why.code == FAULT and part not in case.fits)
        }
        return {
            **self.omitted,
            **{f"scenario {title}": why for title, why in {**self.omitted_scenarios, **of_cases}.items()},
        }

    @property
    def failed(self) -> list[str]:
        """The parts that are missing through no fault of the input."""
        return [part for part, why in self.all_omitted.items() if why.code == FAULT]


def part_of(fit: Fit, table: str) -> str:
    """The key of one of its tables."""
    return f"{fit.analysis} {table}"


def checks_run(outcome: Outcome, fit: FullFit) -> Iterator[tuple[Check, Table]]:
    for name, check in checks_of(fit.analysis).items():
        if part_of(fit, name) in outcome.tables:
            yield check, outcome.tables[part_of(fit, name)]


def attempt(omitted: dict[str, Note], part: str, work: Callable[[], Made]) -> Made | None:
    """A part that cannot be done is explained in `omitted`, and the others go on."""
    try:
        return work()
    except InputError as refused:
        omitted[part] = as_note(refused)
    except Exception as error:  # noqa: BLE001 (one part's fault must not lose the others)
        omitted[part] = Caution(FAULT, f"It failed, through a fault in everyarm ({type(error).__name__}: {error}).")
    return None

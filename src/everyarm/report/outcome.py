"""Every analysis of one outcome. A part that cannot be done is explained, and the others go on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from everyarm.bayesian.borrow import borrow
from everyarm.bayesian.network import bayes
from everyarm.bayesian.user_priors import UserPriors
from everyarm.data.dataset import Data
from everyarm.data.errors import Caution, InputError
from everyarm.data.network import has_loop
from everyarm.frequentist.analysis import nma
from everyarm.methods import METHODS
from everyarm.report.settings import Options, chosen, under_scenario
from everyarm.results.economic import economic_draws
from everyarm.results.fit import Fit
from everyarm.results.methods_compared import MethodsCompared
from everyarm.results.table import Table, plain
from everyarm.results.tipping_points import TippingPoints
from everyarm.sensitivity.tipping import tipping

Made = TypeVar("Made")
SHARED = "measure", "reference", "level"
REGRESSION = "effects", "covariates", "slopes", "at"
SAMPLING = "priors", "draws", "seed"
OF_BAYES = "tau", "tau2", "effect", "slope", "baseline", "baseline_sd", "baseline_sd2"  # other priors are for borrowing
MOST_COMPARISONS_SPLIT = 60
MOST_TIPPED = 600  # studies times treatments


@dataclass(eq=False)
class Outcome:
    name: str
    options: Options
    data: Data
    fits: dict[str, Fit] = field(default_factory=dict)  # "nma", "bayes" and "borrow"
    tables: dict[str, Table] = field(default_factory=dict)
    methods: MethodsCompared | None = None
    tipping: TippingPoints | None = None
    scenarios: dict[str, dict[str, Fit]] = field(default_factory=dict)
    draws: Table | None = None
    omitted: dict[str, str] = field(default_factory=dict)  # why each missing part is missing
    failed: list[str] = field(default_factory=list)  # through no fault of the input

    @property
    def better(self) -> str | None:
        return self.options.get("better")

    @property
    def network_fits(self) -> dict[str, Fit]:
        return {
            label: self.fits[name]
            for name, label in (("nma", "Frequentist"), ("bayes", "Bayesian"))
            if name in self.fits
        }

    @property
    def unconverged(self) -> list[str]:
        """The warning of each fit that did not converge."""
        fits = {f"The {label} analysis": fit for label, fit in self.network_fits.items()}
        fits |= self.methods.fits if self.methods else {}
        fits |= {
            f'Scenario "{name}", {kind}': fit for name, found in self.scenarios.items() for kind, fit in found.items()
        }
        warnings = [f"{label}: {fit.notes[0]}" for label, fit in fits.items() if not fit.converged]
        warnings += [
            f"{table.title}: {note}"
            for table in self.tables.values()
            for note in table.notes
            if "did not converge" in note
        ]
        return warnings + ([self.tipping.notes[0]] if self.tipping and not self.tipping.converged else [])

    def attempt(self, part: str, work: Callable[[], Made]) -> Made | None:
        try:
            return work()
        except InputError as refused:
            self.omitted[part] = " ".join(str(problem) for problem in refused.problems)
        except Exception as error:  # noqa: BLE001 (one part's fault must not lose the others)
            self.omitted[part] = Caution(f"It failed, through a fault in everyarm ({type(error).__name__}: {error}).")
            self.failed.append(part)
        return None

    def add_table(self, name: str, work: Callable[[], Table]) -> None:
        if (table := self.attempt(name, work)) is not None:
            self.tables[name] = table

    def to_dict(self) -> dict[str, Any]:
        return {
            "better": self.better,
            "data": self.data.to_dict(),
            **{name: fit.to_dict() for name, fit in self.fits.items()},
            "methods": self.methods and self.methods.to_dict(),
            "tipping": self.tipping and self.tipping.to_dict(),
            "tables": {name: table.records() for name, table in self.tables.items()},
            "scenarios": {
                name: {kind: fit.to_dict() for kind, fit in fits.items()} for name, fits in self.scenarios.items()
            },
            "omitted": plain(self.omitted),
        }


def _own_priors(data: Data, options: Options, *, borrowing: bool) -> dict[str, str]:
    given = UserPriors.parse(options.get("prior")).as_text()
    return {
        name: text
        for name, text in given.items()
        if (data.randomised.all() or name.partition("[")[0] in OF_BAYES) != borrowing
    }


def _analyses(data: Data, options: Options) -> dict[str, Callable[[], Fit]]:
    return {
        "nma": partial(nma, data, **chosen(options, *SHARED, *REGRESSION, "likelihood")),
        "bayes": partial(
            bayes,
            data,
            prior=_own_priors(data, options, borrowing=False),
            **chosen(options, *SHARED, *REGRESSION, *SAMPLING),
        ),
    }


def _borrowing_options(data: Data, options: Options) -> dict[str, Any]:
    return {"prior": _own_priors(data, options, borrowing=True), **chosen(options, *SHARED, *SAMPLING)}


def _model_fit(fit: Fit, inconsistency: Table | None) -> Table:
    rows = []
    for effects in "common", "random":
        given = {
            name: text for name, text in fit.model["prior"].items() if effects == "random" or not name.startswith("tau")
        }
        one = fit if fit.model["effects"] == effects else fit.run("refit", effects=effects, prior=given)
        tau = one.parameter_summaries["tau"].columns("tau") if effects == "random" else {}
        rows.append(
            {
                "model": f"{effects.capitalize()} effects" + ", not converged" * (not one.converged),
                **one.statistics,
                **tau,
            }
        )
    if inconsistency is not None and has_loop(fit.data):
        rows.append({name: column[-1] for name, column in inconsistency.columns.items()})
    note = (
        "A model fits if its residual deviance is near the number of data points. A DIC lower by 3 or more is "
        "preferred."
    )
    return fit.new_table("Fit of the Bayesian models", Table.of_rows("", rows).columns, notes=(note,))


def _check_network(outcome: Outcome) -> None:
    for kind, fit in ((kind, outcome.fits[kind]) for kind in ("nma", "bayes") if kind in outcome.fits):
        names = [
            "effects",
            "parameters",
            *(name for name in fit.further_tables if name not in ("risks", "leave_one_out")),
        ]
        if kind == "bayes" and len(fit.data.direct[0]) > MOST_COMPARISONS_SPLIT:
            names.remove("node_split")
            outcome.omitted["bayes node_split"] = (
                "With this many comparisons it is left to `everyarm bayes --show node-split`."
            )
        for name in names:
            outcome.add_table(f"{kind} {name}", partial(fit.table, name))
        outcome.add_table(f"{kind} risks", partial(fit.table, "risks", **chosen(outcome.options, "baseline_risk")))
        outcome.add_table(f"{kind} ranks", partial(fit.table, "ranks", better=outcome.better))
    if "bayes" in outcome.fits:
        fit = outcome.fits["bayes"]
        outcome.add_table("bayes models", partial(_model_fit, fit, outcome.tables.get("bayes inconsistency")))
        outcome.draws = outcome.attempt(
            "draws", partial(economic_draws, fit, **chosen(outcome.options, "baseline_risk"))
        )


def _borrow(outcome: Outcome) -> None:
    data, options = outcome.data, _borrowing_options(outcome.data, outcome.options)
    if data.randomised.all():
        outcome.omitted["borrow"] = "There are no single-arm or non-randomised studies, so there is nothing to borrow."
        return
    outcome.methods = outcome.attempt("borrow", partial(borrow, data, method="all", **options))
    method = METHODS[outcome.options.get("method", "hcp")]
    if outcome.methods is None or method.label not in outcome.methods.fits:
        return
    fit = outcome.fits["borrow"] = outcome.methods.fits[method.label]
    outcome.add_table("borrow methods", outcome.methods.table)
    for name in "beside_rct_only", "conflict", "predictive_check", "borrowed":
        outcome.add_table(f"borrow {name}", partial(fit.table, name))
    if len(data.studies) * len(data.treatments) > MOST_TIPPED:
        outcome.omitted["tipping"] = "In a network this large the refits are left to `everyarm tipping`."
    else:
        outcome.tipping = outcome.attempt(
            "tipping", partial(tipping, data, method=method.name, **options, **chosen(outcome.options, "threshold"))
        )


def _run_scenario(outcome: Outcome, scenario: Options, read: Callable[[Options], Data]) -> dict[str, Fit]:
    options = under_scenario(outcome.options, scenario)
    data = read(options)
    analyses = _analyses(data, options)
    if "borrow" in outcome.fits:
        analyses["borrow"] = partial(
            borrow, data, method=outcome.fits["borrow"].model["method"], **_borrowing_options(data, options)
        )
    return {kind: fit() for kind, fit in analyses.items() if kind in outcome.fits}


def analyse_outcome(
    name: str, options: Options, scenarios: Mapping[str, Options], read: Callable[[Options], Data]
) -> Outcome:
    try:
        outcome = Outcome(name, options, read(options))
    except InputError as refused:
        place = f'for the outcome "{name}", ' * ("outcome" in options or "sheet" in options)
        raise InputError(*(replace(problem, found=place + problem.found) for problem in refused.problems)) from None
    for kind, analysis in _analyses(outcome.data, options).items():
        if (fit := outcome.attempt(kind, analysis)) is not None:
            outcome.fits[kind] = fit
    _check_network(outcome)
    _borrow(outcome)
    if not outcome.fits:
        return outcome
    kept = {"reference": next(iter(outcome.fits.values())).reference}
    for title, scenario in scenarios.items():
        if fits := outcome.attempt(f"scenario {title}", partial(_run_scenario, outcome, kept | dict(scenario), read)):
            outcome.scenarios[title] = fits
    return outcome

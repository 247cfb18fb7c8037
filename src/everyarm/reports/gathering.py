"""The plan of `report`: which of some fits are its base case, and which are scenarios beside it."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from everyarm.analyses.adjust.result import Adjustment
from everyarm.analyses.borrow.compared import MethodsCompared
from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.borrow.methods import METHODS
from everyarm.analyses.extrapolate.result import Extrapolation
from everyarm.analyses.historical.result import HistoricalPrior
from everyarm.analyses.spec import NetworkSpec
from everyarm.analyses.tipping.points import TippingPoints
from everyarm.core.errors import refusal
from everyarm.core.notes import Note
from everyarm.core.spec import Options
from everyarm.core.words import in_words
from everyarm.data.dataset import Data
from everyarm.data.identity import same_arms, same_trials
from everyarm.families.measures import RMST
from everyarm.families.survival.family import as_read
from everyarm.priors.given import UserPriors
from everyarm.reports.changes import shown
from everyarm.reports.comparing import capitalised
from everyarm.reports.fitting import NOTHING_TO_BORROW
from everyarm.reports.outcome import NETWORKS, NOT_ASKED, Outcome
from everyarm.reports.primary import choose_primary, named_analysis, named_effects
from everyarm.reports.scenarios import turned_round
from everyarm.reports.settings import UNNAMED
from everyarm.results.fit import Fit
from everyarm.results.full_fit import FullFit

LATER_OPTIONS = {"effects": "random", "covariates": (), "outcome_type": None, "comparison_type": None, "bias": None}
Reportable = FullFit | MethodsCompared | TippingPoints | HistoricalPrior | Extrapolation | Adjustment


def _require_whole(result: object) -> None:
    if isinstance(result, Extrapolation):
        return
    if not isinstance(result, Fit | MethodsCompared | TippingPoints | HistoricalPrior):
        raise refusal(
            f"a {type(result).__name__} is not a fit",
            "Give the results of `nma`, `bayes`, `borrow`, `tipping`, `historical` or `adjust`, as they were made or "
            "as `save` wrote them, and not as JSON. For data, use `analyze`.",
        )
    if isinstance(result, TippingPoints | HistoricalPrior):
        is_whole = result.source is not None
    else:
        is_whole = isinstance(result.first if isinstance(result, MethodsCompared) else result, FullFit)
    if not is_whole:
        raise refusal(
            "a result that was loaded from JSON has neither its data nor its draws, which a report needs",
            "Fit it again, or load a file that `save` wrote.",
        )


def _data(result: Any) -> Data:
    return as_read(result.source)


def _asks_the_same(fit: FullFit, other: FullFit) -> bool:
    """Whether the two can share one set of findings, which compares their conclusions."""
    if (fit.reference, fit.level) != (other.reference, other.level) or not same_trials(_data(fit), _data(other)):
        return False
    if RMST in (fit.measure, other.measure) and fit.measure.words != other.measure.words:
        return False
    if not isinstance(fit.spec, NetworkSpec) or not isinstance(other.spec, NetworkSpec):
        return True
    return set(fit.spec.covariates) == set(other.spec.covariates) and dict(fit.estimand.at) == dict(other.estimand.at)


def _is_trials_only(fit: FullFit) -> bool:
    return isinstance(fit, BorrowingFit) and not fit.borrows


def _differences(fit: FullFit, base: FullFit) -> str:
    """The title of a scenario."""
    ours, theirs = ({**vars(one.spec), "measure": one.measure.name, "reference": one.reference} for one in (fit, base))
    parts = [] if same_arms(_data(fit), _data(base)) else ["other data"]
    if isinstance(fit, BorrowingFit) and fit.is_trials_only:
        parts.append("trials only")
    parts += [f"{name}: {shown(value)}" for name, value in ours.items() if theirs.get(name, value) != value]
    return capitalised("; ".join(parts) or "the same options")


def _with_primary_first(fits: list[FullFit], options: Options) -> list[FullFit]:
    analysis, effects = named_analysis(options), named_effects(options)
    alike = [fit for fit in fits if effects in (None, fit.model.get("effects"))]
    if (analysis or effects) and not any(
        analysis in (None, fit.analysis, fit.analysis.replace("borrow", "bayes")) for fit in alike
    ):
        raise refusal(f'`primary` is "{options["primary"]}", and no such fit is given', "Give one, or leave it out.")
    return sorted(fits, key=lambda fit: (fit not in alike, analysis not in (None, fit.analysis)))


def _facing(options: Options, base: FullFit, fit: FullFit) -> Options:
    return turned_round(options) if (base.measure == RMST) != (fit.measure == RMST) else options


def _case(title: str, fits: Mapping[str, FullFit], options: Options) -> Outcome:
    chosen = choose_primary(fits, options)
    return Outcome(name=title, options=options, data=_data(next(iter(fits.values()))), fits=fits, chosen=chosen)


def _base_and_scenarios(fits: Sequence[FullFit]) -> tuple[dict[str, FullFit], dict[str, dict[str, FullFit]]]:
    base: dict[str, FullFit] = {}
    scenarios: dict[str, dict[str, FullFit]] = {}
    for fit in sorted(fits, key=_is_trials_only):
        has_room = fit.analysis not in base and not _is_trials_only(fit)
        if has_room and all(_asks_the_same(fit, other) for other in base.values()):
            base[fit.analysis] = fit
        elif base:
            title = _differences(fit, base.get(fit.analysis) or next(iter(base.values())))
            while fit.analysis in scenarios.get(title, ()):
                title += ", again"
            scenarios.setdefault(title, {})[fit.analysis] = fit
    return base, scenarios


def _assumptions(result: Fit | TippingPoints) -> dict[str, Any]:
    """Of a borrowing model. Methods that are compared share a prior on τ, whether or not they have one."""
    assumed = {
        name: result.model[name] for name in ("measure", "reference", "level", "method", "alpha", "link", "priors")
    }
    assumed |= {name: result.model.get(name, default) for name, default in LATER_OPTIONS.items()}
    return assumed | {
        "horizon": result.model.get("horizon"),
        "prior": UserPriors.parse(result.model["prior"]).without("tau"),
    }


def _require_alike(name: str, result: Any, fit: FullFit | None) -> None:
    """The report speaks of them as of one analysis."""
    if fit is None:
        raise refusal(
            f"{name} belong with a fit by `borrow` in the base case, and there is none", "Give one, fitted alike."
        )
    ours = _assumptions(fit)
    differing = [f"`{option}`" for option, value in _assumptions(result).items() if ours[option] != value]
    if not same_arms(_data(result), _data(fit)):
        differing.insert(0, "their data")
    if differing:
        raise refusal(
            f"{name} differ from the fit by `borrow` in {in_words(differing)}", "Fit them alike, or report them apart."
        )


def _extrapolation_of(data: Data, results: Sequence[Any]) -> Extrapolation | None:
    given = [result for result in results if isinstance(result, Extrapolation)]
    if len(given) > 1:
        raise refusal("a report has room for one result of `extrapolate`", "Give one, or use scenarios in `analyze`.")
    totals = set(zip((data.studies[study] for study in data.study), data["n"].tolist(), data["events"].tolist()))
    if given and not totals.issuperset((arm.study, arm.patients, arm.events) for arm in given[0].arms):
        raise refusal("the result of `extrapolate` has studies that the fits do not", "Give them all the same data.")
    return next(iter(given), None)


def gather_outcome(results: Sequence[Any], options: Options) -> Outcome:
    for result in results:
        _require_whole(result)
    compared = [result for result in results if isinstance(result, MethodsCompared)]
    tipped = [result for result in results if isinstance(result, TippingPoints)]
    if len(compared) > 1 or len(tipped) > 1:
        raise refusal(
            "a report has room for one comparison of methods and one set of tipping points", "Give one of each."
        )
    methods, tipping = next(iter(compared), None), next(iter(tipped), None)
    fits = [result for result in results if isinstance(result, FullFit)]
    if methods and not any(isinstance(fit, BorrowingFit) and fit.borrows for fit in fits):
        label = METHODS[tipping.model["method"]].label if tipping else ""
        fits.append(cast(FullFit, methods.fits.get(label, methods.first)))

    base, scenarios = _base_and_scenarios(_with_primary_first(fits, options))
    borrowing = base.get("borrow")
    if methods:
        counterpart = methods.fits.get(borrowing.model["label"], methods.first) if borrowing else methods.first
        _require_alike("the methods compared", counterpart, borrowing)
    if tipping:
        _require_alike("the tipping points", tipping, borrowing)
    priors = [result for result in results if isinstance(result, HistoricalPrior)]
    if len(pooled := {prior.treatment: prior for prior in priors}) < len(priors):
        raise refusal("a report has room for one result of `historical` for each treatment", "Report them apart.")
    if pooled and not base:
        return Outcome(name=UNNAMED, options=options, data=cast(Data, priors[0].source), fits={}, pooled=pooled)
    if not base:
        raise refusal(
            "there is nothing to report", "Give a fit by `nma` or `bayes`, or one by `borrow` with single-arm studies."
        )

    base = {analysis: base[analysis] for analysis in (*NETWORKS, "borrow") if analysis in base}
    data = _data(base.get("borrow") or next(iter(base.values())))
    omitted = {}
    if "borrow" not in base:
        omitted["borrow"] = (
            NOTHING_TO_BORROW
            if data.randomised.all()
            else Note(NOT_ASKED, "No model with the single-arm studies is part of this analysis.")
        )
    return Outcome(
        name=UNNAMED,
        options=options,
        data=data,
        fits=base,
        methods=methods,
        tipping=tipping,
        pooled=pooled,
        extrapolation=_extrapolation_of(data, results),
        chosen=choose_primary(base, options),
        cases={
            title: _case(title, own, _facing(options, next(iter(base.values())), next(iter(own.values()))))
            for title, own in scenarios.items()
        },
        omitted=omitted,
    )

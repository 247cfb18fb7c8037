"""The plan of `analyze`: which fits an outcome gets, and with which of its options."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from everyarm.analyses.bayes.fitting import AnyBayesianFit, fit_any_bayes, with_effects
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.analyses.bayes.structure import PRIORS_OF_STRUCTURES
from everyarm.analyses.borrow.all_methods import fit_all_methods
from everyarm.analyses.borrow.fitting import fit_borrowing
from everyarm.analyses.borrow.plan import suits_the_paper
from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.analyses.extrapolate.spec import CyclesSpec, ExtrapolationSpec
from everyarm.analyses.historical.pooling import fit_historical
from everyarm.analyses.historical.spec import HistoricalSpec
from everyarm.analyses.nma.fit import fit_nma
from everyarm.analyses.nma.spec import NmaSpec
from everyarm.analyses.tipping.refits import find_tipping_points
from everyarm.analyses.tipping.spec import TippingSpec
from everyarm.core.errors import InputError
from everyarm.core.notes import Note, has_note
from everyarm.core.spec import Options, options_of
from everyarm.core.words import in_words
from everyarm.data.dataset import Data
from everyarm.families.ordered import ORDERED
from everyarm.readers.spec import ReadSpec, has_effect_threshold
from everyarm.reports.extrapolating import has_only_single_curves
from everyarm.reports.meanwhile import meanwhile
from everyarm.reports.outcome import Outcome, attempt
from everyarm.reports.pinning import as_pinned
from everyarm.reports.pins import PARTS, Choices, Pins, deciding
from everyarm.reports.primary import choose_primary, is_primary_regardless, named_analysis, with_primary_effects
from everyarm.reports.reading import Reader
from everyarm.reports.scenarios import bare_case, is_of_restricted_means, led_by_what_it_changes, without_high_risk
from everyarm.reports.settings import Settings, under_scenario
from everyarm.reports.spec import FilesSpec
from everyarm.reports.tabulating import work_ahead
from everyarm.results.full_fit import FullFit
from everyarm.terms.covariates import study_covariate

PRIORS_OF_BAYES = "effect", "slope", "baseline", "baseline_sd", "baseline_slope"
MOST_TIPPED = 600  # studies times treatments
NOTHING_TO_BORROW = Note(
    "not_applicable", "There are no single-arm or non-randomised studies, so there is nothing to borrow."
)
TOO_MANY_REFITS = Note("too_slow", "With this many studies and treatments, the refits would take too long.").advising(
    "Run `everyarm tipping`."
)


class Extent(NamedTuple):
    """How much to fit. A report has it all."""

    every_model: bool = True  # or else the frequentist one alone, if that is the primary one whatever the rest show
    every_method: bool = True  # of borrowing
    tipping: bool = True
    scenarios: bool = True
    checks_ahead: bool = False  # of the frequentist model, while the sampler compiles and runs
    draw_ahead: Callable[[Outcome], None] | None = None  # given that model alone, before the sampler starts


IN_FULL = Extent(checks_ahead=True)


def _bayesian_spec(data: Data, options: Options) -> BayesSpec:
    spec = BayesSpec.taking(options)
    if data.randomised.all():
        return spec
    return replace(
        spec,
        prior=spec.user_priors.of_kinds(
            "tau", "gap", "departure_sd", *PRIORS_OF_BAYES, *PRIORS_OF_STRUCTURES
        ).as_text(),
    )  # the rest are for borrowing


def _in_two_stages(data: Data, options: Options) -> Options:
    """With hazard ratios, a horizon is for the model of hazards alone."""
    is_used_elsewhere = BayesSpec.taking(options).models_hazards(data) and not is_of_restricted_means(data, options)
    return {**options, "horizon": None} if is_used_elsewhere else options


def _frequentist_spec(data: Data, options: Options) -> NmaSpec:
    """A link is for the Bayesian models alone, unless the outcome is ordered."""
    return NmaSpec.taking(_in_two_stages(data, options if ORDERED.is_in(data) else {**options, "link": None}))


def _fit_bayesian(data: Data, options: Options) -> AnyBayesianFit:
    """Under a common effect, a prior on τ is for the random effects that are set beside it."""
    spec = _bayesian_spec(data, options)
    if spec.is_random:
        return fit_any_bayes(data, spec)
    fit = fit_any_bayes(data, replace(spec, prior=spec.user_priors.without("tau").as_text()))
    if fit.spec.prior != spec.user_priors.as_text():
        with_effects(fit, "random", spec.prior)
    return fit


def _is_known_of_all(data: Data, covariate: str) -> bool:
    try:
        study_covariate(data, covariate)
    except InputError:
        return False
    return True


def _for_all_methods(data: Data, options: Options) -> TippingSpec:
    """Covariates that some study lacks are for the networks alone, and so are the priors on their slopes."""
    spec = TippingSpec.taking(_in_two_stages(data, options))
    covariates = tuple(name for name in spec.covariates if _is_known_of_all(data, name))
    unshared = PRIORS_OF_BAYES if spec.chosen.is_from_paper else ("slope", "baseline_slope")
    return replace(
        spec,
        covariates=covariates,
        prior=spec.user_priors.without(*unshared, "departure_sd", *PRIORS_OF_STRUCTURES).as_text(),
    )


def _for_one_method(data: Data, options: Options) -> OneMethodSpec:
    spec = _for_all_methods(data, options)
    priors = spec.user_priors if spec.chosen.random_contrasts else spec.user_priors.without("tau")
    return spec.by(spec.chosen, prior=priors.as_text())


def _with_networks(outcome: Outcome, options: Choices, extent: Extent) -> Outcome:
    data, omitted = outcome.data, dict[str, Note]()
    frequentist = attempt(omitted, "nma", partial(fit_nma, data, _frequentist_spec(data, options["nma"])))
    shared = {"horizon": frequentist.measure.horizon} if frequentist else {}
    if frequentist and extent.draw_ahead:
        extent.draw_ahead(replace(outcome, fits={"nma": frequentist}))
    with meanwhile(partial(work_ahead, outcome, frequentist)) if frequentist and extent.checks_ahead else nullcontext():
        bayesian = attempt(omitted, "bayes", partial(_fit_bayesian, data, {**shared, **options["bayes"]}))
    if frequentist and bayesian and frequentist.reference != bayesian.reference:  # each breaks a tie in its own way
        alike = replace(frequentist.spec, reference=bayesian.reference)
        frequentist = attempt(omitted, "nma", partial(fit_nma, data, alike))
    return replace(outcome, fits={fit.analysis: fit for fit in (frequentist, bayesian) if fit}, omitted=omitted)


def _with_one_method(outcome: Outcome, options: Options) -> Outcome:
    omitted, spec = dict(outcome.omitted), _for_one_method(outcome.data, options)
    fit = attempt(omitted, "borrow", partial(fit_borrowing, outcome.data, spec))
    return replace(outcome, fits={**outcome.fits, **({"borrow": fit} if fit else {})}, omitted=omitted)


def _with_all_methods(outcome: Outcome, options: Options) -> Outcome:
    omitted, spec = dict(outcome.omitted), _for_all_methods(outcome.data, options)
    label = spec.chosen.label
    if (methods := attempt(omitted, "borrow", partial(fit_all_methods, outcome.data, spec))) is None:
        return replace(outcome, omitted=omitted)
    if not isinstance(fit := methods.fits.get(label), FullFit):
        return replace(outcome, methods=methods, omitted=omitted | {"borrow": methods.refused[label]})
    return replace(outcome, fits={**outcome.fits, "borrow": fit}, methods=methods)


def _with_tipping(outcome: Outcome, options: Options) -> Outcome:
    data, omitted = outcome.data, dict(outcome.omitted)
    if len(data.studies) * len(data.treatments) > MOST_TIPPED:
        return replace(outcome, omitted=omitted | {"tipping": TOO_MANY_REFITS})
    spec = replace(_for_all_methods(data, options), **vars(_for_one_method(data, options)))
    return replace(
        outcome, tipping=attempt(omitted, "tipping", partial(find_tipping_points, data, spec)), omitted=omitted
    )


def _frequentist_alone(bare: Outcome, options: Choices) -> Outcome | None:
    if named_analysis(options["plan"]) == "bayes":
        return None
    fit = attempt({}, "nma", partial(fit_nma, bare.data, _frequentist_spec(bare.data, options["nma"])))
    if fit is None or not is_primary_regardless(fit, options["plan"]):
        return None
    return replace(bare, fits={"nma": fit}, chosen=choose_primary({"nma": fit}, options["plan"]))


def _fitted(extent: Extent, bare: Outcome, held: Choices) -> Outcome:
    given = with_primary_effects(bare.options)
    options = {part: {**given, **held.get(part, {})} for part in PARTS}
    if not extent.every_model and (alone := _frequentist_alone(bare, options)):
        return alone
    outcome = _with_networks(bare, options, extent)
    if bare.data.randomised.all():
        outcome = replace(outcome, omitted={**outcome.omitted, "borrow": NOTHING_TO_BORROW})
    else:
        outcome = (_with_all_methods if extent.every_method and suits_the_paper(bare.data) else _with_one_method)(
            outcome, options["borrow"]
        )
    if extent.tipping and outcome.borrowing_fit:
        outcome = _with_tipping(outcome, options["borrow"])
    return replace(outcome, chosen=choose_primary(outcome.fits, options["plan"]))


def _each_by_itself(bare: Outcome, held: Choices) -> Outcome:
    """Where no study is randomised, there is nothing to compare."""
    data, options = bare.data, bare.options
    omitted: dict[str, Note] = {}
    pooled = {}
    for treatment in () if has_only_single_curves(bare) else data.treatments:
        spec = HistoricalSpec.taking({**options, "treatment": treatment})
        own = data.keep(data.treatment == data.treatments.index(treatment))
        if prior := attempt(omitted, f"pooled {treatment}", partial(fit_historical, own, spec)):
            pooled[treatment] = prior
    return replace(bare, pooled=pooled, omitted=omitted)


def _inherited_pins(base: Outcome, bare: Outcome, scenario: Options) -> Pins | None:
    """A scenario with none of its own is held where its base case is, unless it changes the models."""
    if base.pins is None or not has_note(base.notes, "pins_held") or deciding(scenario):
        return None
    return Pins.of(bare.data, bare.options, base.pins.choices)


def _case(base: Outcome, title: str, scenario: Options, read: Reader, pins: Pins | None, extent: Extent) -> Outcome:
    options = under_scenario(base.options, scenario)
    bare = bare_case(base, title, scenario, options, read(options, "files" in scenario))
    tipping = extent.tipping and has_effect_threshold(scenario)
    fit = partial(_fitted, extent._replace(every_method=False, tipping=tipping, checks_ahead=False, draw_ahead=None))
    case = as_pinned(bare, pins or _inherited_pins(base, bare, scenario), fit)
    return case if "primary" in scenario else led_by_what_it_changes(base, case)


def _with_scenarios(
    outcome: Outcome, scenarios: Mapping[str, Options], read: Reader, pins: Pins | None, extent: Extent
) -> Outcome:
    cases, omitted = dict[str, Outcome](), dict[str, Note]()
    for title, scenario in scenarios.items():
        work = partial(_case, outcome, title, scenario, read, pins and pins.scenarios.get(title), extent)
        if case := attempt(omitted, title, work):
            lacking = {part: why for part, why in case.omitted.items() if part in outcome.fits}
            omitted |= {f"{title}, {part}": why for part, why in lacking.items() if why != NOTHING_TO_BORROW}
            cases |= {title: case} if case.fits else {}
    assert outcome.pins is not None
    pinned = replace(outcome.pins, scenarios={title: case.pins for title, case in cases.items() if case.pins})
    return replace(outcome, cases=cases, omitted_scenarios=omitted, pins=pinned)


def _unused_options(outcome: Outcome, options: Options, scenarios: Mapping[str, Options]) -> Iterator[str]:
    """Of the `options` that the user gave."""
    if outcome.pooled or has_only_single_curves(outcome):
        own = options_of(HistoricalSpec) if outcome.pooled else options_of(ExtrapolationSpec, CyclesSpec)
        used = {*own, *options_of(ReadSpec, FilesSpec), "outcome_name", "figures"}
        used -= {"threshold"} if has_effect_threshold(options) else set()
        if idle := [f"`{name}`" for name in (*options, *(["scenarios"] if scenarios else [])) if name not in used]:
            yield f"No study is randomised, so {in_words(idle)} went unused."
    elif outcome.data.randomised.all():
        given = {name for one in (options, *scenarios.values()) for name in one}
        given -= set() if any(map(has_effect_threshold, (options, *scenarios.values()))) else {"threshold"}
        for_borrowing = [name for name in options_of(TippingSpec) if name not in options_of(BayesSpec)]
        if idle := [f"`{name}`" for name in for_borrowing if name in given]:
            yield f"There are no single-arm studies, so {in_words(idle)} went unused."
    elif fit := outcome.borrowing_fit:
        if with_primary_effects(options).get("effects") == "common" and fit.spec.chosen.is_from_paper:
            yield f"`effects` does not reach {fit.label}, which has its own model."
        if "alpha" in options and not fit.spec.chosen.takes_alpha:
            yield "`alpha` reaches only HPP, among the methods that are compared."
        for title, scenario in scenarios.items():
            if "alpha" in scenario and not TippingSpec.taking({**outcome.options, **scenario}).chosen.takes_alpha:
                yield f'`alpha` went unused in the scenario "{title}", whose `method` is neither "rbp" nor "hpp".'


def fit_outcome(bare: Outcome, settings: Settings, read: Reader, extent: Extent = IN_FULL) -> Outcome:
    given, scenarios, pins = settings.outcomes[bare.name], settings.scenarios, settings.pinned.get(bare.name)
    if extent.scenarios and any(scenario.keys() - options_of(ReadSpec) for scenario in scenarios.values()):
        extent = extent._replace(every_model=True)  # since such a scenario may be led by another model
    fit = partial(_fitted, extent) if bare.data.randomised.any() else _each_by_itself
    outcome = as_pinned(bare, pins, fit)
    if outcome.fits and extent.scenarios:
        ready_made = {title: own for title, own in without_high_risk(outcome).items() if title not in scenarios}
        outcome = _with_scenarios(outcome, {**scenarios, **ready_made}, read, pins, extent)
    unused = (Note("option_unused", text) for text in _unused_options(outcome, given, scenarios))
    return replace(outcome, notes=(*outcome.notes, *settings.notes_on(bare.name), *unused))

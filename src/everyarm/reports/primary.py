"""Which of an outcome's models is primary: the one that the plan names, or else the first that a fixed rule allows."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from everyarm.analyses.bayes.hazards.fit import HazardsFit
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.nma.spec import NmaSpec
from everyarm.core.errors import refusal
from everyarm.core.spec import Options
from everyarm.reports.spec import EFFECTS, FRAMEWORKS
from everyarm.results.fit import Fit
from everyarm.results.full_fit import FullFit

Reason = Literal[
    "named",
    "usual",
    "first_unusable",
    "named_unusable",
    "needs_tau",
    "focus",
    "only",
    "reached",
    "structure",
    "hazards",
]
HAZARDS = {"smooth": "smooth-hazards", "proportional": "proportional-hazards", "fractional": "fractional-polynomial"}


class Chosen(NamedTuple):
    analysis: str
    reason: Reason


def named_analysis(options: Options) -> str | None:
    return FRAMEWORKS.get(options.get("primary", "").partition("-")[0])


def named_effects(options: Options) -> str | None:
    effects = options.get("primary", "").rpartition("-")[2]
    return effects if effects in EFFECTS else None


def framework_of(fit: Fit) -> str:
    return "bayesian" if fit.relative.is_posterior else "frequentist"


def with_primary_effects(options: Options) -> Options:
    """The primary model's kind of effects is that of every fit."""
    if (effects := named_effects(options)) is None:
        return options
    if options.get("effects", effects) != effects:
        raise refusal(f'`primary` is "{options["primary"]}", and `effects` is "{options["effects"]}"', "Give one.")
    return {**options, "effects": effects}


def without_overruled(base: Options, changes: Options) -> Options:
    """The kind of effects may be given by either of two options, and a change to one overrules both."""
    if not ("effects" in changes or named_effects(changes)):
        return base
    kept = {name: value for name, value in base.items() if name not in ("effects", "primary")}
    return kept | ({"primary": base["primary"].partition("-")[0]} if named_analysis(base) else {})


def bayesian_structure(options: Options) -> str | None:
    """The option among these that asks for a structure which only `bayes` has."""
    return next((name for name in BayesSpec.STRUCTURES if name not in NmaSpec.STRUCTURES and options.get(name)), None)


def asks_for_hazards(options: Options) -> bool:
    """Whether these shape a model of hazards over time, which only `bayes` has."""
    return any(options.get(name) not in (None, "cox") for name in ("hazards", "cuts", "population"))


def choose_primary(fits: Mapping[str, FullFit], options: Options) -> Chosen | None:
    """The rule looks at what could be fitted, and never at the results."""
    named, focus = named_analysis(options), options.get("focus")
    networks = {name: fits[name] for name in FRAMEWORKS.values() if name in fits}
    if "borrow" in fits and not networks:
        return Chosen("borrow", "only")
    is_beyond_trials = "borrow" in fits and focus in fits["borrow"].treatments
    if is_beyond_trials and named != "nma" and not any(focus in fit.treatments for fit in networks.values()):
        return Chosen("borrow", "focus")
    if named in networks:
        return Chosen(str(named), "named")
    if not networks:
        return None
    usable = [name for name, fit in networks.items() if fit.converged] or list(networks)
    if named:
        return Chosen(usable[0], "named_unusable")
    if "bayes" in networks and bayesian_structure(networks["bayes"].model):
        return Chosen("bayes", "structure")
    if isinstance(bayesian := networks.get("bayes"), HazardsFit) and asks_for_hazards(vars(bayesian.spec)):
        return Chosen("bayes", "hazards")
    if bayesian_structure(options) or ("bayes" not in networks and asks_for_hazards(options)):
        return Chosen(usable[0], "named_unusable")
    if named_effects(options) == "random" and "bayes" in usable and not networks[usable[0]].is_random:
        return Chosen("bayes", "needs_tau")
    return Chosen(usable[0], "usual" if usable[0] == "nma" else "first_unusable")


def is_primary_regardless(frequentist: FullFit, options: Options) -> bool:
    """Whether `choose_primary` takes it whatever the other fits are, where no Bayesian model is named."""
    if bayesian_structure(options) or asks_for_hazards(options):
        return False
    has_focus = options.get("focus") in (None, *frequentist.treatments)
    return frequentist.converged and has_focus and (frequentist.is_random or named_effects(options) != "random")


def model_name(fit: FullFit) -> str:
    """As in "the ... model"."""
    if isinstance(fit, BorrowingFit):
        return fit.label
    if isinstance(fit, HazardsFit):
        return f"Bayesian {'random-effects' if fit.is_random else 'common-effect'} {HAZARDS[fit.curves.shape.kind]}"
    return (
        f"{'Bayesian' if fit.relative.is_posterior else 'frequentist'} "
        f"{'random-effects' if fit.is_random else 'common-effect'} {fit.structure_label or ''}"
    ).rstrip()

"""How the methods of two fits differ: between reports, or between a scenario and its base case."""

from collections.abc import Iterable, Iterator
from typing import Any

from everyarm.core.spec import Options, options_of
from everyarm.core.tables import plain
from everyarm.data.identity import same_arms
from everyarm.reports.changes import Changed, shown
from everyarm.reports.pins import OF_SAMPLING, PARTS
from everyarm.results.fit import Fit
from everyarm.results.full_fit import FullFit

KINDS = {"nma": "frequentist", "bayes": "Bayesian", "borrow": "Bayesian, with single-arm studies"}
OPTIONS_IN_WORDS = {
    "better": "direction of benefit",
    "important": "smallest effect that matters",
    "rule": "rule for the studies' ratings",
    "effects": "kind of effects",
    "interval": "kind of interval",
    "at": "covariate values",
    "correction": "correction for zero cells",
}


def method_of(fit: Fit) -> dict[str, Any]:
    """The options that make it again. Without a τ, no kind of interval was chosen."""
    known = options_of(PARTS[fit.analysis])
    method = {name: value for name, value in fit.model.items() if name in known and value is not None}
    if fit.analysis == "nma" and (method["effects"] == "common" or not fit.statistics["Q_df"]):
        del method["interval"]
    method = {name: value for name, value in method.items() if name not in fit.model.get("from_the_data", ())}
    method |= {"measure": fit.measure.name, "reference": fit.reference}
    return plain({name: one.default for name, one in known.items() if name != "interval"} | method)


def changed_options(before: Options, now: Options, names: Iterable[str]) -> dict[str, Changed]:
    pairs = {name: (shown(before.get(name)), shown(now.get(name))) for name in names}
    return {
        name: Changed(OPTIONS_IN_WORDS.get(name, name.replace("_", " ")), old, new)
        for name, (old, new) in pairs.items()
        if old != new
    }


def _differences(before: Fit, now: Fit) -> dict[str, Changed]:
    """By option. Between two analyses, a prior counts though only one takes it, as do classes and doses."""
    old, new = (dict.fromkeys(["prior", "classes", "class_effects", "dose"]) | method_of(fit) for fit in (before, now))
    is_shared = before.analysis == now.analysis or None not in (old["link"], new["link"])  # `nma` mostly has none
    return changed_options(old, new, (name for name in new if name in old and (name != "link" or is_shared)))


def method_changes(before: Fit, now: Fit) -> Iterator[Changed]:
    if before.analysis != now.analysis:
        yield Changed("primary model", KINDS[before.analysis], KINDS[now.analysis])
    yield from _differences(before, now).values()


def unasked_changes(before: FullFit, now: FullFit) -> tuple[Changed, ...]:
    """The choices that both left open, and that fell out differently."""
    if before.analysis != now.analysis:
        return ()
    found = _differences(before, now)
    return tuple(one for name, one in found.items() if getattr(before.spec, name) == getattr(now.spec, name))


def is_same_model(one: FullFit, other: FullFit) -> bool:
    return same_arms(one.data, other.data) and _differences(one, other).keys() <= set(OF_SAMPLING)
